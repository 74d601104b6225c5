"""The commands that judge a given shader: `check` and `reduce`."""

from dataclasses import dataclass, field
from pathlib import Path

import click

from ...interp.policy import INDETERMINATE
from ...interp.run import DEFAULT_FUEL, drop_reasons
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.loader import InvalidResultError, load
from ...ir.text.scanner import Source
from ..campaign import failure_case
from ..case import Case
from ..checker import Checker, judge_step
from ..oracle import Oracle
from ..outcome import Outcome
from ..pass_spec import PassCall
from ..reducer import Reducer
from ..render import outcome_json, outcome_lines
from ..target import Target
from ..targets import open_target, requested_passes
from ..verdict import EXIT_NO_RESULT, Verdict
from . import options

_DEFAULT_INPUTS = 1024


@dataclass
class _Effort:
    seed: int | None = None
    inputs: int = _DEFAULT_INPUTS
    fuel: int = DEFAULT_FUEL

    def oracle(self, case: Case, rival: Shader | None = None) -> Oracle:
        seed = case.seed if self.seed is None else self.seed
        return Oracle(
            case.shader, seed, self.inputs, [case.input] if case.input else [], self.fuel, rival
        )


@dataclass
class _Report:
    outcome: Outcome
    oracle: Oracle | None = None
    steps: list[Outcome] = field(default_factory=list)


def chain_for(case: Case, pass_list: str | None, target: Target) -> list[PassCall]:
    if pass_list is None and not case.passes:
        raise NirfuzzError("give the passes to apply with --pass: the file names none")
    text = case.passes if pass_list is None else pass_list
    return [request.call() for request in requested_passes(text, target)]


def _check_pair(
    paths: tuple[Path, ...], pass_list: str | None, target: Target, effort: _Effort
) -> _Report:
    chain = (
        () if pass_list is None else tuple(r.call() for r in requested_passes(pass_list, target))
    )
    sources = [Source.read(path) for path in paths]
    try:
        loaded = load(*sources)
    except InvalidResultError as error:
        return _Report(Outcome(Verdict.INVALID, str(error), chain=chain))
    before, after = loaded.shaders
    oracle = effort.oracle(Case.of(sources[0], before, loaded.assumptions), after)
    outcome = (
        judge_step(oracle, before, after, chain, target)
        if chain
        else oracle.judge_unknown_pass(after)
    )
    outcome.chain, outcome.before, outcome.after = chain, before, after
    outcome.notes += loaded.assumptions
    return _Report(outcome, oracle)


def _check_chain(path: Path, pass_list: str | None, target: Target, effort: _Effort) -> _Report:
    case = Case.read(path)
    chain, oracle = chain_for(case, pass_list, target), effort.oracle(case)
    steps = list(Checker(target, oracle).check(chain))
    outcome = steps[-1]
    outcome.notes += [*(text for step in steps[:-1] for text in step.notes), *case.assumptions]
    if outcome.verdict is Verdict.SKIPPED and case.expected and target.name not in case.expected:
        outcome.notes.append(f"the case was made for --target {next(iter(case.expected))}")
    if outcome.verdict is Verdict.OK and not any(step.compared for step in steps):
        outcome.notes.append("no pass changed the shader")
    return _Report(outcome, oracle, steps)


def _input_counts(report: _Report) -> tuple[int, int]:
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
        if open_ended:
            notes.append(f"on {open_ended} inputs, the source left some bytes undefined")
    return sum(run.inputs.count for run in runs), drops.total()


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=options.FILE, metavar="BEFORE AFTER | SHADER"
)
@options.passes
@options.target
@click.option("--seed", type=options.SEED, metavar="N", help="Seed for the inputs.")
@click.option(
    "--inputs", type=click.IntRange(1, 1 << 16), default=_DEFAULT_INPUTS, show_default=True,
    metavar="N", help="How many inputs to try.",
)  # fmt: skip
@options.fuel
@options.as_json
def check(
    files: tuple[Path, ...],
    pass_list: str | None,
    target_name: str,
    seed: int | None,
    inputs: int,
    fuel: int,
    as_json: bool,
) -> int:
    """Check that a transformation keeps a shader's behaviour.

    With two files, run both on many inputs; --pass says which pass made AFTER. With one file,
    apply the passes and check after each. A saved case brings its own passes and input.
    """
    if len(files) > 2:
        raise NirfuzzError(f"check takes one file or two, not {len(files)}")
    effort = _Effort(seed, inputs, fuel)
    with open_target(target_name) as target:
        try:
            if len(files) == 2:
                report = _check_pair(files, pass_list, target, effort)
            else:
                report = _check_chain(files[0], pass_list, target, effort)
        except UnsupportedError as error:
            report = _Report(Outcome(Verdict.UNSUPPORTED, str(error)))
    outcome = report.outcome
    if report.oracle:
        report.oracle.simplify(outcome)
    tried, dropped = _input_counts(report)
    if as_json:
        steps = [
            {"pass": s.pass_name, "verdict": s.verdict, "changed": s.after is not None}
            for s in report.steps
        ]
        options.print_json(
            {**outcome_json(outcome), "inputs": tried, "dropped": dropped, "steps": steps}
        )
    elif outcome.verdict is Verdict.OK:
        options.say(f"ok: no difference on {tried - dropped:,} inputs" if tried else "ok")
        for step in report.steps:
            options.say(
                f"  {step.chain[-1]}: {'changed the shader' if step.after else 'no change'}"
            )
        for text in outcome.notes:
            options.say(f"note: {text}")
    else:
        options.say("\n".join(outcome_lines(outcome)))
    return outcome.verdict.exit_code


@click.command()
@click.argument("path", type=options.FILE, metavar="CASE")
@options.passes
@options.target
@click.option(
    "--time", "seconds", type=options.SECONDS, default=60, show_default=True,
    metavar="SECONDS", help="Stop after this long.",
)  # fmt: skip
@options.as_json
def reduce(
    path: Path, pass_list: str | None, target_name: str, seconds: float, as_json: bool
) -> int:
    """Print a smaller case that fails in the same way. The file is left as it is."""
    with open_target(target_name) as target:
        report = _check_chain(path, pass_list, target, _Effort())
        outcome = report.outcome
        if not outcome.signature or not report.oracle:
            options.note(
                f"nothing to reduce: on {target.name} the case is {outcome_lines(outcome)[0]}"
            )
            if as_json:
                options.print_json({**outcome_json(outcome), "case": None})
            return 0 if outcome.verdict is Verdict.OK else EXIT_NO_RESULT
        reducer = Reducer(target, report.oracle.shader, outcome, seconds)
        reducer.reduce()
    outcome = reducer.failure
    Oracle(reducer.shader, 0, 1).simplify(outcome)
    text = failure_case(target, reducer.shader, outcome).text(
        f"{outcome.pass_name}: {outcome.message}"
    )
    if as_json:
        options.print_json({**outcome_json(outcome), "case": text})
    else:
        click.echo(text, nl=False)
    return outcome.verdict.exit_code
