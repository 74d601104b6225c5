"""Float formulas of the kind that shaders compute with: lighting, blending, curves and geometry.

Random opcodes on random operands seldom stay finite for long, or meet the patterns that float
rewrites look for. These do both.
"""

from collections.abc import Callable

from ...interp.alu.ieee import float_bits
from ...ir.nodes import Instr
from ...ir.opcodes import ALU_OPS
from ..scope import Scope
from .expressions import Expressions

Operand = Instr | float


class Formulas:
    """Adds one formula, whose operands are inputs, constants and other formulas."""

    def __init__(self, scope: Scope, expressions: Expressions) -> None:
        self.scope, self.choices, self.expressions = scope, scope.choices, expressions
        self.bits, self.width = 32, 4

    def add(self) -> None:
        choices = self.choices
        self.bits, self.width = choices.pick((32, 32, 32, 32, 16, 64)), choices.pick((4, 4, 3, 2))
        self.scope.add(self._formula(self._operand(may_nest=True)), risky=True)

    def _formula(self, x: Instr) -> Instr:
        # Vulkan has no double-precision form of the others.
        return self.choices.pick(_ALGEBRAIC if self.bits == 64 else _ALL)(self, x)

    def _operand(self, may_nest: bool = False) -> Instr:
        scope, choices, builder = self.scope, self.choices, self.scope.builder
        if may_nest and choices.chance(0.3):
            return self._formula(self._operand())
        if choices.chance(0.3):
            return scope.fresh(self.bits, self.width)
        name = choices.pick(("unpack_unorm_4x8", "unpack_snorm_4x8"))
        colour = self.op(name, scope.value(32, safe=True, constant=0))
        if self.bits != 32:
            colour = self.op(f"f2f{self.bits}", colour)
        return colour if self.width == 4 else builder.swizzle(colour, *range(self.width))

    def other(self) -> Instr:
        if self.choices.chance(0.5):
            return self.scope.any_constant(self.bits, self.width, "o")
        return self._operand()

    def op(self, name: str, *operands: Operand) -> Instr:
        """A scalar operand applies to each component."""
        scope, op = self.scope, ALU_OPS[name]
        srcs = [
            x if isinstance(x, Instr) else scope.constant(float_bits(x, self.bits), self.bits)
            for x in operands
        ]
        widest = max(src.width for src in srcs)
        swizzles = [
            tuple(c % src.width for c in range(operand.width or widest))
            for src, operand in zip(srcs, op.inputs, strict=True)
        ]
        alu = scope.builder.alu(name, *srcs, swizzles=swizzles, flags=self.expressions.flags(op))
        scope.risky.add(alu)
        return alu

    def mad(self, a: Operand, b: Operand, c: Operand) -> Instr:
        if self.choices.chance(0.3):
            return self.op("ffma", a, b, c)
        return self.op("fadd", self.op("fmul", a, b), c)

    def minus(self, a: Operand, b: Instr) -> Instr:
        return self.op("fadd", a, self.op("fneg", b))

    def dot(self, a: Instr, b: Instr) -> Instr:
        return self.op(f"fdot{self.width}", a, b)

    def divide(self, a: Operand, b: Instr) -> Instr:
        if self.choices.chance(0.5):
            return self.op("fdiv", a, b)
        return self.op("fmul", a, self.op("frcp", b))


def _blend(f: Formulas, x: Instr) -> Instr:
    y, share = f.other(), f.other()
    forms: tuple[Callable[[], Instr], ...] = (
        lambda: f.op("flrp", x, y, share),
        lambda: f.mad(f.minus(y, x), share, x),
        lambda: f.mad(x, f.minus(1, share), f.op("fmul", y, share)),
    )
    return f.choices.pick(forms)()


def _polynomial(f: Formulas, x: Instr) -> Instr:
    value = f.mad(x, f.other(), f.other())
    for _ in range(f.choices.between(0, 2)):
        value = f.mad(value, x, f.scope.any_constant(f.bits, 1, "o"))
    return value


def _smooth_step(f: Formulas, x: Instr) -> Instr:
    t = f.op("fsat", x)
    return f.op("fmul", f.op("fmul", t, t), f.mad(t, -2, 3))


def _clamp(f: Formulas, x: Instr) -> Instr:
    low, high = f.choices.pick(((0, 1), (-1, 1), (0.1, 0.9), (0, 255)))
    return f.op("fmin", f.op("fmax", f.op("fmul", x, f.other()), low), high)


def _reflect(f: Formulas, x: Instr) -> Instr:
    normal = f.other()
    return f.mad(f.op("fmul", f.dot(normal, x), -2), normal, x)


def _normalise(f: Formulas, x: Instr) -> Instr:
    square = f.op("fadd", f.dot(x, x), 0.01)
    if f.choices.chance(0.5):
        return f.op("fmul", x, f.op("frsq", square))
    return f.divide(x, f.op("fsqrt", square))


def _tone_map(f: Formulas, x: Instr) -> Instr:
    return f.divide(x, f.op("fadd", f.op("fabs", x), 1))


def _gamma(f: Formulas, x: Instr) -> Instr:
    base, power = f.op("fmax", x, 0.01), f.choices.pick((2.2, 1 / 2.2, 2, 0.5, 5, 4, 3))
    if f.choices.chance(0.5):
        return f.op("fpow", base, power)
    return f.op("fexp2", f.op("fmul", f.op("flog2", base), power))


def _fog(f: Formulas, x: Instr) -> Instr:
    return f.op("fexp2", f.op("fmul", f.op("fsat", x), f.choices.pick((-1.442695, -4, 0.5))))


def _rotate(f: Formulas, x: Instr) -> Instr:
    angle = f.op("fmul", f.op("fsat", f.other()), 3)
    return f.mad(x, f.op("fcos", angle), f.op("fmul", f.other(), f.op("fsin", angle)))


_ALGEBRAIC = (_blend, _blend, _polynomial, _smooth_step, _clamp, _reflect, _normalise, _tone_map)
_ALL = (*_ALGEBRAIC, _gamma, _fog, _rotate)
