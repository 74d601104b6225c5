"""Cuts preprocessed C into its top-level declarations.

Debug information has the types of a function that is only declared, but neither the names of its
parameters nor the function itself, unless something uses it. This finds those two.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_STRUCTURE = re.compile(r'^#.*|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|[{};]', re.MULTILINE)
_LINE_MARKER = re.compile(r'# \d+ "(.*)"([ \d]*)')
_DIRECTIVE = re.compile(r"^#.*", re.MULTILINE)
_ATTRIBUTE = re.compile(r"\b(?:__attribute__|__asm__)\s*\(")
_TAKES_A_SHADER = re.compile(
    r"(?P<returns>[\w *]+?) ?\b(?P<name>\w+) ?"
    r"\((?P<parameters> ?(?:struct )?nir_shader ?\*[\w ]*(?:,.*)?)\)"
)
_WORD = re.compile(r"[A-Za-z_]\w*")
_POINTER_NAME = re.compile(r"\( ?\*(?: ?const\b)? ?(\w*)")
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "register", "struct", "enum", "union"}
_BASIC_TYPES = {"unsigned", "signed", "char", "short", "int", "long", "float", "double"}


class Declaration(NamedTuple):
    """One declaration or definition at file scope, on one line and without a function's body."""

    text: str
    file: str
    has_body: bool


class Prototype(NamedTuple):
    """A function that is not static, and takes a shader first."""

    name: str
    parameter_names: list[str]
    """Of those after the shader. One that is not named has an empty name."""
    declaration: Declaration


def top_level(preprocessed: str) -> Iterator[Declaration]:
    """Those of system headers are left out."""
    depth, start, file, is_system, head = 0, 0, "", False, ""
    for token in _STRUCTURE.finditer(preprocessed):
        text, ended = token[0], None
        if text[0] == "#":
            if depth == 0 and (marker := _LINE_MARKER.match(text)):
                file, is_system = marker[1], "3" in marker[2].split()
        elif text == "{":
            if depth == 0:
                head = _without_attributes(_one_line(preprocessed[start : token.start()]))
            depth += 1
        elif text == "}":
            depth -= 1
            if depth == 0 and head.endswith(")") and "=" not in head:
                ended = Declaration(head, file, True)
        elif text == ";" and depth == 0:
            ended = Declaration(_one_line(preprocessed[start : token.start()]), file, False)
        if ended:
            start = token.end()
            if not is_system:
                yield ended


def _one_line(text: str) -> str:
    return " ".join(_DIRECTIVE.sub("", text).split())


def _without_attributes(text: str) -> str:
    while found := _ATTRIBUTE.search(text):
        end, depth = found.end(), 1
        while depth and end < len(text):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = f"{text[: found.start()]} {text[end:]}"
    return " ".join(text.split())


def prototypes(declarations: Iterable[Declaration]) -> Iterator[Prototype]:
    for declaration in declarations:
        if "nir_shader" not in declaration.text:
            continue
        found = _TAKES_A_SHADER.fullmatch(_without_attributes(declaration.text))
        if found and not {"static", "typedef", "inline"} & set(found["returns"].split()):
            names = list(map(_parameter_name, _split(found["parameters"])[1:]))
            yield Prototype(found["name"], names, declaration)


def _split(parameters: str) -> list[str]:
    parts, depth = [""], 0
    for character in parameters:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _parameter_name(parameter: str) -> str:
    if found := _POINTER_NAME.search(parameter):
        return found[1]
    words = [w for w in _WORD.findall(re.split(r"[\[(]", parameter)[0]) if w not in _QUALIFIERS]
    return words[-1] if words[1:] and words[-1] not in _BASIC_TYPES else ""


def types_needed_by(function: Declaration, earlier: Sequence[Declaration]) -> list[str]:
    """The declarations among `earlier` of the types that `function` rests on, in their order."""
    wanted, needed = set(_WORD.findall(function.text)), []
    for declaration in reversed(earlier):
        text = declaration.text
        if not declaration.has_body and wanted & _types_declared_by(text):
            needed.append(text)
            wanted |= set(_WORD.findall(text))
    return needed[::-1]


def _types_declared_by(declaration: str) -> set[str]:
    """With an enumeration's members, which may be an array's length or another's values."""
    text = _without_attributes(declaration)
    is_typedef = text.startswith("typedef ")
    if not is_typedef and not re.fullmatch(r"(struct|enum|union)\b ?\w* ?(\{.*\})?", text):
        return set()
    names = set(re.findall(r"\b(?:struct|enum|union) (\w+) ?(?:\{|$)", text))
    for members in re.findall(r"\benum\b[\w ]*\{([^}]*)", text):
        names |= set(re.findall(r"(?:^|,) ?(\w+)", members))
    if is_typedef:
        outside = re.sub(r"\{.*\}", " body ", text)
        names.add(_parameter_name(outside.removeprefix("typedef ")))
    return names
