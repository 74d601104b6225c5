"""What each atomic operation stores, as an opcode over the old value and the atomic's operands."""

from dataclasses import replace
from typing import Final

from ...ir.flags import ATOMIC_OPS
from ...ir.opcodes import ALU_OPS, AluOp
from ..terms import select
from .ieee import equal
from .table import define

define("cmpxchg", lambda old, compare, data: select(old.eq(compare), data, old))
define("fcmpxchg", lambda old, compare, data: select(equal(old, compare), data, old))
define("inc_wrap", lambda old, limit: select(old.ult(limit), old + 1, 0))
define("dec_wrap", lambda old, limit: select(old.eq(0) | old.ugt(limit), limit, old - 1))

_SIGNATURES = {"cmpxchg": "imad", "fcmpxchg": "imad", "inc_wrap": "isub", "dec_wrap": "isub"}

ATOMIC_UPDATES: Final[dict[str, AluOp]] = {
    name: ALU_OPS.get(name) or replace(ALU_OPS[_SIGNATURES[name]], name=name, commutative=False)
    for name in ATOMIC_OPS
    if name != "xchg"
}
