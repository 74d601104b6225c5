"""Reads functions' parameters from preprocessed C, and matches two versions of one function."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_DECLARATION = re.compile(r"(\w+|\*)\s*\b(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)\s*[;{]")
_NOISE = re.compile(r"\b(?:const|struct|enum|restrict)\b|__attribute__\s*\(\(.*?\)\)")
_AT_HAND = {"nir_shader*": "THE_SHADER", "nir_function_impl*": "THE_IMPL"}
"""What the code that builds a shader can always supply."""
_CONTEXTS = {*_AT_HAND, "nir_instr*", "void*"}
ZERO = "A_ZERO"


class Parameter(NamedTuple):
    """One parameter of a function."""

    name: str
    pointer: str
    """Its type, if it is a pointer. Numbers and enums convert to one another."""
    is_spare: bool = False
    """Whether a function may lose it, and still do what we ask."""


def _parameter(text: str) -> Parameter:
    if "(" in (text := _NOISE.sub(" ", text)):
        return Parameter("", "callback*")
    stars = text.count("*") + text.count("[")
    words = re.findall(r"\w+|\.\.\.", text.partition("[")[0])
    return Parameter(words[-1], words[0] + "*" * stars if stars else "")


def prototypes_in(code: str, names: Collection[str]) -> dict[str, list[Parameter]]:
    found: dict[str, list[Parameter]] = {}
    for name in names:
        at = code.find(f"{name}(")
        while at > 0 and re.match(r"\w", code[at - 1]):
            at = code.find(f"{name}(", at + 1)
        # C has a function declared before it is called.
        start = max(code.rfind(mark, max(0, at - 500), max(0, at)) for mark in ";{}") + 1
        match = _DECLARATION.search(code, start, at + 2000) if at > 0 else None
        if match and match.start(2) == at:
            texts = re.split(r",(?![^()]*\))", match[3])
            found[name] = [_parameter(text) for text in texts if text.strip() not in ("", "void")]
    return found


def bind(ours: Sequence[Parameter], theirs: Sequence[Parameter]) -> list[str] | None:
    """What to pass for each of `theirs`: the name of one of `ours`, or a stand-in.

    `None` if that would be a guess at which value goes where.
    """
    names = {p: p.name for p in theirs if any(p[:2] == own[:2] for own in ours)}
    given = {place: names[p] for place, p in enumerate(theirs) if p in names}
    left = [own for own in ours if own.name not in given.values()]
    for pointer in {own.pointer for own in left}:
        alike = [own for own in left if own.pointer == pointer]
        places = [n for n, p in enumerate(theirs) if n not in given and p.pointer == pointer]
        if len(places) == len(alike):
            given.update(zip(places, (own.name for own in alike), strict=True))
        elif places:
            return None
    lost = [own for own in ours if own.name not in given.values()]
    bound = [given.get(n) or _AT_HAND.get(p.pointer, ZERO) for n, p in enumerate(theirs)]
    # What was lost may have moved into what was gained.
    if (lost and ZERO in bound) or not all(p.is_spare or p.pointer in _CONTEXTS for p in lost):
        return None
    return bound
