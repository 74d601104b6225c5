"""Floats that a dump prints as rounded decimals, each of which stands for a range of values."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from ..clone import clone
from ..nodes import Const, Deref, Shader, Variable
from ..types import leaves
from .syntax import listed

DECIMAL: Final = r"-?(?:\d{1,320}\.\d{1,320}(?:e[+-]\d{1,3})?|nan|inf)"
_CODES = {16: "<e", 32: "<f", 64: "<d"}
_PRINTED_PLACES = 6


def _float(word: int, bits: int) -> float:
    return float(struct.unpack(_CODES[bits], word.to_bytes(bits // 8, "little"))[0])


class Decimal(NamedTuple):
    """A float of so many bits, as it was printed."""

    text: str
    bits: int

    @property
    def nearest(self) -> int:
        value = float(self.text)
        try:
            packed = struct.pack(_CODES[self.bits], value)
        except OverflowError:
            packed = struct.pack(_CODES[self.bits], math.copysign(math.inf, value))
        return int.from_bytes(packed, "little")

    @property
    def half_step(self) -> float:
        """Mesa prints six places. Fewer are a person's, who means the number as it stands."""
        digits, _, exponent = self.text.partition("e")
        places = max(len(digits.partition(".")[2]), _PRINTED_PLACES)
        return float(f"0.5e{int(exponent or 0) - places}")

    def fits(self, word: int) -> bool:
        """Whether the float with these bits prints so."""
        ours, theirs = float(self.text), _float(word, self.bits)
        if self.text.startswith("-") != bool(word >> self.bits - 1):
            return False
        return math.isnan(theirs) if math.isnan(ours) else abs(ours - theirs) <= self.half_step

    @property
    def is_exact(self) -> bool:
        """Whether no other float prints so."""
        word = self.nearest
        return not any(self.fits(other % (1 << self.bits)) for other in (word - 1, word + 1))


class Rounded(NamedTuple):
    """A component of an initialiser that is only known as a decimal."""

    var: Variable
    leaf: int
    component: int
    decimal: Decimal

    @property
    def word(self) -> int:
        """The bits that it is read as."""
        assert self.var.initializer
        return self.var.initializer[self.leaf][self.component]

    @property
    def radius(self) -> float:
        """How far the true value may be from that."""
        text, bits = self.decimal
        distance = abs(float(text) - _float(self.word, bits))
        return 0.0 if math.isnan(distance) else self.decimal.half_step + distance


def settle_decimals(
    shaders: Sequence[Shader], decimals: Sequence[Sequence[Rounded]]
) -> list[list[Rounded]]:
    """Reads each as an exact constant of the shaders that prints so, and gives those that matter.

    A pass most often moves such a value unchanged between an initialiser and the code.
    """
    if not any(decimals):
        return [[] for _ in shaders]
    guessed = {value[:3] for values in decimals for value in values}
    exact = {pair for shader in shaders for pair in _exact_words(shader, guessed)}
    chosen: dict[Decimal, int] = {}
    for var, leaf, component, decimal in (value for values in decimals for value in values):
        if decimal not in chosen:
            chosen[decimal] = _likeliest(decimal, exact)
        if chosen[decimal] != decimal.nearest and var.initializer:
            rows = [list(row) for row in var.initializer]
            rows[leaf][component] = chosen[decimal]
            var.initializer = tuple(map(tuple, rows))
    used = {i.var for shader in shaders for i in shader.instructions() if isinstance(i, Deref)}
    return [[value for value in values if value.var in used] for values in decimals]


def _likeliest(decimal: Decimal, exact: set[tuple[int, int]]) -> int:
    nearest = decimal.nearest
    # Every small integer prints as 0.000000.
    if not float(decimal.text):
        return nearest
    fitting = (word for bits, word in exact if bits == decimal.bits and decimal.fits(word))
    return min(fitting, key=lambda word: (abs(word - nearest), word), default=nearest)


def _exact_words(
    shader: Shader, guessed: set[tuple[Variable, int, int]]
) -> Iterator[tuple[int, int]]:
    for instr in shader.instructions():
        if isinstance(instr, Const):
            yield from ((instr.bits, word) for word in instr.values)
    for var in shader.all_variables():
        rows = zip(var.initializer, leaves(var.type), strict=True) if var.initializer else ()
        for leaf, (row, (_, type_)) in enumerate(rows):
            yield from ((type_.bits, w) for n, w in enumerate(row) if (var, leaf, n) not in guessed)


def with_error_bounds(shader: Shader, decimals: Sequence[Rounded]) -> Shader:
    """A copy in which each of them stands for all the floats that print so."""
    radii: dict[Variable, dict[tuple[int, int], float]] = {}
    for value in decimals:
        radii.setdefault(value.var, {})[value.leaf, value.component] = value.radius
    copy = clone(shader)
    for var, twin in zip(shader.all_variables(), copy.all_variables(), strict=True):
        twin.radii = radii.get(var)
    return copy


def describe_decimals(decimals: Sequence[Rounded]) -> list[str]:
    readings = (f"{v.decimal.text} in '{v.var.name}' as {v.word:#x}" for v in decimals)
    return [f"the text rounds floats, so nirfuzz reads {listed(readings)}"] if decimals else []
