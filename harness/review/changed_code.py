"""Maps a change's C lines to the functions in which they run, and the passes that reach those."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..model.pass_spec import PassSpec
from .c_source import Definition, Kind
from .call_graph import CallGraph
from .change import ChangedFile

_NEVER_RUNS = re.compile(
    r"""\s*(?:default\s*:\s*)?(?:(?:unreachable|UNREACHABLE|abort)\s*\(|assert\((?:0|false|!"")\W)"""
)
_DECLARED = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*|:\s*\d+\s*)?(?:[;,=]|$)", re.MULTILINE)
LIKE_A_PASS = re.compile(r"\b(?:bool|void)\s+\w+\s*\(\s*(?:struct\s+)?nir_shader\s*\*")


class Place(NamedTuple):
    """A line in a function."""

    function: Definition
    line: int


@dataclass(frozen=True)
class ChangedLine:
    """One line of the change, and where running code shows that it had an effect."""

    definition: Definition
    number: int
    places: tuple[Place, ...]
    """Itself, or for a macro, a table or a type, the lines that use it."""

    @property
    def key(self) -> str:
        return f"{self.definition.path}:{self.number}"


def _functions_of(spec: PassSpec) -> set[str]:
    return {*spec.c_functions, *(f"nir_{name}" for name in (spec.name, *spec.aliases))}


class ChangedCode:
    """The changed lines of C, and all that leads to them."""

    def __init__(self, files: Iterable[ChangedFile], graph: CallGraph) -> None:
        self.graph = graph
        self.lines = [line for file in files for line in self._lines_of(file)]
        self.functions = list(dict.fromkeys(p.function for n in self.lines for p in n.places))
        self.steps = graph.leading_to(self.functions)
        """How far each definition is from a changed line."""
        self._leading = {f: graph.leading_to([f]) for f in self.functions}

    def _lines_of(self, file: ChangedFile) -> Iterator[ChangedLine]:
        for number, removed in file.changed_lines():
            text, definition = file.source.lines[number], file.source.definition_at(number)
            if definition is None:
                continue
            if definition.kind is Kind.FUNCTION:
                is_idle = not re.search(r"\w", text.replace("else", "")) or _NEVER_RUNS.match(text)
                places = [] if is_idle and not removed else [Place(definition, number)]
            elif definition.kind is Kind.DECLARATION:
                places = list(self._uses_of_members(definition, text, removed))
            else:
                places = list(self._uses(definition, set()))
            if places:
                yield ChangedLine(definition, number, tuple(places))

    def _uses(self, used: Definition, seen: set[Definition]) -> Iterator[Place]:
        for user in self.graph.users(used):
            if user.kind is Kind.FUNCTION:
                yield from self._mentions(user, used.name)
            elif user not in seen:
                seen.add(user)
                yield from self._uses(user, seen)

    def _uses_of_members(self, type_: Definition, text: str, removed: str) -> Iterator[Place]:
        """Of those that it had before. The uses of a new one are changed lines themselves."""
        names = {*_DECLARED.findall(text)} & {*_DECLARED.findall(removed)}
        paths = self.graph.files if type_.is_in_a_header else [type_.path]
        for name in sorted(name for name in names if "{" in type_.text and not name.isdigit()):
            for user in (d for path in paths for d in self.graph.files[path].definitions):
                if user.kind is Kind.FUNCTION and name in user.text:
                    yield from self._mentions(user, name)

    def _mentions(self, function: Definition, name: str) -> Iterator[Place]:
        lines, pattern = self.graph.files[function.path].lines, re.compile(rf"\b{name}\b")
        numbers = range(function.first, function.last + 1)
        return (Place(function, number) for number in numbers if pattern.search(lines[number]))

    def entries_of(self, spec: PassSpec) -> list[Definition]:
        return [entry for name in _functions_of(spec) for entry in self.graph.exported(name)]

    def lines_behind(self, entries: list[Definition]) -> list[ChangedLine]:
        reached = {f for f, leading in self._leading.items() if any(e in leading for e in entries)}
        return [line for line in self.lines if any(p.function in reached for p in line.places)]

    def own_lines(self, spec: PassSpec) -> list[ChangedLine]:
        """Those that it reaches in its own files."""
        entries = self.entries_of(spec)
        own = {entry.path.rpartition("/")[2] for entry in entries} | {*spec.helper_files}
        lines = self.lines_behind(entries)
        return [line for line in lines if line.definition.path.rpartition("/")[2] in own]

    def distances(self, passes: Mapping[str, PassSpec]) -> dict[str, int]:
        """For each pass that can reach a changed line, in how few steps."""
        steps = {
            name: [self.steps[entry] for entry in self.entries_of(spec) if entry in self.steps]
            for name, spec in passes.items()
        }
        return {name: min(found) for name, found in steps.items() if found}

    def passes_reaching(
        self, lines: list[ChangedLine], passes: Mapping[str, PassSpec]
    ) -> list[str]:
        leading = [self._leading[f] for f in {p.function for line in lines for p in line.places}]
        return [
            name
            for name, spec in passes.items()
            if any(entry in users for entry in self.entries_of(spec) for users in leading)
        ]

    def passes_in_changed_files(self) -> Iterator[tuple[Definition, list[ChangedLine]]]:
        """Each function that looks like a pass, with the lines of its own file that it reaches."""
        paths = {line.definition.path for line in self.lines}
        for entry in self.steps:
            if entry.path in paths and not entry.is_private and LIKE_A_PASS.search(entry.head):
                lines = self.lines_behind([entry])
                if own := [line for line in lines if line.definition.path == entry.path]:
                    yield entry, own

    def files_to_trace(self, limit: int) -> list[str]:
        """The C files that hold the changed functions, or near copies of those in headers."""
        paths = [f.path for f in self.functions if not f.is_in_a_header]
        users: list[str] = []
        for function in (f for f in self.functions if f.is_in_a_header):
            callers = (d.path for d in self._leading[function] if not d.is_in_a_header)
            # Optimisations are the ones that a campaign gives most to do.
            near = list(dict.fromkeys(callers))[: 4 * limit]
            users += sorted(near, key=lambda path: "nir_opt_" not in path)[:limit]
        changed = list(dict.fromkeys(paths))[: 4 * limit]
        return list(dict.fromkeys([*changed, *list(dict.fromkeys(users))[: 2 * limit]]))
