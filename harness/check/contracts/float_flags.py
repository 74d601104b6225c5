"""A pass drops a float flag only where the result does not depend on it."""

from dataclasses import replace

from ....interp.lowering.liberties import can_take_liberties, with_liberties_taken
from ....ir.nodes import Shader
from ...model.outcome import Outcome
from ...model.pass_spec import PassSpec
from ...model.verdict import Verdict
from ..oracle import Oracle
from ..vm.screen import Claim
from .contract import Contract, Evidence


class FloatFlags(Contract):
    """Finds a dropped flag that mattered, by running the result at the worst its flags allow."""

    is_screened = True

    def binds(self, spec: PassSpec) -> bool:
        return "float_flags" in spec.contracts

    def extend(self, claim: Claim, evidence: Evidence) -> Claim:
        return claim._replace(keeps_float_flags=True)

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.is_changed:
            return None
        oracle, before, after = evidence.oracle, evidence.before, evidence.after

        def fails(judge: Oracle, shader: Shader) -> Outcome | None:
            outcome = judge.judge(with_liberties_taken(shader), evidence.policy)
            return outcome if outcome.verdict is Verdict.MISCOMPILE else None

        if not can_take_liberties(after) or (failure := fails(oracle, after)) is None:
            return None
        # An earlier pass may have dropped the flag that mattered.
        assert failure.witness
        if fails(oracle, before) or not fails(Oracle(before, 0, 0, [failure.witness.input]), after):
            return None
        message = "the pass drops a float flag that the result depends on"
        return replace(failure, verdict=Verdict.CONTRACT, message=message, signature=message)


CONTRACT = FloatFlags()
