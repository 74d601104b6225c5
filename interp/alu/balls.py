"""Ball arithmetic: how far a float result may lie from the one that IEEE arithmetic gives.

The midpoint of a ball is the value that the run computes. Its radius covers the result over the
reals, from any point of the operands' balls, and the error that Vulkan allows the operation. So
two programs that are equal over the reals have balls that meet. The rules here follow an opcode's
one definition, term by term, so an opcode needs none of its own.
"""

import math
from collections.abc import Callable, Mapping
from typing import Final

from ...ir.flags import FloatControl
from ..terms import TRUE, Term, all_of, any_of
from . import ieee
from .ieee import MANTISSA_BITS, Floats, Idiom
from .wide import ZERO, Wide

SLACK: Final = 2
"""Each allowed error counts this many times: for our own result, and for one that a pass folds."""

SMALLEST_NORMAL: Final = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
LARGEST: Final = {16: 65504.0, 32: (2 - 2.0**-23) * 2.0**127, 64: (2 - 2.0**-52) * 2.0**1023}

# From the precision tables of Vulkan's SPIR-V environment, in ULP unless they are by size.
_DIVISION = 2.5
_SQUARE_ROOT = 4.5
_EXPONENTIAL = 3
_LOGARITHM = 3
_LOGARITHM_NEAR_ONE = {16: 2.0**-7, 32: 2.0**-21, 64: 2.0**-21}
_SINE = {16: 2.0**-7, 32: 2.0**-11, 64: 2.0**-11}

_TAME = {16: (2.0**4, 2.0**2), 32: (2.0**12, 2.0**8), 64: (2.0**16, 2.0**8)}
"""Values under the first, in steps of one over the second, add without rounding in any order."""


def _ulps(count: float, bits: int) -> float:
    return SLACK * count * 2.0 ** -MANTISSA_BITS[bits]


def _approximate_ulps(count: float, bits: int) -> float:
    """Vulkan asks no more of a double's functions than of a single's."""
    return _ulps(count, min(bits, 32))


