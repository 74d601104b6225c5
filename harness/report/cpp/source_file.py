"""Gathers the includes and definitions that one test needs, and no others."""

import re
from collections.abc import Iterable

from ...wire.dialect import BIT_SETS, ENUMS
from .helpers import HELPERS, INCLUDES
from .text import indented, wrapped

_NOT_IN_EVERY_RELEASE = re.compile(
    r"nir_fp_\w+|FLOAT_CONTROLS_(SIGNED_ZERO|INF|NAN)_PRESERVE_FP\d+"
    r"|nir_move_(load_global|load_image|query_image|tex_sample|tex_load)"
    r"|ACCESS_(ATOMIC|IN_BOUNDS|[IE]STREAM_PAN)"
)
_BIT_SET_TYPES = {
    "mode": "nir_variable_mode",
    "access": "gl_access_qualifier",
    "semantics": "nir_memory_semantics",
    "float_controls": "unsigned",
}


def enumerator(what: str, name: str) -> str:
    return ENUMS[what][name]


class SourceFile:
    def __init__(self) -> None:
        self._includes: dict[str, None] = {}
        self._definitions: dict[str, str] = {}
        self._optional_flags: dict[str, None] = {}
        self._particulars: list[str] = []

    def include(self, *headers: str) -> None:
        self._includes |= dict.fromkeys(INCLUDES.get(h, f"#include <{h}>") for h in headers)

    def define(self, name: str, text: str) -> str:
        self._definitions.setdefault(name, text.strip("\n"))
        return name

    def add_function(self, name: str, parameters: str, body: list[str]) -> str:
        """One that is particular to the finding. These go last, where a reader starts."""
        self._particulars += [
            "\n".join(["void", f"{name}({parameters})", "{", *indented(body), "}"])
        ]
        return name

    def helper(self, name: str) -> str:
        """Define one of `HELPERS`, after those that it calls. Gives its name."""
        helper = HELPERS[name]
        self.include(*helper.includes)
        for other in helper.needs:
            self.helper(other)
        for flag in re.findall(r"(?<=[\s(]::)\w+", helper.text):
            self._optional_flags[flag] = None
        return self.define(name, helper.text)

    def flags(self, type_name: str, names: Iterable[str]) -> str:
        """A union of enumerators. One that a tree lacks counts as 0 there."""
        parts = []
        for name in names:
            if _NOT_IN_EVERY_RELEASE.fullmatch(name):
                self._optional_flags[name] = None
                name = f"::{name}"
            parts.append(name)
        if len(parts) == 1 and not parts[0].startswith("::"):
            return parts[0]
        return f"({type_name})({' | '.join(parts)})" if parts else f"({type_name})0"

    def bit_set(self, what: str, value: int) -> str:
        names = (name for bit, name in BIT_SETS[what].items() if value & bit)
        return self.flags(_BIT_SET_TYPES[what], names)

    def text(self, heading: list[str], ending: list[str]) -> str:
        parts = ["\n".join(heading), '#include "nir_test.h"', "\n".join(self._includes)]
        if self._optional_flags:
            zeros = "".join(f"enum {{ {name} = 0 }};\n" for name in self._optional_flags)
            parts.append(
                "/* Stand-ins for flags that some releases lack. `::name` prefers Mesa's own. */\n"
                f"namespace {{\n{zeros}}}"
            )
        parts += ["namespace {", *self._definitions.values(), *self._particulars, "\n".join(ending)]
        lines = "\n\n".join(filter(None, [*parts, "} /* namespace */"])).split("\n")
        return "".join(f"{wrapped(line)}\n" for line in lines)
