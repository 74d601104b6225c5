"""A rough picture of a dump, made from its text so that one without semantics has it too."""

import re
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source

ANY = "any"
"""Stands for the number of a buffer that is picked at run time."""

_INSTRUCTION = re.compile(
    r"\s*+(?:(?:con|div)\s++)?(?:[\dx]++\s++(%\d++)[^\s=]*+\s*+=\s*+)?(?:\(\w++\))?(@?\w++)"
)
_VARIABLE = re.compile(r"(\w*+)\s++INTERP_MODE_")
_LOCATION = re.compile(r"\s\(([^\s,()]++)(?:,\s*+\d++,\s*+(\d++))?\)")
_HOW = re.compile(r"\bINTERP_MODE_\w++|\b(?:centroid|sample)(?=\s[\w\s]*INTERP_MODE_)")
_BITS = re.compile(r"(?:0x0*(?=\w))?(-?\w++)")
_PLACE = re.compile(r"\b(?:desc_set|binding|location|interp_mode)=\w++")
_BUFFER_ACCESS = re.compile(r"@(?:load_|store_)?(ssbo|ubo|image)(?!_deref)")
_MOST_CHARACTERS = 400
_INTERNAL_MODES = {"", "shared"}
_WITHIN_THE_SHADER = re.compile(
    r"@(?:\w*deref\w*|\w++(?<=_reg)|\w+_reg_indirect|barrier|nop|load_param|(?:demote|terminate)\w*)"
)


@dataclass
class Sketch:
    """Counts of the things in a dump, by which two dumps are told alike or apart."""

    parts: Counter[str] = field(default_factory=Counter)
    """How many it has of each opcode, `@intrinsic`, constant, `if`, `loop` and kind of variable."""
    interface: set[str] = field(default_factory=set)
    """The ways in which it reaches what lies outside it."""

    names: set[str] = field(default_factory=set)
    """Those that its author gave to temporaries."""
    slots: dict[str, str] = field(default_factory=dict)
    """Where each input and output lies and how it is interpolated, by its declared name."""

    @classmethod
    def of(cls, source: Source) -> "Sketch":
        sketch = cls()
        constants: dict[str, str] = {}
        # The parser reports what is wrong with a dump.
        with suppress(NirfuzzError):
            for line in source.lines():
                if found := _INSTRUCTION.match(line.text):
                    sketch._add(
                        found[1], found[2], line.text[found.end() :][:_MOST_CHARACTERS], constants
                    )
        return sketch

    def _add(self, value: str | None, word: str, rest: str, constants: dict[str, str]) -> None:
        if word == "load_const":
            bits = ",".join(_BITS.findall(rest.partition("=")[0]))
            constants[value or ""] = bits
            word = f"the constant {bits}"
        elif word == "@barrier":
            word = f"@barrier {' '.join(rest.split())}"
        elif word[0] == "@" and not _WITHIN_THE_SHADER.fullmatch(word):
            self.interface.add(" ".join([word, *_PLACE.findall(rest)]))
            if memory := _BUFFER_ACCESS.match(word):
                block = re.findall(r"%\d+", rest)[word.startswith("@store") :][:1]
                number = constants.get("".join(block))
                self.interface.add(f"{memory[1]} number {f'0x{number}' if number else ANY}")
        elif word == "decl_var":
            declared, location = _VARIABLE.search(rest), _LOCATION.search(rest)
            mode = declared[1] if declared else ""
            word = f"a {mode or 'temporary'} variable"
            if not mode and (name := rest.partition("=")[0].split()[-1:]) and name[0].isalnum():
                self.names.add(name[0])
            if mode not in _INTERNAL_MODES:
                place = ", ".join(filter(None, location.groups())) if location else ""
                self.interface.add(f"{word} ({place})")
            if mode in ("shader_in", "shader_out") and location:
                name = rest[: location.start()].split()[-1:]
                self.slots[" ".join([mode, *name])] = " ".join([location[1], *_HOW.findall(rest)])
        elif word == "impl":
            constants.clear()
            word = f"the function {rest.removesuffix('{').strip()}"
        elif not value and word[0] != "@" and word not in ("if", "loop", "call"):
            return
        self.parts[sys.intern(word[:200])] += 1

    def distance(self, other: "Sketch") -> int:
        return (self.parts - other.parts).total() + (other.parts - self.parts).total()

    def digests(self) -> tuple[int, int]:
        """One of all but its constants, and one of those."""
        constants = frozenset(item for item in self.parts.items() if is_constant(item[0]))
        return hash(frozenset(self.parts.items()) - constants), hash(constants)


def is_constant(part: str) -> bool:
    return part.startswith("the constant")
