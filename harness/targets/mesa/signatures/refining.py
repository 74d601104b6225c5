"""Reads the TOML files in which a user says what a signature does not, and applies them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Final, NoReturn

from .....generators.profiles import PROFILES
from .....ir.errors import NirfuzzError, nearest_hint
from .....ir.stages import GRAPHICS_STAGES, Stage
from .....ir.traits import Trait
from ....model.parameters import Argument, Flags, Number, OneOf, Parameter, Switch
from ....model.pass_spec import Barriers, PassSpec
from ....passes.catalogue import BY_ANY_NAME
from ....passes.lists import parse_passes
from ....support.files import read_toml

FILE_NAME: Final = "nirfuzz.toml"

_KINDS: dict[str, type] = {
    "arguments": dict,
    "rejects": list,
    "accepts": list,
    "adds": list,
    "after": list,
    "stages": list,
    "profile": str,
    "compiler_options": list,
    "floats": str,
    "barriers": str,
    "repeated": bool,
    "default": bool,
}
_KIND_NAMES = {dict: "a table", list: "a list of strings", str: "a string", bool: "true or false"}
_TRAITS = {str(trait.name).lower(): trait for trait in Trait}
_STAGES = {stage.lower(): str(stage) for stage in (Stage.COMPUTE, *GRAPHICS_STAGES)}
_FLOATS = {"bit-exact": False, "rewritten": True}
_BARRIERS = {"kept": Barriers.KEEPS, "ordered": Barriers.UNKNOWN, "changed": Barriers.CHANGES}
_NULL = "NULL"
_MOST_IN_A_RANGE = 64


class Refinement:
    """One `[passes.NAME]` table. Each of its errors names the file and the key."""

    def __init__(self, path: Path, name: str, table: object) -> None:
        self._path, self._key = path, f"passes.{name}"
        plain = name.removeprefix("nir_")
        self.name = BY_ANY_NAME[plain].name if plain in BY_ANY_NAME else plain
        if not isinstance(table, dict):
            self.refuse("", "must be a table")
        for key, value in table.items():
            if key not in _KINDS:
                self.refuse(key, f"is not a key of a pass{nearest_hint(key, _KINDS)}")
            is_mixed = isinstance(value, list) and not all(isinstance(v, str) for v in value)
            if not isinstance(value, _KINDS[key]) or is_mixed:
                self.refuse(key, f"must be {_KIND_NAMES[_KINDS[key]]}")
        self._table: dict[str, Any] = table

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise NirfuzzError(f"{self._path}: {self._key}{'.' * bool(key)}{key} {problem}")

    @property
    def nulls(self) -> list[str]:
        return [name for name, value in self._table.get("arguments", {}).items() if value == _NULL]

    def applied_to(
        self, spec: PassSpec, passes: Mapping[str, PassSpec], options: Collection[str]
    ) -> PassSpec:
        """`passes` are the tree's, and `options` its compiler options."""
        table, parameters = self._table, dict(spec.parameters)
        for name, value in table.get("arguments", {}).items():
            key = f"arguments.{name}"
            if name in parameters:
                parameters[name] = self._narrowed(key, parameters[name], value)
            elif value != _NULL or name not in spec.c_names:
                self.refuse(key, f"is not an argument; it takes {', '.join(parameters) or 'none'}")
        enabled_by = table.get("compiler_options", ())
        for option in enabled_by:
            self._choose("compiler_options", option, dict.fromkeys(options))
        facts: dict[str, Any] = {
            field: self._choose(key, table[key], meanings)
            for key, field, meanings in (
                ("profile", "profile", {name: name for name in PROFILES}),
                ("floats", "rewrites_floats", _FLOATS),
                ("barriers", "barriers", _BARRIERS),
            )
            if key in table
        }
        stages = frozenset(self._choose("stages", s, _STAGES) for s in table.get("stages", ()))
        return replace(
            spec,
            stages=stages or spec.stages,
            parameters=parameters,
            # A case must name a value that has become the default, or it would change its meaning.
            added=spec.added.difference(table.get("arguments", ())),
            rejects=(spec.rejects | self._traits("rejects")) & ~self._traits("accepts"),
            adds=spec.adds | self._traits("adds"),
            runs_after=(*spec.runs_after, *self._after(passes)),
            enabled_by=(*spec.enabled_by, *enabled_by),
            is_repeated=table.get("repeated", spec.is_repeated),
            in_default_set=table.get("default", True),
            **facts,
        )

    def _choose(self, key: str, word: str, meanings: Mapping[str, Any]) -> Any:
        if word not in meanings:
            listing = f"; there are {', '.join(meanings)}" * (len(meanings) < 50)
            self.refuse(key, f"cannot be '{word}'{nearest_hint(word, meanings) or listing}")
        return meanings[word]

    def _traits(self, key: str) -> Trait:
        named = (self._choose(key, word, _TRAITS) for word in self._table.get(key, ()))
        return reduce(Trait.__or__, named, Trait.NONE)

    def _after(self, passes: Mapping[str, PassSpec]) -> list[tuple[str, Mapping[str, Argument]]]:
        try:
            lists = [parse_passes(t, list(passes.values())) for t in self._table.get("after", ())]
        except NirfuzzError as error:
            self.refuse("after", f"is wrong: {error}")
        return [(request.spec.name, request.given) for requests in lists for request in requests]

    def _narrowed(self, key: str, parameter: Parameter, given: object) -> Parameter:
        """One value is fixed. A list is what to draw from, and its first is the default."""
        if isinstance(given, dict):
            return self._range(key, parameter, given)
        items = given if isinstance(given, list) else [given]
        if not items:
            self.refuse(key, "is empty")
        try:
            texts = ("0" if item == _NULL else str(item) for item in items)
            free = replace(parameter, closed=False) if isinstance(parameter, Number) else parameter
            parsed: list[Any] = list(map(free.parse, texts))
        except ValueError as error:
            self.refuse(key, f"must be {error}")
        if isinstance(parameter, Number):
            return replace(parameter, choices=tuple(parsed), closed=False)
        if isinstance(parameter, Switch):
            return Switch(parsed[0], is_drawn=len(set(parsed)) > 1)
        named = frozenset[str]().union(*parsed)
        every = frozenset(parameter.enumerators)
        if isinstance(parameter, OneOf):
            return replace(parameter, default=parsed[0], undrawn=every - named)
        assert isinstance(parameter, Flags)
        return replace(parameter, default=named, undrawn=every - named if items is given else every)

    def _range(self, key: str, parameter: Parameter, bounds: dict[str, object]) -> Number:
        low, high = bounds.get("min"), bounds.get("max")
        if not isinstance(parameter, Number):
            self.refuse(key, "is not a number, so it takes no range")
        if len(bounds) != 2 or type(low) is not int or type(high) is not int:
            self.refuse(key, "must be a range such as { min = 1, max = 4 }")
        if not 0 <= low <= high < 1 << 32:
            self.refuse(key, "must have 0 <= min <= max <= 4294967295")
        if high - low < _MOST_IN_A_RANGE:
            return Number((high, *range(low, high)))
        near = (n + step for n in (low, *(1 << bit for bit in range(32))) for step in (-1, 0, 1))
        return Number((high, *sorted({n for n in near if low <= n < high})))


