"""Makes an operation do the worst that a missing float flag allows, so that the lack shows."""

from typing import Final

from ...ir.flags import AluFlag
from ...ir.opcodes import AluOp
from ..terms import Term, all_of, select
from . import ieee
from .ieee import DOWN, EXTREME, UP, Floats, Idiom

ALL_LIBERTIES: Final = AluFlag.PRESERVE | AluFlag.NO_CONTRACT
"""The flags whose lack an operation can show by itself."""
_STAND_IN = 3
"""What an Inf or a NaN becomes."""


def spoilt_operand(op: AluOp, number: int, value: Term, missing: int) -> Term:
    """A zero that changed its sign twice would come out as it was, and so would two equal Infs."""
    missing &= ~(AluFlag.PRESERVE_SIGNED_ZERO * (op.output.kind == "f"))
    return _spoilt(value, missing, _STAND_IN + 2 * number)


def spoilt_result(floats: Floats, value: Term, missing: int) -> Term:
    """Where it may be fused, its last rounding goes the other way."""
    if missing & AluFlag.NO_CONTRACT and value in floats.steps:
        up, down = (Term(value.op, value.bits, *value.args, detail=way) for way in (UP, DOWN))
        other = select(value.eq(up), down, up)
        value = select(ieee.is_normal(up) & ieee.is_normal(down), other, value)
    if isinstance(value, Idiom) and value.name == EXTREME:
        # nir_lower_alu.c counts on the sign being open only in a choice between two zeros.
        is_open = all_of(map(ieee.is_zero, value.operands))
        signed = _spoilt(value, missing & ~AluFlag.PRESERVE_SIGNED_ZERO)
        return select(is_open, _spoilt(value, missing), signed)
    return _spoilt(value, missing)


def _spoilt(value: Term, missing: int, for_inf: int = _STAND_IN) -> Term:
    """A zero that is not preserved changes its sign, and such an Inf or NaN becomes a number."""
    if missing & AluFlag.PRESERVE_SIGNED_ZERO:
        value = select(ieee.is_zero(value), ieee.negate(value), value)
    if missing & AluFlag.PRESERVE_INF:
        value = select(ieee.is_inf(value), ieee.literal(for_inf, value), value)
    if missing & AluFlag.PRESERVE_NAN:
        value = select(ieee.is_nan(value), ieee.literal(_STAND_IN, value), value)
    return value
