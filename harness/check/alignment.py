"""Matches the lines of two printed shaders for a diff, in which each value has one name.

The printer numbers values and blocks in order, so a pass renumbers almost all. Here the second
shader takes the first one's names, and what is new gets names that the first lacks. Two lines are
then the same only if they read the same.
"""

import difflib
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

MOST_LINES = 5000
CONTEXT = 3

_VALUE = re.compile(r"%\d+")
_VALUE_OR_BLOCK = re.compile(r"%\d+|\bb\d+\b")
_NAMES_BLOCKS = re.compile(r"\s*(?:block |goto |[\dx]+\s+%\d+ = phi )")
_DEFINES = re.compile(r"\s*(?:[\dx]+\s+%\d+ =|block b)")
_MOST_TO_SEARCH = 40_000
"""Pairs of lines. Beyond it, difflib passes over lines that are common."""

_Name = tuple[str, str]
"""A function, and a value or block of it."""


class _Line(NamedTuple):
    text: str
    pattern: re.Pattern[str]
    bare: str
    """Without names and spaces."""
    defined: _Name | None
    used: list[_Name]


class _Matched(difflib.SequenceMatcher[str]):
    """Lays out matches that are already known."""

    def __init__(self, pairs: list[tuple[int, int]], old_count: int, new_count: int) -> None:
        super().__init__()
        self._blocks: list[difflib.Match] = []
        for old, new in pairs:
            last = self._blocks[-1] if self._blocks else None
            if last and (last.a + last.size, last.b + last.size) == (old, new):
                self._blocks[-1] = last._replace(size=last.size + 1)
            else:
                self._blocks.append(difflib.Match(old, new, 1))
        self._blocks.append(difflib.Match(old_count, new_count, 0))

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


class Alignment(NamedTuple):
    """The lines of two shaders, matched for a diff."""

    old: list[str]
    new: list[str]
    matcher: difflib.SequenceMatcher[str]
    skipped: int
    """How many lines come before these."""
    is_cut: bool


def aligned(before: str, after: str) -> Alignment:
    old, new = _read(before), _read(after)
    old_keys, new_keys = _keys(old), _keys(new)
    keys = enumerate(zip(old_keys, new_keys, strict=False))
    first_change = next((n for n, (one, other) in keys if one != other), 0)
    start = max(0, first_change - CONTEXT) if len(old) > MOST_LINES else 0
    old_end, new_end = (min(len(lines), start + MOST_LINES) for lines in (old, new))
    pairs = list(_pairs(old_keys, new_keys, range(old_end), range(new_end)))
    # Between those, a line may be the same but for where its operands come from.
    bare = [line.bare for line in old], [line.bare for line in new]
    for (a, b), (c, d) in list(pairwise([(-1, -1), *pairs, (old_end, new_end)])):
        pairs += _pairs(*bare, range(a + 1, c), range(b + 1, d))
    pairs.sort()
    texts = list(_renamed(new[:new_end], _shared_names(old, new, pairs), old))
    same = [
        (a - start, b - start)
        for a, b in pairs
        if min(a, b) >= start and old[a].text.split() == texts[b].split()
    ]
    shown = [line.text for line in old[start:old_end]], texts[start:]
    is_cut = max(len(old), len(new)) > start + MOST_LINES
    return Alignment(*shown, _Matched(same, *map(len, shown)), start, is_cut)


def _read(shader: str) -> list[_Line]:
    lines, function = [], ""
    for text in shader.splitlines()[1:]:
        function = text if text.startswith("impl ") else function
        # Elsewhere, `b1` may be a variable.
        pattern = _VALUE_OR_BLOCK if _NAMES_BLOCKS.match(text) else _VALUE
        names = [(function, name) for name in pattern.findall(text)]
        defined = names.pop(0) if names and _DEFINES.match(text) else None
        lines.append(_Line(text, pattern, "".join(pattern.sub("", text).split()), defined, names))
    return lines


