"""The commands of the regression corpus: `replay` and `promote`."""

import re
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..check.replay import (
    SHIPPED_CORPUS,
    Replayed,
    Replayer,
    Status,
    case_files,
    run_case,
)
from ..model.case import Case, remarks
from ..model.verdict import EXIT_DEFECT, EXIT_NO_RESULT, Verdict
from ..support.files import make_folder, write_whole
from ..targets.registry import open_target, target_names
from ..workers.batches import results_for
from ..workers.pool import LocalPool
from . import options

_CASES_FOR_A_PROCESS = 100
"""Fewer take less time than a process needs to start."""


@click.command()
@click.argument("paths", nargs=-1, type=options.FILE, metavar="[PATH…]")
@options.target
@click.option("--expect-like", metavar="T", help="Take this target's expectations: mesa-26.1, say.")
@click.option("--strict", is_flag=True, help="Also fail if an expected defect is gone.")
@options.jobs
@options.as_json
def replay(
    paths: tuple[Path, ...],
    target_name: str,
    expect_like: str | None,
    strict: bool,
    jobs: int,
    as_json: bool,
) -> int:
    """Run case files, or the shipped corpus, and compare each verdict with the expected one."""
    files = case_files(paths)
    if (jobs := min(jobs, len(files) // _CASES_FOR_A_PROCESS)) > 1:
        with LocalPool(partial(Replayer, target_name, expect_like), jobs) as pool:
            by_path = {case.path: case for case in results_for(files, pool)}
        cases = [by_path[path] for path in files]
    else:
        with closing(Replayer(target_name, expect_like)) as replayer:
            cases = replayer.run(files)
    counts = dict.fromkeys(Status, 0) | Counter(case.status for case in cases)
    if as_json:
        options.print_json(
            {"target": target_name, "counts": counts, "cases": list(map(_case_json, cases))}
        )
    else:
        total = f"{target_name}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items())
        options.say("\n".join([*(line for case in cases for line in _case_lines(case)), total]))
    if counts[Status.SKIPPED] == len(cases):
        options.note(f"note: {target_name} ran none of the cases: {cases[0].message}")
    unexpected = [case.verdict for case in cases if case.status is Status.UNEXPECTED]
    if any(verdict.is_defect for verdict in unexpected) or (strict and counts[Status.FIXED]):
        return EXIT_DEFECT
    return EXIT_NO_RESULT if unexpected else 0


def _case_json(case: Replayed) -> dict[str, object]:
    return {
        "path": str(case.path),
        "pass": case.pass_name or None,
        "verdict": case.verdict,
        "expected": case.expected,
        "status": case.status,
        "message": case.message,
    }


def _case_lines(case: Replayed) -> list[str]:
    if case.status is Status.FIXED:
        return [f"fixed: {case.path} no longer gives {case.expected}"]
    if case.status is Status.UNEXPECTED:
        return [f"{case.path}: expected {case.expected}, but got", *case.report, ""]
    return []


@click.command()
@click.argument("path", type=options.FILE, metavar="CASE")
@click.option("--name", metavar="NAME", help="For the new file.  [default: that of CASE]")
@click.option(
    "--to", "corpus", type=options.FILE, default=SHIPPED_CORPUS, metavar="DIR",
    help="The corpus.  [default: the one in the package]",
)  # fmt: skip
@click.option(
    "--target", "names", multiple=True, metavar="T",
    help="Whose verdict to record; may be repeated.  [default: every usable target]",
)  # fmt: skip
@click.option("--note", metavar="TEXT", help="Replaces the case's comment: the cause, say.")
def promote(
    path: Path, name: str | None, corpus: Path, names: tuple[str, ...], note: str | None
) -> int:
    """Put a finding into the corpus, with the verdict that each target gives today."""
    case = Case.parse(source := Source.read(path))
    if not case.passes:
        raise NirfuzzError(f"{path} names no pass, so it is a shader and not a case")
    if not re.fullmatch(r"\w[\w.+-]{0,199}", stem := (name or path.name).removesuffix(".nir")):
        raise NirfuzzError(f"'{stem}' cannot name a case: use letters, digits, '.', '_' and '-'")
    if (destination := corpus / f"{stem}.nir").exists():
        raise NirfuzzError(f"{destination} exists; choose another --name")
    case.expected = _verdicts(case, names)
    if not case.expected:
        raise NirfuzzError(f"no target here runs {path}; build one, or name it with --target")
    make_folder(corpus)
    write_whole(destination, case.text(remarks(source) if note is None else note))
    options.say(f"{destination}: " + ", ".join(map(" ".join, case.expected.items())))
    return 0


def _verdicts(case: Case, names: tuple[str, ...]) -> dict[str, Verdict]:
    """By release. A tree of the user's speaks for one only if the release itself is not built."""
    verdicts: dict[str, Verdict] = {}
    for name in names or target_names():
        try:
            with open_target(name) as target:
                outcome, release = run_case(case, target), target.release
        except NirfuzzError as error:
            if names:
                raise
            options.note(f"left out {name}: {error}")
            continue
        is_preferred = release not in verdicts or name == release
        if outcome.verdict is not Verdict.SKIPPED and is_preferred:
            verdicts[release] = outcome.verdict
        # A later release may draw other inputs, and the case must still fail there.
        case.input = case.input or (outcome.witness.input if outcome.witness else None)
    return verdicts
