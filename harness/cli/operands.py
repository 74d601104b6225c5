"""Checks the files that `check`, `prove` and `reduce` are given, on concrete inputs."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from ...interp.concrete.inputs import Input
from ...interp.concrete.run import DEFAULT_FUEL, drop_reasons
from ...interp.policy import INDETERMINATE
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.loader import InvalidResultError, load
from ..check.checker import Checker, judge_pair
from ..check.oracle import Oracle
from ..check.render import outcome_json
from ..importing.reader import ImportOptions, read_case, read_source
from ..model.case import Case
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall
from ..model.target import Target
from ..model.verdict import Verdict
from ..passes.lists import requested_passes, saved_chain

_log = logging.getLogger(__name__)

DEFAULT_INPUTS = 1024


@dataclass
class Effort:
    """How many inputs a command tries, and which."""

    seed: int | None = None
    inputs: int = DEFAULT_INPUTS
    fuel: int = DEFAULT_FUEL
    first_input: Input | None = None

    def oracle(self, case: Case, rival: Shader | None = None) -> Oracle:
        seed = case.seed if self.seed is None else self.seed
        given = [input_ for input_ in (self.first_input, case.input) if input_]
        return Oracle.fitted(case.shader, seed, self.inputs, given, self.fuel, rival)


@dataclass
class Report:
    """A command's verdict, with the oracle and the steps that led to it."""

    outcome: Outcome
    oracle: Oracle | None = None
    steps: list[Outcome] = field(default_factory=list)


def chain_for(case: Case, pass_list: str | None, target: Target) -> list[PassCall]:
    if pass_list is not None:
        return [request.call() for request in requested_passes(pass_list, target)]
    if not case.passes:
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
    before, after = loaded.shaders
    oracle = effort.oracle(Case.of(sources[0], before, loaded.assumptions), after)
    outcome = judge_pair(oracle, before, after, chain, target)
    outcome.chain = chain
    outcome.set_shaders(before, after)
    outcome.notes += loaded.assumptions
    return Report(outcome, oracle)


def check_chain(path: Path, pass_list: str | None, target: Target, effort: Effort) -> Report:
    case = read_case(path, target, pass_list)
    chain, oracle = chain_for(case, pass_list, target), effort.oracle(case)
    steps = list(Checker(target, oracle).check(chain))
    for step in steps:
        _log.debug("%s: %s", step.pass_name, step.verdict)
    outcome = steps[-1]
    outcome.notes += [*(text for step in steps[:-1] for text in step.notes), *case.assumptions]
    if outcome.verdict is Verdict.SKIPPED and case.expected and target.name not in case.expected:
        outcome.notes.append(f"the case was made for --target {next(iter(case.expected))}")
    if outcome.verdict is Verdict.OK and not any(step.compared for step in steps):
        outcome.notes.append("no pass changed the shader")
    return Report(outcome, oracle, steps)


def input_counts(report: Report) -> tuple[int, int]:
    """How many inputs were tried and how many dropped. It notes what went uncompared."""
    if not report.oracle or not report.oracle.runs:
        return 0, 0
    policy = next(iter(report.oracle.runs))[0]
    runs = [run for run in report.oracle.runs.values() if run.policy is policy]
    notes, drops = report.outcome.notes, drop_reasons(runs)
    open_ended = sum(
        int((run.marks[run.finished] & INDETERMINATE).any(axis=1).sum()) for run in runs
    )
    if report.outcome.verdict is Verdict.OK:
        notes += [f"dropped {count} inputs: {why}" for why, count in drops.most_common()]
        notes += report.oracle.blind_spots(runs)
        if open_ended:
            notes.append(f"on {open_ended} inputs, the source left some bytes undefined")
    return sum(run.inputs.count for run in runs), drops.total()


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


def report_json(report: Report, tried: int, dropped: int) -> dict[str, object]:
    steps = [
        {"pass": step.pass_name, "verdict": step.verdict, "changed": step.after is not None}
        for step in report.steps
    ]
    return {**outcome_json(report.outcome), "inputs": tried, "dropped": dropped, "steps": steps}
