"""C's arrays, structs, unions and pointers, as values that are never changed in place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from ...terms import FALSE, TRUE, Term, const
from .numbers import BOOL, Arithmetic, Number, Scalar, UntranslatableError, choose, integer, real

Key: TypeAlias = str | int


@dataclass(frozen=True)
class Composite:
    """An array or a struct."""

    parts: dict[Key, Object]


@dataclass(frozen=True)
class Union:
    """A union of scalars."""

    members: dict[str, Scalar]
    stored: Number
    """The latest value, or all the bits if that did not cover them."""

    @property
    def bits(self) -> int:
        return max(8, *(member.bits for member in self.members.values()))


@dataclass(frozen=True)
class Pointer:
    """A variable, or a part of one."""

    cell: int
    path: tuple[Key | Number, ...] = ()

    def to(self, key: Key | Number) -> Pointer:
        return Pointer(self.cell, (*self.path, key))


Object: TypeAlias = Number | Composite | Union | Pointer
"""A type is given by an object of it that was never assigned."""


def blank(type_: Scalar) -> Number:
    return (real(0, type_) if type_.kind == "f" else integer(0, type_))._replace(unset=TRUE)


def zeroed(like: Object) -> Object:
    if isinstance(like, Composite):
        return Composite({key: zeroed(part) for key, part in like.parts.items()})
    if isinstance(like, Union):
        return replace(like, stored=integer(0, Scalar("u", like.bits)))
    return blank(as_number(like).type)._replace(unset=FALSE)


def as_number(value: Object) -> Number:
    if not isinstance(value, Number):
        raise UntranslatableError(f"arithmetic on a {type(value).__name__.lower()}")
    return value


def size_of(value: Object) -> int:
    if isinstance(value, Union):
        return value.bits // 8
    if not isinstance(value, Composite):
        return max(1, as_number(value).type.bits // 8)
    if len(sizes := {size_of(part) for part in value.parts.values()}) != 1:
        raise UntranslatableError("the size of a struct that may have padding")
    return sizes.pop() * len(value.parts)


def _raw(c: Arithmetic, union: Union) -> Number:
    stored = union.stored
    return Number(Scalar("u", union.bits), c.bits_of(stored).resize(union.bits), stored.unset)


def reinterpreted(c: Arithmetic, number: Number, type_: Scalar) -> Number:
    if number.type == type_:
        return number
    term = c.bits_of(number)
    while term.op == "zext" and term.args[0].bits >= type_.bits:
        term = term.args[0]
    term = const(int(term.detail), type_.bits) if term.op == "const" else term.resize(type_.bits)
    return Number(type_, term, number.unset)


def merged(c: Arithmetic, condition: Term, a: Object, b: Object) -> Object:
    if a is b:
        return a
    if isinstance(a, Composite) and isinstance(b, Composite):
        return Composite({k: merged(c, condition, part, b.parts[k]) for k, part in a.parts.items()})
    if isinstance(a, Union) and isinstance(b, Union):
        is_alike = a.stored.type == b.stored.type
        pair = (a.stored, b.stored) if is_alike else (_raw(c, a), _raw(c, b))
        return replace(a, stored=choose(condition, *pair))
    return choose(condition, as_number(a), as_number(b))


def _elements(c: Arithmetic, array: Object, index: Number) -> list[tuple[Key, Term]]:
    """Each key that `index` may be, with the condition for that."""
    if not isinstance(array, Composite):
        raise UntranslatableError("an index into what is no array")
    if (known := index.known) is not None and known in array.parts:
        return [(known, TRUE)]
    wide = index.term.resize(64, index.type.kind == "i")
    c.traps_if(~wide.ult(len(array.parts)))
    return [(number, wide.eq(number)) for number in range(len(array.parts))]


def read(c: Arithmetic, value: Object, path: tuple[Key | Number, ...]) -> Object:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(key, Number):
        options = [(read(c, value, (n, *rest)), test) for n, test in _elements(c, value, key)]
        # A balanced tree keeps a table's term shallow.
        while len(options) > 1:
            pairs = zip(options[::2], options[1::2], strict=False)
            joined = [(merged(c, p, a, b), p | q) for (a, p), (b, q) in pairs]
            options = joined + options[2 * len(joined) :]
        return options[0][0]
    if isinstance(value, Union):
        return reinterpreted(c, value.stored, value.members[str(key)])
    if not isinstance(value, Composite) or key not in value.parts:
        raise UntranslatableError(f"the member {key}")
    return read(c, value.parts[key], rest)


def assigned(c: Arithmetic, old: Object, path: tuple[Key | Number, ...], new: Object) -> Object:
    """`old`, with `new` converted to the type of what lies at `path`, and put there."""
    if not path:
        return c.convert(as_number(new), old.type) if isinstance(old, Number) else new
    key, rest = path[0], path[1:]
    if isinstance(key, Number):
        for number, test in _elements(c, old, key):
            changed = assigned(c, old, (number, *rest), new)
            old = changed if test is TRUE else merged(c, test, changed, old)
        return old
    if isinstance(old, Union):
        member = c.convert(as_number(new), old.members[str(key)])
        bits = 8 if member.type == BOOL else member.type.bits
        if bits == old.bits:
            return replace(old, stored=member)
        before = _raw(c, old)
        upper = c.binary("&", before, integer(-1 << bits, before.type)).term.resize(old.bits)
        return replace(old, stored=Number(before.type, upper | c.bits_of(member).resize(old.bits)))
    if not isinstance(old, Composite) or key not in old.parts:
        raise UntranslatableError(f"the member {key}")
    return Composite(old.parts | {key: assigned(c, old.parts[key], rest, new)})
