"""Writes what shows a finding without nirfuzz: its SPIR-V and GLSL, and the guilty step's NIR."""

from base64 import b64decode
from pathlib import Path

from ..campaign.summary import Finding
from ..support.files import make_folder, write_whole

_SUFFIXES = {"compute": "comp", "vertex": "vert", "fragment": "frag"}


def folder_of(finding: Finding, parent: Path) -> Path | None:
    """`None` for a finding that no SPIR-V is known to show."""
    is_shown = finding.reached and finding.reached.spirv
    return parent / "spirv" / finding.path.stem if is_shown else None


def write_driver_files(finding: Finding, parent: Path) -> None:
    if not (folder := folder_of(finding, parent)) or not (reached := finding.reached):
        return
    make_folder(folder)
    detail = finding.sample.detail
    # A store may come from anywhere, so the files' names are not taken from it.
    for stage, suffix in _SUFFIXES.items():
        if module := (detail.get("spirv") or reached.spirv).get(stage):
            (folder / f"{stage}.spv").write_bytes(b64decode(module))
        if text := reached.glsl.get(stage):
            write_whole(folder / f"{stage}.{suffix}", text)
    for side in (side for side in ("before", "after") if detail[side]):
        write_whole(folder / f"{side}.nir", detail[side])
