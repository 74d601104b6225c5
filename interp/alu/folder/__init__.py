"""The meaning of an opcode that nirfuzz does not define: its tree's folder, translated to terms."""

from .definition import COMPILED_FOLDERS, definition_of, translated
from .numbers import UntranslatableError

__all__ = ["COMPILED_FOLDERS", "UntranslatableError", "definition_of", "translated"]
