"""Keeps the builds that campaigns ran on, so that their reports outlast a rebuild."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from .home import target_folder

_KEPT = "kept"
_MOST_KEPT = 12


def kept_name(name: str, build: str) -> str | None:
    """The name under which that build of a target opens, if it is still there."""
    kept = f"{name}/{_KEPT}/{build}"
    # The digest comes from a store, which may come from anywhere.
    return kept if re.fullmatch("[0-9a-f]+", build) and target_folder(kept).is_dir() else None


def keep_build(name: str, build: str) -> None:
    """A home that cannot be written to costs only that convenience."""
    folder = target_folder(name)
    with suppress(OSError):
        (folder / _KEPT).mkdir(exist_ok=True)
        if not (kept := folder / _KEPT / build).exists():
            with tempfile.TemporaryDirectory(dir=folder / _KEPT) as scratch:
                (copy := Path(scratch, build)).mkdir()
                # A rebuild puts a new executable in its place, so a link will do.
                os.link(folder / "bridge", copy / "bridge")
                for file in folder.glob("*.json"):
                    shutil.copyfile(file, copy / file.name)
                copy.rename(kept)
        os.utime(kept)
        for old in sorted(kept.parent.iterdir(), key=lambda p: -p.stat().st_mtime)[_MOST_KEPT:]:
            shutil.rmtree(old)
