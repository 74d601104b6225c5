"""Reads files, and takes their lines apart with errors that carry a line and a column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import webencodings

from ..errors import NirfuzzError, ParseError, UnsupportedError, nearest_hint
from ..limits import MAX_FILE_BYTES, MAX_LINE_LENGTH, MAX_LINES
from .excerpt import excerpt
from .old_syntax import in_todays_syntax, is_old
from .rows import CONTROL_CHARACTER, Row, check_text, original_column

_OUR_START = ("// nirfuzz: format", "\ufeff// nirfuzz: format")
_FORMAT = re.compile(r"\s*+//\s*+nirfuzz:\s*+format\s++(\S+)")


@dataclass(frozen=True)
class Source:
    """What the parser reads: a text, its name in messages, and the shader's lines within it."""

    text: str
    path: str = "<text>"
    rows: tuple[Row, ...] = ()
    """Given for a dump that was cut out of a log, whose lines keep their numbers there."""

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise NirfuzzError(f"{path}: cannot read the file: {error.strerror}") from error
        if len(data) > MAX_FILE_BYTES:
            raise NirfuzzError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        try:
            # It heeds a BOM: Windows PowerShell writes UTF-16 when it redirects output.
            text, _ = webencodings.decode(data, "utf-8", errors="strict")
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
            reason = "not a NIR dump: the file is binary, or not UTF-8"
            raise ParseError(reason, str(path), line, column) from error
        return cls(text, str(path))

    def lines(self) -> Iterator["Line"]:
        """Every line of the shader that is not blank, in today's syntax."""
        if not self._is_untouched:
            for number, text, original, _ in self._shader_rows:
                if original:
                    yield _MovedLine(self.path, number, text, original)
                else:
                    yield Line(self.path, number, text)
            return
        is_suspicious = len(self.text) > MAX_LINE_LENGTH or CONTROL_CHARACTER.search(self.text)
        for number, text in enumerate(self._checked(self.text.splitlines()), 1):
            if is_suspicious:
                check_text(Row(number, text), self.path)
            if text and not text.isspace():
                yield Line(self.path, number, text)

    def declared_format(self) -> tuple[str, int, int] | None:
        """What our format line says, and its line and column."""
        if "nirfuzz:" not in self.text:
            return None
        rows = [Row(1, self._first_line)] if self._is_untouched else self._pasted_rows
        for number, text, original, _ in rows:
            if found := _FORMAT.match(text):
                return found[1], number, original_column(text, original, found.start(1))
        return None

    @property
    def _first_line(self) -> str:
        return self.text[:MAX_LINE_LENGTH].removeprefix("\ufeff").partition("\n")[0]

    @cached_property
    def _is_untouched(self) -> bool:
        """Whether it is a file as we write them, which has nothing around it to take off."""
        is_ours = not self.rows and self.text.startswith(_OUR_START)
        return is_ours and "\x1b" not in self.text and "}```" not in self.text

    def _checked(self, texts: list[str]) -> list[str]:
        if len(texts) > MAX_LINES:
            reason = f"the file is over the limit of {MAX_LINES:,} lines"
            raise ParseError(reason, self.path, MAX_LINES + 1, 1)
        if texts:
            texts[0] = texts[0].removeprefix("\ufeff")
        return texts

    @cached_property
    def _pasted_rows(self) -> list[Row]:
        rows: Sequence[Row] = self.rows
        if not rows:
            texts = self.text.split("\n" if "\n" in self.text else "\r", MAX_LINES + 1)
            rows = excerpt(self._checked(texts if texts[-1] else texts[:-1]), self.path)
        for row in rows:
            if len(row.text) > MAX_LINE_LENGTH or CONTROL_CHARACTER.search(row.text):
                check_text(row, self.path)
        return [row for row in rows if row.text and not row.text.isspace()]

    @cached_property
    def _shader_rows(self) -> list[Row]:
        rows = self._pasted_rows
        return in_todays_syntax(rows, self.path) if is_old(rows) else rows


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


class _MovedLine(Line):
    """A line that was rewritten. Its errors point into the line as the user has it."""

    __slots__ = ("_original",)

    def __init__(self, path: str, number: int, text: str, original: str) -> None:
        super().__init__(path, number, text)
        self._original = original

    def as_comment(self) -> Line:
        text, original = (line.replace("//", "  ", 1) for line in (self._whole, self._original))
        return _MovedLine(self.path, self.number, text, original)

    def _column(self) -> int:
        return original_column(self.text, self._original, super()._column() - 1)
