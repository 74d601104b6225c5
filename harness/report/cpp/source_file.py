"""Assembles one C++ file from templates, with only the includes and helpers that it uses."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2

from ...model.target import Mend
from ...wire.dialect import BIT_SETS, ENUMS
from .text import braced, comment, indented, number, string, wrapped

_TEMPLATES = Path(__file__).parent / "templates"
_INCLUDE = re.compile(r'^#include (?:<(.+)>|"(\w+)\.h")\n', re.MULTILINE)
_STAND_IN = re.compile(r"(?<=[\s(]::)\w+")
_NOT_IN_EVERY_RELEASE = re.compile(
    r"nir_fp_\w+|FLOAT_CONTROLS_(SIGNED_ZERO|INF|NAN)_PRESERVE_FP\d+"
    r"|nir_move_(load_global|load_image|query_image|tex_sample|tex_load|terminate_out_of_loops)"
    r"|ACCESS_(ATOMIC|IN_BOUNDS|[IE]STREAM_PAN)"
)
_AT_HAND = {"THE_SHADER": "b->shader", "THE_IMPL": "b->impl", "A_ZERO": "{}"}
"""What a mended call may be given besides its own arguments."""
_BIT_SET_TYPES = {
    "mode": "nir_variable_mode",
    "access": "gl_access_qualifier",
    "semantics": "nir_memory_semantics",
    "float_controls": "unsigned",
}

# Nothing is escaped by default: a shader's text must go through `c_string` or `comment`.
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "braced": braced,
    "c_string": string,
    "comment": comment,
    "indented": indented,
    "lines": "\n".join,
    "literal": number,
}


def _in_cpp(macro: str) -> str:
    return re.sub(r"\w+", lambda word: _AT_HAND.get(word[0], word[0]), macro)


def enumerator(what: str, name: str) -> str:
    return ENUMS[what][name]


class SourceFile:
    """The parts of a test file so far. Each is written once, in the order of its first use."""

    def __init__(self, mends: Sequence[Mend] = ()) -> None:
        """`mends` are those that the bridge needed for the target's tree."""
        self._mends = mends
        self._headers: dict[str, None] = {}
        self._definitions: dict[str, str] = {}
        self._declarations: dict[str, None] = {}
        self._stand_ins: dict[str, None] = {}
        self._functions: list[tuple[str, str, list[str]]] = []

    def include(self, *headers: str) -> None:
        self._headers |= dict.fromkeys(headers)

    def declare(self, *lines: str) -> None:
        """Lines of C that declare a pass which `nir.h` does not."""
        self._declarations |= dict.fromkeys(lines)

    def render(self, template: str, **fields: object) -> list[str]:
        """The lines of `templates/TEMPLATE.jinja`, which may call `helper` and `bit_set`."""
        fields |= {"helper": self.helper, "bit_set": self.bit_set}
        return _ENVIRONMENT.get_template(f"{template}.jinja").render(fields).splitlines()

    def define(self, name: str, text: str) -> str:
        """Put `text` before the test, unless `name` is there already. Gives the name."""
        self._definitions.setdefault(name, text.strip("\n"))
        return name

    def add_function(self, name: str, parameters: str, body: list[str]) -> str:
        """One that is particular to the finding. These go last, where a reader starts."""
        self._functions.append((name, parameters, body))
        return name

    def helper(self, name: str) -> str:
        """Define `templates/helpers/NAME.h`, after the helpers that it includes. Gives the name."""
        if name in self._definitions:
            return name
        text = (_TEMPLATES / "helpers" / f"{name}.h").read_text()
        for header, other in _INCLUDE.findall(text):
            if header:
                self.include(header)
            else:
                self.helper(other)
        self._stand_ins |= dict.fromkeys(_STAND_IN.findall(text))
        return self.define(name, _INCLUDE.sub("", text))

    def flags(self, type_name: str, names: Iterable[str]) -> str:
        """A union of enumerators. One that a tree lacks counts as 0 there."""
        parts = []
        for name in names:
            if _NOT_IN_EVERY_RELEASE.fullmatch(name):
                self._stand_ins[name] = None
                name = f"::{name}"
            parts.append(name)
        if len(parts) == 1 and not parts[0].startswith("::"):
            return parts[0]
        return f"({type_name})({' | '.join(parts)})" if parts else f"({type_name})0"

    def bit_set(self, what: str, value: int) -> str:
        names = (name for bit, name in BIT_SETS[what].items() if value & bit)
        return self.flags(_BIT_SET_TYPES[what], names)

    def text(self, heading: list[str], ending: list[str]) -> str:
        """The whole file, from its first comment to the test that ends it."""
        bodies = (line for _, _, body in self._functions for line in body)
        code = "\n".join([*self._definitions.values(), *bodies, *ending])
        # A call that has forms of its own fits every release as it is.
        used = (m for m in self._mends if re.search(rf"(?<!FORM\()\b{re.escape(m.symbol)}\b", code))
        mends, gone = list(used), {mend.symbol for mend in self._mends}
        # What a header that is gone declared is now in one of these.
        moved = self._mends if gone & self._headers.keys() else mends
        lines = self.render(
            "file",
            heading=heading,
            headers=[header for header in self._headers if header not in gone],
            moved_headers=dict.fromkeys(mend.header for mend in moved if mend.header),
            macros=[_in_cpp(mend.macro) for mend in mends if mend.macro],
            declarations=self._declarations,
            stand_ins=self._stand_ins,
            definitions=self._definitions.values(),
            functions=self._functions,
            ending=ending,
        )
        return "".join(f"{line if line[:1] == '#' else wrapped(line)}\n" for line in lines)
