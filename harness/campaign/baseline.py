"""Compares a patched target with the build that it started from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from enum import StrEnum

from ...ir.errors import UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.printer import print_shader
from ..check.checker import Checker
from ..check.failing import Failing
from ..check.subject import Subject
from ..model.pass_spec import Chain, PassCall
from ..model.step import NO_RETURN, ChainRequest, Step
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from .stand_ins import has_new, stand_ins

_REPEATS = 3
"""A pass that walks a table of pointers, or corrupts the heap, varies from process to process."""
_TRUSTED_AFTER = 8
_UNDEF_SEEDS = 16
"""The bits of an undefined value go by its place in the result, which any patch shifts."""


def _are_alike(mine: Step, theirs: Step) -> bool:
    if mine.failure or theirs.failure:
        return bool(mine.failure and theirs.failure)
    if mine.progress != theirs.progress:
        return False
    if (mine.facts and mine.facts.words) != (theirs.facts and theirs.facts.words):
        return False
    if mine.result is None or theirs.result is None:
        return mine.result is theirs.result
    if mine.snapshot and mine.snapshot == theirs.snapshot:
        return True
    with suppress(UnsupportedError):
        return print_shader(mine.result()) == print_shader(theirs.result())
    return False


class Blame(StrEnum):
    """Whose fault a failure is: the patch's, both builds', or nobody's that can be shown."""

    PATCH = "patch"
    SHARED = "shared"
    UNSTABLE = "unstable"


class Baseline:
    """Finds where two builds part on a chain, and whether a failure is the patch's."""

    def __init__(self, target: Target, baseline: Target) -> None:
        self.target = target
        self.baseline = baseline
        self._confirmed = Counter[str]()
        self._subjects: tuple[Subject, Subject] | None = None

    def first_difference(self, mine: Subject, request: ChainRequest) -> Chain:
        """The chain up to the pass at which the builds part, or nothing if they agree.

        Raises `NotAcceptedError` if either does not take the source, or if the builds part only
        in some runs.
        """
        if self._subjects is None or self._subjects[0] is not mine:
            self._subjects = mine, Subject(self.baseline, self._with_known_options(mine.shader))
        theirs, planned = self._subjects[1], request._replace(chain=mine.plan(request.chain))
        parting, step = self._parting(mine, theirs, planned)
        is_hang = step.failure and step.failure.signature == NO_RETURN
        if parting and not is_hang and self._confirmed[parting[-1].spec.name] < _TRUSTED_AFTER:
            for _ in range(2 * _REPEATS):
                self._restart()
                if self._parting(mine, theirs, planned)[0] != parting:
                    raise NotAcceptedError(f"{parting[-1].spec.name} varies from run to run")
            self._confirmed[parting[-1].spec.name] += 1
        return parting

    def _parting(self, mine: Subject, theirs: Subject, request: ChainRequest) -> tuple[Chain, Step]:
        """With the target's step there. What the baseline cannot run does nothing in it."""
        planned, settings = request
        shared = [call for call in planned if call.spec.name in self.baseline.passes]
        try:
            their_steps = iter(theirs.run(shared, settings) if shared else ())
        except NotAcceptedError:
            if not has_new(mine.shader, self.target, self.baseline):
                raise
            # Whatever a pass makes of a new opcode is new.
            shared = []
        for number, step in enumerate(mine.run(planned, settings)):
            if planned[number] in shared:
                differs = not _are_alike(step, next(their_steps))
            else:
                differs = bool(step.result or step.failure or step.facts)
            if differs:
                return planned[: number + 1], step
        return (), Step()

    def _with_known_options(self, shader: Shader) -> Shader:
        known = {name: on for name, on in shader.options.items() if self.baseline.knows(name)}
        if len(known) < len(shader.options):
            shader = copy(shader)
            shader.options = known
        return shader

    def _restart(self) -> None:
        self.target.close()
        self.baseline.close()

    def is_spared(self, failing: Failing) -> bool:
        """Whether the baseline passes the case, and also the last step from where that began.

        Without the second, a harmless change to one pass would be blamed for a later one's defect.
        """
        outcome, before = failing.outcome, failing.outcome.before
        if self._fails_there(failing, outcome.chain):
            return False
        is_first_step = before is None or len(outcome.chain) == 1
        return is_first_step or not self._fails_there(
            Failing(before or failing.shader, outcome), outcome.chain[-1:]
        )

    def has_too(self, failing: Failing) -> bool:
        """Whether the baseline gives the very same verdict."""
        if has_new(failing.shader, self.target, self.baseline):
            return False
        outcome = failing.outcome
        return self._verdict(self.baseline, failing, outcome.chain) is outcome.verdict

    def _fails_there(self, failing: Failing, chain: Sequence[PassCall]) -> bool:
        if not has_new(failing.shader, self.target, self.baseline):
            return self._fails(self.baseline, failing, chain)
        # A stand-in may leave nothing to compare, which shows no failure of the baseline's.
        return any(
            self._verdict(self.baseline, Failing(shader, failing.outcome), chain)
            is failing.outcome.verdict
            for shader in stand_ins(failing.shader, self.target, self.baseline)
        )

    def blame(self, failing: Failing) -> Blame:
        """The patch's, if the target fails and the baseline does not, time after time."""
        # Each repeat of a hang would take seconds.
        if failing.outcome.signature == NO_RETURN:
            return Blame.PATCH if self.is_spared(failing) else Blame.SHARED
        recurs = []
        for _ in range(_REPEATS):
            if not self.is_spared(failing):
                return Blame.SHARED
            self._restart()
            recurs.append(self._fails(self.target, failing, failing.outcome.chain))
        return Blame.PATCH if all(recurs) else Blame.UNSTABLE

    def _fails(self, target: Target, failing: Failing, chain: Sequence[PassCall]) -> bool:
        # What cannot be shown to pass there is not put down to the patch.
        return self._verdict(target, failing, chain) is not Verdict.OK

    def _verdict(self, target: Target, failing: Failing, chain: Sequence[PassCall]) -> Verdict:
        if any(call.spec.name not in target.passes for call in chain):
            return Verdict.OK
        shader = self._with_known_options(failing.shader) if target is self.baseline else None
        oracle = failing.oracle(shader, undefs=_UNDEF_SEEDS * (target is self.baseline))
        *_, last = Checker(target, oracle).check(chain)
        # Some of a driver's steps are never decided, and those show nothing of this failure.
        is_silent = target.driver and not last.signature and last.verdict is not Verdict.SKIPPED
        return Verdict.OK if is_silent else last.verdict
