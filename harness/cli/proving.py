"""The `prove` command."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ...interp.lowering.vendors import as_a_result_of
from ...interp.policy import Policy
from ...ir.errors import NirfuzzError, UnsupportedError
from ..check.fact_proofs import prove_facts
from ..check.oracle import Oracle
from ..check.proof_limits import ProofLimits
from ..check.proofs.argument import HOLDS
from ..check.proofs.scope import with_notes
from ..check.prover import Prover
from ..check.render import outcome_lines
from ..check.rules_in_force import flag_policy, policy_after
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Basis, Verdict
from ..targets.registry import open_target
from . import options
from .operands import Effort, Report, check_files, extent_of, report_json

_WORST_FIRST = (
    Verdict.SUSPECT,
    Verdict.VACUOUS,
    Verdict.UNSUPPORTED,
    Verdict.UNKNOWN,
    Verdict.BOUNDED,
    Verdict.PROVED,
)


def _strength(proof: Outcome) -> tuple[int, int, bool]:
    basis = list(Basis).index(proof.basis) if proof.basis else 0
    return _WORST_FIRST.index(proof.verdict), -basis, not proof.after


def _with_a_run(report: Report) -> Report:
    """Where no pass changed the shader, nothing has shown yet that it has a meaning."""
    oracle = report.oracle
    if not oracle or oracle.runs or report.outcome.verdict is not Verdict.OK:
        return report
    try:
        alone = oracle.judge(oracle.shader, Policy.BIT_EXACT).strictly()
    except UnsupportedError as error:
        alone = Outcome(Verdict.UNSUPPORTED, str(error))
    return report if alone.verdict is Verdict.OK else Report(alone, oracle)


def _check(prover: Prover, check: Callable[[Effort], Report], effort: Effort) -> Report:
    """If no drawn input gives the source a defined run, z3 looks for one that does."""
    report = _with_a_run(check(effort))
    if report.outcome.verdict is not Verdict.VACUOUS or not report.oracle:
        return report
    found = prover.defined_input(report.oracle.shader, effort.fuel)
    if isinstance(found, Outcome):
        return Report(replace(found, notes=[report.outcome.message]), report.oracle)
    return _with_a_run(check(replace(effort, first_input=found))) if found else report


def _prove_step(prover: Prover, oracle: Oracle, step: Outcome, target: Target) -> Outcome:
    if step.verdict is Verdict.OK and step.facts:
        return prove_facts(prover, oracle, step, target)
    if step.verdict not in (Verdict.OK, Verdict.SUSPECT) or step.after is None:
        return step
    policy = policy_after(step.chain, target)
    oracle = oracle.like(step.reference) if step.reference else oracle
    after = as_a_result_of(oracle.shader, step.after)
    proof = prover.prove(oracle, after, policy, flag_policy(target), step.notes)
    if step.verdict is Verdict.SUSPECT and not proof.verdict.is_defect:
        return step
    return proof.about(step)


def _barred(proof: Outcome, bar: str) -> Outcome:
    if proof.verdict not in (Verdict.PROVED, Verdict.BOUNDED):
        return proof
    return replace(
        proof, verdict=Verdict.UNKNOWN, basis=None, message=f"the text leaves something open: {bar}"
    )


def _prove(prover: Prover, report: Report, oracle: Oracle, target: Target) -> None:
    """Gives each step its verdict, and the report the first defect, or else the worst verdict."""
    proofs, outcome = [], Outcome(Verdict.PROVED, HOLDS, basis=Basis.IDENTICAL)
    for step in report.steps or [report.outcome]:
        if step.after is None and step.verdict is Verdict.OK and not step.facts:
            # The shader is still what the step before made of it.
            same = replace(step, verdict=outcome.verdict, message=outcome.message)
            outcome = with_notes(replace(same, basis=outcome.basis), [])
        else:
            outcome = _prove_step(prover, oracle, step, target)
        proofs.append(outcome)
        if outcome.verdict not in _WORST_FIRST:
            break
    else:
        outcome = min(reversed(proofs), key=_strength)
    if bar := report.bar_to_proof:
        outcome, *proofs = (_barred(proof, bar) for proof in (outcome, *proofs))
    report.outcome = with_notes(outcome, report.outcome.notes)
    report.steps = proofs if report.steps else []


def _write_query(prover: Prover, report: Report, target: Target, path: Path) -> None:
    outcome = report.outcome
    query: str | Outcome = Outcome(outcome.verdict, "there is no changed shader to compare")
    if report.oracle and outcome.after:
        after = as_a_result_of(report.oracle.shader, outcome.after)
        query = prover.query(report.oracle, after, policy_after(outcome.chain, target))
    if isinstance(query, str):
        path.write_text(query)
    else:
        outcome.notes.append(f"{path} was not written: {query.message}")


@click.command()
@options.files
@options.passes
@options.target
@click.option(
    "--unroll", type=click.IntRange(0, 4096), default=ProofLimits.unroll, show_default=True,
    metavar="N", help="How often a loop may repeat, where that depends on the input.",
)  # fmt: skip
@options.timeout(ProofLimits.seconds, "For each pass's proof.")
@options.memory
@click.option("--smt2", type=options.FILE, metavar="FILE", help="Write the query as SMT-LIB.")
@options.input_seed
@options.inputs
@options.fuel
@options.as_json
def prove(
    files: tuple[Path, ...],
    pass_list: str | None,
    target_name: str,
    unroll: int,
    seconds: float,
    memory_mib: int,
    smt2: Path | None,
    seed: int | None,
    inputs: int,
    fuel: int,
    as_json: bool,
) -> int:
    """Prove that a transformation keeps a shader's behaviour on all inputs.

    It takes the operands of check, and does all that check does. Then it asks z3.
    """
    if smt2 and (smt2.is_dir() or not smt2.parent.is_dir()):
        raise NirfuzzError(f"--smt2 {smt2} is not a file in a folder that exists")
    if smt2 and smt2.exists() and any(file.exists() and smt2.samefile(file) for file in files):
        raise NirfuzzError(f"--smt2 {smt2} would overwrite a shader")
    limits = ProofLimits(seconds, unroll, memory_mib)
    with open_target(target_name) as target, Prover(limits) as prover:
        if target.driver:
            raise NirfuzzError(
                "a driver's steps are not proved; check them with `nirfuzz pipeline`"
            )
        check = partial(check_files, files, pass_list, target)
        report = _check(prover, check, Effort(seed, inputs, fuel))
        extent = extent_of(report)
        if report.oracle:
            _prove(prover, report, report.oracle, target)
        if smt2:
            _write_query(prover, report, target, smt2)
    outcome = report.outcome
    if report.oracle:
        report.oracle.simplify(outcome)
    if as_json:
        bound = unroll if outcome.verdict is Verdict.BOUNDED else None
        options.print_json({**report_json(report, extent), "bound": bound, "basis": outcome.basis})
        return outcome.verdict.exit_code
    if outcome.verdict.exit_code:
        options.say("\n".join(outcome_lines(outcome)))
        return outcome.verdict.exit_code
    options.say(f"{outcome.verdict}: {outcome.message}")
    for step in report.steps:
        options.say(
            f"  {step.chain[-1]}: {step.verdict if step.after or step.facts else 'no change'}"
        )
    for text in outcome.notes:
        options.say(f"note: {text}")
    return 0
