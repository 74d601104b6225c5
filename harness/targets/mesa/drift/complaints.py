"""Reads the first error of a compiler: what it names, and which optional part of ours it is in."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

_ERROR = re.compile(r"^(.+?):(\d+):\d+: (?:fatal )?error: (.*)", re.MULTILINE)
_NEXT = re.compile(r"^.+?:\d+:\d+: (?:error|warning): ", re.MULTILINE)
_EXPANSION = re.compile(r"^(.+?):(\d+):\d+: note: in expansion of", re.MULTILINE)
_MISSING = re.compile(
    r"(?:member named|field designator|undeclared (?:identifier|function)|declaration of function"
    r"|unknown type name) '(\w+)'|^'(\w+)' undeclared"
)


class Complaint(NamedTuple):
    """One error of the compiler."""

    file: Path
    line: int
    text: str
    missing: str
    """The name that the tree lacks, if that is the trouble."""

    @property
    def is_about_a_field(self) -> bool:
        return "member named" in self.text or "field designator" in self.text

    @property
    def reason(self) -> str:
        if self.missing:
            return f"this Mesa has no {'field ' * self.is_about_a_field}'{self.missing}'"
        return f"{self.text}, in `{self._lines()[-1].strip()}`"

    @property
    def part(self) -> str:
        """NAME, of the innermost `#ifndef WITHOUT_NAME` that it is under."""
        open_parts: list[str] = []
        for line in self._lines():
            if line.startswith("#if"):
                open_parts.append(line.partition("#ifndef WITHOUT_")[2].strip())
            elif line.startswith("#el"):
                open_parts[-1] = ""
            elif line.startswith("#endif"):
                open_parts.pop()
        return next(filter(None, reversed(open_parts)), "")

    def _lines(self) -> list[str]:
        return self.file.read_text().split("\n")[: self.line]


def first_complaint(messages: str, ran_in: Path, our_folders: Collection[Path]) -> Complaint | None:
    """`None` if the first error does not come from a line of ours."""
    if not (error := _ERROR.search(messages)):
        return None
    notes = _NEXT.split(messages[error.end() :], maxsplit=1)[0]
    text = re.sub(r"; did you mean.*| \[-W.*", "", re.sub("[\u2018\u2019]", "'", error[3]))
    found = _MISSING.search(text)
    for file, line in reversed([(error[1], error[2]), *_EXPANSION.findall(notes)]):
        # ccache may make a path relative.
        path = (ran_in / file).resolve()
        for folder in (folder for folder in our_folders if folder.resolve() == path.parent):
            missing = found[1] or found[2] if found else ""
            return Complaint(folder / path.name, int(line), text, missing)
    return None
