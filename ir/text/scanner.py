"""Reads files, and takes their lines apart with errors that carry a line and a column."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import NirfuzzError, ParseError, UnsupportedError, nearest_hint
from ..limits import MAX_FILE_BYTES, MAX_LINE_LENGTH, MAX_LINES

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")


@dataclass(frozen=True)
class Source:
    """Text, and the name that messages give it."""

    text: str
    path: str = "<text>"

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise NirfuzzError(f"{path}: cannot read the file: {error.strerror}") from error
        if len(data) > MAX_FILE_BYTES:
            raise NirfuzzError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        # Windows PowerShell writes UTF-16 when it redirects output to a file.
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        try:
            return cls(data.decode(encoding), str(path))
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
            reason = "not a NIR dump: the file is binary, or not UTF-8"
            raise ParseError(reason, str(path), line, column) from error

    def lines(self) -> Iterator["Line"]:
        """Every line that is not blank."""
        texts = self.text.removeprefix("\ufeff").splitlines()
        if len(texts) > MAX_LINES:
            reason = f"the file is over the limit of {MAX_LINES:,} lines"
            raise ParseError(reason, self.path, MAX_LINES + 1, 1)
        for number, text in enumerate(texts, 1):
            if len(text) > MAX_LINE_LENGTH:
                reason = f"the line is over the limit of {MAX_LINE_LENGTH:,} characters"
                raise ParseError(reason, self.path, number, MAX_LINE_LENGTH + 1)
            if control := _CONTROL_CHARACTER.search(text):
                reason = f"not a NIR dump: the file holds the binary character {control[0]!r}"
                raise ParseError(reason, self.path, number, control.start() + 1)
            if text and not text.isspace():
                yield Line(self.path, number, text)


@cache
def _token(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*+(?:{pattern})")


class Line:
    """A cursor over the part of a line before `//`. White space between tokens is free."""

    __slots__ = ("_whole", "comment", "number", "path", "position", "start", "text")

    def __init__(self, path: str, number: int, text: str) -> None:
        self.path = path
        self.number = number
        self._whole = text
        code, _, comment = text.partition("//")
        self.text = code.rstrip()
        self.comment = comment.strip()
        self.position = self.start = 0
        """`start` is where the latest token was sought, which is where an error points."""

    def as_comment(self) -> "Line":
        """A cursor over the comment of a line that has nothing else, with the same columns."""
        return Line(self.path, self.number, self._whole.replace("//", "  ", 1))

    def take(self, pattern: str) -> re.Match[str] | None:
        """Consume `pattern` if it comes next."""
        found = _token(pattern).match(self.text, self.position)
        if found:
            self.start, self.position = self.position, found.end()
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            self.start = self.position
            rest = self.text[self.position :].split(maxsplit=1)
            seen = f"'{rest[0][:40]}'" if rest else "the end of the line"
            raise self.error(f"expected {what}, found {seen}")
        return found

    def symbol(self, text: str) -> None:
        self.expect(re.escape(text), f"'{text}'")

    def word(self, what: str) -> str:
        return self.expect(r"(\S+)", what)[1]

    def integer(self, what: str = "a number", bits: int = 32) -> int:
        """A decimal or hexadecimal number, as the unsigned value of its `bits` bits."""
        found = self.expect(r"(-?)(?:0x([0-9a-fA-F]{1,32})|([0-9]{1,32}))\b", what)
        value = int(found[2], 16) if found[2] else int(found[3])
        if value > (1 << bits - 1 if found[1] else (1 << bits) - 1):
            raise self.error(f"{found[0].strip()} does not fit in {bits} bits")
        return (-value if found[1] else value) % (1 << bits)

    def flags(self, names: list[str], table: Mapping[str, int], what: str) -> int:
        """The bit set that `names`, just consumed, stand for."""
        value = 0
        for name in names:
            if name not in table:
                raise self.unsupported(f"the {what} '{name}'{nearest_hint(name, table)}")
            value |= table[name]
        return value

    def end(self) -> None:
        self.expect("$", "the end of the line")

    def _column(self) -> int:
        return len(self.text) - len(self.text[self.start :].lstrip()) + 1

    def error(self, reason: str) -> ParseError:
        return ParseError(reason, self.path, self.number, self._column())

    def unsupported(self, construct: str) -> UnsupportedError:
        place = f"{self.path}:{self.number}:{self._column()}"
        return UnsupportedError(f"{place}: no semantics for {construct}")
