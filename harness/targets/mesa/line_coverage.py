"""Which lines of Mesa's pass files a campaign reached, from gcov."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

from ....ir.errors import NirfuzzError
from ...model.pass_spec import PassSpec
from ...model.target import Target

_SHARED = ("nir_search.c",)
"""What many passes rest on, and none owns."""


@dataclass
class FileCoverage:
    """The line counts of one of Mesa's files."""

    path: Path
    passes: list[str]
    """The passes and analyses that it implements."""
    counts: dict[int, int]
    """How often each line that holds code ran."""

    @property
    def reached(self) -> int:
        return sum(map(bool, self.counts.values()))

    def unreached_ranges(self) -> Iterator[tuple[int, int]]:
        for ran, lines in groupby(sorted(self.counts), lambda line: bool(self.counts[line])):
            if not ran:
                first, *others = lines
                yield first, max(others, default=first)

    def annotated(self) -> str:
        """Its source, with each line's count. A line that never ran has #####."""
        lines = enumerate(self.path.read_text(errors="replace").split("\n"), 1)
        return "".join(
            f"{self.counts.get(n, '-') or '#####':>12} {n:>5}: {text}\n" for n, text in lines
        )


class UnreadableCountsError(NirfuzzError):
    """The campaign ran, but its line counts cannot be had."""


class LineCounter:
    """Owns the folder where bridges leave their counts, so that only one run's are read."""

    def __init__(self, target: Target) -> None:
        if target.coverage_build is None:
            raise NirfuzzError(
                f"--coverage needs a target from mesa build --coverage, which {target.name} is not"
            )
        if (gcov := shutil.which(os.environ.get("GCOV", "gcov"))) is None:
            raise NirfuzzError("--coverage needs gcov, which comes with gcc; or set $GCOV")
        self._gcov = gcov
        self._build = target.coverage_build
        self.folder = Path(tempfile.mkdtemp())

    def read(self, passes: Sequence[PassSpec]) -> list[FileCoverage]:
        """The bridges must have ended."""
        try:
            return _read(self._gcov, self._build, self.folder, passes)
        except (NirfuzzError, OSError) as error:
            raise UnreadableCountsError(str(error)) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.folder)


def _read(gcov: str, build: Path, counts: Path, passes: Sequence[PassSpec]) -> list[FileCoverage]:
    notes = sorted(build.glob("src/compiler/nir/*.p/*.gcno"))
    names = {f"nir_{name}": spec.name for spec in passes for name in (spec.name, *spec.aliases)}
    helpers = {file: spec.name for spec in passes for file in spec.helper_files}
    files = []
    for note in notes:
        # gcov looks for the counts beside the compiler's notes.
        link = counts / note.relative_to(note.anchor)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(note)
    links = [counts / note.relative_to(note.anchor) for note in notes]
    command = [gcov, "--json-format", "--stdout", *map(str, links)]
    result = subprocess.run(command, cwd=build, capture_output=True, text=True, errors="replace")
    if not (reports := list(map(json.loads, result.stdout.splitlines()))):
        raise NirfuzzError(f"gcov failed: {' '.join(result.stderr.splitlines()[:1])}")
    for entry in (entry for report in reports for entry in report["files"]):
        path = (build / entry["file"]).resolve()
        owners = [names[f["name"]] for f in entry["functions"] if f["name"] in names]
        owners += [helpers[path.name]] if path.name in helpers else []
        if path.suffix == ".c" and (owners or path.name in _SHARED):
            lines: dict[int, int] = {}
            for line in entry["lines"]:
                lines[line["line_number"]] = lines.get(line["line_number"], 0) + line["count"]
            files.append(FileCoverage(path, owners, lines))
    return sorted(files, key=lambda file: (not file.passes, file.path.name))
