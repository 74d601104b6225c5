"""Checks the files that `check`, `prove` and `reduce` are given, on concrete inputs."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...interp.concrete.inputs import Input
from ...interp.concrete.refinement import Stored, stored_by
from ...interp.concrete.run import DEFAULT_FUEL, drop_reasons
from ...interp.lowering.vendors import as_a_result_of, without_vendor_forms
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.loader import InvalidResultError, load
from ..check.checker import Checker, judge_pair
from ..check.oracle import Oracle
from ..check.pipelines import default_chain
from ..check.readings import Judged, judge_dumps
from ..check.render import outcome_json
from ..importing.reader import ImportOptions, read_case, read_source
from ..model.case import Case
from ..model.driver import WHOLE_DRIVER
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall
from ..model.target import Target
from ..model.verdict import Verdict
from ..passes.lists import requested_passes, saved_chain
from ..support.programs import Progress, no_progress

_log = logging.getLogger(__name__)

DEFAULT_INPUTS = 1024


@dataclass
class Effort:
    """How many inputs a command tries, and which."""

    seed: int | None = None
    inputs: int = DEFAULT_INPUTS
    fuel: int = DEFAULT_FUEL
    first_input: Input | None = None
    progress: Progress = no_progress

    def oracle(self, case: Case, rival: Shader | None = None) -> Oracle:
        seed = case.seed if self.seed is None else self.seed
        given = [input_ for input_ in (self.first_input, case.input) if input_]
        self.progress("choosing inputs")
        oracle = Oracle.fitted(case.shader, seed, self.inputs, given, self.fuel, rival)
        self.progress("running the shaders")
        return oracle


@dataclass
class Report:
    """A command's verdict, with the oracle and the steps that led to it."""

    outcome: Outcome
    oracle: Oracle | None = None
    steps: list[Outcome] = field(default_factory=list)
    bar_to_proof: str = ""
    """What a proof of the shaders would leave open of the text that they were read from."""


def chain_for(
    case: Case, pass_list: str | None, target: Target, has_default: bool = False
) -> list[PassCall]:
    if pass_list is not None:
        return [request.call() for request in requested_passes(pass_list, target)]
    if not case.passes:
        if target.driver:
            return [target.passes[WHOLE_DRIVER].with_defaults()]
        if has_default and (chain := default_chain(case.shader, target)):
            return chain
        raise NirfuzzError("give the passes to apply with --pass: the file names none")
    return saved_chain(case.passes, target)


def _check_pair(
    paths: tuple[Path, ...], pass_list: str | None, target: Target, effort: Effort
) -> Report:
    chain = (
        () if pass_list is None else tuple(r.call() for r in requested_passes(pass_list, target))
    )
    sources = [read_source(path, target, ImportOptions()) for path in paths]
    try:
        loaded = load(*sources)
    except InvalidResultError as error:
        return Report(Outcome(Verdict.INVALID, str(error), chain=chain))

    def judge(before: Shader, after: Shader) -> Judged:
        new = as_a_result_of(old := without_vendor_forms(before), after)
        oracle = effort.oracle(Case.of(sources[0], old), new)
        outcome = judge_pair(oracle, old, new, chain, target)
        outcome.set_shaders(before, after)
        return Judged(outcome.strictly(), oracle)

    outcome, oracle = judge_dumps(loaded, judge, lambda number: load(*sources, pairing=number))
    outcome.chain = chain
    is_plain = all(without_vendor_forms(shader) is shader for shader in loaded.shaders)
    bar = loaded.bar_to_proof or (
        "" if is_plain else "a driver's own forms have a simplified meaning"
    )
    return Report(outcome, oracle, bar_to_proof=bar)


def check_chain(path: Path, pass_list: str | None, target: Target, effort: Effort) -> Report:
    case = read_case(path, target, pass_list)
    chain, oracle = chain_for(case, pass_list, target, True), effort.oracle(case)
    steps = []
    for step in Checker(target, oracle).check(chain):
        steps.append(step.strictly())
        _log.debug("%s: %s", step.pass_name, steps[-1].verdict)
        effort.progress("checking each pass", len(steps), max(len(chain), len(steps)))
    # Only a step that observed nothing is followed by others, and a later failure outranks it.
    outcome = next((s for s in reversed(steps) if s.verdict is not Verdict.OK), steps[-1])
    others = (text for step in steps if step is not outcome for text in step.notes)
    outcome.notes += [*others, *case.assumptions]
    if outcome.verdict is Verdict.SKIPPED and case.expected and target.name not in case.expected:
        outcome.notes.append(f"the case was made for --target {next(iter(case.expected))}")
    if outcome.verdict is Verdict.OK and not any(step.compared for step in steps):
        outcome.notes.append("no pass changed the shader")
    return Report(outcome, oracle, steps, case.bar_to_proof)


class Extent(NamedTuple):
    """How much a check compared."""

    tried: int = 0
    dropped: int = 0
    stored: Stored = Stored()


def extent_of(report: Report) -> Extent:
    """It also notes, in the report's outcome, what went uncompared."""
    if not report.oracle or not report.oracle.runs:
        return Extent()
    runs = report.oracle.deciding_runs()
    notes, drops, stored = report.outcome.notes, drop_reasons(runs), stored_by(*runs)
    if not report.outcome.verdict.exit_code:
        if report.outcome.verdict is Verdict.OK:
            notes += [f"dropped {count} inputs: {why}" for why, count in drops.most_common()]
        notes += report.oracle.blind_spots()
        if stored.left_open:
            notes.append(
                f"of the {stored.bytes:,} bytes that the source stored on the inputs tried, "
                f"{stored.left_open:,} were left open, as undefined or without an error bound"
            )
    return Extent(sum(run.inputs.count for run in runs), drops.total(), stored)


def check_files(
    files: tuple[Path, ...], pass_list: str | None, target: Target, effort: Effort
) -> Report:
    if len(files) > 2:
        raise NirfuzzError(f"give one file or two, not {len(files)}")
    try:
        if len(files) == 2:
            return _check_pair(files, pass_list, target, effort)
        return check_chain(files[0], pass_list, target, effort)
    except UnsupportedError as error:
        return Report(Outcome(Verdict.UNSUPPORTED, str(error)))


def report_json(report: Report, extent: Extent) -> dict[str, object]:
    steps = [
        {"pass": step.pass_name, "verdict": step.verdict, "changed": step.after is not None}
        for step in report.steps
    ]
    counts = {
        "inputs": extent.tried,
        "dropped": extent.dropped,
        "compared": extent.stored._asdict(),
    }
    return {**outcome_json(report.outcome), **counts, "steps": steps}
