"""Cuts a log into dumps, each with the names of the passes that were printed before it.

Mesa prints a pass's name before it runs, and a dump only if it made progress. Nothing ends a dump.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.limits import MAX_FILE_BYTES, MAX_LINES
from ...ir.text.excerpt import ELISION
from ...ir.text.margins import margin_like, rows_of, without
from ...ir.text.rows import Row
from ...ir.text.scanner import Source

_HEADER = re.compile(r"shader:\s*+MESA_SHADER_\w++\s*+$")
_DECLARATION = re.compile(r"decl_(?:var|function)\s|impl\s++\S++\s*+\{$")
_STRUCT = re.compile(r"(?:struct|interface)\s.*\{$")
_FIELD = re.compile(r"([a-z][\w-]*+(?: [a-z]++){0,2}):\s*+(.*)")
_PASS = re.compile(
    # Another program's unfinished line may stand before one of Mesa's own passes.
    r"(?:.{1,200}?[^\w\s/\\-](?=nir_))?((?:\w{1,40}::)?_?[a-z][a-zA-Z0-9]*+_\w{1,100}+)"
    r"(\s++\(finished\))?"
)
_CODE = re.compile(
    r"%\d|^(?:[@}]|/[/*]|break|continue|return|halt|goto\s|call\s|preamble\s|r\d)|ssa_\d"
    r"|(?<!\w)@[a-z]|[{}]$|block\s++b|decl_|intrinsic\s|\br\d++\b|(?:break|continue|return|halt)$"
)
"""A line with any of these may be, or may hide, an instruction. Other output has none."""
_ENDS_OF_JUMPS = {word[n:] for word in ("break", "continue", "return", "halt") for n in range(8)}
_LOSS = re.compile(r"\d\s(?:lines|bytes|characters|messages)\b")
"""As in a collector's notice that it has left some out."""
_BANNER = re.compile(r"\bNIR\b.*:$|^NIR\b|\b(?:[Bb]efore|[Aa]fter)\b.*:$")
_FAILURE = re.compile(r"NIR validation failed after (\w{1,100}) in ")
_MOST_SILENT_NAMES = 64


class Name(NamedTuple):
    """A pass's name, where the log prints it."""

    text: str
    line: int


class Rejection(NamedTuple):
    """Mesa's own validator refused the result of this pass."""

    name: Name


@dataclass(eq=False)
class Dump:
    """One printed shader, with what the log around it says of where it came from."""

    path: str
    line: int
    name: Name | None
    """The pass that the log shows to have made it."""
    silent: tuple[str, ...]
    """The other passes named since the dump before it."""
    is_nested: bool = False
    """Whether its pass ran others, or was run by another. Only Mesa 26 says so."""
    starts_inside: bool = False
    """Whether the dump before it had not ended. Two threads may then have written its lines."""
    has_banner: bool = False
    """Whether a driver announced it, so that it may be no pass's."""
    fault: str = ""
    """Why it cannot be read."""
    header: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    size: int = 0

    def digest(self) -> int:
        return hash(tuple([row.text.strip() for row in self.rows]))

    def source(self) -> Source:
        text = "".join([f"{row.text}\n" for row in self.rows])
        return Source(text, self.path, tuple(self.rows))


_IDENTIFYING = {
    "shader", "source_sha1", "source_blake3", "name", "label", "workgroup_size", "workgroup-size",
    "max_subgroup_size",
}  # fmt: skip


