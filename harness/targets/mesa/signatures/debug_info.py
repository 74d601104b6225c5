"""Reads the types of an object file's variables from its DWARF."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile

from .c_types import CType, Kind

_VOID = CType(Kind.VOID, "void")
_MOST_ENUMERATORS = 64
_BOOLEAN, _FLOAT, _SIGNED, _SIGNED_CHAR = 2, 4, 5, 6
"""DWARF's encodings of a base type."""
_TAG_WORDS = {
    "DW_TAG_structure_type": "struct",
    "DW_TAG_union_type": "union",
    "DW_TAG_enumeration_type": "enum",
}
_NOT_OPTIONS = re.compile(
    r"nir_(shader|builder|def|src|scalar|cursor|variable|block|loop|if|function|function_impl"
    r"|constant|cf_node|xfb_info|(\w+_)?instr)|shader_info|glsl_type|exec_(node|list)|list_head"
    r"|hash_table(_u64)?|set|blob|util_dynarray|_IO_FILE"
)
"""Structs that only Mesa's own functions can fill in."""


def variable_types(object_file: Path, prefix: str) -> dict[str, CType]:
    """The type of each variable whose name starts with `prefix`, by the rest of that name."""
    with object_file.open("rb") as stream:
        reader = _Reader()
        return {
            _name(entry).removeprefix(prefix): reader.type_of(entry)
            for unit in ELFFile(stream).get_dwarf_info().iter_CUs()
            for entry in unit.get_top_DIE().iter_children()
            if entry.tag == "DW_TAG_variable" and _name(entry).startswith(prefix)
        }


def _value(entry: DIE, attribute: str, default: Any = 0) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found.value if found else default


def _name(entry: DIE) -> str:
    return str(_value(entry, "name", b"").decode(errors="replace"))


class _Reader:
    def __init__(self) -> None:
        self._read: dict[int, CType] = {}

    def type_of(self, owner: DIE) -> CType:
        if "DW_AT_type" not in owner.attributes:
            return _VOID
        entry = owner.get_DIE_from_attribute("DW_AT_type")
        if entry.offset not in self._read:
            # What a struct finds where it points to itself.
            self._read[entry.offset] = CType(Kind.OPAQUE, _tagged(entry))
            self._read[entry.offset] = self._type(entry)
        return self._read[entry.offset]

    def _type(self, entry: DIE) -> CType:
        match entry.tag:
            case "DW_TAG_base_type":
                return _base_type(entry)
            case "DW_TAG_typedef":
                if _NOT_OPTIONS.fullmatch(name := _name(entry)):
                    return CType(Kind.OPAQUE, name)
                return replace(self.type_of(entry), spelling=name)
            case "DW_TAG_const_type":
                return replace(self.type_of(entry), is_const=True)
            case "DW_TAG_volatile_type" | "DW_TAG_restrict_type" | "DW_TAG_atomic_type":
                return self.type_of(entry)
            case "DW_TAG_pointer_type":
                target = self.type_of(entry)
                spelling = f"{'const ' * target.is_const}{target.spelling} *"
                return CType(Kind.POINTER, spelling if target.spelling else "", target=target)
            case "DW_TAG_array_type":
                return self._array(entry)
            case "DW_TAG_enumeration_type":
                members = list(islice(entry.iter_children(), _MOST_ENUMERATORS + 1))
                values = {_name(member): _value(member, "const_value") for member in members}
                is_long = len(members) > _MOST_ENUMERATORS
                return CType(Kind.ENUM, _tagged(entry), enumerators={} if is_long else values)
            case "DW_TAG_subroutine_type":
                taken = (c for c in entry.iter_children() if c.tag == "DW_TAG_formal_parameter")
                parameters = {f"a{n}": self.type_of(child) for n, child in enumerate(taken)}
                return CType(Kind.FUNCTION, "", target=self.type_of(entry), members=parameters)
            case "DW_TAG_structure_type" if not (
                _value(entry, "declaration") or _NOT_OPTIONS.fullmatch(_name(entry))
            ):
                return CType(Kind.STRUCT, _tagged(entry), members=self._fields(entry))
        return CType(Kind.OPAQUE, _tagged(entry))

    def _array(self, entry: DIE) -> CType:
        array = self.type_of(entry)
        for extent in reversed(list(entry.iter_children())):
            length = _value(extent, "count", _value(extent, "upper_bound", -1) + 1)
            array = CType(Kind.ARRAY, "", size=length, target=array)
        return array

    def _fields(self, struct: DIE) -> dict[str, CType]:
        fields: dict[str, CType] = {}
        for member in (child for child in struct.iter_children() if child.tag == "DW_TAG_member"):
            c_type = self.type_of(member)
            if bits := _value(member, "bit_size"):
                is_signed = c_type.kind is Kind.INTEGER and c_type.size % 8 != 0
                c_type = replace(c_type, size=bits - is_signed)
            # The fields of a struct without a name count as those of the one around it.
            fields |= {_name(member): c_type} if _name(member) else c_type.members
        return fields


def _tagged(entry: DIE) -> str:
    word = _TAG_WORDS.get(str(entry.tag))
    return f"{word} {_name(entry)}" if word and _name(entry) else ""


def _base_type(entry: DIE) -> CType:
    encoding, bits = _value(entry, "encoding"), 8 * _value(entry, "byte_size")
    if encoding == _BOOLEAN:
        return CType(Kind.BOOL, "bool")
    if encoding == _FLOAT:
        return CType(Kind.FLOAT, _name(entry), size=bits)
    return CType(Kind.INTEGER, _name(entry), size=bits - (encoding in (_SIGNED, _SIGNED_CHAR)))
