"""Takes off what terminals, mailers and log collectors put on a line."""

import html
import re
from collections.abc import Iterable, Iterator

from .rows import Row

# A copy from a pager or a web page spells the escape character in its own way.
_INVISIBLE = re.compile(
    r"(?:\x1b|\^\[|\\033|\\x1b|\\e|\\u001b|ESC|[\u241b\ufffd])\[[0-9;:?]{0,64}[A-Za-z]"
    r"|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\x1b\(B|[\u200b\u2060\ufeff]"
)
_MAY_HIDE_SOMETHING = re.compile(r"[\x1b^\\\u241b\ufffd\u200b\u2060\ufeff]|ESC\[")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|nbsp|#39);")

_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| UTC| [AP]M)?"
_STAMP = rf"(?:(?:\d{{2,4}}[-/])?\d\d[-/]\d\d[T _])?{_TIME}"
_PIECES = (
    r">",
    rf"{_STAMP} [0-9a-f]{{2}}[OE](?:(?P<continues>\+)|(?= |$))",  # GitLab
    rf"{_STAMP} +\d+ +\d+ [VDIWEF] [^:]{{1,40}}:",  # logcat
    rf"[A-Z][a-z]{{2}} [ \d]\d {_TIME} \S{{1,64}} [^\s:]{{1,64}}:",  # syslog
    rf"{_STAMP}(?::| \|| -(?= ))?",
    rf"\[ {{0,8}}(?:{_STAMP}|\d{{1,9}}\.\d{{1,9}}s?)\]:?",
    r"section_(?:start|end):\d+:\S*",
    r"MESA(?:-\w{1,20})?: (?:info|debug|warning|error):",
)
_MARGIN = re.compile(
    # `gh run view --log` starts with the job and the step.
    rf"(?:[^\t]{{1,200}}\t[^\t]{{1,200}}\t(?=\s*+{_STAMP}))?(?>(?:\s*+(?:{'|'.join(_PIECES)}))*)"
)
_MAY_HAVE_MARGIN = re.compile(r"[>\[]|:[\d ]")
_LONGEST_LEARNT_MARGIN = 200


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def rows_of(lines: Iterable[str]) -> Iterator[tuple[Row, int]]:
    """Each line with blanks for its margin, and how deep it is quoted. `lines` lack their ends."""
    held, held_depth = None, 0
    for number, line in enumerate(lines, 1):
        # A lone carriage return redraws a terminal's line, and starts no new one in an editor.
        for piece in line.rstrip("\r").split("\r") if "\r" in line else (line,):
            row, depth, continues = _undressed(number, piece)
            if continues is not None and held:
                held = held.rewritten(held.text + row.text[continues:])
                continue
            if held:
                yield held, held_depth
            held, held_depth = row, depth
    if held:
        yield held, held_depth


def _undressed(number: int, text: str) -> tuple[Row, int, int | None]:
    """Also gives where the text starts, if the collector says that it continues the line before."""
    original, text = "", text.replace("\xa0", " ")
    if _MAY_HIDE_SOMETHING.search(text):
        original, text = _INVISIBLE.sub(_blank, text), _INVISIBLE.sub("", text)
    if ";" in text and _ENTITY.search(text):
        original, text = original or text, _ENTITY.sub(lambda name: html.unescape(name[0]), text)
    margin = _MARGIN.match(text) if _MAY_HAVE_MARGIN.search(text) else None
    if not margin or not (width := margin.end()):
        return Row(number, text, original), 0, None
    row = Row(number, " " * width + text[width:], original)
    return row, margin[0].count(">"), width if margin["continues"] else None


class LearntMargin:
    """Any other prefix, such as a line number. It is learnt from a line whose start is known."""

    def __init__(self, sample: str) -> None:
        parts = re.findall(r"\d+|\s+|.", sample.strip()[:_LONGEST_LEARNT_MARGIN])
        self._pattern = re.compile(
            r"\s*+"
            + "".join(
                r"\s*+\d++" if part.isdecimal() else r"\s*+" if part.isspace() else re.escape(part)
                for part in parts
            )
        )

    def removed(self, row: Row) -> Row:
        found = self._pattern.match(row.text)
        return row._replace(text=_blank(found) + row.text[found.end() :]) if found else row
