"""An algebraic rule, and the JSON in which a tree's rules arrive."""

import json
from dataclasses import dataclass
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
    is_known: bool = False
    """Whether Mesa marks it `XFAIL`."""

    @cached_property
    def has_floats(self) -> bool:
        return involves_floats(self.search) or involves_floats(self.replace)

    def __str__(self) -> str:
        condition = [] if self.condition == "true" else [self.condition]
        return repr((self.search, self.replace, *condition))


def _with_tuples(value: object) -> object:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _rule(function: str, parts: object) -> Rule:
    if not isinstance(parts, list) or len(parts) < 2:
        raise NirfuzzError(f"{function} has a rule that is no pair: {_with_tuples(parts)!r}")
    search, replace, *rest = map(_with_tuples, parts)
    condition = " ".join(str(rest[0]).split()) if rest else "true"
    return Rule(function.removeprefix("nir_"), search, replace, condition, "xfail" in rest[1:])


def rules_from_json(text: str) -> list[Rule]:
    return [_rule(*entry) for entry in json.loads(text)]
