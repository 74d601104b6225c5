"""NIR as Python objects and as text. Only the names in `__all__` are public."""

from .errors import NirfuzzError, ParseError, UnsupportedError, ValidationError
from .nodes import Shader
from .text.loader import parse
from .text.printer import print_shader
from .validator import validate

__all__ = [
    "NirfuzzError",
    "ParseError",
    "Shader",
    "UnsupportedError",
    "ValidationError",
    "parse",
    "print_shader",
    "validate",
]
