"""The commands that make and list targets: `mesa build`, `targets` and `passes`."""

from pathlib import Path

import click

from ...ir.errors import NirfuzzError
from ..check.vm.machine import machine_of
from ..model.target import Target
from ..targets.registry import open_target, target_names
from . import options
from .progress import ProgressDisplay


@click.group()
def mesa() -> None:
    """Make a target of real Mesa."""


@mesa.command()
@click.argument("path", type=options.FILE, required=False)
@click.option(
    "--name",
    metavar="NAME",
    help="The target's name.  [default with --debian: mesa-SERIES, and then -asan or -cov]",
)
@click.option(
    "--debian",
    "series",
    metavar="SERIES",
    help="Build Debian's source of a series such as 25.0, or `newest`.",
)
@click.option(
    "--extra-pass", "extra_files", type=options.FILE, multiple=True, metavar="FILE.c",
    help="Add each `bool name(nir_shader *)` that this file defines as a pass.",
)  # fmt: skip
@click.option(
    "--sanitize", is_flag=True, help="Build with the address and undefined-behaviour sanitizers."
)
@click.option(
    "--coverage", is_flag=True, help="Build for `fuzz --coverage` and `--engine atheris`."
)
@options.as_json
def build(
    path: Path | None,
    name: str | None,
    series: str | None,
    extra_files: tuple[Path, ...],
    sanitize: bool,
    coverage: bool,
    as_json: bool,
) -> int:
    """Build NIR from a checkout or tarball at PATH, or from Debian's source package.

    It writes nothing into the tree. Run it again after an edit: it compiles only what changed.
    """
    # The build tools are slow to import, and no other command needs them.
    from ..targets.mesa.build import build_from_debian, build_from_path
    from ..targets.mesa.libraries import Flavour

    if sanitize and coverage:
        raise NirfuzzError("give --sanitize or --coverage, not both")
    flavour = Flavour.SANITIZERS if sanitize else Flavour.COVERAGE if coverage else Flavour.PLAIN
    if (path is None) == (series is None):
        raise NirfuzzError("give either a PATH with --name, or --debian SERIES")
    with ProgressDisplay(announces_changes=True) as progress:
        if series is not None:
            name = build_from_debian(series, name, extra_files, progress, flavour)
        elif path is None or name is None:
            raise NirfuzzError(f"give --name for the target built from {path}")
        else:
            build_from_path(path, name, extra_files, progress, flavour)
        progress("Building the native VM")
        machine_of(open_target(name))
    summary = _summary(name)
    if as_json:
        options.print_json(summary)
    else:
        options.say(f"built {name}: {summary['description']}, with {summary['passes']} passes")
        for line in _drift_lines(open_target(name)):
            options.say(f"  {line}")
        options.say(f"next: nirfuzz fuzz --target {name}")
    return 0


def _drift_lines(target: Target) -> list[str]:
    mends = [mend.summary for mend in target.origin.mends] if target.origin else []
    return mends + [f"left out: {what}, as {why}" for what, why in target.gaps.items()]


def _summary(name: str) -> dict[str, object]:
    try:
        target = open_target(name)
    except NirfuzzError as error:
        return {
            "name": name,
            "description": str(error),
            "version": None,
            "source": None,
            "passes": 0,
            "mended": [],
            "left_out": {},
        }
    origin = target.origin
    return {
        "name": name,
        "description": target.description,
        "version": origin and origin.version,
        "source": origin and str(origin.source),
        "passes": len(target.passes),
        "mended": [mend.summary for mend in origin.mends] if origin else [],
        "left_out": dict(target.gaps),
    }


@click.command()
@options.as_json
def targets(as_json: bool) -> int:
    """List the targets."""
    summaries = [_summary(name) for name in target_names()]
    if as_json:
        options.print_json({"targets": summaries})
    else:
        for summary in summaries:
            options.say(
                f"{summary['name']:<14} {summary['passes']:>4} passes  {summary['description']}"
            )
    return 0


@click.command()
@options.target
@options.as_json
def passes(target_name: str, as_json: bool) -> int:
    """List a target's passes, with their default arguments."""
    target = open_target(target_name)
    specs = [target.passes[name] for name in sorted(target.passes)]
    if as_json:
        listed = [
            {
                "name": s.name,
                "call": str(s.with_defaults()),
                "aliases": s.aliases,
                "fuzzed_by_default": s.in_default_set,
            }
            for s in specs
        ]
        options.print_json(
            {"target": target.name, "passes": listed, "unavailable": target.unavailable}
        )
        return 0
    sections = {
        "passes": [str(spec.with_defaults()) for spec in specs if spec.in_default_set],
        "run only when named, as their preconditions are unknown": [
            s.name for s in specs if not s.in_default_set
        ],
        "unavailable": [f"{name}: {reason}" for name, reason in sorted(target.unavailable.items())],
    }
    for title, lines in sections.items():
        if lines:
            options.say("\n  ".join([f"{title}:", *lines]))
    return 0
