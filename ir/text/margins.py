"""Takes off what terminals, mailers and log collectors put on the lines of a dump.

A margin is blanked and not cut, so that an error's column is still that of the user's file.
"""

import html
import re
from collections.abc import Iterable, Iterator

from .rows import Row

_INVISIBLE = re.compile(
    # A copy from a pager or a web page spells the escape character in its own way.
    r"(?:\x1b|\^\[|\\033|\\x1b|\\e|\\u001b|ESC|[\u241b\ufffd])\[[0-9;:?]{0,64}[A-Za-z]"
    r"|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\x1b\(B|[\u200b\u2060\ufeff]"
)
# On a whole line, `html.unescape` would also find an entity in `deref_var &regs`.
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|nbsp|#39);")

_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| UTC| [AP]M)?"
_STAMP = rf"(?:(?:\d{{2,4}}[-/])?\d\d[-/]\d\d[T _])?{_TIME}"
_PREFIXES = (
    r">",  # mail
    rf"{_STAMP} [0-9a-f]{{2}}[OE](?:(?P<continues>\+)|(?= |$))",  # GitLab
    r"section_(?:start|end):\d+:\S*",  # GitLab
    rf"{_STAMP} +\d+ +\d+ [VDIWEF] [^:]{{1,40}}:",  # logcat
    rf"[A-Z][a-z]{{2}} [ \d]\d {_TIME} \S{{1,64}} [^\s:]{{1,64}}:",  # syslog
    rf"{_STAMP}(?::| \|| -(?= ))?",  # GitHub Actions, LAVA
    rf"\[ {{0,8}}(?:{_STAMP}|\d{{1,9}}\.\d{{1,9}}s?)\]:?",  # Jenkins, the kernel
    r"MESA(?:-\w{1,20})?: (?:info|debug|warning|error):",  # mesa_log
)
_JOB_AND_STEP = rf"[^\t]{{1,200}}+\t[^\t]{{1,200}}+\t(?=\s*+{_STAMP})"  # gh run view --log
_MARGIN = re.compile(rf"(?:{_JOB_AND_STEP})?(?>(?:\s*+(?:{'|'.join(_PREFIXES)}))*)")


def _cleaned(text: str) -> str:
    text = _INVISIBLE.sub("", text)
    return _ENTITY.sub(lambda name: html.unescape(name[0]), text) if "&" in text else text


def rows_of(lines: Iterable[str]) -> Iterator[Row]:
    """The lines without colours, entities and well-known margins. `lines` lack their ends."""
    held = None
    for number, line in enumerate(lines, 1):
        # A lone carriage return redraws a terminal's line, and starts no new one in an editor.
        for shown in line.replace("\xa0", " ").rstrip("\r").split("\r"):
            text = _cleaned(shown)
            margin = _MARGIN.match(text)
            assert margin, "it may be empty"
            rest = text[margin.end() :]
            if held and margin["continues"]:
                held = held.rewritten(held.text + rest)
                continue
            if held:
                yield held
            original = "" if text == shown else _INVISIBLE.sub(_blank, shown)
            held = Row(number, _blank(margin) + rest, original, margin[0].count(">"))
    if held:
        yield held


def margin_like(sample: str) -> re.Pattern[str]:
    """Matches any other margin, such as a line number: `sample`, with other numbers and spaces."""
    parts = re.findall(r"\s*\d+|\s+|.", f" {sample.strip()[:200]}")
    return re.compile("".join(map(_generalised, parts)))


def without(margin: re.Pattern[str], row: Row) -> Row:
    found = margin.match(row.text)
    return row._replace(text=_blank(found) + row.text[found.end() :]) if found else row


def _generalised(part: str) -> str:
    return r"\s*+\d++" if part[-1].isdecimal() else r"\s*+" if part.isspace() else re.escape(part)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
