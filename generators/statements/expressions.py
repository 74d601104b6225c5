"""ALU instructions."""

import re
from typing import Any

from ...interp.alu.ieee import float_bits
from ...interp.alu.kernels import SELECTS
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Const, Instr
from ...ir.opcodes import AFTER_26_1, ALU_OPS, AluOp
from ..scope import Scope

_LOGIC = ("iand", "ior", "ixor", "inot", "ieq", "ine", "bcsel")


def is_generated(op: AluOp) -> bool:
    """Left out: mediump narrowings, which passes may cancel; wide booleans, which only exist after
    the passes have run; and 1-bit integers, which no front end makes. `requested.py` adds those
    that only some trees have.
    """
    is_wide = any(part.kind == "b" and part.bits > 1 for part in (*op.inputs, op.output))
    is_usual = not is_wide and op.name not in AFTER_26_1 and not op.folder
    return is_usual and not re.search(r"mp$|^b2b|2[iu]1$", op.name)


def is_freely_usable(op: AluOp) -> bool:
    """Whether it takes any operands, under any options."""
    return is_generated(op) and not re.match("extract_|insert_|pack_uvec", op.name)


_DIVISIONS = ("udiv", "idiv", "umod", "irem", "imod")
_GROUPS = {
    "arithmetic": ("iadd", "iadd", "isub", "imul", "ineg", "ishl", "ushr", "ishr", *_LOGIC[:4]),
    "tests": ("ieq", "ine", "ilt", "ige", "ult", "uge", "bcsel", "bcsel", "bcsel", "b2i32"),
    "divisions": ("imin", "imax", "umin", "umax", "iabs", *_DIVISIONS),
    "conversions": tuple(f"{kind}2{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 32, 64)),
    "floats": (
        "fadd", "fadd", "fmul", "fmul", "ffma", "fneg", "fabs", "fmin", "fmax", "fsat", "flt",
        "fge", "feq", "fneu", "b2f32", "i2f32", "u2f32", "f2i32", "f2f16", "f2f32", "ffloor",
    ),
    "lerps": ("flrp", "flrp", "flrp", "fadd", "fmul", "fneg"),
    "roundings": (
        "frcp", "fsqrt", "frsq", "ftrunc", "ffloor", "fceil", "ffract", "fround_even", "fmod",
        "fsub", "fdiv", "fmin", "fmax", "fsat", "frexp_exp", "frexp_sig", "fsin", "fcos",
    ),
    "halves": ("f2f16", "f2f16_rtne", "f2f16_rtz", "f2f32", "f2f64"),
    "multiples": ("iadd", "imul", "ishl", "ishr", "ushr", "iand", "ior", "ixor", "imul_32x16"),
    "expansions": ("bit_count", "bitfield_reverse", "imul_high", "umul_high", "fmin", "fmax"),
    "float_conversions": tuple(
        name for name, op in ALU_OPS.items()
        if re.fullmatch(r"([iu]2f|f2[iu])\d+", name) and is_generated(op)
    ),
    "bits": tuple(
        name for name, op in ALU_OPS.items()
        if not op.float_flags and not op.inputs[0].width and not op.inputs[0].bits
        and is_generated(op) and name != "mov"
    ),
    "packing": tuple(n for n, op in ALU_OPS.items() if re.match(r"(un)?pack_\d", n)),
    "any": tuple(n for n, op in ALU_OPS.items() if is_generated(op) and not re.match("vec|mov", n)),
}  # fmt: skip
_GROUP_WEIGHTS = {
    "arithmetic": 32, "tests": 18, "divisions": 10, "conversions": 7, "floats": 13, "bits": 6,
    "packing": 2, "any": 16,
}  # fmt: skip
_SIZES = {32: 12, 16: 3, 64: 3, 8: 2}
_WIDTHS = {1: 30, 2: 6, 3: 3, 4: 5, 5: 1, 8: 1, 16: 1}
_FLOAT_FLAGS = {
    0: 6,
    AluFlag.FLOAT: 8,
    AluFlag.EXACT: 2,
    AluFlag.PRESERVE: 2,
    AluFlag.FLOAT & ~AluFlag.NO_CONTRACT: 1,
    AluFlag.FLOAT & ~AluFlag.NO_REASSOC: 1,
    AluFlag.NO_TRANSFORM | AluFlag.PRESERVE_INF: 1,
    AluFlag.EXACT | AluFlag.PRESERVE_SIGNED_ZERO: 1,
    AluFlag.FLOAT & ~AluFlag.PRESERVE_SIGNED_ZERO: 1,
    AluFlag.FLOAT & ~AluFlag.PRESERVE_NAN: 1,
}
_INTO_DOMAIN: dict[str, list[tuple[Any, ...]]] = {
    "fsqrt": [("fabs",)],
    **{name: [("fabs",), ("fadd", 0.25)] for name in ("frsq", "flog2", "fpow", "frcp")},
    "fexp2": [("fmin", 12)],
    "u2f16": [("iand", 0x3FFF)],
    "i2f16": [("irem", 20000)],
}
"""The opcodes to apply first, each with its constant."""
_MAY_BE_POISON = re.compile(r"bitfield_(extract|insert)|_relaxed|amul|aligned_4|udot_2x16_uadd_sat")
# These opcodes only arise from the lowerings that these options select, and nir_lower_alu_width.c
# asserts as much.
_OPTION_FOR = {
    "pack_uvec2_to_uint": "lower_pack_unorm_2x16",
    "pack_uvec4_to_uint": "lower_pack_unorm_4x8",
}
WRAPPING = ("iadd", "isub", "imul", "ishl")


class Expressions:
    """Adds ALU instructions, vectors, undefs and conditions to one function."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.choices = scope.choices
        profile = scope.program.profile
        odd = {n: _SIZES[n] * profile.odd_sizes for n in _SIZES if n != 32}
        self._sizes = {32: _SIZES[32]} | self.choices.some_of(odd, 0.5) | dict(profile.sizes)
        limits = scope.program.limits
        self._sizes = {bits: share for bits, share in self._sizes.items() if bits in limits.sizes}
        self._widest = limits.widest
        self._groups = self.choices.some_of(_GROUP_WEIGHTS, 0.75) | {
            "arithmetic": 32,
            **profile.opcodes,
        }
        self._float_flags = self.choices.weighted(_FLOAT_FLAGS)

    def shape(self, widest: int = 16) -> tuple[int, int]:
        return self.choices.weighted(self._sizes), min(
            widest, self._widest, self.choices.weighted(_WIDTHS)
        )

    def _size_for(self, op: AluOp) -> int:
        if op.sized_by is None:
            return 0
        if op.inputs[op.sized_by].kind == "b" or (op.name in _LOGIC and self.choices.chance(0.25)):
            return 1
        unused = self.scope.unused
        size = unused[-1].bits if unused and self.choices.chance(0.6) else self.shape()[0]
        lane_bits = 16 if re.match("(extract|insert)_.16", op.name) else 8
        return size if size in op.sizes and size >= lane_bits else 32

    def alu(self) -> None:
        scope, choices = self.scope, self.choices
        name = choices.pick(_GROUPS[choices.weighted(self._groups)])
        limits = scope.program.limits
        while limits.is_for_spirv and not limits.knows(name):
            name = choices.pick(_GROUPS["any"])
        op = ALU_OPS[name if limits.knows(name) else "iadd"]
        self.operation(op, scope.program.profile.constant_operands)

    def operation(self, op: AluOp, chance: float) -> Alu:
        """`chance` is about that of each operand being a constant."""
        scope, choices = self.scope, self.choices
        if option := _OPTION_FOR.get(op.name):
            scope.program.shader.options[option] = 1
        size, width = self._size_for(op), self.shape()[1]
        flags = self.flags(op)
        kind = "f" if flags & AluFlag.PRESERVE_NAN or choices.chance(0.08) else "o"
        operands = [
            self._special_operand(op, position, size, width)
            or scope.operand(
                operand.bits or size,
                operand.width or width,
                constant=chance * (1.4 if position else 0.4) if chance < 0.5 else chance,
                kind=kind if operand.kind == "f" else "" if op in SELECTS else "i",
            )
            for position, operand in enumerate(op.inputs)
        ]
        srcs, swizzles = zip(*operands, strict=True)
        srcs = (self.within_domain(op.name, srcs[0]), *srcs[1:])
        alu = scope.builder.alu(op.name, *srcs, swizzles=swizzles, flags=flags)
        scope.add(alu, is_risky(alu))
        return alu

    def within_domain(self, name: str, operand: Instr) -> Instr:
        """Mostly a first operand for which the opcode has a finite result."""
        steps = _INTO_DOMAIN.get(name)
        if not steps or operand.bits < 16 or self.choices.chance(0.2):
            return operand
        scope, is_risky = self.scope, operand in self.scope.risky
        for step, *numbers in steps:
            op, bits = ALU_OPS[step], operand.bits
            limits = [
                scope.constant(float_bits(n, bits) if op.float_flags else n, bits) for n in numbers
            ]
            swizzles = [tuple(range(operand.width)), *((0,) * operand.width for _ in limits)]
            operand = scope.builder.alu(
                step, operand, *limits, swizzles=swizzles, flags=self.flags(op)
            )
            if is_risky or op.float_flags:
                scope.risky.add(operand)
        return operand

    def flags(self, op: AluOp) -> int:
        choices = self.choices
        if op.float_flags:
            style = choices.weighted(_FLOAT_FLAGS) if choices.chance(0.15) else self._float_flags
            return style & op.float_flags
        if op.name in WRAPPING and choices.chance(0.08):
            return choices.pick((AluFlag.NO_UNSIGNED_WRAP, AluFlag.NO_SIGNED_WRAP))
        return 0

    def _special_operand(
        self, op: AluOp, position: int, size: int, width: int
    ) -> tuple[Instr, tuple[int, ...]] | None:
        """An operand that would mostly give poison, or say little, if it were drawn freely."""
        scope, choices, name = self.scope, self.choices, op.name
        if position == 1 and name.startswith(("extract_", "insert_")):
            lanes = size // (16 if name.endswith("16") else 8)
            return scope.constant(choices.choose(lanes), size), (0,) * width
        if position == 1 and name in _DIVISIONS and not choices.chance(0.25):
            return scope.constant(scope.draw_bits(size) or 3, size), (0,) * width
        if name.endswith(("bitfield_extract", "bitfield_insert")) and op.inputs[position].bits:
            return scope.constant(choices.choose(size // 2 + 1)), (0,) * width
        return None

    def vector(self) -> None:
        scope, choices = self.scope, self.choices
        bits, width = self.shape()[0], min(choices.pick((2, 2, 3, 4, 4, 8)), self._widest)
        if choices.chance(0.3):
            source, swizzle = scope.operand(bits, choices.between(1, 4))
            scope.add(scope.builder.swizzle(source, *swizzle))
            return
        srcs, swizzles = zip(
            *(scope.operand(bits, 1, constant=0.2) for _ in range(width)), strict=True
        )
        scope.add(scope.builder.alu(f"vec{width}", *srcs, swizzles=swizzles))

    def undef(self) -> None:
        """Mostly in a place where part of the result is still defined."""
        scope, choices = self.scope, self.choices
        bits = self.shape()[0]
        undef = scope.builder.undef(bits)
        scope.risky.add(undef)
        scope.undefined.add(undef)
        name = choices.pick(("bcsel", "vec2", "bcsel", "iand", "vec3", "fadd"))
        op = ALU_OPS["iadd" if name == "fadd" and bits < 16 else name]
        operands = [(undef, (0,)), scope.operand(bits, 1)][:: choices.pick((1, -1))]
        if choices.chance(0.15):
            operands = [(undef, (0,))] * 2
        extra = [scope.operand(1 if name == "bcsel" else bits, 1) for _ in op.inputs[2:]]
        srcs, swizzles = zip(*extra, *operands, strict=True)
        value = scope.builder.alu(op.name, *srcs, swizzles=swizzles, flags=self.flags(op))
        if name == "fadd" and not choices.chance(0.15):
            # No bit of the sum is defined. In an arm that is never taken, it can spoil the other.
            other = scope.value(bits, constant=0, kind="o")
            scope.risky.add(value)
            value = scope.builder.alu("bcsel", scope.never(), value, other)
        scope.add(value)

    def condition(self) -> Instr:
        """A safe boolean, often the same as an earlier one or related to it."""
        scope, choices = self.scope, self.choices
        form = choices.choose(16)
        if form < 8:
            return scope.fresh(1)
        if form < 13:
            return scope.value(1, safe=True, constant=0.12)
        name = choices.pick(("inot", "iand", "ior"))
        parts = [scope.value(1, safe=True, constant=0) for _ in ALU_OPS[name].inputs]
        return scope.use(scope.add(scope.builder.alu(name, *parts)))


def is_risky(alu: Alu) -> bool:
    if alu.op.name in _DIVISIONS:
        divisor = alu.srcs[1]
        return not isinstance(divisor, Const) or not {0, (1 << alu.bits) - 1}.isdisjoint(
            divisor.values
        )
    return bool(
        alu.op.float_flags or alu.flags or alu.op.folder or _MAY_BE_POISON.search(alu.op.name)
    )
