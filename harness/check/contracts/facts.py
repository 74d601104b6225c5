"""An analysis claims nothing that a run contradicts."""

from ...model.outcome import Outcome
from ...model.pass_spec import PassSpec
from ...model.verdict import Verdict
from ..facts.judging import judge_facts
from .contract import Contract, Evidence


class TrueFacts(Contract):
    """The facts are about the shader as the earlier passes left it, which runs as a source."""

    def binds(self, spec: PassSpec) -> bool:
        return spec.is_analysis

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.live:
            return None
        if not (facts := evidence.step.facts):
            return Outcome(Verdict.OK, is_unobserved=True)
        oracle = evidence.oracle.like(evidence.before) if evidence.chain[1:] else evidence.oracle
        outcome = judge_facts(facts, oracle, evidence.live.subject.target)
        outcome.reference = oracle.shader if evidence.chain[1:] else None
        return outcome


CONTRACT = TrueFacts()
