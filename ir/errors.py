"""The errors that nirfuzz reports to its user. Any other exception is a bug in nirfuzz."""

from collections.abc import Iterable
from difflib import get_close_matches


class NirfuzzError(Exception):
    """Bad usage or bad input. The message is complete, and fit to show without a traceback."""


class ParseError(NirfuzzError):
    """Text that is not a shader. Lines and columns count from 1."""

    def __init__(self, reason: str, path: str, line: int, column: int) -> None:
        super().__init__(f"{path}:{line}:{column}: {reason}")
        self.reason = reason
        self.path = path
        self.line = line
        self.column = column


class ValidationError(NirfuzzError):
    """A shader that breaks a rule of NIR. `node` is the offending instruction or declaration."""

    def __init__(self, message: str, node: object = None) -> None:
        super().__init__(message)
        self.node = node


class UnsupportedError(NirfuzzError):
    """Possibly valid NIR that has no semantics here. The message names the construct."""


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """A suffix for an "unknown name" message, or nothing when no known name is near."""
    matches = get_close_matches(name, sorted(known), n=1, cutoff=0.5)
    return f"; did you mean '{matches[0]}'?" if matches else ""
