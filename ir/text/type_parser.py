"""Parses types and struct declarations, and recovers the structs that a raw dump leaves out."""

import re
from collections.abc import Iterable, Iterator

from ..errors import nearest_hint
from ..limits import MAX_MEMORY_BYTES, MAX_TYPE_DEPTH
from ..type_names import BUILTIN_TYPES, builtin_type
from ..types import Array, Field, Struct, Type, Vector, nested_types
from .scanner import Line, Source

NAME_IN_DEREF = r"(.*?)(?=\s+\([a-z_|]+\s)"
"""A name may be empty or hold spaces, so it runs up to the deref's mode."""

_DEREF = re.compile(
    r"%(\d+)\S*\s*=\s*deref_(?:struct\s+&%(\d+)\S*?->(.*?)|\w+\s.*?)"
    r"\s+\([a-z_|]+(?:\s+(?:high|medium|low)p)?\s+([^\s()*]+)\)"
)
_DIMENSION = re.compile(r"\[(\d{0,9})(?:,stride=(\d{1,9}))?\]")
_MAX_MEMBERS_IN_A_TYPE = 1 << 16

MemberUses = dict[str, dict[str, str]]
"""By struct name, the type text of each member that some deref names."""


def _without_serial(name: str) -> str:
    """Printers append `#N` to tell apart two types of one name."""
    return re.sub(r"#\d+$", "", name)


def member_name(printed: str) -> str:
    return "_".join(printed.split()) or "unnamed"


def find_member_uses(sources: Iterable[Source]) -> MemberUses:
    """Several dumps of one shader must pool their uses, or their layouts would differ."""
    uses: MemberUses = {}
    for source in sources:
        # Before deref instructions, it was `load_var` and the like that named members.
        if not re.search(r"deref_struct|_var\s+\(|\svar_atomic", source.text):
            continue
        types: dict[str, str] = {}
        for line in source.lines():
            if not (deref := _DEREF.search(line.text[:2000])):
                continue
            value, parent, member, type_text = deref.groups()
            types[value] = type_text = _without_serial(type_text)
            if parent in types:
                known = uses.setdefault(types[parent], {}).setdefault(
                    member_name(member), type_text
                )
                if _without_layout(known) != _without_layout(type_text):
                    raise line.unsupported(
                        f"two structs called '{types[parent]}' that differ in '{member}'"
                    )
    return uses


def _without_layout(type_text: str) -> str:
    return re.sub(r"x\d+a\d+B(RM)?|,stride=\d+|#\d+", "", type_text)


class TypeParser:
    """Parses the types of one shader, and keeps those that it declares by name.

    With `uses`, a name that nothing declares is a struct, whose members come from there.
    """

    def __init__(self, uses: MemberUses | None) -> None:
        self._uses = uses
        self._types: dict[str, Type] = {}
        self._recovered: set[str] = set()
        self._extents: dict[int, tuple[int, int]] = {}

    def parse(self, line: Line) -> Type:
        return self._resolve(line.expect(r"([^\s()*]+)", "a type")[1], line, 0)

    def recovered_struct_in(self, type_: Type) -> str | None:
        """The name of a struct in `type_` whose members, and their order, are only a guess."""
        names = (inner.name for inner in nested_types(type_) if isinstance(inner, Struct))
        return next((name for name in names if name in self._recovered), None)

    def _resolve(self, text: str, line: Line, depth: int) -> Type:
        if text not in self._types:
            if depth + text.count("[") > MAX_TYPE_DEPTH:
                raise line.error(f"the type nests deeper than the limit of {MAX_TYPE_DEPTH}")
            self._types[text] = self._build(text, line, depth)
        return self._types[text]

    def _build(self, text: str, line: Line, depth: int) -> Type:
        if (plain := _without_serial(text)) != text and plain:
            return self._resolve(plain, line, depth)
        name, bracket, rest = text.partition("[")
        if bracket:
            if not name or _DIMENSION.sub("", bracket + rest):
                raise line.error(f"malformed array type '{text[:60]}'")
            type_ = self._resolve(name, line, depth + 1)
            for length, stride in reversed(_DIMENSION.findall(bracket + rest)):
                if stride and 0 < int(stride) < type_.size:
                    raise line.error(f"the stride {stride} is less than the element's size")
                type_ = self._within_limits(Array(type_, int(length or 0), int(stride or 0)), line)
            return type_
        if builtin := builtin_type(name):
            return builtin
        if self._uses is None:
            hint = nearest_hint(name, [*BUILTIN_TYPES, *self._types])
            raise line.error(f"unknown type '{name[:60]}'{hint}")
        self._recovered.add(name)
        used = self._uses.get(name, {})
        # An unsized array can only be last. A struct that is only ever copied needs some content.
        order = sorted(used, key=lambda member: "[]" in used[member])
        fields = [Field(member, self._resolve(used[member], line, depth + 1)) for member in order]
        struct = Struct(name, tuple(fields or [Field("unseen", Vector("uint"))]))
        return self._within_limits(struct, line)

    def _within_limits(self, type_: Array | Struct, line: Line) -> Type:
        inner = [type_.element] if isinstance(type_, Array) else [f.type for f in type_.fields]
        extents = [self._extents.get(id(member), (0, 1)) for member in inner]
        depth = 1 + max((levels for levels, _ in extents), default=0)
        count = 1 + sum(count for _, count in extents)
        if depth > MAX_TYPE_DEPTH:
            raise line.error(f"the type nests deeper than the limit of {MAX_TYPE_DEPTH}")
        if count > _MAX_MEMBERS_IN_A_TYPE:
            raise line.error(f"the type is over the limit of {_MAX_MEMBERS_IN_A_TYPE:,} members")
        if type_.size > MAX_MEMORY_BYTES:
            raise line.error(f"the type is over the limit of {MAX_MEMORY_BYTES >> 20} MiB")
        self._extents[id(type_)] = depth, count
        return type_

    def parse_struct(self, line: Line, keyword: str, following: Iterator[Line]) -> None:
        """Read a declaration, from just after its keyword to its closing brace."""
        name = line.expect(r"([^\s(){\[*]+)", "the struct's name")[1]
        if name in self._types or builtin_type(name):
            raise line.error(f"the type '{name}' is already declared or in use")
        packed = bool(line.take(r"\(packed\)"))
        align = line.take(r"\(align=(\d{1,9})\)")
        line.symbol("{")
        line.end()
        fields: dict[str, Field] = {}
        for line in following:
            if line.take(r"\}$"):
                struct = Struct(
                    _without_serial(name) or name,
                    tuple(fields.values()),
                    keyword == "interface",
                    packed,
                    int(align[1]) if align else 0,
                )
                self._types[name] = self._within_limits(struct, line)
                return
            if not line.text:
                continue
            type_, member = self.parse(line), line.expect(r"([^\s;]+)", "a member's name")[1]
            if member in fields:
                raise line.error(f"the member '{member}' is declared twice")
            offset = line.take(r"\(offset=(\d{1,9})\)")
            fields[member] = Field(member, type_, int(offset[1]) if offset else None)
            line.symbol(";")
            line.end()
        raise line.error(f"the file ends inside the declaration of '{name}'")
