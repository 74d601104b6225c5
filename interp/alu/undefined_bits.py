"""Marks the result of an operation that has no rounding, and follows an undef bit by bit.

Only an `undef` is followed. Analyses take poison never to happen, and so may drop its mask.
"""

import re
from collections.abc import Callable
from functools import reduce
from operator import or_

from ...ir.flags import AluFlag
from ..policy import BY_BIT, FLAG_BITS, INDETERMINATE, INEXACT, LOOSE
from ..terms import Term, any_of, const, select
from .evaluation import Component, Evaluation, flag, has
from .table import Result

_Rule = Callable[[Term, Term, Term, Term], Term]

_LOGIC: dict[str, _Rule] = {
    "iand": lambda a, b, of_a, of_b: of_a & (of_b | b) | of_b & a,
    "ior": lambda a, b, of_a, of_b: of_a & (of_b | ~b) | of_b & ~a,
    "ixor": lambda a, b, of_a, of_b: of_a | of_b,
}
"""From two operands and their undefined bits, those of the result."""
_WRAP_FLAGS = AluFlag.NO_SIGNED_WRAP | AluFlag.NO_UNSIGNED_WRAP
_MOVES_BITS = re.compile(r"[iu]sh[lr]|([iu])2\1\d+|b2i\d+|extract_[iu]\d+|insert_u\d+|[iu]bfe")
"""Each bit of their result is a zero, or one of the first operand's."""
CONFINES = re.compile(
    r"[iu](min|max|div|mod|rem|mul_high|bitfield_extract)|b2f\d+|bit_count|bitfield_(insert|select)"
    r"|bfi|bfm|find_lsb|[iu]find_msb|uclz|isign|pack_\d+_\w+"
    r"|f(sat\w*|min|max|abs|sign|fract|sin|cos)"
)
"""Some values are out of their reach, whatever an undef among their operands is."""


def plain_marks(it: Evaluation) -> list[Term]:
    seen = reduce(or_, (part.mark for part in it.components))
    name = it.key.op.name
    follows_bits = name in _LOGIC or name == "inot" or bool(_MOVES_BITS.fullmatch(name))
    # Some choice of the undefined bits may wrap, and then the whole result is poison.
    follows_bits &= it.key.op.folder is None and not it.key.flags & _WRAP_FLAGS
    if any(part.operand.kind == "b" and part.term.bits > 1 for part in it.components):
        follows_bits = False
    if not it.key.has_details:
        return [_without_details(it, seen, follows_bits)] * len(it.values)
    # Reading a loose float as an integer exposes the bits that are open.
    whole = seen & INEXACT | (it.undefined | has(seen, INDETERMINATE | LOOSE)).resize(64)
    return [_by_bit(it, seen, whole)] if follows_bits else [whole] * len(it.values)


def _is_poison(mark: Term) -> Term:
    """Whether it is open for any other reason than an undef."""
    return has(mark, INDETERMINATE | LOOSE) & ~has(mark, BY_BIT)


def _without_details(it: Evaluation, seen: Term, follows_bits: bool) -> Term:
    """The prover has no masks. Bits that may be defined must match, or there is no proof."""
    lost = (has(p.mark, INDETERMINATE) & ~has(p.mark, BY_BIT) for p in it.components)
    mark = flag(has(seen, INDETERMINATE | LOOSE | INEXACT), INEXACT, 8)
    name = it.key.op.name
    if name in ("inot", "ixor") or not (follows_bits or CONFINES.fullmatch(name)):
        mark = select(has(seen, BY_BIT), INDETERMINATE | BY_BIT, mark)
    return select(it.undefined | any_of(lost), INDETERMINATE, mark)


def _mask_in(part: Component) -> Term:
    """A mark has no room for the lowest bits of a 64-bit mask, so those count as undefined."""
    bits, mark = part.term.bits, part.mark
    detail = ((mark | (1 << FLAG_BITS) - 1) >> 64 - bits).resize(bits)
    return select(has(mark, INDETERMINATE), detail.ones, select(has(mark, LOOSE), detail, 0))


def _by_bit(it: Evaluation, seen: Term, whole: Term) -> Term:
    name, (first, *others) = it.key.op.name, it.components
    is_lost = it.undefined | any_of(_is_poison(part.mark) for part in it.components)
    mask = _mask_in(first)
    if name in _LOGIC:
        mask = _LOGIC[name](first.term, others[0].term, mask, _mask_in(others[0]))
    elif name != "inot":
        is_lost |= any_of(has(part.mark, INDETERMINATE | LOOSE) for part in others)
        moved = it.definition.formula(mask, *it.operands[1:])
        value = moved.value if isinstance(moved, Result) else moved
        assert isinstance(value, Term)
        mask = value
    detail = mask.resize(64) << 64 - mask.bits & -(1 << FLAG_BITS)
    partly = select(mask.eq(-1), const(INDETERMINATE | BY_BIT, 64), detail | LOOSE | BY_BIT)
    return select(is_lost, whole, seen & INEXACT | select(mask.eq(0), 0, partly))
