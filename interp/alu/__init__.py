"""The meaning of every ALU opcode, as terms. Importing a module adds its opcodes to the table."""

from . import atomics, bits, comparisons, conversions, floats, integers, packing, small_floats
from .folder import definition_of
from .table import DEFINITIONS

__all__ = [
    "DEFINITIONS",
    "atomics",
    "bits",
    "comparisons",
    "conversions",
    "definition_of",
    "floats",
    "integers",
    "packing",
    "small_floats",
]
