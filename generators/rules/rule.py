"""An algebraic rule, and the JSON in which a tree's rules arrive."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...ir.errors import NirfuzzError
from .patterns import involves_floats


@dataclass(frozen=True, eq=False)
class Rule:
    """One rewrite of an algebraic pass: what it looks for, what it puts there, and when."""

    pass_name: str
    search: Any
    replace: Any
    """Both as the tree has them: tuples, strings and numbers."""
    condition: str = "true"
    """C text about the options, the shader and the pass's parameters."""
    is_known: bool = False
    """Whether Mesa marks it `XFAIL`."""
    guard: str = ""
    """C text about what the search matched, which Mesa wraps in `when`."""
    file: str = ""
    line: int = 0
    siblings: Sequence["Rule"] = field(default=(), repr=False)
    """All the rules of its pass, in order."""

    @cached_property
    def has_floats(self) -> bool:
        return involves_floats(self.search) or involves_floats(self.replace)

    @cached_property
    def key(self) -> str:
        """Tells rules apart by what they do, wherever they stand."""
        return hashlib.sha256(f"{self.pass_name} {self}".encode()).hexdigest()[:16]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    def __str__(self) -> str:
        parts = [self.search, self.replace, *[self.condition] * (self.condition != "true")]
        guard = [f"when({self.guard!r})"] * bool(self.guard)
        return f"({', '.join([*map(repr, parts), *guard])})"


def _as_written(value: object) -> object:
    match value:
        case list():
            return tuple(map(_as_written, value))
        case {"name": "ignore_exact", "arguments": list(expression)}:
            return _as_written(expression)
    return value


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _rule(function: str, parts: object, line: int, file: str, siblings: Sequence[Rule]) -> Rule:
    """What follows the two sides goes by its kind, in any order."""
    search, replace, *extras = parts if isinstance(parts, list) and parts[1:] else (parts, None)
    condition, is_known, guards = "true", False, []
    for extra in extras:
        match extra:
            case "pass" | "unsupported" | "xfail":
                is_known = extra == "xfail"
            case str():
                condition = _squeezed(extra)
            case {"name": str(name)} if "Status." in name:
                is_known = name.endswith(".XFAIL")
            case {"name": str(name), "arguments": [str(text)]} if re.search("Cond|when", name):
                guards.append(_squeezed(text))
            case {"name": str(name)}:
                # It may hold the rule back, as a guard does that we cannot read.
                guards.append(f"{name}({json.dumps(extra.get('arguments') or [])[1:-1]})")
    guard = " && ".join(f"({text})" if guards[1:] else text for text in guards)
    sides = _as_written(search), _as_written(replace)
    name = function.removeprefix("nir_")
    return Rule(name, *sides, condition, is_known, guard, file, line, siblings)


def rules_from_entries(entries: Iterable[Sequence[Any]], file: str = "") -> list[Rule]:
    """Each entry is a pass's C name, a rule's tuple and, where it is known, its line."""
    rules: list[Rule] = []
    by_pass: dict[str, list[Rule]] = defaultdict(list)
    for function, parts, *line in entries:
        rules.append(rule := _rule(function, parts, sum(line), file, by_pass[function]))
        by_pass[function].append(rule)
    if rules and all(rule.replace is None for rule in rules):
        raise NirfuzzError(f"{rules[0].pass_name} has a rule that is no pair: {rules[0].search!r}")
    return rules


def rules_from_json(text: str) -> list[Rule]:
    return rules_from_entries(json.loads(text))
