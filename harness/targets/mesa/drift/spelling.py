"""Tells whether two C names say the same thing. A wrong guess would make false alarms."""

import re
from collections.abc import Iterable

_FILLERS = {"", "get", "gl", "has", "is", "mem", "mesa", "nir", "ssa", "t"}
_SHORT = {
    "address": "addr",
    "alignment": "align",
    "argument": "arg",
    "constant": "const",
    "count": "num",
    "descriptor": "desc",
    "dest": "dst",
    "destination": "dst",
    "dimension": "dim",
    "dimensionality": "dim",
    "function": "func",
    "idx": "index",
    "instruction": "instr",
    "memory": "mem",
    "number": "num",
    "opcode": "op",
    "parameter": "param",
    "pointer": "ptr",
    "source": "src",
    "temporary": "temp",
    "texture": "tex",
    "variable": "var",
    "control": "ctrl",
}


def _gist(name: str) -> tuple[bool, bool, str]:
    words = [
        word if word in _FILLERS else word.removesuffix("s") for word in name.lower().split("_")
    ]
    words = [_SHORT.get(word, _SHORT.get(f"{word}s", word)) for word in words]
    telling = "".join(word for word in words if word not in _FILLERS and word != "num")
    # A plural is another thing, unless both names count it.
    plural = "s" * (name.lower().endswith("s") and "num" not in words)
    return name.isupper(), "num" in words, re.sub("eable", "able", telling) + plural


def respellings(name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that differ from `name` only in filler words and abbreviations."""
    gist = _gist(name)
    # Most names are ruled out by a letter that no filler or abbreviation can account for.
    letters = set(gist[2]) - set("esxi")
    likely = (other for other in others if other != name and letters <= set(other.lower()))
    return sorted(other for other in likely if _gist(other) == gist)
