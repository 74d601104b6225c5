"""Marks the result of a float operation, under passes that may rewrite float arithmetic.

The interpreter's marks carry a radius. The prover's do not, so there a result that may vary is
only `INEXACT`, and is never left open for want of a bound.
"""

from functools import cached_property

from ...ir.flags import AluFlag, FloatControl
from ..policy import (
    BY_BIT,
    FLAG_BITS,
    GROUPED,
    INDETERMINATE,
    INEXACT,
    LOOSE,
    NO_PRODUCT,
    NO_SUM,
    Policy,
)
from ..terms import FALSE, TRUE, Term, all_of, any_of, const, select
from . import ieee
from .balls import LARGEST, Balls
from .evaluation import Component, Evaluation, flag, has
from .undefined_bits import CONFINES
from .wide import ZERO, Wide

_SUMS, _PRODUCTS = ("fadd", "fsub"), ("fmul", "fmulz")
_FLAG_MASK = (1 << FLAG_BITS) - 1


def _truth(is_true: object) -> Term:
    return TRUE if is_true else FALSE


class FloatMarks:
    """What one float opcode's flags, operands and definition make of its results' marks."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._it = evaluation
        key, floats = evaluation.key, evaluation.floats
        self._operands = [part for part in evaluation.components if part.operand.kind == "f"]
        self._results = evaluation.values if key.op.output.kind == "f" else []
        self._steps = [*floats.steps, *floats.approximations]
        # A control that has no meaning on an opcode counts as set.
        self._flags = key.flags | AluFlag.FLOAT & ~key.op.float_flags
        if key.policy is Policy.BY_EXACTNESS:
            self._flags &= AluFlag.EXACT
        elif key.policy is Policy.ALL_INEXACT:
            self._flags = AluFlag.PRESERVE
        self._is_compound = evaluation.definition.is_compound
        self._is_one_rounding = not self._is_compound and not floats.approximations

    def _keeps(self, flags: int) -> bool:
        return self._flags & flags == flags

    @cached_property
    def _family(self) -> int:
        """The mark of a result that only an operation of its own kind may be regrouped with."""
        name = self._it.key.op.name
        only_regroups = self._flags & AluFlag.EXACT == AluFlag.EXACT & ~AluFlag.NO_REASSOC
        return only_regroups * (NO_PRODUCT if name in _SUMS else NO_SUM * (name in _PRODUCTS))

    @cached_property
    def _varies(self) -> Term:
        """Whether a pass may round this operation otherwise than IEEE does."""
        if not self._is_one_rounding or not self._keeps(AluFlag.NO_CONTRACT | AluFlag.NO_TRANSFORM):
            return TRUE
        return any_of(map(self._may_join, self._operands if self._family else ()))

    def _may_join(self, operand: Component) -> Term:
        """Whether it may come from a sum or product that this one can be regrouped with."""
        is_other_kind = has(operand.mark, (NO_SUM | NO_PRODUCT) & ~self._family)
        # Without a product by one, the sums on either side of it meet.
        may_vanish = ieee.magnitude(operand.term).eq(ieee.magnitude(self._results[0]))
        grouped = has(operand.mark, GROUPED) & (~is_other_kind | may_vanish)
        return grouped | has(operand.mark, INEXACT)

    @cached_property
    def _touched(self) -> list[Term]:
        converted = [step.args[0] for step in self._steps if step.op == "fconvert"]
        operands = (part.term for part in self._operands)
        return list(dict.fromkeys([*operands, *converted, *self._steps, *self._results]))

    @cached_property
    def _is_special(self) -> Term:
        return ~all_of(map(ieee.is_finite, self._touched))

    @cached_property
    def _has_denormal(self) -> Term:
        floats = self._it.floats
        flushable = (
            x for x in self._touched if not floats.has(FloatControl.KEEP_DENORMALS, x.bits)
        )
        return any_of(map(ieee.is_denormal, flushable))

    @cached_property
    def _is_alone(self) -> Term:
        """Whether no rearrangement reaches it, so that it must give the zeros and Infs of IEEE.

        Vulkan preserves those only as they arise after any rearrangement.
        """
        joined = any_of(has(part.mark, INEXACT | GROUPED) for part in self._operands)
        return _truth(not self._is_compound) & ~(self._varies & joined)

    def _unpreserved(self) -> Term:
        keeps_inf, keeps_nan = self._keeps(AluFlag.PRESERVE_INF), self._keeps(AluFlag.PRESERVE_NAN)
        if keeps_inf == keeps_nan:
            return FALSE if keeps_inf else self._is_special
        return any_of(map(ieee.is_nan if keeps_inf else ieee.is_inf, self._touched))

    @cached_property
    def _has_finite_operands(self) -> Term:
        return all_of(ieee.is_finite(part.term) for part in self._operands)

    @cached_property
    def _is_at_a_pole(self) -> Term:
        steps = (s for s in self._steps if s.op == "fdiv" or s.detail == "log2")
        return any_of(ieee.is_zero(step.args[-1]) for step in steps)

    @cached_property
    def _overflows(self) -> Term:
        some_inf = any_of(map(ieee.is_inf, self._steps))
        return self._has_finite_operands & some_inf & ~self._is_at_a_pole

    @cached_property
    def _saturates(self) -> Term:
        """Toward zero, a step that overflows gives the largest number, and no Inf."""
        steps = (step for step in self._steps if step.detail == ieee.TOWARD_ZERO)
        return any_of(ieee.magnitude(s).eq(ieee.literal(LARGEST[s.bits], s)) for s in steps)

    def _outside_the_domain(self) -> Term:
        """Vulkan leaves a function undefined where mathematics does, and GLSL a power of x <= 0."""
        approximations = self._it.floats.approximations
        if not approximations:
            return FALSE
        bases = (step.args[0] for step in approximations if step.detail == "pow")
        some_nan = any_of(map(ieee.is_nan, self._steps)) & ~self._overflows
        is_outside = some_nan | any_of(base.negative | ieee.is_zero(base) for base in bases)
        # The sign of that Inf is the zero's.
        has_open_sign = _truth(not self._keeps(AluFlag.PRESERVE_SIGNED_ZERO)) | self._has_loose
        return self._has_finite_operands & (is_outside | self._is_at_a_pole & has_open_sign)

    @cached_property
    def _has_loose(self) -> Term:
        return any_of(has(part.mark, LOOSE) for part in self._operands)

    def _is_fixed_special(self, has_wide_operand: Term) -> Term:
        """Whether an Inf or a NaN that it meets has one right result."""
        if not self._steps:
            return TRUE
        is_accurate = _truth(not self._it.floats.approximations) | self._has_finite_operands
        fixed = self._is_alone & ~has_wide_operand & is_accurate
        if self._it.key.policy is Policy.ALL_INEXACT:
            # Only an overflow excuses a target's Inf or NaN.
            fixed |= ~all_of(map(ieee.is_finite, self._results))
        return fixed & ~(self._overflows & (self._varies | has_wide_operand))

    def _balls(self) -> Balls:
        is_reflexive = self._it.key.is_reflexive
        radii = {p.term: ZERO if is_reflexive else _radius_in(p.mark) for p in self._operands}
        regrouped = (has(p.mark, GROUPED) & ~ieee.is_zero(p.term) for p in self._operands)
        return Balls(self._it.floats, radii, self._varies, any_of(regrouped))

    def marks(self) -> list[Term]:
        it = self._it
        undefined = it.undefined | it.result.undefined | self._unpreserved()
        undefined |= self._outside_the_domain()
        undefined |= any_of(has(p.mark, BY_BIT) & has(p.mark, LOOSE) for p in self._operands)
        exposed = [p.mark for p in it.components if p.operand.kind != "f"]
        inherited = [p.mark for p in it.components]
        is_exposed = any_of(has(mark, LOOSE) for mark in exposed)
        tainted = any_of(has(mark, INEXACT) for mark in inherited)
        if not it.key.has_details and CONFINES.fullmatch(it.key.op.name):
            # A proof may not take a clamped undef for any value.
            tainted |= any_of(has(mark, BY_BIT) for mark in inherited)
            inherited = [select(has(mark, BY_BIT), mark.like(0), mark) for mark in inherited]
        undefined |= any_of(has(mark, INDETERMINATE) for mark in inherited)
        if it.key.has_details:
            return self._with_bounds(undefined | is_exposed, tainted)
        is_fixed = self._is_fixed_special(self._has_denormal)
        if self._is_compound and self._keeps(AluFlag.NO_TRANSFORM | AluFlag.PRESERVE_NAN):
            # No order of its steps loses a NaN.
            is_fixed |= any_of(ieee.is_nan(part.term) for part in self._operands)
        tainted |= is_exposed | self._has_denormal | it.result.fragile
        tainted |= self._is_special & ~is_fixed
        if it.key.op.output.kind == "b":
            # A term of a sum may move to the other side of a comparison.
            tainted |= any_of(has(p.mark, GROUPED) & ~ieee.is_nan(p.term) for p in self._operands)
        for fused in (step for step in self._steps if step.op == "ffma"):
            # Once it is split, the product may overflow beside an Inf, or underflow beside a zero.
            *factors, addend = fused.args
            rounds = all_of(ieee.is_finite(x) & ~ieee.is_zero(x) for x in factors)
            tainted |= self._varies & rounds & (ieee.is_inf(addend) | ieee.is_zero(addend))
        return [
            select(undefined, const(INDETERMINATE, 8), self._mark(value, tainted, FALSE, 8))
            for value in it.values
        ]

    def _with_bounds(self, undefined: Term, tainted: Term) -> list[Term]:
        it, balls = self._it, self._balls()
        radii = [balls.radius(value) for value in it.values]
        if it.key.op.name == "flrp" and not self._keeps(AluFlag.EXACT):
            radii[0] += balls.of_a_fast_lerp(*(part.term for part in self._operands))
        is_fixed = self._is_fixed_special(balls.has_wide_operand)
        unbounded = balls.is_unsure | it.result.fragile | self._is_special & ~is_fixed
        unbounded |= self._varies & self._saturates
        for part in it.components:
            hides = INDETERMINATE if part.operand.kind == "f" else INDETERMINATE | LOOSE
            unbounded |= has(part.mark, hides) & has(part.mark, INEXACT)
        marks = []
        for value, radius in zip(it.values, radii, strict=True):
            is_open = unbounded
            if self._results:
                radius = radius.where(~self._is_special) if self._steps else radius
                fits = (abs(Wide.of(value)) + radius).below(LARGEST[value.bits])
                is_open |= radius.is_nonzero & ~fits
            mark = self._mark(value, tainted | radius.is_nonzero, radius.is_nonzero, 64)
            if radius is not ZERO:
                mark |= radius.term + _FLAG_MASK & ~_FLAG_MASK
            open_mark = flag(is_open, INEXACT, 64) | INDETERMINATE
            marks.append(select(undefined | is_open, open_mark, mark))
        return marks

    def _mark(self, value: Term, tainted: Term, has_radius: Term, bits: int) -> Term:
        """The flags of a result that is defined."""
        if not self._results:
            return flag(tainted | self._varies & ~self._is_special, INEXACT, bits)
        keeps_sign = self._keeps(AluFlag.PRESERVE_SIGNED_ZERO) and not self._it.result.loose_zero
        has_sign = _truth(keeps_sign and self._is_one_rounding) & self._is_alone & ~self._has_loose
        is_zero = ieee.is_zero(value)
        is_loose = has_radius | ieee.is_nan(value) | is_zero & ~has_sign
        is_pinned = self._is_special | is_zero & has_sign & self._is_exact_zero()
        mark = flag(is_loose, LOOSE, bits) | flag(
            tainted | self._varies & ~is_pinned, INEXACT, bits
        )
        mark |= flag(self._varies & is_pinned, GROUPED, bits)
        if self._family:
            mark |= flag(~self._varies, GROUPED | self._family, bits)
        elif not self._steps:
            kept = GROUPED if self._operands[1:] else GROUPED | NO_SUM | NO_PRODUCT
            for part in self._operands:
                mark |= part.mark & kept
        return mark

    def _is_exact_zero(self) -> Term:
        """A zero that an underflow gave need not be one in higher precision."""
        return any_of(ieee.is_zero(p.term) for p in self._operands) if self._steps else TRUE


def _radius_in(mark: Term) -> Wide:
    return Wide(mark & ~_FLAG_MASK)
