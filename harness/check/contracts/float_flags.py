"""A pass drops a float flag only where the result does not depend on it."""

from dataclasses import replace

from ....interp.concrete.refinement import Severity, first_difference, severities
from ....interp.concrete.run import run_at_worst
from ....interp.policy import Policy
from ....ir.nodes import Alu, Shader
from ...model.outcome import Outcome, Witness
from ..oracle import Oracle
from ..rules_in_force import flag_policy, liberties_under
from ..vm.screen import Claim
from .contract import Contract, Evidence, breach


class FloatFlags(Contract):
    """Finds a dropped flag that mattered, by running the result at the worst its flags allow."""

    is_screened = True

    def extend(self, claim: Claim, evidence: Evidence) -> Claim:
        return claim._replace(flag_policy=flag_policy(evidence.target))

    def judge(self, evidence: Evidence) -> Outcome | None:
        oracle, policy = evidence.oracle, flag_policy(evidence.target)
        if not evidence.is_changed or not any(
            a.flags & a.op.float_flags for a in oracle.shader.every(Alu)
        ):
            return None
        before, after = evidence.before, evidence.after
        if (witness := _shows_a_lack(oracle, after, policy)) is None:
            return None
        # An earlier pass may have dropped the flag that mattered.
        own = Oracle(before, 0, 0, [witness.input], oracle.fuel)
        if _shows_a_lack(oracle, before, policy) or not _shows_a_lack(own, after, policy):
            return None
        failure = breach("the pass drops a float flag that the result depends on")
        return replace(failure, compared=True, witness=witness)


def _shows_a_lack(oracle: Oracle, shader: Shader, policy: Policy) -> Witness | None:
    """An input on which `shader`, at its worst, changes something that the source fixes."""
    liberties = liberties_under(policy)
    if not any(liberties & alu.op.float_flags & ~alu.flags for alu in shader.every(Alu)):
        return None
    for number, inputs in enumerate(oracle.batches):
        source = oracle.source_run(policy, number)
        target = run_at_worst(shader, source, liberties)
        if (fails := severities(source, target) > Severity.SUSPECT).any():
            lane = int(fails.argmax())
            return Witness(inputs.lane(lane), first_difference(source, target, lane), policy)
    return None


CONTRACT = FloatFlags()
