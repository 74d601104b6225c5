"""Finds the opcodes and intrinsics that a change adds or alters, and checks their folders."""

import time
from collections.abc import Iterator, Mapping, Sequence

from ...generators.statements.requested import why_not_generated
from ..campaign.tally import Tally
from ..check.folders import FolderReport, check_folder
from ..model.target import Target
from .touched import Subject, Touched


def changed_operations(target: Target, baseline: Target) -> tuple[str, ...]:
    """An opcode has also changed if a macro or an inline function of its folder has."""
    opcodes = (n for n, record in target.opcodes.items() if baseline.opcodes.get(n) != record)
    known = baseline.intrinsics
    intrinsics = (n for n, record in target.intrinsics.items() if known.get(n) != record)
    return tuple(dict.fromkeys([*opcodes, *intrinsics]))


def check_folders(
    names: Sequence[str], target: Target, baseline: Target, seed: int, seconds: float
) -> dict[str, FolderReport]:
    """Those for which there is no time get no report."""
    deadline = time.monotonic() + seconds
    return {
        name: check_folder(target, name, seed, baseline)
        for name in names
        if name in target.opcodes and time.monotonic() < deadline
    }


def touched_operations(
    names: Sequence[str], folders: Mapping[str, FolderReport], tally: Tally
) -> Iterator[Touched]:
    for name in names:
        report, in_shaders = folders.get(name, FolderReport()), tally.operations[name]
        notes = [f"{report.compared:,} folded values compared"] * bool(report.compared)
        notes += [f"in the source of {in_shaders:,} compared results", *report.notes]
        checks, gap = report.compared + in_shaders, ""
        if not checks and not report.failures:
            why = why_not_generated(name)
            gap = f"it is not generated: {why}" if why else "no result with it was compared"
        yield Touched(name, Subject.OPCODE, checks, 1, int(not gap), "; ".join(notes), gap)
