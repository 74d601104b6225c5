"""Splits a C file into its top-level definitions, without preprocessing it.

A review needs the source as it was written: which definition a line is in, and what that mentions.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate

_NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:[^\n\\]|\\.)*", re.MULTILINE | re.DOTALL)
_NAME = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
"""Any but a member's."""
_PARAMETERS = re.compile(r"(\w+)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\s*$")
_INITIALISED = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*=")


class Kind(Enum):
    """What a definition defines."""

    FUNCTION = auto()
    MACRO = auto()
    DATA = auto()
    DECLARATION = auto()
    """A type or a prototype, which has no name here."""


@dataclass(frozen=True, eq=False)
class Definition:
    """One top-level part of a file, from its first line to its last."""

    path: str
    name: str
    kind: Kind
    first: int
    last: int
    text: str

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(_NAME.findall(self.text))

    @property
    def head(self) -> str:
        return self.text.partition("{")[0]

    @property
    def is_in_a_header(self) -> bool:
        return self.path.endswith(".h")

    @property
    def is_private(self) -> bool:
        is_local = self.kind is Kind.MACRO or re.search(r"\bstatic\b", self.head)
        return bool(is_local) and not self.is_in_a_header


def _blanked(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n")


def _without_prose(found: re.Match[str]) -> str:
    return {"/": _blanked(found), '"': '""'}.get(
        found[0][0], found[0] if found[0][1] not in "{};" else "0"
    )


class SourceFile:
    """A C file without its comments and the text of its strings."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self._code = _NOT_CODE.sub(_without_prose, text.replace("\r\n", "\n"))
        self.lines = ["", *self._code.split("\n")]
        """By number."""

    @cached_property
    def definitions(self) -> list[Definition]:
        """Macros come first, as one may stand inside a function."""
        plain = re.sub(r'extern\s*""\s*\{', _blanked, _DIRECTIVE.sub(_blanked, self._code))
        return [*self._macros(), *self._others(plain)]

    def definition_at(self, line: int) -> Definition | None:
        return next((d for d in self.definitions if d.first <= line <= d.last), None)

    def _macros(self) -> Iterator[Definition]:
        starts = _line_starts(self._code)
        for found in _DIRECTIVE.finditer(self._code):
            if name := re.match(r"\s*#\s*define\s+(\w+)", found[0]):
                first, last = (bisect_right(starts, at) for at in found.span())
                yield Definition(self.path, name[1], Kind.MACRO, first, last, found[0])

    def _others(self, code: str) -> Iterator[Definition]:
        starts, start, depth, function = _line_starts(code), 0, 0, None
        for mark in re.finditer(r"[{};]", code):
            if mark[0] == "{":
                if not depth:
                    function = _PARAMETERS.search(code[start : mark.start()][-2000:])
                depth += 1
                continue
            if mark[0] == "}":
                # Both arms of an #if may open a block, so Mesa's layout has the last word.
                is_flush_left = code[mark.start() - 1] == "\n" and function
                depth = 0 if is_flush_left else max(depth - 1, 0)
            if depth or (mark[0] == "}" and not function):
                continue
            text = code[start : mark.end()].lstrip()
            name, kind = (function[1], Kind.FUNCTION) if function else ("", Kind.DECLARATION)
            if not function and (data := _INITIALISED.search(text.partition("{")[0])):
                name, kind = data[1], Kind.DATA
            lines = (bisect_right(starts, at) for at in (mark.end() - len(text), mark.start()))
            yield Definition(self.path, name, kind, next(lines), next(lines), text)
            start, function = mark.end(), None


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
