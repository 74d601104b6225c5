"""The coverage part of a campaign's report."""

from collections.abc import Sequence
from pathlib import Path

from ..targets.mesa.line_coverage import FileCoverage


def _share(reached: int, lines: int) -> str:
    return f"{100 * reached / max(1, lines):5.1f}% of {lines:>6,} lines"


def _totals(files: Sequence[FileCoverage]) -> tuple[int, int]:
    own = [file for file in files if file.passes]
    return sum(file.reached for file in own), sum(len(file.counts) for file in own)


def save_listings(files: Sequence[FileCoverage], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in files:
        (folder / f"{file.path.name}.txt").write_text(file.annotated(), encoding="utf-8")


def coverage_lines(files: Sequence[FileCoverage], folder: Path) -> list[str]:
    lines = [
        f"  {_share(file.reached, len(file.counts))}  {file.path.name}"
        + " (not a pass)" * (not file.passes)
        for file in files
    ]
    total = f"  {_share(*_totals(files))}  in the files of these passes"
    return ["coverage:", *lines, total, f"the lines never reached have ##### in {folder}"]


def coverage_json(files: Sequence[FileCoverage]) -> dict[str, object]:
    reached, lines = _totals(files)
    by_name = {
        file.path.name: {
            "passes": file.passes,
            "lines": len(file.counts),
            "reached": file.reached,
            "unreached": list(file.unreached_ranges()),
        }
        for file in files
    }
    return {"lines": lines, "reached": reached, "files": by_name}
