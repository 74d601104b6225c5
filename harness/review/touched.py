"""What a review says of each thing that a change touches."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import PurePosixPath

from ..campaign.tally import Tally
from ..model.target import Target
from ..targets.mesa.tree import NIR_FOLDER
from .c_source import Definition, Kind
from .change import ChangedFile
from .changed_code import LIKE_A_PASS, ChangedCode, ChangedLine


class Subject(StrEnum):
    """The kinds of thing that a change can touch."""

    PASS = "pass"
    RULE = "rule"
    OPCODE = "opcode"
    OTHER = "other"


@dataclass
class Touched:
    """One pass, rule, opcode or other piece of code, and how well it was exercised."""

    name: str
    kind: Subject
    checks: int = 0
    lines_changed: int = 0
    lines_run: int = 0
    note: str = ""
    gap: str = ""
    """Why it counts as unexercised, which keeps the review from passing."""
    never_ran: list[ChangedLine] = field(default_factory=list)


def _with_lines(
    name: str, kind: Subject, lines: list[ChangedLine], runs: Mapping[str, int], checks: int
) -> Touched:
    never_ran = [line for line in lines if not runs.get(line.key)]
    return Touched(name, kind, checks, len(lines), len(lines) - len(never_ran), never_ran=never_ran)


def _judged(touched: Touched, differing: int, compared: int) -> Touched:
    """Code whose results are all the base's is exercised only if all of it ran."""
    touched.note = f"{differing:,} shaders came out differently from the base"
    if not touched.lines_run:
        touched.gap = "none of its changed lines ran"
    elif differing and not compared:
        touched.gap = "none of the results that differ from the base's could be compared"
    elif not differing and touched.never_ran:
        touched.gap = "some of its changed lines never ran, and no result differs from the base's"
    return touched


def touched_code(code: ChangedCode, target: Target, tally: Tally) -> Iterator[Touched]:
    """The passes whose files changed, then shared code, then the passes that ran shared code."""
    shared, runnable = dict.fromkeys(code.lines), set()
    indirect = []
    for name in code.distances(target.passes):
        spec = target.passes[name]
        if lines := code.own_lines(spec):
            runnable.update(lines)
            own = _with_lines(name, Subject.PASS, lines, tally.lines, tally.traced[name])
            yield _judged(own, tally.differing[name], tally.changed[name])
            continue
        lines = code.lines_behind(code.entries_of(spec))
        runs = {line.key: tally.lines_by_pass[f"{name} {line.key}"] for line in lines}
        if any(runs.values()) or tally.differing[name]:
            indirect.append(_with_lines(name, Subject.PASS, lines, runs, tally.traced[name]))
            indirect[-1].never_ran = []
            indirect[-1].note = f"through shared code; {tally.differing[name]:,} shaders differ"
    stranded: set[ChangedLine] = set()
    for entry, lines in code.passes_in_changed_files():
        if runnable.isdisjoint(lines) and not any(tally.lines[line.key] for line in lines):
            name = entry.name.removeprefix("nir_")
            stranded.update(lines)
            lost = _with_lines(name, Subject.PASS, lines, {}, 0)
            lost.gap = target.why_not(name).removeprefix(f"{target.name} ")
            yield lost
    by_definition = defaultdict(list)
    for line in (line for line in shared if line not in runnable and line not in stranded):
        by_definition[line.definition].append(line)
    for definition, lines in by_definition.items():
        name = definition.name or f"{PurePosixPath(definition.path).name}:{definition.first}"
        checks = max(tally.lines[line.key] for line in lines)
        helper = _with_lines(name, Subject.OTHER, lines, tally.lines, checks)
        users = code.passes_reaching(lines, target.passes)
        if users or helper.lines_run or definition.path.startswith(NIR_FOLDER):
            counts = (sum(c[name] for name in users or c) for c in (tally.differing, tally.changed))
            yield _judged(helper, *counts)
        else:
            yield replace(helper, note="it lies outside NIR, and no pass calls it")
    yield from sorted(indirect, key=lambda touched: -touched.checks)


def _edits_nir(function: Definition) -> bool:
    name = PurePosixPath(function.path).name
    is_in_a_pass_file = "nir_opt" in name or "nir_lower" in name
    return (
        is_in_a_pass_file
        or "nir_builder" in function.mentions
        or bool(LIKE_A_PASS.search(function.head))
    )


def touched_elsewhere(
    files: Iterable[ChangedFile], in_driver: Tally | None = None, compiled: Container[str] = ()
) -> Iterator[Touched]:
    """For C outside NIR's libraries. Only code that may be part of a pass is missed.

    A driver's lines are not traced, so those that it is `compiled` from count if a result changed.
    """
    for file in files:
        changed = filter(None, (file.source.definition_at(n) for n, _ in file.changed_lines()))
        is_a_pass = any(d.kind is Kind.FUNCTION and _edits_nir(d) for d in changed)
        why = "it lies outside NIR's libraries, which are all that a review builds without --driver"
        kind = Subject.PASS if is_a_pass else Subject.OTHER
        count = len(set(file.changed_lines()))
        if in_driver and file.path not in compiled:
            why = "it lies outside NIR's libraries and the driver, which are all that is built"
        elif in_driver and (ran := in_driver.baseline["ran"]):
            note = f"its lines are not traced; the driver compiled {ran:,} shaders differently"
            yield Touched(file.path, kind, in_driver.changed.total(), count, 0, note)
            continue
        elif in_driver:
            why = "no step of the driver that came out differently was decided"
        yield Touched(file.path, kind, 0, count, 0, "" if is_a_pass else why, why * is_a_pass)


def touched_untraced(file: ChangedFile, tally: Tally) -> Touched:
    """For a file whose effect shows only in results."""
    differing = tally.differing.total()
    note = f"its lines are not traced; {differing:,} shaders came out differently from the base"
    return Touched(file.path, Subject.OTHER, tally.traced.total(), note=note)
