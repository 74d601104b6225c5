"""Who mentions whom in NIR's source: through calls, pointers to functions, tables and macros."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..targets.mesa.tree import NIR_FOLDER
from .c_source import Definition, Kind, SourceFile
from .change import ChangedFile

_UNLIKE_OTHERS = ("nir_validate_shader", "nir_print_shader", "nir_print_instr")
"""Passes call these only to debug themselves."""
_HUGE_BYTES = 8 << 20
_ROWS_OF_NUMBERS = re.compile(r"\n +\d+,[\n \d,]*(?<=,)")


def _text_of(path: Path) -> str:
    """The automata of the algebraic passes are millions of numbers, and mention nothing."""
    text = path.read_text(errors="replace")
    return _ROWS_OF_NUMBERS.sub("", text) if len(text) > _HUGE_BYTES else text


class CallGraph:
    """The definitions of NIR's files, of the generated ones, and of those that changed."""

    def __init__(self, source: Path, build: Path, changed: Iterable[ChangedFile]) -> None:
        self.files = {file.path: file.source for file in changed}
        folders = {source: {NIR_FOLDER, *(str(Path(path).parent) for path in self.files)}}
        for root, names in (folders | {build: {NIR_FOLDER}}).items():
            for path in sorted(p for name in names for p in (root / name).glob("*.[ch]")):
                if (name := str(path.relative_to(root))) not in self.files:
                    self.files[name] = SourceFile(name, _text_of(path))
        self._named: dict[str, list[Definition]] = defaultdict(list)
        self._mentioning: dict[str, list[Definition]] = defaultdict(list)
        for definition in (d for file in self.files.values() for d in file.definitions):
            if definition.kind is not Kind.DECLARATION:
                self._named[definition.name].append(definition)
                for name in definition.mentions:
                    self._mentioning[name].append(definition)

    def exported(self, name: str) -> list[Definition]:
        return [d for d in self._named.get(name, ()) if not d.is_private]

    def users(self, used: Definition) -> Iterator[Definition]:
        if used.name in _UNLIKE_OTHERS:
            return
        own = {d.path for d in self._named.get(used.name, ()) if d.is_private}
        for user in self._mentioning.get(used.name, ()):
            is_visible = user.path == used.path or not (used.is_private or user.path in own)
            if is_visible and user is not used:
                yield user

    def leading_to(self, ends: Iterable[Definition]) -> dict[Definition, int]:
        """All that reach one of `ends`, nearest first, each with how many steps that takes."""
        steps = dict.fromkeys(pending := list(ends), 0)
        for used in pending:
            for user in self.users(used):
                if user not in steps:
                    steps[user] = steps[used] + 1
                    pending.append(user)
        return steps
