"""Constants that just meet a rule's predicates, or just fail to, as a wrong predicate lets in."""

from collections.abc import Sequence

from ..choices import Choices
from ..edge_values import float_edges, integer_edges


def _near(value: int, bits: int, is_float: bool, choices: Choices) -> int:
    sign, ones = 1 << bits - 1, (1 << bits) - 1
    edges = float_edges(bits) if is_float and bits >= 16 else integer_edges(bits)
    limit = 1 << choices.choose(bits)
    ways = (
        value + 1, value - 1, -value, ~value, value ^ sign, value << 1, value >> 1, value | sign,
        value ^ limit, value ^ limit, value | -limit, limit, limit - 1, -limit, 0, sign, ones,
        choices.choose(70), choices.pick(edges), choices.pick(edges), choices.bits(bits),
    )  # fmt: skip
    return choices.pick(ways) & ones


def near_miss(parts: Sequence[int], bits: int, is_float: bool, choices: Choices) -> list[int]:
    """Of a vector, one component changes: a predicate may look only at another."""
    odd_one = choices.choose(len(parts))
    return [_near(x, bits, is_float, choices) if n == odd_one else x for n, x in enumerate(parts)]