def _keys(lines: list[_Line]) -> list[int]:
    """A hash of each line without its names, and of the lines that define its operands."""
    definitions: dict[_Name | None, Hashable] = {}
    keys = []
    for line in lines:
        operands = [definitions.get(name) for name in line.used]
        keys.append(hash((line.bare, *operands)))
        # Links of different chains look alike, so a deref stands for its whole chain.
        is_link = "=deref_" in line.bare
        definitions[line.defined] = hash((line.bare, *operands[:1])) if is_link else line.bare
    return keys


def _pairs(
    old: Sequence[Hashable], new: Sequence[Hashable], olds: range, news: range
) -> Iterator[tuple[int, int]]:
    """Places of equal items, in order. Those that each side has once come first, which is fast."""
    while olds and news and old[olds[0]] == new[news[0]]:
        yield olds[0], news[0]
        olds, news = olds[1:], news[1:]
    if not olds or not news:
        return
    counts = Counter(old[a] for a in olds), Counter(new[b] for b in news)
    places = {new[b]: b for b in news if counts[0][new[b]] == counts[1][new[b]] == 1}
    anchors = _longest_rise([(a, places[old[a]]) for a in olds if old[a] in places])
    edges = [(olds.start - 1, news.start - 1), *anchors, (olds.stop, news.stop)]
    for (a, b), (c, d) in pairwise(edges):
        sides = old[a + 1 : c], new[b + 1 : d]
        in_place = [n for n in range(1, c - a) if c - a == d - b and old[a + n] == new[b + n]]
        if 2 * len(in_place) >= c - a:
            yield from ((a + n, b + n) for n in in_place)
        elif all(sides):
            is_long = (c - a) * (d - b) > _MOST_TO_SEARCH
            matcher = difflib.SequenceMatcher(None, *sides, autojunk=is_long)
            for i, j, size in matcher.get_matching_blocks():
                yield from ((a + 1 + i + n, b + 1 + j + n) for n in range(size))
        if c < olds.stop:
            yield c, d


def _longest_rise(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most of `pairs` whose second members rise."""
    ends: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    rise, last = [], ends[-1] if ends else None
    while last:
        rise.append(last)
        last = previous[last]
    return rise[::-1]


def _shared_names(
    old: list[_Line], new: list[_Line], pairs: list[tuple[int, int]]
) -> dict[_Name, str]:
    """The old name of each new value that has one. No name is given twice."""
    names: dict[_Name, str] = {}
    taken: set[_Name] = set()

    def share(was: _Name | None, now: _Name | None) -> bool:
        if not was or not now or was[0] != now[0] or was in taken or now in names:
            return False
        names[now] = was[1]
        taken.add(was)
        return True

    for a, b in pairs:
        share(old[a].defined, new[b].defined)
    # A value that has moved or been rewritten is known by its place in what uses it.
    old_lines, new_lines = ({line.defined: line for line in lines} for lines in (old, new))
    pending = [(old[a], new[b]) for a, b in pairs]
    while pending:
        one, other = pending.pop()
        for was, now in zip(one.used, other.used, strict=False):
            first, second = old_lines.get(was), new_lines.get(now)
            if share(was, now) and first and second and first.bare == second.bare:
                pending.append((first, second))
    return names


def _renamed(new: list[_Line], names: dict[_Name, str], old: list[_Line]) -> Iterator[str]:
    next_number = Counter[_Name]()
    for function, name in (name for line in old for name in (line.defined, *line.used) if name):
        kind = function, name[0]
        next_number[kind] = max(next_number[kind], int(name[1:]) + 1)
    for line in new:
        own = [name for name in (line.defined, *line.used) if name]
        for function, name in own:
            if (function, name) not in names:
                names[function, name] = f"{name[0]}{next_number[function, name[0]]}"
                next_number[function, name[0]] += 1
        first, *pieces = line.pattern.split(line.text)
        yield first + "".join(names[name] + piece for name, piece in zip(own, pieces, strict=True))
