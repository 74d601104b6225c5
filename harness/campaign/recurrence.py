"""Keeps a pass from being blamed for a heap that an earlier one has corrupted."""

from itertools import product

from ..check.checker import Checker
from ..check.failing import Failing, Symptom
from ..check.oracle import Oracle
from ..model.step import QUICK, THOROUGH
from ..model.target import Target
from ..model.verdict import Verdict


class Recurrence:
    """Such damage need not kill Mesa: it may also change a shader, or make a pass hang."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._confirmed: set[Symptom] = set()

    def confirms(self, failing: Failing, finder: Oracle | None = None) -> bool:
        """Whether a case with this symptom has made its pass fail in a new process."""
        if failing.symptom in self._confirmed or not self._target.can_inherit_damage:
            return True
        oracles = [failing.oracle(), finder] if finder else [failing.oracle()]
        # A thorough check may stop at an earlier pass, for a contract that the finder left out.
        for oracle, settings in product(oracles, (THOROUGH, QUICK)):
            self._target.close()
            *_, last = Checker(self._target, oracle).check(failing.outcome.chain, settings)
            has_failed = last.verdict.is_defect or last.verdict is Verdict.SUSPECT
            if has_failed and last.pass_name == failing.outcome.pass_name:
                self._confirmed.add(failing.symptom)
                return True
        return False
