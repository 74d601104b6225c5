"""Guesses, from its name and type, which values a driver might give a parameter."""

import re
from collections.abc import Mapping
from itertools import takewhile

from ....model.parameters import Flags, Number, OneOf
from ....passes.declaring import EVERY_MODE
from .c_types import CType

_SIZES = (32, 16, 64, 8)
_LIMITS = (8, 0, 1, 2, 3, 4, 5, 16, 31, 32, 64)
_NUMBERS = (
    (r"(subgroup|wave)_size", (32,)),
    (r"ballot\w*(bit_?)?size", (32, 64)),
    (r"ballot\w*components", (1, 4)),
    (r"bool\w*_bit_?size", (1, 32)),
    (r"sizes|(size|bits?|lowering)_mask", (120, 32, 16, 64, 8, 24, 48, 56, 96, 112, 0)),
    (r"bit_?(size|width)", _SIZES),
    (r"(^|_)bits(_|$)", (*_SIZES, 24, 4, 1)),
    (r"mask|enables|flags|options|opts", (255, 0, 1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 48, 120)),
    (r"comp(onent)?s|channels", (4, 1, 2, 3)),
    (r"width|vec(tor)?_?(size|len)", (4, 1, 2)),
    (r"align", (4, 1, 2, 8, 16)),
    (r"shift|log2", (4, 0, 1, 2, 3, 5, 8, 16, 31)),
    (r"depth|level|iter|round|unroll", (4, 1, 2, 3, 8, 0)),
    (r"(^|_)min(imum)?(_|$)", (1, 0, 2, 3, 4, 8, 16, 32)),
    (
        r"(?=.*(max|limit|threshold))"
        r".*(offset|const|value|imm|bytes|range|divisor|factor|mul|mod|base)",
        (255, *_LIMITS, 256, 4095, 0xFFFF, 0xFFFFFFFF),
    ),
    (r"max|limit|threshold|budget|distance|cost", _LIMITS),
    (r"size|bytes|stride|chunk|granul", (16, 4, 8, 32, 64)),
    (r"", (4, 1, 2, 3, 8, 16, 32)),
)
"""The first that fits a name. Zero is there only where nobody divides by such a number."""

_PROMISE = re.compile(
    r"(^|_)(assume[sd]?|unsafe|ignore|imprecise|inexact|fast_?math|approx\w*|vote_trivial"
    r"|no_(nans?|infs?|signed_zeros?|overflow|wrap|alias\w*))(_|$)",
    re.IGNORECASE,
)
_SENTINEL = re.compile(r"(^|_)(invalid|max_enum)(_|$)|(^|_)num_\w+s$|_(count|last)$", re.IGNORECASE)
_NAMED_LIKE_FLAGS = re.compile(r"flags?|options?|opts|mask|bits|modes|ops|types|kinds", re.I)


def is_promise(name: str) -> bool:
    """Whether it sounds like leave to change results, which would make a right pass look wrong."""
    return _PROMISE.search(name) is not None


def numbers_for(name: str, bits: int) -> tuple[int, ...]:
    values = next(values for pattern, values in _NUMBERS if re.search(pattern, name.lower()))
    if 0 < bits < 4:
        return (1, 0, *range(2, 1 << bits))
    return tuple(dict.fromkeys(min(value, (1 << bits) - 1) for value in values))


def number(name: str, c_type: CType, source: str, starts_off: bool) -> Number:
    """With `starts_off` the default is zero, which is what a caller gets who does not set it.

    The numbers that `source` compares it with are drawn too, as they decide which code runs.
    """
    values = numbers_for(name, c_type.size)
    steps = (-1, 0, 1) if {2, 3, 5} <= set(values) else (0,)
    comparisons = rf"\b{name}\s*(?:[<>]=?|[=!]=)\s*(0x[0-9a-f]+|[1-9]\d*)[ul]*\b(?![.\s]*[<*])"
    compared = {int(text, 0) for text in re.findall(comparisons, source, re.IGNORECASE)}
    near = sorted(n + step for n in compared for step in steps) if values[1:] else []
    fitting = (n for n in near if 0 < n < 1 << min(c_type.size, 32))
    return Number(tuple(dict.fromkeys((*[0] * starts_off, *values, *fitting))))


def variable_modes(name: str, c_type: CType, source: str, starts_off: bool) -> Flags:
    """All that shaders have, unless an assertion in `source` lists the ones that it takes."""
    enumerators = EVERY_MODE.enumerators
    listings = re.findall(rf"\bassert\s*\([^;]*\b{name}\s*(?:&\s*~|==\s*nir_)[^;]*;", source)
    listed = {s for s, full in enumerators.items() if re.search(rf"{full}\b", "".join(listings))}
    taken = frozenset(listed or enumerators)
    values = {short: c_type.enumerators[full] for short, full in enumerators.items()}
    default = frozenset() if starts_off else taken
    return Flags(enumerators, default, EVERY_MODE.c_type, values, EVERY_MODE.default - taken)


def enumeration(name: str, c_type: CType, starts_off: bool) -> Flags:
    is_set = _is_set_of_flags(name, c_type)
    members = {
        full: value & 0xFFFFFFFF
        for full, value in c_type.enumerators.items()
        if not is_set or (value & 0xFFFFFFFF).bit_count() == 1
    }
    names = list(members)
    for end in (names[0], names[-1]):
        if len(members) > 1 and _SENTINEL.search(end) and "bit_count" not in end.lower():
            del members[end]
    enumerators = short_names(members)
    values = {short: members[full] for short, full in enumerators.items()}
    undrawn = frozenset(filter(is_promise, enumerators))
    if is_set:
        default = frozenset(() if starts_off else enumerators) - undrawn
        return Flags(enumerators, default, c_type.spelling, values, undrawn)
    first = min(values, key=lambda short: (short in undrawn, values[short] != 0))
    return OneOf(enumerators, frozenset([first]), c_type.spelling, values, undrawn)


def _is_set_of_flags(name: str, c_type: CType) -> bool:
    values = {value & 0xFFFFFFFF for value in c_type.enumerators.values()}
    bits = {value for value in values if value.bit_count() == 1}
    if values <= {0, 1, 2, 3}:
        # These may as well count up.
        is_named_so = _NAMED_LIKE_FLAGS.fullmatch(c_type.name.rpartition("_")[2] or name)
        return bool(bits) and (values == bits or bool(is_named_so))
    counts_up = max(values) - min(values) < len(values)
    return not counts_up and 2 * len(bits) >= len(values)


def short_names(members: Mapping[str, int]) -> dict[str, str]:
    """Each enumerator under what is left of its name without the start that all share."""
    words = zip(*(full.split("_")[:-1] for full in members), strict=False)
    start = sum(len(same[0]) + 1 for same in takewhile(lambda w: len(set(w)) == 1, words))
    shortened = {full[start:].lower(): full for full in members}
    is_clear = len(shortened) == len(members) and not {"", "0"} & shortened.keys()
    return shortened if is_clear else {full: full for full in members}
