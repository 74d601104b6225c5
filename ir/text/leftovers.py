"""Gives a snippet that stores nothing something to be judged by: the values that it leaves unused.

Each gets a `use` at the end. A pass may rename them, so two snippets may pair up in several ways.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from ..builder import Builder
from ..errors import UnsupportedError
from ..flags import Mode
from ..nodes import Alu, Block, Const, Deref, Instr, Intrinsic, Undef
from .free_values import code_of
from .parser import Parsed
from .syntax import listed

MOST_PAIRINGS: Final = 24
HOW_TO_PAIR: Final = (
    "end each snippet with a line such as '@use (%1)' for each result, in one order"
)

_MOST_TO_PAIR = 8
_Values = dict[str, Instr]
_Pairing = list[tuple[str, str]]


def observe_leftovers(versions: Sequence[Parsed], choice: int) -> tuple[list[str], int]:
    """What it assumed, and how many pairings there are, up to one past `MOST_PAIRINGS`."""
    if len(versions) > 2 or not all(version.snippet for version in versions):
        return [], 1
    first, last = versions[0], versions[-1]
    unused = _results(_unused(first))
    notes = ["not checked: what the snippet leaves in local and shared memory"] * any(
        _writes(instr, Mode.TEMPS | Mode.SHARED) for instr in first.shader.instructions()
    )
    pairings: list[_Pairing] = [[]]
    if unused and not any(map(_has_effect, first.shader.instructions())):
        pairings = list(islice(_pairings(first, last), MOST_PAIRINGS + 1))
        if not pairings:
            names = listed(_name(first, number) for number in unused)
            raise UnsupportedError(
                f"cannot tell what the second snippet has in place of {names}; {HOW_TO_PAIR}"
            )
    pairs = pairings[choice]
    for side, version in enumerate(versions):
        builder = Builder(code_of(version))
        for pair in pairs:
            builder.intrinsic("use", _defined(version)[pair[side]])
    if pairs:
        compared = listed(
            _name(first, ours) + f" with {_name(last, theirs)}" * (ours != theirs)
            for ours, theirs in pairs
        )
        notes.append(
            f"the snippet stores nothing, so what it leaves unused is compared: {compared}"
        )
    used = first.shader.used_values()
    if left := [n for n, v in _defined(first).items() if v not in used and _is_computed(v)]:
        names = listed(_name(first, number) for number in left)
        notes.append(f"not checked: {names}, which nothing in the snippet uses")
    return notes, len(pairings)


def _defined(version: Parsed) -> _Values:
    assert version.snippet
    return version.snippet.defined


def _name(version: Parsed, number: str) -> str:
    assert version.snippet
    return version.snippet.prefix + number


def _writes(instr: Instr, modes: int) -> bool:
    if not isinstance(instr, Intrinsic) or instr.op.eliminable or not instr.srcs:
        return False
    first = instr.srcs[0]
    if "deref" in instr.op.sources and not isinstance(first, Deref):
        return bool(modes & Mode.SSBO)
    return bool((first.modes if isinstance(first, Deref) else instr.op.mode) & modes)


def _has_effect(instr: Instr) -> bool:
    is_seen = isinstance(instr, Intrinsic) and instr.op.action in ("output", "discard", "use")
    return is_seen or _writes(instr, Mode.RESULTS)


def _is_computed(value: Instr) -> bool:
    is_handle = isinstance(value, Intrinsic) and value.op.action in ("decl_reg", "descriptor")
    return not is_handle and not isinstance(value, Const | Undef | Deref)


def _unused(version: Parsed) -> _Values:
    """Only a value outside every if and loop is there at the end."""
    used = version.shader.used_values()
    outer = {i for node in code_of(version).body if isinstance(node, Block) for i in node.instrs}
    return {
        number: value
        for number, value in _defined(version).items()
        if value in outer
        and value not in used
        and (_is_computed(value) or type(value) in (Const, Undef))
    }


def _results(unused: _Values) -> _Values:
    """Beside anything computed, an unused constant is only litter."""
    return {number: value for number, value in unused.items() if _is_computed(value)} or unused


def _operation(value: Instr | None) -> object:
    return value.op if isinstance(value, Alu | Intrinsic) else type(value)


def _pairings(first: Parsed, last: Parsed) -> Iterator[_Pairing]:
    """The likeliest first. All pair as many values as the snippet with fewer has."""
    ours, unused = _results(_unused(first)), _unused(last)
    # A pass leaves behind the operands of what it replaced, under their old names.
    fresh = {
        number: value
        for number, value in unused.items()
        if number in ours or _operation(_defined(first).get(number)) is not _operation(value)
    }
    named = {number: value for number, value in unused.items() if number in ours}
    choices = (_results(fresh) | named, fresh, _results(unused), unused)
    theirs = next((values for values in choices if len(values) >= len(ours)), unused)
    if ours.keys() == theirs.keys() and all(_fit(ours[n], theirs[n]) for n in ours):
        yield [(number, number) for number in ours]
        return
    if not theirs or max(len(ours), len(theirs)) > _MOST_TO_PAIR:
        return
    # What is taken for litter may be the result, if the pass reused a number.
    others = {number: value for number, value in unused.items() if number not in theirs}
    likely = list(islice(_matchings(ours, theirs), MOST_PAIRINGS + 1))
    yield from likely
    if others and len(unused) <= _MOST_TO_PAIR:
        yield from (pairs for pairs in _matchings(ours, theirs | others) if pairs not in likely)


def _fit(ours: Instr, theirs: Instr) -> bool:
    return (ours.bits, ours.width) == (theirs.bits, theirs.width)


def _matchings(ours: _Values, theirs: _Values) -> Iterator[_Pairing]:
    """One with the same opcode comes first, then a namesake, and then the order of the text."""
    if len(ours) > len(theirs):
        yield from ([(a, b) for b, a in pairs] for pairs in _matchings(theirs, ours))
        return
    if not ours:
        yield []
        return
    (number, value), *rest = ours.items()

    def unlikeness(other: str) -> tuple[bool, ...]:
        return _operation(theirs[other]) is not _operation(value), other != number, other in ours

    for other in sorted(theirs, key=unlikeness):
        if _fit(value, theirs[other]):
            remaining = {n: v for n, v in theirs.items() if n != other}
            yield from ([(number, other), *pairs] for pairs in _matchings(dict(rest), remaining))
