"""The commands that work on a campaign's folder: `report`, `merge`, `known` and `regenerate`."""

from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import click

from ...ir.errors import NirfuzzError, nearest_hint
from ..campaign import resume
from ..campaign.inquiries import inquire, keep_suspects, open_inquiries
from ..campaign.known import add_known, read_known
from ..campaign.ledger import Example, Ledger
from ..campaign.regenerate import regenerate as regenerate_case
from ..campaign.settings import Settings
from ..campaign.store import Store, reading, writing
from ..campaign.summary import as_last_tried, summarise
from ..model.reach import Reach
from ..model.target import Target
from ..report.as_json import summary_json
from ..report.as_text import summary_lines
from ..targets.registry import open_target, target_names
from . import options

_MOST_INQUIRIES = 3
_folder = click.argument("folder", type=options.FILE, metavar="DIR")


def _same_build(settings: Settings) -> Target:
    """The campaign's target. Raises an error that says why it cannot be had."""
    if settings.target not in target_names():
        raise NirfuzzError(f"{settings.target} is not a built target here")
    if (target := open_target(settings.target)).build != settings.target_build:
        if earlier := target.earlier_build(settings.target_build):
            return earlier
        raise NirfuzzError(f"{target.name} has been rebuilt, and that build is no longer kept")
    return target


@click.command()
@_folder
@click.option("--out", type=options.FILE, metavar="DIR", help="Where to.  [default: DIR/report]")
@options.known
@options.reach
@options.as_json
def report(
    folder: Path, out: Path | None, known: Path | None, reach: Reach | None, as_json: bool
) -> int:
    """Write HTML, JUnit and JSON reports, and a bug report and C++ test for each finding.

    It exits as the campaign did. One that is still running, or was cut short, gives 1 or 3.
    """
    # Jinja is slow to import, and only this command needs it.
    from ..report.folder import write_reports

    defects, out = read_known(known) if known else None, out or folder / "report"
    with reading(folder) as store, ExitStack() as resources:
        defects = defects and as_last_tried(defects, store)
        settings = summarise(store).settings
        get_target = cache(lambda: resources.enter_context(_same_build(settings)))
        target = None
        with suppress(NirfuzzError):
            target = get_target()
        if defects and target:
            defects = [defect.retried_on(target) for defect in defects]
        if target and target.origin and not target.driver:
            # The store is a copy, so this changes nothing in the folder.
            for inquiry in open_inquiries(summarise(store, defects, reach))[:_MOST_INQUIRIES]:
                keep_suspects(store, inquiry, inquire(target, inquiry))
        summary = summarise(store, defects, reach)
        # The folder may be read-only, as the artifact of a CI job is.
        with suppress(NirfuzzError, OSError):
            store.restore_cases()
        missing = write_reports(summary, get_target, out)
    for reason, count in Counter(missing).items():
        options.note(f"no C++ test for {count} of the findings: {reason}")
    if as_json:
        options.print_json(summary_json(summary))
    else:
        options.say("\n".join([*summary_lines(summary, brief=True), f"see {out / 'index.html'}"]))
    return summary.exit_code


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.FILE, metavar="DIR…")
@click.option("--out", type=options.FILE, required=True, metavar="DIR", help="A new folder.")
@options.as_json
def merge(folders: tuple[Path, ...], out: Path, as_json: bool) -> int:
    """Join the shards of a campaign, or campaigns that differ only in their seed."""
    with ExitStack() as resources:
        sources = [resources.enter_context(reading(folder)) for folder in folders]
        resume.check_can_merge(sources)
        store = resources.enter_context(writing(out))
        if store.settings:
            raise NirfuzzError(f"{out} already holds a campaign; choose another --out")
        resume.merge(sources, store)
        summary = summarise(store)
    if as_json:
        options.print_json(summary_json(summary))
    else:
        options.say("\n".join(summary_lines(summary, brief=True)))
    return summary.exit_code


def _example(store: Store, name: str) -> Example:
    """`name` may be the path of its case."""
    examples = {example.name: example for example in Ledger(store).examples()}
    if (stem := Path(name).name.removesuffix(".nir")) not in examples:
        raise NirfuzzError(f"{store.folder} has no finding '{stem}'{nearest_hint(stem, examples)}")
    return examples[stem]


@click.command()
@_folder
@click.argument("names", nargs=-1, metavar="[FINDING…]")
@click.option("--to", "path", type=options.FILE, required=True, metavar="FILE", help="The file.")
@click.option("--note", default="", metavar="TEXT", help="Such as a link to the bug report.")
def known(folder: Path, names: tuple[str, ...], path: Path, note: str) -> int:
    """Add a campaign's findings to a known-defects file: those named, or else all."""
    defects = read_known(path) if path.exists() else []
    with reading(folder) as store:
        named = [_example(store, name) for name in dict.fromkeys(names)]
        examples = named or [finding.bucket.example for finding in summarise(store).findings]
        defects = as_last_tried(defects, store)
    new = [e for e in examples if not any(defect.matches(e.sample) for defect in defects)]
    # The shape of a whole shader would excuse nearly any defect of its pass.
    ready = [example for example in new if example.reductions or not example.sample.shape]
    for example in (example for example in new if example not in ready):
        options.note(f"left out {example.name}, which is not reduced; resume the campaign first")
    add_known(path, [example.sample for example in ready], note)
    options.say(f"added {len(ready)} to {path}; it had {len(examples) - len(new)} already")
    return 0


@click.command()
@_folder
@click.argument("name", metavar="FINDING")
@click.option("--target", metavar="T", help="Needed if the campaign's is a Python module.")
@click.option("--baseline", metavar="T0", help="Likewise.")
def regenerate(folder: Path, name: str, target: str | None, baseline: str | None) -> int:
    """Print a finding's case as it was before reduction, made again from its seed."""
    with reading(folder) as store:
        settings, example = summarise(store).settings, _example(store, name)
    settings = replace(
        settings,
        target=_safe_name(settings.target, target, "--target"),
        baseline=settings.baseline and _safe_name(settings.baseline, baseline, "--baseline"),
    )
    click.echo(regenerate_case(settings, example), nl=False)
    return 0


def _safe_name(stored: str, given: str | None, option: str) -> str:
    """A store may come from anywhere, so it never gets to name a Python file."""
    if given is None and stored not in target_names():
        raise NirfuzzError(f"{stored} is not a built target here; name it with {option}")
    return given or stored
