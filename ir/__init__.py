"""NIR as Python objects and as text. Only the names in `__all__` are public."""

from .builder import Builder
from .clone import clone
from .edit import replace_uses
from .errors import NirfuzzError, ParseError, UnsupportedError, ValidationError
from .nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Phi,
    Shader,
    Tex,
    Undef,
    Variable,
    blocks,
    walk,
)
from .opcodes import ALU_OPS
from .ownership import nir_pass
from .stages import Stage
from .text.loader import parse
from .text.printer import print_shader
from .validator import validate

__all__ = [
    "ALU_OPS",
    "Alu",
    "Block",
    "Builder",
    "Call",
    "Const",
    "Deref",
    "Function",
    "If",
    "Instr",
    "Intrinsic",
    "Jump",
    "Loop",
    "NirfuzzError",
    "ParseError",
    "Phi",
    "Shader",
    "Stage",
    "Tex",
    "Undef",
    "UnsupportedError",
    "ValidationError",
    "Variable",
    "blocks",
    "clone",
    "nir_pass",
    "parse",
    "print_shader",
    "replace_uses",
    "validate",
    "walk",
]
