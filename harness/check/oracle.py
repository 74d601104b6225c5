"""Judges other shaders against one source. The source's runs are made once, and shared."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import product

import numpy as np

from ...generators.inputs.drawn import draw_inputs
from ...generators.inputs.fitted import fit_inputs
from ...generators.inputs.image_sizes import SHAPES, reshaped
from ...interp.concrete.agent import involves_agent
from ...interp.concrete.folded_constants import may_have_left_the_range
from ...interp.concrete.inputs import Input, Inputs
from ...interp.concrete.numpy_floats import Lanes
from ...interp.concrete.ordering import NOT_THE_SAME, OrderingCheck, Violation
from ...interp.concrete.refinement import (
    Severity,
    Weighing,
    first_difference,
    float_difference,
    severities,
    stored_by,
    weigh,
)
from ...interp.concrete.run import DEFAULT_FUEL, Run, drop_reasons, run_source, run_target
from ...interp.concrete.synchronisation import Licence, is_barrier, lost_order
from ...interp.interface import Interface
from ...interp.lowering.conversions import CONVERSION
from ...interp.lowering.entry import invocations
from ...interp.lowering.gaps import (
    borrowed_notes,
    derivatives_in,
    lowers_precision_unasked,
    new_slots,
    reason_for_doubt,
)
from ...interp.lowering.graphics.pipeline import is_graphics
from ...interp.lowering.vendors import as_a_result_of
from ...interp.policy import Policy
from ...interp.storage import internal_sizes
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Instr, Intrinsic, Shader
from ...ir.stage_intrinsics import DERIVATIVES
from ..model.outcome import Outcome, Witness
from ..model.verdict import Verdict
from .simplify_input import simplify_input, simplify_violation

_BATCH = 256
_BYTES_IN_A_BATCH = 64 << 20
_BYTES_BESIDE_AN_AGENT = 1 << 20
_LANES_IN_A_BATCH = 8192
_LEAST_IN_A_BATCH = 12
_BATCHES_WHEN_LARGE = 2
_VERDICTS = {
    Severity.SUSPECT: Verdict.SUSPECT,
    Severity.ENDLESS: Verdict.HANG,
    Severity.WRONG: Verdict.MISCOMPILE,
}

_UNCLEAR_SHARE = 0.25
"""A right result has no error bound on the odd input. One that has none on so many is suspect."""

UNBOUNDED_RESULT = "not checked: a few inputs, on which floats of the result have no error bound"
WRONG_RESULT = "wrong result"
NEW_STORE = "a store reaches a byte that the source does not write"
ORDER_MATTERS = "the results differ, but the source's depend on the order of its atomics"
NOTHING_DEFINED = "the results differ, but the float flags define none of them"


def unchecked_ordering(reason: str) -> str:
    return f"not checked: memory ordering, as {reason}"


def _batch_sizes(shader: Shader, interface: Interface, count: int) -> list[int]:
    """A large shader gets fewer inputs than asked for, so that time and memory stay bounded."""
    core = interface.core if is_graphics(shader) else shader
    instrs, lanes = list(core.instructions()), invocations(core)
    sizes = internal_sizes(core, [instr for instr in instrs if isinstance(instr, Intrinsic)])
    per_lane = 4 * len(instrs) + sum(size for size, _ in sizes.values())
    per_input = 8 * interface.size + per_lane * lanes
    batch = max(1, min(_BATCH, _BYTES_IN_A_BATCH // (per_input + 1)))
    batch = min(batch, max(_LEAST_IN_A_BATCH, _LANES_IN_A_BATCH // lanes))
    if batch < _BATCH:
        count = min(count, _BATCHES_WHEN_LARGE * batch)
    return [min(batch, count - done) for done in range(0, count, batch)]


def _computes_floats(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic):
        return isinstance(instr, Alu) and bool(instr.op.float_flags)
    for index in instr.indices.keys() & {"reduction_op", "atomic_op"}:
        return instr.named(index).startswith("f")
    return instr.op.name in (*DERIVATIVES, CONVERSION, "vote_feq")


class Oracle:
    """One source with its inputs and runs, which says whether another shader refines it."""

    def __init__(
        self,
        shader: Shader,
        seed: int,
        count: int,
        given: Sequence[Input] = (),
        fuel: int = DEFAULT_FUEL,
        rival: Shader | None = None,
    ) -> None:
        """It tries the `given` inputs first, and then up to `count` that it draws from `seed`.

        If the shader to be judged is known, its constants are drawn too.
        """
        self.shader = shader
        self.fuel = fuel
        self._recipe = seed, count, given, rival
        self.runs: dict[tuple[Policy, int], Run] = {}
        self._stores: dict[Shader, dict[int, Callable[[], Lanes]]] = {}
        """Of the last two shaders judged, by batch."""
        self._deciding: set[Policy] = set()
        self._observations: dict[Policy, bool] = {}
        self._ordering_checks: dict[tuple[Policy, int], OrderingCheck] = {}

    @cached_property
    def batches(self) -> list[Inputs]:
        """A check that ends in a crash, or changes nothing, needs none."""
        shader, (seed, count, given, rival) = self.shader, self._recipe
        interface = Interface(shader, given[0].sizes if given else None)
        interface = interface if given else reshaped(interface, seed)
        batches = [Inputs.of(interface, given)] if given else []
        for number, size in enumerate(_batch_sizes(shader, interface, count)):
            batches.append(draw_inputs(shader, interface, size, seed << 16 | number, rival))
        return batches

    def like(self, shader: Shader, first: Sequence[Input] = ()) -> "Oracle":
        """One for another source, with as many inputs, and these before them."""
        seed, count, given, rival = self._recipe
        return Oracle(shader, seed, count, first or given, self.fuel, rival)

    @classmethod
    def on(cls, shader: Shader, inputs: Inputs, fuel: int = DEFAULT_FUEL) -> "Oracle":
        """One that tries just these inputs."""
        oracle = cls(shader, 0, 0, fuel=fuel)
        oracle.batches = [inputs]
        return oracle

    @classmethod
    def fitted(
        cls,
        shader: Shader,
        seed: int,
        count: int,
        given: Sequence[Input] = (),
        fuel: int = DEFAULT_FUEL,
        rival: Shader | None = None,
    ) -> "Oracle":
        """For a shader of the user's. If drawn inputs leave it undefined, it looks for others.

        Its images get other sizes from one batch to the next.
        """
        fit = None
        with suppress(UnsupportedError):
            fit = fit_inputs(shader, fuel)
        oracle = cls(shader, seed, count, given, fuel, rival)
        first = Interface(shader, given[0].sizes if given else None)
        interface = fit.interface if fit else first
        sizes = _batch_sizes(shader, interface, count)
        if interface.images and len(sizes) < SHAPES:
            sizes = [
                size for n in range(SHAPES) if (size := (sum(sizes) + SHAPES - 1 - n) // SHAPES)
            ]
        oracle.batches = [Inputs.of(first, given)] if given else []
        for number, size in enumerate(sizes):
            shaped, stream = reshaped(interface, number), seed << 16 | number
            oracle.batches.append(
                fit.on(shaped).draw(shader, size, stream, rival)
                if fit
                else draw_inputs(shader, shaped, size, stream, rival)
            )
        return oracle

    @cached_property
    def _has_floats(self) -> bool:
        return is_graphics(self.shader) or any(map(_computes_floats, self.shader.instructions()))

    def effective(self, policy: Policy) -> Policy:
        return policy if self._has_floats else Policy.BIT_EXACT

    def source_run(self, policy: Policy, batch: int) -> Run:
        key = (self.effective(policy), batch)
        if key not in self.runs:
            self.runs[key] = run_source(self.shader, self.batches[batch], key[0], self.fuel)
        return self.runs[key]

    def source_runs(self) -> list[Run]:
        """One for each batch of inputs, or none if the source has no semantics here."""
        policy = next(iter(self.runs))[0] if self.runs else Policy.BIT_EXACT
        try:
            return [self.source_run(policy, batch) for batch in range(len(self.batches))]
        except UnsupportedError:
            return []

    def judge(self, after: Shader, policy: Policy, is_declared: bool = False) -> Outcome:
        """Whether `after` refines the source. Raises `UnsupportedError` if either cannot run.

        If no float that the source stores has a bound, it is `ok` only if the two agree
        bit for bit, and otherwise suspect. `is_declared` if the passes are known to assume
        nothing of the device or of other stages.
        """
        outcome = self._compare(after, policy)
        if outcome.verdict.is_defect and (
            doubt := reason_for_doubt(self.shader, after, is_declared)
        ):
            outcome.verdict, outcome.message = Verdict.SUSPECT, f"the results differ, but {doubt}"
        if not outcome.signature and self.is_blind(policy):
            outcome = self._compare(after, policy := Policy.BIT_EXACT)
            if outcome.signature:
                outcome.verdict = Verdict.SUSPECT
                outcome.message = outcome.signature = NOTHING_DEFINED
        new_inputs, new_outputs = new_slots(self.shader, after)
        if new_outputs and outcome.verdict is Verdict.OK:
            raise UnsupportedError(f"{new_outputs[0]}; only its pipeline knows if that matters")
        outcome.notes += new_inputs + new_outputs if outcome.signature else []
        outcome.notes += borrowed_notes(self.shader, after)
        self._deciding.add(self.effective(policy))
        outcome.is_unobserved = outcome.verdict is Verdict.OK and not self.observes(policy)
        return outcome

    def blind_spots(self) -> list[str]:
        """What an `ok` on this source says nothing of."""
        if derivatives_in(self.shader):
            return ["not checked: whether a derivative's neighbours still run beside it"]
        return []

    def observes(self, policy: Policy) -> bool:
        """Whether any input makes the source store something that is not indeterminate."""
        if (policy := self.effective(policy)) not in self._observations:
            runs = (self.source_run(policy, n) for n in range(len(self.batches)))
            self._observations[policy] = any(
                stored.bytes > stored.left_open for stored in map(stored_by, runs)
            )
        return self._observations[policy]

    def is_blind(self, policy: Policy) -> bool:
        """Whether, under passes that rewrite floats, all that the source stores is left open."""
        return self.effective(policy) is not Policy.BIT_EXACT and not self.observes(policy)

    def deciding_runs(self) -> list[Run]:
        """Those of the source that the loosest comparison so far went by."""
        loosest = max(self._deciding, key=lambda policy: policy.value, default=Policy.BIT_EXACT)
        return [run for (policy, _), run in self.runs.items() if policy is loosest]

    def bytes_stored(self, shader: Shader, policy: Policy, batch: int) -> Lanes | None:
        """As `Run.written`, of the source or of a shader that has just been judged."""
        if shader is self.shader:
            return self.source_run(policy, batch).written()
        written = self._stores.get(shader, {}).get(batch)
        return written() if written else None

    def _compare(self, after: Shader, policy: Policy) -> Outcome:
        worst, unfinished = Outcome(Verdict.VACUOUS), 0
        self._stores = dict([*self._stores.items()][-1:])
        stores = self._stores.setdefault(after, {})
        for batch in range(len(self.batches)):
            source = self.source_run(policy, batch)
            if source.stops and not source.finished.any():
                continue
            target, weighing = self._weigh(source, after)
            stores[batch] = target.written
            unfinished += (count := int(target.unfinished.sum()) if target.stops else 0)
            if count and count == source.finished.sum():
                continue
            outcome = self._compare_runs(source, target, weighing)
            if outcome.verdict.is_defect:
                return outcome
            if worst.verdict is not Verdict.SUSPECT:
                outcome.notes = outcome.notes or worst.notes
                worst = outcome
        if unfinished:
            reason = (
                f"on {unfinished:,} input{'s' * (unfinished > 1)} the result used up its fuel, "
                "with no sign that it never ends; raise --fuel"
            )
            if worst.verdict is Verdict.VACUOUS:
                return Outcome(Verdict.UNKNOWN, reason)
            worst.notes.append(f"not checked: {reason}")
        if worst.verdict is Verdict.VACUOUS:
            drops = drop_reasons(self.source_run(policy, n) for n in range(len(self.batches)))
            reasons = "; ".join(reason for reason, _ in drops.most_common(3))
            worst.message = f"no input gave the source a defined run: {reasons}"
            if "out of" in reasons:
                worst.notes.append(
                    "nirfuzz picks the sizes of buffers and images, and they may be too small"
                )
        return worst

    def _weigh(self, source: Run, after: Shader) -> tuple[Run, Weighing]:
        target = run_target(after, source)
        found = severities(source, target)
        if found.any() and lowers_precision_unasked(self.shader, after):
            # Its own errors are the fault, and so excuse nothing.
            found[(found == Severity.SUSPECT) & ~source.inexact_path] = Severity.WRONG
            return target, Weighing(found, None)
        # Passes know laws of derivatives, and to us they are unknown functions.
        if found.any() and derivatives_in(self.shader) == derivatives_in(after):
            weighing = weigh(source, after, target)
            if (weighing.levels > found).any() and may_have_left_the_range(self.shader, after):
                weighing = Weighing(np.minimum(weighing.levels, found), weighing.wrong)
            return target, weighing
        return target, Weighing(found, None)

    def _compare_runs(self, source: Run, target: Run, weighing: Weighing) -> Outcome:
        levels, wrong = weighing
        if not levels.any():
            return Outcome(Verdict.OK, compared=True)
        is_unclear = levels.max() == Severity.SUSPECT and not source.order_matters[levels > 0].any()
        is_rare = np.count_nonzero(levels) < _UNCLEAR_SHARE * np.count_nonzero(source.finished)
        if is_unclear and is_rare and wrong is not None:
            return Outcome(Verdict.OK, compared=True, notes=[UNBOUNDED_RESULT])
        return _describe(source, target, Weighing(levels, wrong), int(levels.argmax()))

    def judge_ordering(
        self,
        before: Shader,
        after: Shader,
        policy: Policy,
        keeps_barriers: bool,
        licence: Licence | None = None,
    ) -> Outcome | None:
        """A failure that only something outside the shader shows, or notes of what is unchecked.

        `before` is the source or refines it, and so does `after`. With a `licence`, what their
        barriers order is compared too.
        """
        if not any(map(is_barrier, before.instructions())):
            return None
        notes: dict[str, None] = {}
        for batch in range(len(self.batches)):
            for found in self._disorders(before, after, policy, batch, keeps_barriers, licence):
                if isinstance(found, str):
                    notes[unchecked_ordering(found)] = None
                elif found:
                    message, witness = _message_of(found), _witness_of(found, policy)
                    return Outcome(
                        Verdict.CONTRACT, message, found.reason, compared=True, witness=witness
                    )
        return Outcome(Verdict.OK, compared=True, notes=list(notes)) if notes else None

    def _disorders(
        self,
        before: Shader,
        after: Shader,
        policy: Policy,
        batch: int,
        keeps_barriers: bool,
        licence: Licence | None,
    ) -> Iterator[Violation | str | None]:
        source = self.source_run(policy, batch)
        if any(map(involves_agent, before.instructions())):
            for check in self._checks_beside_an_agent(before, source, batch):
                yield check.violation(after, keeps_barriers)
        if licence:
            yield lost_order(before, after, source, licence)

    def _checks_beside_an_agent(
        self, before: Shader, source: Run, batch: int
    ) -> Iterator[OrderingCheck]:
        """An agent keeps many copies of memory at each barrier, so a large batch goes in parts."""
        inputs, begin = source.inputs, partial(OrderingCheck, before)
        step = max(1, _BYTES_BESIDE_AN_AGENT // max(1, inputs.interface.size))
        if inputs.count > step:
            for first in range(0, inputs.count, step):
                part = inputs.take(range(first, min(first + step, inputs.count)))
                yield begin(part, source.policy, self.fuel)
            return
        checks = self._ordering_checks if before is self.shader else {}
        if (key := (source.policy, batch)) not in checks:
            checks[key] = begin(inputs, source.policy, self.fuel)
        yield checks[key]

    def simplify(self, outcome: Outcome) -> None:
        """Replace the witness by one with as few non-zero words as still fail."""
        if outcome.witness is None or outcome.after is None:
            return
        if outcome.reference not in (None, self.shader):
            assert outcome.reference
            self.like(outcome.reference).simplify(outcome)
            return
        after = as_a_result_of(self.shader, outcome.after)
        given, policy = outcome.witness.input, outcome.witness.policy

        def weighed(inputs: Inputs) -> tuple[Run, Run, Weighing]:
            source = run_source(self.shader, inputs, policy, self.fuel)
            return source, *self._weigh(source, after)

        def beside_an_agent(before: Shader, inputs: Inputs) -> Violation | str | None:
            check = OrderingCheck(before, inputs, policy, self.fuel)
            return check.violation(after, outcome.signature == NOT_THE_SAME)

        def traced(before: Shader, inputs: Inputs) -> Violation | str | None:
            source = run_source(self.shader, inputs, policy, self.fuel)
            return lost_order(before, after, source, Licence())

        inputs = Inputs.of(Interface(self.shader, given.sizes), [given])
        if outcome.verdict is Verdict.CONTRACT:
            if not any(map(is_barrier, self.shader.instructions())):
                return
            bases = outcome.before or self.shader, self.shader
            for check, before in product((beside_an_agent, traced), bases):
                if found := simplify_violation(inputs, outcome.signature, partial(check, before)):
                    outcome.witness, outcome.message = (
                        _witness_of(found, policy),
                        _message_of(found),
                    )
                    break
            return
        level = weighed(inputs)[2].levels[0]
        if _VERDICTS.get(level) is outcome.verdict:
            simplest = simplify_input(inputs, lambda tried: weighed(tried)[2].levels == level)
            simpler = _describe(*weighed(simplest), 0)
            outcome.witness, outcome.message = simpler.witness, simpler.message


def _message_of(found: Violation) -> str:
    if found.detail:
        return f"{found.reason}: {found.detail}"
    return f"with another agent that uses the same memory, {found.reason}"


def _witness_of(found: Violation, policy: Policy) -> Witness:
    difference = first_difference(found.source, found.target, found.lane)
    return Witness(found.source.inputs.lane(found.lane), difference, policy)


def _describe(source: Run, target: Run, weighing: Weighing, lane: int) -> Outcome:
    stop, severity = target.stop_reason(lane), Severity(weighing.levels[lane])
    difference = (
        None
        if severity is Severity.ENDLESS
        else first_difference(source, target, lane, weighing.wrong)
    )
    if source.order_matters[lane]:
        message = stop = ORDER_MATTERS
    elif stop:
        message = f"the source's run is defined, but in the result {stop}"
    elif severity is Severity.SUSPECT:
        message = "the results differ, in a value that depends on inexact float arithmetic"
    else:
        in_words = weighing.wrong is not None and float_difference(
            source, target, lane, weighing.wrong
        )
        message = f"the results differ: {in_words}" if in_words else "the results differ"
    witness = Witness(source.inputs.lane(lane), difference, source.policy)
    signature = stop or WRONG_RESULT
    return Outcome(_VERDICTS[severity], message, signature, compared=True, witness=witness)
