"""The commands that judge a given shader: `check` and `reduce`."""

from pathlib import Path

import click

from ...interp.lowering.graphics.pipeline import is_graphics
from ...ir.errors import NirfuzzError
from ..check.failing import Failing
from ..check.render import outcome_json, outcome_lines
from ..model.verdict import EXIT_NO_RESULT, Verdict
from ..reduction.reducer import Reducer
from ..support.files import make_folder, write_whole
from ..targets.registry import open_target
from . import options
from .operands import Effort, check_chain, check_files, extent_of, report_json
from .progress import ProgressDisplay


@click.command()
@options.files
@options.passes
@options.target
@options.input_seed
@options.inputs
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
    apply the passes, or else a default chain, and check after each. A saved case brings its own
    passes and input.
    """
    with ProgressDisplay(announces_changes=False, delay=1) as progress:
        effort = Effort(seed, inputs, fuel, progress=progress)
        with open_target(target_name) as target:
            report = check_files(files, pass_list, target, effort)
        outcome = report.outcome
        if report.oracle and outcome.witness:
            progress("simplifying the input that fails")
            report.oracle.simplify(outcome)
    extent = extent_of(report)
    if as_json:
        options.print_json(report_json(report, extent))
    elif outcome.verdict is Verdict.OK:
        kept = extent.tried - extent.dropped
        options.say(f"ok: no difference on {kept:,} inputs" if extent.tried else "ok")
        for step in report.steps:
            did = "changed the shader" if step.after else "no change"
            if step.facts:
                did = f"{len(step.facts.numbers):,} facts, none refuted"
            options.say(f"  {step.chain[-1]}: {did}")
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
@click.option(
    "--others", type=options.FILE, default="nirfuzz-out/others", show_default=True, metavar="DIR",
    help="Where to save other failures that are met on the way.",
)  # fmt: skip
@options.as_json
def reduce(
    path: Path, pass_list: str | None, target_name: str, seconds: float, others: Path, as_json: bool
) -> int:
    """Print a smaller case that fails in the same way. The file is left as it is."""
    with open_target(target_name) as target:
        report = check_chain(path, pass_list, target, Effort())
        outcome = report.outcome
        if not outcome.signature or not report.oracle:
            options.note(
                f"nothing to reduce: on {target.name} the case is {outcome_lines(outcome)[0]}"
            )
            if as_json:
                options.print_json({**outcome_json(outcome), "case": None, "others": []})
            return 0 if outcome.verdict is Verdict.OK else EXIT_NO_RESULT
        reducer = Reducer(
            target,
            Failing(report.oracle.shader, outcome),
            seconds,
            is_screened=is_graphics(report.oracle.shader),
        )
        best = reducer.reduce()
    if not reducer.in_time:
        options.note("time ran out, so it may shrink further")
    saved = [_save_other(other, target.name, others) for other in reducer.others.values()]
    if as_json:
        case = {"case": best.text(target.name), "instructions": best.size}
        options.print_json({**outcome_json(best.outcome), **case, "others": [*filter(None, saved)]})
    else:
        click.echo(best.text(target.name), nl=False)
    return best.outcome.verdict.exit_code


def _save_other(other: Failing, target_name: str, folder: Path) -> str | None:
    """A failure to save it must not cost the user the reduced case."""
    path = folder / f"{other.symptom.label}.nir"
    try:
        make_folder(folder)
        write_whole(path, other.text(target_name))
    except (NirfuzzError, OSError) as error:
        options.note(f"met another failure, and cannot save it: {error}")
        return None
    options.note(f"met another failure: {path}")
    return str(path.resolve())