def read_refinements(paths: Iterable[Path]) -> list[Refinement]:
    refinements = []
    for path in paths:
        table = read_toml(path)
        passes = table.pop("passes", {})
        if table or not isinstance(passes, dict):
            key = next(iter(table), "passes")
            raise NirfuzzError(f"{path}: {key} is out of place: write [passes.NAME] tables")
        refinements += [Refinement(path, name, fields) for name, fields in passes.items()]
    return refinements


def refined(
    passes: Mapping[str, PassSpec],
    refinements: Iterable[Refinement],
    absent: Collection[str],
    options: Collection[str],
) -> dict[str, PassSpec]:
    """`absent` are the passes that are known, though this target cannot run them."""
    result, changed = dict(passes), {}
    for refinement in refinements:
        if (name := refinement.name) in result:
            result[name] = refinement.applied_to(result[name], passes, options)
            changed[name] = refinement
        elif name not in absent:
            refinement.refuse("", f"is no pass of this tree{nearest_hint(name, passes)}")
    for name, refinement in changed.items():
        reached, pending = set[str](), [name]
        while pending:
            earlier = {other for other, _ in result[pending.pop()].runs_after} - reached
            reached |= earlier
            pending += earlier
        if name in reached:
            refinement.refuse("after", "makes the pass wait for itself")
    return result
