"""The files and lines in which a working tree differs from its base."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath

from ...ir.errors import NirfuzzError
from ..targets.mesa.checkout import Checkout
from ..targets.mesa.tree import NIR_FOLDER
from ..targets.mesa.workshop import Revision
from .c_source import SourceFile

_LIBRARY_FOLDERS = ("src/compiler", "src/compiler/spirv", "src/util", "src/util/format", NIR_FOLDER)
_C_SUFFIXES = (".c", ".h", ".cpp")
_USES_NIR = re.compile(r"\bnir_(?:shader|builder|algebraic|instr|def)\b")


@dataclass(frozen=True)
class ChangedFile:
    """A file's text before and after. One that is added or deleted is empty on a side."""

    path: str
    old: str
    new: str

    @property
    def is_c(self) -> bool:
        return self.path.endswith(_C_SUFFIXES)

    @property
    def is_in_the_libraries(self) -> bool:
        """Whether the bridge may be built from it."""
        return str(PurePosixPath(self.path).parent) in _LIBRARY_FOLDERS

    @property
    def may_bear_on_nir(self) -> bool:
        path = PurePosixPath(self.path)
        if path.parts[0] != "src" or not {"tests", "test"}.isdisjoint(path.parts):
            return False
        if not self.is_c and path.suffix != ".py":
            return False
        if not self.is_in_the_libraries and not _USES_NIR.search(self.old + self.new):
            return False
        return bool(self._hunks) if self.is_c else _meaning(self.old) != _meaning(self.new)

    @cached_property
    def source(self) -> SourceFile:
        return SourceFile(self.path, self.new)

    @cached_property
    def _hunks(self) -> list[tuple[list[str], list[int], tuple[int, int]]]:
        """The code that went, the lines that came, and the lines on either side."""
        before, after = _code_lines(SourceFile(self.path, self.old)), _code_lines(self.source)
        old, numbers = list(before.values()), [0, *after, 0]
        matcher = SequenceMatcher(None, old, list(after.values()), autojunk=False)
        return [
            (old[a:b], numbers[c + 1 : d + 1], (numbers[c], numbers[d + 1]))
            for kind, a, b, c, d in matcher.get_opcodes()
            if kind != "equal"
        ]

    def changed_lines(self) -> Iterator[tuple[int, str]]:
        """Each with the code that its hunk removed. A removal counts for the line after it."""
        for gone, added, (above, below) in self._hunks:
            around = self.source.definition_at(above)
            is_inside = around is not None and around is self.source.definition_at(below)
            yield from ((line, "\n".join(gone)) for line in added or [below] * is_inside)


def _meaning(script: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(script))
    except (SyntaxError, ValueError):
        return script


def _code_lines(source: SourceFile) -> dict[int, str]:
    spaced = (" ".join(re.findall(r"\w+|[^\s\\]", line)) for line in source.lines)
    return {number: line for number, line in enumerate(spaced) if line}


class Change:
    """What a checkout holds beyond its base: commits, and uncommitted and untracked files."""

    def __init__(self, checkout: Checkout, base: str | None) -> None:
        commit = checkout.fork_point(base)
        self.base_title = checkout.title(commit)
        files = checkout.files(commit)
        edits = checkout.edits(commit, files)
        self.base, self.head = Revision(checkout, files), Revision(checkout, files, edits)
        if not edits:
            hint = "; --base names an earlier revision" * (base is None)
            raise NirfuzzError(f"{checkout.root} has no change since {self.base_title}{hint}")
        paths = sorted(path for path in edits if path.endswith((*_C_SUFFIXES, ".py")))
        texts = [
            {path: edit.content.decode(errors="replace") for path, edit in side.read(held)}
            for side in (self.base, self.head)
            for held in [[path for path in paths if path in side.stamps]]
        ]
        changed = (ChangedFile(path, *(side.get(path, "") for side in texts)) for path in paths)
        self.files = [file for file in changed if file.may_bear_on_nir]
        if not self.files:
            raise NirfuzzError(f"the change since {self.base_title} touches no code of NIR's")
        if all(file.is_c and not file.is_in_the_libraries for file in self.files):
            raise NirfuzzError(
                f"the change since {self.base_title} touches NIR only in code that a review does "
                f"not build, such as {self.files[0].path}"
            )