class Framer:
    """Turns a log's lines into dumps and rejections, holding one dump at a time."""

    def __init__(self, path: str) -> None:
        self.passes = 0
        """How many of Mesa's passes were named, or others that made a dump."""
        self._path = path
        self._margin: re.Pattern[str] | None = None
        self._dump: Dump | None = None
        self._depth = 0
        self._in_struct = False
        self._has_body = False
        self._name: Name | None = None
        self._is_nested = False
        self._silent: dict[str, None] = {}
        self._remark: Row | None = None
        """The latest other output, if no name has come since."""
        self._is_rejected = False

    def events(self, lines: Iterable[str]) -> Iterator[Dump | Rejection]:
        for raw in rows_of(lines):
            row = without(self._margin, raw) if self._margin else raw
            if not (text := row.text.strip()):
                continue
            if "MESA_SHADER_" in text and (header := _HEADER.search(text)):
                if header.start():
                    row = self._learn_margin(raw)
                yield from self._begin(row)
                self._keep_field(row, header[0])
            elif self._depth and (self._in_struct or _CODE.search(text) or text in _ENDS_OF_JUMPS):
                self._keep(row, text)
            elif named := _PASS.fullmatch(text):
                if self._has_body and not self._depth:
                    yield from self._end()
                self._note_name(Name(named[1], row.number), is_finished=bool(named[2]))
            elif failure := _FAILURE.search(text):
                yield from self._end()
                yield Rejection(Name(failure[1], row.number))
                self._is_rejected, self._name = True, None
            elif _DECLARATION.match(text):
                if self._dump is None:
                    yield from self._begin(row)
                self._keep(row, text)
            elif self._dump and self._depth and (ELISION.match(text) or _LOSS.search(text)):
                self._dump.fault = f"part of it is left out at line {row.number}"
            elif not (self._dump and not self._has_body and self._keep_field(row, text)):
                self._remark = raw
        yield from self._end()

    def _learn_margin(self, row: Row) -> Row:
        start = row.text.rindex("shader:")
        self._margin = margin = margin_like(row.text[:start])
        if self._remark and (named := _PASS.fullmatch(without(margin, self._remark).text.strip())):
            self._note_name(Name(named[1], self._remark.number), is_finished=bool(named[2]))
        return row._replace(text=" " * start + row.text[start:])

    def _note_name(self, name: Name, is_finished: bool) -> None:
        self.passes += name.text.startswith("nir_") and not is_finished
        if self._name and self._name.text != name.text and len(self._silent) < _MOST_SILENT_NAMES:
            self._silent[self._name.text] = None
        self._name, self._is_nested, self._remark = name, is_finished, None
        self._is_rejected &= self._dump is not None

    def _begin(self, row: Row) -> Iterator[Dump]:
        interrupts = bool(self._dump and self._dump.header and (self._depth or not self._has_body))
        yield from self._end()
        name = self._name
        silent = tuple(other for other in self._silent if not name or other != name.text)
        self._dump = dump = Dump(self._path, row.number, name, silent, self._is_nested)
        self.passes += bool(name and not name.text.startswith("nir_") and not self._is_nested)
        dump.starts_inside = interrupts
        dump.has_banner = bool(self._remark and _BANNER.search(self._remark.text.strip()[:200]))
        self._name, self._is_nested, self._silent, self._remark = None, False, {}, None

    def _end(self) -> Iterator[Dump]:
        dump, has_body, is_whole = self._dump, self._has_body, self._has_body and not self._depth
        self._dump, self._depth, self._has_body, self._in_struct = None, 0, False, False
        if dump and self._is_rejected:
            # The validator printed this one, with its complaints among the lines.
            self._is_rejected = False
        elif dump and (dump.header or has_body):
            if not is_whole:
                dump.fault = dump.fault or f"it is cut off after line {dump.rows[-1].number}"
            yield dump

    def _keep_field(self, row: Row, text: str) -> bool:
        assert self._dump
        if _STRUCT.match(text):
            self._in_struct = True
        elif not (found := _FIELD.match(text)):
            return False
        elif found[1] in _IDENTIFYING:
            self._dump.header.setdefault(found[1], " ".join(found[2].split())[:200])
        self._keep(row, text)
        return True

    def _keep(self, row: Row, text: str) -> None:
        dump = self._dump
        assert dump
        if self._depth or self._in_struct or text.startswith("impl"):
            self._has_body |= not self._in_struct
            self._depth += text.endswith("{") - text.startswith("}")
            self._in_struct &= self._depth > 0
        self._remark = None
        dump.size += len(row.text)
        if dump.size > MAX_FILE_BYTES or len(dump.rows) >= MAX_LINES:
            dump.fault = f"it is over {MAX_FILE_BYTES >> 20} MiB or {MAX_LINES:,} lines, the limit"
            dump.rows.clear()
        if not dump.fault:
            dump.rows.append(row)
