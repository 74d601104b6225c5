"""Loop counters of every comparison, direction and step. Simulation shows that each one ends."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from ...interp.alu.ieee import float_bits
from ...ir.flags import AluFlag
from ...ir.nodes import Instr, block_at
from ...ir.opcodes import ALU_OPS
from ..scope import Scope

_TRIPS = (1, 2, 3, 4, 0, 1, 2, 3, 2, 3, 4, 7)
_MOST_TRIPS = 9
_TRIES = 8
_STEPS: dict[str, Callable[[int, int, int], int]] = {
    "iadd": lambda value, step, bits: value + step,
    "isub": lambda value, step, bits: value - step,
    "imul": lambda value, step, bits: value * step,
    "ishl": lambda value, step, bits: value << step % bits,
    "ushr": lambda value, step, bits: value >> step % bits,
    "ishr": lambda value, step, bits: _signed(value, bits) >> step % bits,
}
_RELATIONS = {"lt": operator.lt, "ge": operator.ge, "eq": operator.eq, "ne": operator.ne}


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


@dataclass
class Counter:
    """The induction variable that ends a loop.

    The loop ends once `comparison` of the counter, plus any `offset`, is `exits_on`.
    """

    start: Instr
    step_op: str
    step: Instr
    limit: Instr
    comparison: str
    swapped: bool = False
    exits_on: bool = True
    offset: Instr | None = None
    bound: int | None = None
    """A number that it stays below."""
    bound_in_body: int | None = None
    """The same, in the iterations that pass the test."""

    def stepped(self, scope: Scope, value: Instr) -> Instr:
        op = ALU_OPS[self.step_op]
        operands = [value, self.step][:: -1 if op.commutative and scope.choices.chance(0.2) else 1]
        return scope.builder.alu(op.name, *operands, flags=op.float_flags & AluFlag.FLOAT)

    def test(self, scope: Scope, value: Instr) -> Instr:
        if self.offset:
            value = scope.builder.alu("iadd", value, self.offset)
        operands = (self.limit, value) if self.swapped else (value, self.limit)
        flags = ALU_OPS[self.comparison].float_flags
        return scope.builder.alu(self.comparison, *operands, flags=flags)


def _either(scope: Scope, first: Instr, second: Instr) -> Instr:
    """A phi, whose bound only an analysis can tell."""
    node = scope.builder.add_if(scope.value(1, safe=True, constant=0))
    arms = (block_at(body, 0) for body in (node.then_body, node.else_body))
    return scope.builder.phi(32, 1, dict(zip(arms, (first, second), strict=True)))


def _to_an_input(scope: Scope) -> Counter:
    choices = scope.choices
    bound = choices.between(2, 5)
    comparison, exits_on = choices.pick(
        (("uge", True), ("ige", True), ("ilt", False), ("ult", False))
    )
    start: Instr = scope.constant(0)
    limit: Instr
    in_body = bound - 1
    if choices.chance(0.25):
        # The limit is known, and the start is not.
        start, limit, in_body = scope.below(bound), scope.constant(bound - 1), bound
    elif choices.chance(0.3):
        # The limit is a plain `imin`, which only the signed tests may read.
        operands = scope.value(32, safe=True, constant=0), scope.constant(bound - 1)
        limit, comparison = scope.builder.alu("imin", *operands), "i" + comparison[1:]
    elif choices.chance(0.3):
        limit = _either(scope, scope.below(bound), scope.constant(choices.choose(bound)))
    else:
        limit = scope.below(bound)
    if swapped := choices.chance(0.25):
        # With the limit on the left, the loop also runs for the limit itself.
        exits_on, bound, in_body = not exits_on, bound + 1, in_body + 1
    return Counter(
        start, "iadd", scope.constant(1), limit, comparison, swapped, exits_on, None, bound, in_body
    )


def _to_a_clamped_input(scope: Scope) -> Counter:
    """Up or down, at any size, and perhaps across the point where the other signedness wraps."""
    choices = scope.choices
    bits, sign, step = choices.pick((32, 32, 16, 8, 64)), choices.pick("iu"), choices.pick((1, -1))
    start = choices.pick((8, -2, 0) if sign == "i" else (8, 1 << bits - 1))
    last = scope.constant(start + step * choices.between(1, 4), bits)
    operands = (scope.value(bits, safe=True, constant=0), last)[:: choices.pick((1, -1))]
    limit = scope.builder.alu(sign + ("min" if step > 0 else "max"), *operands)
    name, swapped = choices.pick(("lt", "ge")), choices.chance(0.5)
    exits_on = (name == "ge") ^ swapped ^ (step < 0)
    first, by = scope.constant(start, bits), scope.constant(step, bits)
    return Counter(first, "iadd", by, limit, sign + name, swapped, exits_on)


def _in_floats(scope: Scope, first_test: int) -> Counter:
    """Whole numbers, as Mesa's trip counts multiply the step in place of adding it up."""
    choices = scope.choices
    start, step = choices.between(-2, 3), choices.pick((1, 2, -1))
    end = start + step * choices.between(first_test, 4)
    first, by, limit = (scope.constant(float_bits(n, 32)) for n in (start, step, end))
    name, exits_on = choices.pick((("fge", True), ("flt", False), ("feq", True), ("fneu", False)))
    if name in ("feq", "fneu") and choices.chance(0.3):
        # It goes on while the two are equal, which they are at most once.
        exits_on = not exits_on
    return Counter(first, "fadd", by, limit, name, step < 0, exits_on)


