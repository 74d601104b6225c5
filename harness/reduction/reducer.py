"""Shrinks a failing case while it stays valid and defined, and fails in the same way."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from ...interp.concrete.lane_masks import OUT_OF_FUEL
from ...interp.concrete.run import DEFAULT_FUEL, drop_reasons
from ...ir.clone import clone
from ...ir.errors import NirfuzzError
from ...ir.flags import Mode
from ...ir.nodes import Alu, Const, Instr, Intrinsic, Jump, Shader, walk
from ...ir.validator import validate
from ..check.checker import Checker
from ..check.failing import Failing, Symptom
from ..check.vm.screen import Screening
from ..model.pass_spec import PassCall
from ..model.step import THOROUGH, CheckSettings
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from . import control_edits, detail_edits, goto_edits, value_edits
from .shape import PLAIN_OPS
from .tidy import Edits, dead_ends, tidy

_log = logging.getLogger(__name__)

_SEEN_AT_ONCE = (Verdict.MISCOMPILE, Verdict.SUSPECT)
"""Without the slow contracts."""
_MOST_OTHERS = 16
_LEAST_FUEL = 16
_HURRIED_SECONDS = 0.1
_SECONDS_FOR_AN_INSTRUCTION = 0.0003
_COARSE: tuple[Edits, ...] = (
    control_edits.drop_effects,
    control_edits.drop_unused,
    control_edits.flatten_nodes,
    goto_edits.drop_gotos,
    value_edits.bypass_values,
    control_edits.straighten,
)
_FINE: tuple[Edits, ...] = (
    detail_edits.drop_details,
    detail_edits.shorten_derefs,
    value_edits.narrow_vectors,
    value_edits.share_constants,
    value_edits.store_sooner,
    value_edits.substitute_values,
    value_edits.use_plain_ops,
)
"""These list many edits for each instruction, so they wait until the coarse ones are done."""


def _weight(shader: Shader) -> tuple[int, ...]:
    """An edit must lower this or, if it drops a detail, leave it as it is. So reduction ends."""
    instrs = list(shader.instructions())
    functions = [function for stage in shader.stages for function in stage.functions]
    nodes = sum(1 for function in functions for _ in walk(function.body))
    nodes += len(functions) + sum(len(stage.all_variables()) for stage in shader.stages)
    ends = [function.end_block for function in functions]
    return (
        nodes + sum(1 if isinstance(instr, Const) else 3 for instr in instrs),
        sum(instr.width for instr in instrs),
        sum(isinstance(instr, Alu) and instr.op.name not in PLAIN_OPS for instr in instrs),
        sum(goal not in ends for i in instrs if isinstance(i, Jump) for goal in i.targets),
    )


def _endings(checker: Checker) -> tuple[set[str | None], int]:
    """How the source's runs end, with `None` for a whole one, and the most work that one takes."""
    if native := checker.screen and checker.screen.source_run():
        return set(native.stops), native.work
    runs = checker.oracle.source_runs()
    endings: set[str | None] = {None for run in runs if run.finished.any()}
    return endings | set(drop_reasons(runs)), max((run.work for run in runs), default=0)


def _soundness(shader: Shader, endings: set[str | None]) -> set[str]:
    """What is known to be right about a shader. An edit must lose none of this."""
    holds = {
        "defined on some input": None in endings,
        "ends on all": bool(endings) and OUT_OF_FUEL not in endings,
        "uses declared bindings": all(
            _is_declared(stage, i) for stage in shader.stages for i in stage.own_instructions()
        ),
    }
    return {name for name, is_true in holds.items() if is_true}


def _made_up_barycentrics(shader: Shader) -> int:
    """Mesa's validator takes any value for them, and its passes only the intrinsics' own."""
    loads = (i for i in shader.every(Intrinsic) if "barycentric" in i.op.sources)
    sources = (load.source("barycentric") for load in loads)
    return sum(not (isinstance(s, Intrinsic) and "barycentric" in s.op.name) for s in sources)


