"""OpenCL's conversions, which name their rounding and may saturate."""

from ...interp.alu.ieee import float_bits
from ...interp.lowering.conversions import CONVERSION, ROUNDINGS, type_number
from ...ir.borrowed import BORROWED_INTRINSICS
from ...ir.flags import FloatControl
from ...ir.foreign import foreign_op, raw_index_text
from ...ir.nodes import Instr, Intrinsic
from ..scope import Scope

_BASES = ("float", "float", "int", "uint")
_NO_FAST_MATH = 0b111111
_RANGE_ENDS = (7, 8, 11, 15, 16, 24, 31, 32, 53, 63)


def _operand(scope: Scope, base: str, bits: int, width: int) -> Instr:
    """Often one near a power of two, where a type's range or its exact whole numbers end."""
    choices = scope.choices
    if not choices.chance(0.5):
        return scope.value(bits, width, constant=0.3, kind="f" if base == "float" else "i")
    ends = [n for n in _RANGE_ENDS if n < bits]
    near = [
        choices.pick((1, -1)) * ((1 << choices.pick(ends)) + choices.between(-3, 3))
        for _ in range(width)
    ]
    if base == "float":
        halves = (number + choices.pick((0, 0.5, 0.25)) for number in near)
        return scope.builder.const(bits, *(float_bits(number, bits) for number in halves))
    small = scope.builder.alu("iand", scope.fresh(bits, width), scope.constant(7, bits))
    return scope.builder.alu("iadd", scope.builder.const(bits, *near), small)


def conversion(scope: Scope) -> None:
    record = BORROWED_INTRINSICS.get(CONVERSION)
    if record is None or not scope.program.limits.knows(CONVERSION):
        return
    choices = scope.choices
    source, result = choices.pick(_BASES), choices.pick(_BASES)
    old, new = (choices.pick((16, 32, 64, *[8] * (base != "float"))) for base in (source, result))
    rounding = choices.pick(ROUNDINGS) if "float" in (source, result) else "undef"
    if scope.program.shader.float_controls >= FloatControl.ROUND_TO_ZERO and rounding == "rtne":
        rounding = "rtz"
    indices = {
        "src_type": type_number(source, old),
        "dest_type": type_number(result, new),
        "rounding_mode": ROUNDINGS.index(rounding),
        "saturate": int(result != "float" and choices.chance(0.6)),
        "fp_math_ctrl": _NO_FAST_MATH,
    }
    text = raw_index_text(record, [indices.get(index.name, 0) for index in record.indices])
    op, value = (
        foreign_op(CONVERSION, 1, text),
        _operand(scope, source, old, choices.pick((1, 1, 2))),
    )
    assert op
    scope.builder.add(instr := Intrinsic(new, value.width, [value], op, {}))
    scope.add(instr, risky=True)
