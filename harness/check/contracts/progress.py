"""A pass that changes the shader says so."""

from ...model.outcome import Outcome
from ...model.step import FALSE_PROGRESS
from .contract import Contract, Evidence, breach


def unreported_change() -> Outcome:
    return breach("the pass changed the shader, but reported no progress", FALSE_PROGRESS)


class Progress(Contract):
    """Finds a change that went unreported, after which drivers keep stale analyses."""

    outranks_doubt = True

    def judge(self, evidence: Evidence) -> Outcome | None:
        if evidence.step.progress is False and evidence.is_changed:
            return unreported_change()
        return None


CONTRACT = Progress()
