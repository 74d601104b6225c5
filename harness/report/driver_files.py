"""Writes what shows a driver's finding without nirfuzz: its SPIR-V, and the guilty step's NIR."""

from base64 import b64decode
from pathlib import Path

from ..campaign.summary import Finding
from ..support.files import make_folder, write_whole


def folder_of(finding: Finding, parent: Path) -> Path | None:
    """`None` for a finding that is no driver's."""
    return parent / "spirv" / finding.path.stem if finding.sample.detail.get("spirv") else None


def write_driver_files(finding: Finding, parent: Path) -> None:
    if folder := folder_of(finding, parent):
        make_folder(folder)
        detail = finding.sample.detail
        for stage, module in detail["spirv"].items():
            # A store may come from anywhere, and must not name a file outside its folder.
            (folder / f"{Path(stage).name}.spv").write_bytes(b64decode(module))
        for side in (side for side in ("before", "after") if detail[side]):
            write_whole(folder / f"{side}.nir", detail[side])