class Balls:
    """The radii of the terms of one opcode's definition."""

    def __init__(
        self, floats: Floats, radii: Mapping[Term, Wide], varies: Term, is_regrouped: Term
    ) -> None:
        """`radii` are those of the float operands.

        `varies` says that a pass may round this operation otherwise, and `is_regrouped` that it
        may also undo a rounding that an operand has had.
        """
        self._floats = floats
        self._varies = varies
        self._is_regrouped = is_regrouped
        self._radii = {term: radius + self._flushed(term) for term, radius in radii.items()}
        self.has_wide_operand = any_of(radius.is_nonzero for radius in self._radii.values())
        self._jumps: list[Term] = []

    @property
    def is_unsure(self) -> Term:
        """Whether a ball so far holds a point at which the result jumps, or has no value."""
        return any_of(self._jumps)

    def radius(self, term: Term) -> Wide:
        if term not in self._radii:
            name = term.name if isinstance(term, Idiom) else term.op
            args = term.operands if isinstance(term, Idiom) else term.args
            rule = _RULES.get(str(term.detail) if name == "libm" else name, Balls._of_bits)
            self._radii[term] = rule(self, term, *args)
        return self._radii[term]

    def of_a_fast_lerp(self, a: Term, b: Term, t: Term) -> Wide:
        """`nir_lower_flrp.c` may make an inexact `flrp` `a + t * (b - a)`, and fold that."""
        is_plain = all_of(map(_is_tame, (a, b, t))) | ieee.is_zero(t) | ieee.is_zero(a)
        size = (abs(Wide.of(a)) + abs(Wide.of(b))) * abs(Wide.of(t))
        return (size * _ulps(1, a.bits)).where(~is_plain)

    def _flushed(self, x: Term) -> Wide:
        """Unless the shader's mode keeps a denormal, zero may stand in for it."""
        if self._floats.has(FloatControl.KEEP_DENORMALS, x.bits):
            return ZERO
        return abs(Wide.of(x)).where(ieee.is_denormal(x))

    def _of_bits(self, _: Term, *args: Term) -> Wide:
        self._jumps.append(any_of(self.radius(arg).is_nonzero for arg in args))
        return ZERO

    def _same(self, _: Term, x: Term) -> Wide:
        return self.radius(x)

    def _flush(self, _: Term, x: Term) -> Wide:
        return self._flushed(x) if (radius := self.radius(x)) is ZERO else radius

    def _of_class(self, _: Term, x: Term) -> Wide:
        """Every point of a ball is finite if its midpoint is."""
        self.radius(x)
        return ZERO

    def _is_apart(self, a: Term, b: Term) -> Term:
        reach = self.radius(a) + self.radius(b)
        if reach is ZERO:
            return TRUE
        return ~(reach.is_nonzero & abs(Wide.of(a) - Wide.of(b)).below(reach * (1 + 2.0**-20)))

    def _comparison(self, _: Term, a: Term, b: Term) -> Wide:
        self._jumps.append(~self._is_apart(a, b))
        return ZERO

    def _of_sign(self, term: Term, x: Term) -> Wide:
        return self._comparison(term, x, ieee.literal(0, x))

    def _extreme(self, term: Term, a: Term, b: Term) -> Wide:
        first, second = self.radius(a), self.radius(b)
        chosen = first.where(ieee.equal(term, a), second)
        return chosen.where(self._is_apart(a, b), first.where(first.above(second), second))

    def _select(self, _: Term, condition: Term, a: Term, b: Term) -> Wide:
        self.radius(condition)
        return self.radius(a).where(condition, self.radius(b))

    def _whole(self, term: Term, x: Term) -> Wide:
        if (radius := self.radius(x)) is not ZERO:
            ends = Wide.of(x) - radius, Wide.of(x) + radius
            low, high = (Wide(ieee.to_whole(end.term, str(term.detail))) for end in ends)
            self._jumps.append(low.below(high))
        return ZERO

    def _rounded(self, step: Term, carried: Wide, size: Wide, is_plain: Term) -> Wide:
        """`is_plain` says that no pass can make this step round, in whatever order it goes."""
        rounds = carried.is_nonzero | self._varies & (~is_plain | self._is_regrouped)
        error = size * _ulps(1, step.bits) + SMALLEST_NORMAL[step.bits]
        return (carried + error).where(rounds, self._flushed(step))

    def _sum(self, step: Term, a: Term, b: Term) -> Wide:
        """It is charged for its operands, which the partial sums of any other order stay under."""
        is_plain = _is_tame(a) & _is_tame(b) | ieee.is_zero(a) | ieee.is_zero(b)
        carried = self.radius(a) + self.radius(b)
        return self._rounded(step, carried, abs(Wide.of(a)) + abs(Wide.of(b)), is_plain)

    def _carried_by_product(self, a: Term, b: Term) -> Wide:
        first, second = self.radius(a), self.radius(b)
        carried = (abs(Wide.of(a)) + first) * second + abs(Wide.of(b)) * first
        # The product of two bounds may be too small for a double.
        is_inexact = first.is_nonzero & ~_is_nothing(b, second)
        is_inexact |= second.is_nonzero & ~_is_nothing(a, first)
        return (carried + SMALLEST_NORMAL[64]).where(is_inexact)

    def _product(self, step: Term, a: Term, b: Term) -> Wide:
        is_whole = (Wide.of(a) * Wide.of(b)).equals(Wide.of(step)) & ieee.is_normal(step)
        is_simple = _is_tame(a) & _is_tame(b) | _is_power_of_two(a) | _is_power_of_two(b)
        is_plain = is_whole & is_simple | ieee.is_zero(a) | ieee.is_zero(b)
        return self._rounded(step, self._carried_by_product(a, b), abs(Wide.of(step)), is_plain)

    def _fused(self, step: Term, a: Term, b: Term, c: Term) -> Wide:
        """It is charged as a product and then a sum, since it may be split."""
        product, addend = Wide.of(a) * Wide.of(b), Wide.of(c)
        is_plain = all_of(map(_is_tame, (a, b, c))) & (product + addend).equals(Wide.of(step))
        is_plain |= ieee.is_zero(a) | ieee.is_zero(b)
        carried = self._carried_by_product(a, b) + self.radius(c)
        return self._rounded(step, carried, abs(product) * 2 + abs(addend), is_plain)

    def _conversion(self, step: Term, x: Term) -> Wide:
        carried = self._flush(step, x) if x.op != "const" else ZERO
        if step.bits >= x.bits:
            return carried
        value = Wide.of(step)
        return self._rounded(step, carried, abs(value), value.equals(Wide.of(x)))

    def _of_integer(self, step: Term, x: Term) -> Wide:
        self._of_bits(step, x)
        size = abs(Wide.of(step))
        return self._rounded(step, ZERO, size, size.below(2.0 ** (MANTISSA_BITS[step.bits] + 1)))

    def _scaled(self, step: Term, x: Term, exponent: Term) -> Wide:
        radius = self.radius(x)
        scaled = Wide(Term("ldexp", 64, radius.term, exponent)) + SMALLEST_NORMAL[step.bits]
        return scaled.where(radius.is_nonzero)

    def _away_from_zero(self, x: Term) -> Wide:
        """The least size in its ball, which must be well clear of zero."""
        size, radius = abs(Wide.of(x)), self.radius(x)
        self._jumps.append(size.below(radius * 2))
        return size - radius

    def _quotient(self, step: Term, a: Term, b: Term) -> Wide:
        size, tiny = abs(Wide.of(step)), SMALLEST_NORMAL[step.bits]
        carried = (self.radius(a) + (size + tiny) * self.radius(b)) / self._away_from_zero(b)
        # It may be a product with the reciprocal, and that of a large divisor is flushed.
        lost = size.where(abs(Wide.of(b)).above(1 / tiny))
        return carried * (1 + _ulps(1, step.bits)) + lost + self._error(step, _DIVISION)

    def _error(self, step: Term, ulps: float) -> Wide:
        return abs(Wide.of(step)) * _approximate_ulps(ulps, step.bits) + SMALLEST_NORMAL[step.bits]

    def _square_root(self, step: Term, x: Term) -> Wide:
        radius, root = self.radius(x), abs(Wide.of(step))
        self._jumps.append(abs(Wide.of(x)).below(radius))
        # A flushed operand leaves no root to divide by.
        carried = (radius / root).where(root.is_nonzero, Wide(Term("fsqrt", 64, radius.term)))
        error = root * _approximate_ulps(_SQUARE_ROOT, step.bits)
        return (carried * (1 + _ulps(1, step.bits))).where(radius.is_nonzero) + error

    def _power_of_two(self, step: Term, size: Wide, radius: Wide) -> Wide:
        """For an exponent of this size and radius. Up to 1, `2**r - 1` is at most `r`."""
        self._jumps.append(radius.above(1))
        value = Wide.of(step) + SMALLEST_NORMAL[step.bits]
        growth = (radius + size * _approximate_ulps(2, step.bits)) * (1 + _ulps(1, step.bits))
        return value * growth + self._error(step, _EXPONENTIAL)

    def _exponential(self, step: Term, x: Term) -> Wide:
        return self._power_of_two(step, abs(Wide.of(x)), self.radius(x))

    def _of_logarithm(self, size: Wide, x: Term) -> Wide:
        carried = self.radius(x) / self._away_from_zero(x) * (1 / math.log(2))
        error = size * _approximate_ulps(_LOGARITHM, x.bits)
        return carried + error + SLACK * _LOGARITHM_NEAR_ONE[x.bits]

    def _logarithm(self, step: Term, x: Term) -> Wide:
        return self._of_logarithm(abs(Wide.of(step)), x)

    def _power(self, step: Term, x: Term, y: Term) -> Wide:
        """It is as accurate as the exponential of `y` times the logarithm."""
        logarithm = abs(Wide(Term("libm", 64, Wide.of(x).term, detail="log2")))
        factor, of_factor = abs(Wide.of(y)), self.radius(y)
        size = logarithm * factor
        radius = self._of_logarithm(logarithm, x) * (factor + of_factor) + logarithm * of_factor
        return self._power_of_two(step, size, radius + size * _approximate_ulps(1, step.bits))

    def _sine(self, step: Term, x: Term) -> Wide:
        """Vulkan bounds it only up to pi. Beyond, a pass may reduce the angle in two roundings."""
        reduction = abs(Wide.of(x)) * _approximate_ulps(2, step.bits)
        return self.radius(x) + reduction + SLACK * _SINE[step.bits]