def _in_integers(scope: Scope, first_test: int, must_end: bool) -> Counter | None:
    choices = scope.choices
    bits = choices.weighted({32: 8, 16: 1, 8: 1, 64: 1})
    size, name = (
        1 << bits,
        choices.weighted({"iadd": 12, "isub": 1, "imul": 2, "ishl": 2, "ushr": 2, "ishr": 1}),
    )
    if name in ("iadd", "isub"):
        step = choices.pick((1, 1, 1, 2, 3, -1, -1, -2, 5, size // 4, -size // 8)) % size
        # Often just short of where a signed or an unsigned number wraps.
        start = choices.pick((0, 0, 0, 0, size // 2, size // 2)) + choices.pick(
            (0, 0, 0, 1, 5, -3, -1)
        )
    else:
        step = choices.pick((2, 3, -2) if name == "imul" else (1, 2, 3, bits // 2, bits + 1)) % size
        start = choices.pick((1, 3, -1, 100, size // 2, size // 2 - 1))
    values = [start % size]
    for _ in range(_MOST_TRIPS):
        values.append(_STEPS[name](values[-1], step, bits) % size)
    offset = choices.pick((1, -1, 2, step)) if choices.chance(0.2) else 0
    tested = [(value + offset) % size for value in values]
    trips = max(first_test, choices.pick(_TRIPS))
    limit = (tested[trips] + choices.pick((0, 0, 0, 1, -1))) % size
    comparison = choices.pick(("ige", "ilt", "uge", "ult", "ige", "ilt", "ieq", "ine"))
    swapped = choices.chance(0.5)

    def holds(value: int) -> bool:
        pair = [_signed(n, bits) if comparison[0] == "i" else n for n in (value, limit)]
        return bool(_RELATIONS[comparison[1:]](*pair[:: -1 if swapped else 1]))

    exits_on = holds(tested[first_test]) == (trips == first_test)
    ends = [n for n in range(first_test, _MOST_TRIPS) if holds(tested[n]) == exits_on]
    if must_end and not ends:
        return None
    return Counter(
        scope.constant(start, bits),
        name,
        scope.constant(step, ALU_OPS[name].inputs[1].bits or bits),
        scope.constant(limit, bits),
        comparison,
        swapped,
        exits_on,
        scope.constant(offset, bits) if offset else None,
        max(values[: ends[0] + 1]) + 1 if ends and bits == 32 else None,
        max(values[: ends[0]], default=0) + 1 if ends and bits == 32 else None,
    )


def draw_counter(scope: Scope, tests_after_step: bool, must_end: bool = True) -> Counter:
    kind = scope.choices.weighted({"integers": 13, "input": 5, "clamped": 2, "floats": 1})
    if kind == "clamped":
        return _to_a_clamped_input(scope)
    if kind == "floats":
        return _in_floats(scope, tests_after_step)
    for _ in range(_TRIES * (kind == "integers")):
        if counter := _in_integers(scope, tests_after_step, must_end):
            return counter
    return _to_an_input(scope)