def _is_declared(shader: Shader, instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic) or "block" not in instr.op.sources:
        return True
    counts = {Mode.SSBO: shader.num_ssbos, Mode.UBO: shader.num_ubos}
    binding = instr.source("block")
    declared = counts.get(instr.op.mode, shader.num_images)
    return not isinstance(binding, Const) or binding.values[0] < declared


def _edited(shader: Shader, edits: Edits, position: int) -> Shader | None:
    """A copy with one of these edits made. `None` if there are not so many."""
    candidate = clone(shader)
    # Later stages first, as what they no longer read is dead in the earlier ones.
    every = (edit for stage in reversed(candidate.stages) for edit in edits(stage))
    if (edit := next(islice(every, position, None), None)) is None:
        return None
    spared = dead_ends(candidate)
    edit()
    tidy(candidate, spared)
    return candidate


def neighbours(shader: Shader) -> Iterator[Shader]:
    """Those that are one edit away. Not all are valid."""
    for edits in (*_COARSE, *_FINE):
        position = 0
        while candidate := _edited(shader, edits, position):
            yield candidate
            position += 1


class Reducer:
    """Finds a small case that shows the same failure as a given one.

    `best` is always valid, as well defined as the first case, and fails with the same symptom. An
    edit is kept only if it lowers `_weight`, or drops a detail of which there are finitely many, so
    the search ends. Candidates run in a hurry, and what that may have falsified is confirmed after.
    """

    def __init__(
        self,
        target: Target,
        failing: Failing,
        seconds: float,
        counts: Callable[[Failing], bool] | None = None,
        is_screened: bool = False,
    ) -> None:
        """A failure for which `counts` is false is as good as none.

        If `is_screened`, the native VM judges the candidates, and the interpreter the results.
        """
        self.target = target
        self.best = failing
        self.others: dict[Symptom, Failing] = {}
        """The defects with another symptom that candidates showed."""
        self._counts = counts or (lambda _: True)
        self.disputed: list[Failing] = []
        """Candidates on which the native VM and the interpreter disagree."""
        is_wrong = failing.outcome.verdict is Verdict.MISCOMPILE
        self._screening = Screening(is_trusted=is_wrong) if is_screened else None
        self._hurry = CheckSettings(
            failing.outcome.verdict not in _SEEN_AT_ONCE,
            _HURRIED_SECONDS + failing.size * _SECONDS_FOR_AN_INSTRUCTION,
        )
        self._deadline = time.monotonic() + seconds
        self._refused: set[tuple[object, ...]] = set()
        endings, work = _endings(Checker(target, failing.oracle(), self._screening))
        self._soundness = _soundness(failing.shader, endings)
        # Many edits make a loop endless, and a short leash finds that out quickly.
        self._fuel = min(DEFAULT_FUEL, 2 * work + _LEAST_FUEL)

    @property
    def in_time(self) -> bool:
        return time.monotonic() < self._deadline

    def reduce(self) -> Failing:
        """The smallest case that was found in time."""
        first = self.best
        while self._shorten_chain() or self._unlink() or self._round(_COARSE) or self._round(_FINE):
            pass
        others = filter(None, map(self._confirmed, self.others.values()))
        self.others = {other.symptom: other for other in others}
        confirmed = self._confirmed(self.best)
        self.best = confirmed or first
        if not confirmed and self._screening and self._screening.is_trusted:
            self._screening.is_trusted = False
            self._refused.clear()
            return self.reduce()
        self.best.oracle(fuel=self._fuel).simplify(self.best.outcome)
        return self.best

    def _confirmed(self, failing: Failing) -> Failing | None:
        """A pass that ran out of time in the hurry may only have been slow."""
        outcome = failing.outcome
        is_late = outcome.verdict is Verdict.HANG and not outcome.witness
        is_trusted = self._screening and self._screening.is_trusted
        if not is_late and not (is_trusted and outcome.verdict is Verdict.MISCOMPILE):
            return failing
        checker = Checker(self.target, failing.oracle(), self._screening and Screening())
        again = self._last_of(checker, outcome.chain, THOROUGH)
        return again if again.symptom == failing.symptom else None

    def _last_of(
        self, checker: Checker, chain: Sequence[PassCall], settings: CheckSettings
    ) -> Failing:
        found = [Failing(checker.oracle.shader, o) for o in checker.check(chain, settings)]
        self.disputed += [failing for failing in found if failing.outcome.is_disputed]
        return found[-1]

    def _try(self, shader: Shader, chain: Sequence[PassCall]) -> bool:
        try:
            validate(shader)
            if _made_up_barycentrics(shader) > _made_up_barycentrics(self.best.shader):
                return False
            checker = Checker(self.target, self.best.oracle(shader, self._fuel), self._screening)
            # Several edits give one shader, and each round makes the last one's edits again.
            key = checker.subject.runner.words, frozenset(shader.options.items()), tuple(chain)
            if key in self._refused:
                return False
            is_better = self._is_better(shader, checker, chain)
        except (NirfuzzError, NotAcceptedError):
            return False
        if key[0] and not is_better:
            self._refused.add(key)
        return is_better

    def _is_better(self, shader: Shader, checker: Checker, chain: Sequence[PassCall]) -> bool:
        """If so, it becomes the best."""
        found = self._last_of(checker, chain, self._hurry)
        last = found.outcome
        if found.symptom != self.best.symptom:
            is_new = found.symptom not in self.others and len(self.others) < _MOST_OTHERS
            if last.verdict.is_defect and is_new and self._counts(found):
                self.others[found.symptom] = found
            return False
        # The lowerings that a pass needs come back, and may undo a shortening.
        if shader is self.best.shader and _chain_weight(last.chain) >= _chain_weight(self._chain):
            return False
        is_sound = _soundness(shader, _endings(checker)[0]) >= self._soundness
        if not is_sound or not self._counts(found):
            return False
        _log.debug("down to %d instructions and %d passes", found.size, len(last.chain))
        self.best = found
        return True

    @property
    def _chain(self) -> tuple[PassCall, ...]:
        return self.best.outcome.chain

    def _shorten_chain(self) -> bool:
        shader, chain, before = self.best.shader, self._chain, self.best.outcome.before
        if not self.in_time:
            return False
        # The passes that must come right before the last one would come back, again and again.
        is_a_gain = before is not None and (
            not chain[-1].spec.runs_after or _weight(before) < _weight(shader)
        )
        if len(chain) > 1 and before and is_a_gain and self._try(clone(before), chain[-1:]):
            return True
        return any(self.in_time and self._try(shader, other) for other in _simpler_chains(chain))

    def _unlink(self) -> bool:
        """Without its first stage, or without its last."""
        if not self.best.shader.consumer or not self.in_time:
            return False
        first, *later = clone(self.best.shader).stages
        later[0].options = first.options
        *_, last_but_one, _ = (earlier := clone(self.best.shader)).stages
        last_but_one.consumer = None
        return self._try(later[0], self._chain) or self._try(earlier, self._chain)

    def _round(self, kinds: Sequence[Edits]) -> bool:
        return sum(map(self._apply_all, kinds)) > 0

    def _apply_all(self, edits: Edits) -> bool:
        shrank, position, weight = False, 0, _weight(self.best.shader)
        while self.in_time and (candidate := _edited(self.best.shader, edits, position)):
            new_weight = _weight(candidate)
            is_simpler = new_weight < weight or edits is detail_edits.drop_details
            if is_simpler and self._try(candidate, self._chain):
                shrank, weight = True, new_weight
            else:
                position += 1
        return shrank


def _chain_weight(chain: Sequence[PassCall]) -> tuple[int, int]:
    pairs = (zip(c.arguments, c.spec.with_defaults().arguments, strict=True) for c in chain)
    return len(chain), sum(given != default for pair in pairs for given, default in pair)


def _simpler_chains(chain: tuple[PassCall, ...]) -> Iterator[tuple[PassCall, ...]]:
    """Without one of the passes before the last, or with one argument at its default."""
    for number in range(len(chain) - 1):
        yield chain[:number] + chain[number + 1 :]
    for number, call in enumerate(chain):
        given = call.arguments
        for place, default in enumerate(call.spec.with_defaults().arguments):
            if given[place] != default:
                plainer = call._replace(arguments=(*given[:place], default, *given[place + 1 :]))
                yield (*chain[:number], plainer, *chain[number + 1 :])
