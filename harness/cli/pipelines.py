"""The `pipeline` command."""

from collections import Counter
from pathlib import Path

import click

from ...ir.errors import UnsupportedError
from ..check.pipelines import each_step
from ..check.render import outcome_json, outcome_lines
from ..importing.reader import read_pipeline
from ..model.outcome import Outcome
from ..model.verdict import EXIT_NO_RESULT, Verdict, exit_code
from ..targets.registry import open_target
from . import options
from .operands import Effort, chain_for

_INPUTS = 128
"""Fewer than `check` tries, as there are dozens of steps."""


@click.command()
@options.files
@options.passes
@options.target
@options.input_seed
@click.option(
    "--inputs", type=click.IntRange(1), default=_INPUTS, show_default=True, metavar="N",
    help="How many inputs to try.",
)  # fmt: skip
@options.fuel
@options.as_json
def pipeline(
    files: tuple[Path, ...],
    pass_list: str | None,
    target_name: str,
    seed: int | None,
    inputs: int,
    fuel: int,
    as_json: bool,
) -> int:
    """Check each step of compiling one shader, or the stages of a pipeline in order.

    Without --pass it runs a chain like a driver's. It goes on after a step that fails.
    """
    steps: list[Outcome] = []
    notes: list[str] = []
    with open_target(target_name) as target:
        try:
            case = read_pipeline(files, target, pass_list)
            chain, notes = chain_for(case, pass_list, target, True), list(case.assumptions)
            for oracle, outcome in each_step(
                target, Effort(seed, inputs, fuel).oracle(case), chain
            ):
                oracle.simplify(outcome)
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


def _described(step: Outcome) -> str:
    if step.verdict is not Verdict.OK:
        return "\n".join(outcome_lines(step))
    return f"ok: {step.pass_name}: {'changed the shader' if step.after else 'no change'}"
