"""The `pipeline` command."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ...ir.errors import NirfuzzError, UnsupportedError
from ..check.oracle import Oracle
from ..check.pipelines import PIPELINE_INPUTS, each_step, steps_in_a_driver
from ..check.render import outcome_json, outcome_lines
from ..importing.reader import read_pipeline
from ..importing.whole_pipelines import read_whole_pipeline, require_usual_limits
from ..model.driver import FRONT_END, WHOLE_DRIVER, with_driver
from ..model.outcome import Outcome
from ..model.target import NotAcceptedError, Target
from ..model.verdict import EXIT_NO_RESULT, Verdict, exit_code
from ..passes.lists import requested_passes
from ..targets.registry import open_target
from . import options
from .operands import Effort, chain_for


@click.command()
@options.files
@options.passes
@options.target
@options.driver
@options.input_seed
@click.option(
    "--inputs", type=click.IntRange(1), default=PIPELINE_INPUTS, show_default=True, metavar="N",
    help="How many inputs to try.",
)  # fmt: skip
@options.fuel
@options.as_json
def pipeline(
    files: tuple[Path, ...],
    pass_list: str | None,
    target_name: str,
    driver: str | None,
    seed: int | None,
    inputs: int,
    fuel: int,
    as_json: bool,
) -> int:
    """Check each step of compiling one shader, or the stages of a pipeline in order.

    Without --pass it runs a chain like a driver's. With --driver, that driver compiles them, and
    --pass names the steps to check. It goes on after a step that fails.
    """
    steps: list[Outcome] = []
    notes: list[str] = []
    with open_target(with_driver(target_name, driver)) as target:
        check = _in_a_driver if target.driver else _in_a_chain
        try:
            for outcome in check(files, target, pass_list, Effort(seed, inputs, fuel), notes):
                steps.append(outcome)
                if not as_json:
                    options.say(_described(outcome))
        except UnsupportedError as error:
            steps.append(Outcome(Verdict.UNSUPPORTED, str(error)))
            if not as_json:
                options.say(_described(steps[-1]))
    notes = list(dict.fromkeys([*notes, *(text for step in steps for text in step.notes)]))
    verdicts = Counter(step.verdict for step in steps)
    if as_json:
        listed = [
            {**outcome_json(step), "pass": step.pass_name, "changed": step.after is not None}
            for step in steps
        ]
        options.print_json({"steps": listed, "verdicts": verdicts, "notes": notes})
    else:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        options.say("\n".join([*(f"note: {text}" for text in notes), f"steps: {counts}"]))
    # A step that changed nothing is no result, unless all are such.
    judged = [step.verdict for step in steps if step.after or step.verdict is not Verdict.OK]
    return exit_code(judged or verdicts) if steps else EXIT_NO_RESULT


def _in_a_chain(
    files: Sequence[Path], target: Target, pass_list: str | None, effort: Effort, notes: list[str]
) -> Iterator[Outcome]:
    case = read_pipeline(files, target, pass_list)
    chain = chain_for(case, pass_list, target, True)
    notes += case.assumptions
    for oracle, outcome in each_step(target, effort.oracle(case), chain):
        oracle.simplify(outcome)
        yield outcome


def _in_a_driver(
    files: Sequence[Path], target: Target, pass_list: str | None, effort: Effort, notes: list[str]
) -> Iterator[Outcome]:
    assert target.driver
    names = {request.spec.name for request in requested_passes(pass_list or WHOLE_DRIVER, target)}
    if FRONT_END in names:
        raise NirfuzzError(f"only `fuzz` checks {FRONT_END}, as it knows what its SPIR-V means")
    notes += (target.why_not(name) for name in sorted(names - target.passes.keys()))
    try:
        sources = read_whole_pipeline(files, target.driver)
        notes += ["the vertex shader is made up"] * (len(sources) > len(files))
        trace = target.compile(sources)
        require_usual_limits(trace)
    except NotAcceptedError as refusal:
        yield Outcome(Verdict.SKIPPED, str(refusal))
        return
    if trace.failure:
        notes.append("not checked: that the shaders keep to all of the device's limits")
    idle = (names & target.passes.keys()) - {WHOLE_DRIVER, *(step.name for step in trace.steps)}
    yield from (
        Outcome(Verdict.OK, chain=(target.passes[n].with_defaults(),)) for n in sorted(idle)
    )
    tries = effort.seed or 0, effort.inputs, effort.fuel
    for outcome in steps_in_a_driver(target, trace, names, *tries):
        if outcome.witness and outcome.reference:
            Oracle(outcome.reference, 0, 0, fuel=effort.fuel).simplify(outcome)
        yield outcome


def _described(step: Outcome) -> str:
    if step.verdict is not Verdict.OK:
        return "\n".join(outcome_lines(step))
    return f"ok: {step.pass_name}: {'changed the shader' if step.after else 'no change'}"
