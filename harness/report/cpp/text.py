"""Writes C++ tokens. Whatever a shader or Mesa said goes through these, so that it stays text."""

import re
import textwrap
from collections.abc import Iterable

INDENT = "   "
_COMMENT_WIDTH = 92
_CODE_WIDTH = 100
_PIECE = re.compile(r'(?:"[^"]*"|[^"])*?(?:, |$)')


def string(text: str) -> str:
    """Octal escapes have a fixed length, unlike hexadecimal ones. `?` could start a trigraph."""
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(characters)}"'


def comment(text: str) -> list[str]:
    text = re.sub(r"[^\n -~]", "?", text).replace("\\", "(backslash)")
    text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?\?)(?=/)", " ", text)
    lines = [
        line for part in text.split("\n") for line in textwrap.wrap(part, _COMMENT_WIDTH) or [""]
    ]
    if len(lines) == 1:
        return [f"/* {lines[0]} */"]
    return [f"/* {lines[0]}", *(f" * {line}".rstrip() for line in lines[1:]), " */"]


def identifier(text: str, prefix: str) -> str:
    """The prefix keeps it apart from keywords, macros and Mesa's own names."""
    return "_".join([prefix, *re.findall(r"[A-Za-z0-9]+", text)])


def number(value: int) -> str:
    return str(value) if value < 256 else f"{value:#x}" + "ull" * (value >= 1 << 32)


def braced(items: Iterable[str]) -> str:
    return f"{{{', '.join(items)}}}"


def wrapped(line: str) -> str:
    """A long statement, broken after commas that are in no string."""
    if len(line) <= _CODE_WIDTH or line.lstrip().startswith(("#", "/*", "*")):
        return line
    margin = line[: len(line) - len(line.lstrip())] + 2 * INDENT
    first, *pieces = _PIECE.findall(line)
    lines = [first]
    for piece in filter(None, pieces):
        if len(lines[-1] + piece.rstrip()) > _CODE_WIDTH:
            lines[-1:] = [lines[-1].rstrip(), margin]
        lines[-1] += piece
    return "\n".join(lines)


def indented(lines: Iterable[str]) -> list[str]:
    return [line if line[:1] in ("", "#") else INDENT + line for line in lines]
