"""The numbers that the VM and its callers share. `tables.py` gives them their C names."""

from enum import IntEnum, auto
from typing import Final

MAX_OPERANDS: Final = 40
MAX_KEY_WORDS: Final = 64
FRAME_SLOT_WORDS: Final = 8
"""Of the set of output slots that a stage may write."""

PRIMITIVES: Final = (
    "const", "add", "sub", "mul", "and", "or", "xor", "not", "umulh", "udiv", "urem",
    "shl", "lshr", "ashr", "eq", "ult", "slt", "select", "zext", "sext", "trunc", "popcount", "clz",
    "fadd", "fmul", "ffma", "fconvert", "from_signed", "from_unsigned", "to_signed", "to_unsigned",
    "fround", "flt", "feq", "fdiv", "fsqrt", "ldexp", "libm",
)  # fmt: skip
DETAILS: Final = ("nearest", "zero", "up", "down", "exp2", "log2", "sin", "cos", "pow")


class Answer(IntEnum):
    """What the VM says of a call."""

    PASSES = 0
    WRONG = auto()
    """It is a miscompile."""
    DIFFERS = auto()
    """It fails in any other way."""
    TOO_MANY_BARRIERS = auto()
    BY_OFFSET = auto()
    """With these two, it passes, but some of its memory ordering goes unchecked."""
    DECLINED = auto()
    LACKS_KERNEL = auto()
    LACKS_ROUTINE = auto()


class Key(IntEnum):
    """The first word of a kernel's key."""

    ALU = 0
    TEX = auto()