def _is_tame(x: Term) -> Term:
    limit, steps_per_unit = _TAME[x.bits]
    scaled = Wide.of(x) * steps_per_unit
    whole = Wide(ieee.to_whole(scaled.term, ieee.NEAREST))
    return abs(Wide.of(x)).below(limit) & whole.equals(scaled)


def _is_power_of_two(x: Term) -> Term:
    return (x & (1 << MANTISSA_BITS[x.bits]) - 1).eq(0)


def _is_nothing(x: Term, radius: Wide) -> Term:
    return ieee.is_zero(x) & ~radius.is_nonzero


_RULES: dict[str, Callable[..., Wide]] = {
    ieee.SAME_SIZE: Balls._same,
    ieee.FLUSH: Balls._flush,
    ieee.CLASS_TEST: Balls._of_class,
    ieee.SIGN_TEST: Balls._of_sign,
    ieee.EXTREME: Balls._extreme,
    "select": Balls._select,
    "flt": Balls._comparison,
    "feq": Balls._comparison,
    "fround": Balls._whole,
    "fadd": Balls._sum,
    "fmul": Balls._product,
    "ffma": Balls._fused,
    "fconvert": Balls._conversion,
    "from_signed": Balls._of_integer,
    "from_unsigned": Balls._of_integer,
    "ldexp": Balls._scaled,
    "fdiv": Balls._quotient,
    "fsqrt": Balls._square_root,
    "exp2": Balls._exponential,
    "log2": Balls._logarithm,
    "pow": Balls._power,
    "sin": Balls._sine,
    "cos": Balls._sine,
}
"""By primitive, idiom or library function. Any other term needs operands that are exact."""
