"""The bit sizes at which a rule can match."""

import math
import struct
from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import TypeAlias

from ...interp.alu.ieee import float_bits
from ...ir.errors import UnsupportedError
from .patterns import CONVERSION_SIZES, Literal, Operation, Pattern, Variable, parts_of
from .predicates import FLOAT_USES

_ALL_SIZES = frozenset({1, 8, 16, 32, 64})
_FLOAT_CODES = {16: "e", 32: "f", 64: "d"}
_MOST_COMBINATIONS = 4096

Sizes: TypeAlias = dict[Pattern, int]


def literal_bits(value: bool | int | float, bits: int) -> int:
    if not isinstance(value, float):
        return (-value if isinstance(value, bool) else value) % (1 << bits)
    try:
        return float_bits(value, bits)
    except OverflowError:
        return float_bits(math.copysign(math.inf, value), bits)


def _sizes_that_hold(value: float) -> Iterator[int]:
    for bits, code in _FLOAT_CODES.items():
        stored = literal_bits(value, bits).to_bytes(bits // 8, "little")
        if struct.unpack(f"<{code}", stored)[0] == value:
            yield bits


class _Classes:
    """Sets of values that share one size, with the sizes that each set may have."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._allowed: dict[Hashable, frozenset[int]] = {}

    def find(self, pattern: Pattern) -> Hashable:
        key: Hashable = pattern.name if isinstance(pattern, Variable) else pattern
        while key in self._parents:
            key = self._parents[key]
        return key

    def allowed(self, pattern: Pattern) -> frozenset[int]:
        return self._allowed.get(self.find(pattern), _ALL_SIZES)

    def restrict(self, pattern: Pattern, sizes: Iterable[int]) -> None:
        self._allowed[self.find(pattern)] = self.allowed(pattern).intersection(sizes)

    def unite(self, first: Pattern, second: Pattern) -> None:
        self.restrict(first, self.allowed(second))
        if (old := self.find(second)) != (new := self.find(first)):
            self._parents[old] = new

    def add(self, side: Pattern, is_search: bool) -> None:
        """A replacement must suit every size of its search, so its opcodes' own do not count."""
        for part in parts_of(side):
            if isinstance(part, Literal):
                if isinstance(part.value, bool):
                    self.restrict(part, [1])
                elif isinstance(part.value, float) and is_search:
                    self.restrict(part, _sizes_that_hold(part.value))
                continue
            if part.bits:
                self.restrict(part, [part.bits])
            if isinstance(part, Operation):
                self._add_operation(part, is_search)

    def _add_operation(self, part: Operation, is_search: bool) -> None:
        op = part.op()
        pairs = [*zip(part.sources, op.inputs, strict=True)]
        if part.name not in CONVERSION_SIZES:
            pairs.append((part, op.output))
        elif is_search:
            self.restrict(part, CONVERSION_SIZES[part.name])
        unsized = [value for value, operand in pairs if not operand.bits]
        for value, operand in pairs:
            if operand.bits:
                self.restrict(value, [operand.bits])
            else:
                self.unite(unsized[0], value)
        if unsized and is_search:
            self.restrict(unsized[0], op.sizes)
        if FLOAT_USES.keys() & part.predicates:
            self.restrict(part, _FLOAT_CODES)


def legal_sizes(search: Operation, replace: Pattern) -> list[Sizes]:
    """Each way to size the values of a rule, smallest first."""
    classes = _Classes()
    classes.add(search, True)
    classes.add(replace, False)
    classes.unite(search, replace)
    parts = [*parts_of(search), *parts_of(replace)]
    choices = {classes.find(part): sorted(classes.allowed(part)) for part in parts}
    matched = {classes.find(part) for part in parts_of(search)}
    if any(len(sizes) > 1 and key not in matched for key, sizes in choices.items()):
        raise UnsupportedError("a size in the replacement does not follow from the search")
    if math.prod(map(len, choices.values())) > _MOST_COMBINATIONS:
        raise UnsupportedError(f"it has over {_MOST_COMBINATIONS:,} combinations of sizes")
    picks = sorted(product(*choices.values()), key=lambda pick: (max(pick), sum(pick)))
    return [
        {part: by_class[classes.find(part)] for part in parts}
        for pick in picks
        for by_class in [dict(zip(choices, pick, strict=True))]
    ]
