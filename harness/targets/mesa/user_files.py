"""The files that a user adds to a build: C files of passes, and TOML files that refine passes."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...support.programs import Progress
from .home import target_folder
from .signatures.refining import read_refinements
from .signatures.roster import no_pass_in

_PASSES, _SPECS = "--extra-pass", "--pass-specs"


def _option(path: Path) -> str:
    return _SPECS if path.suffix == ".toml" else _PASSES


def as_options(files: Sequence[Path]) -> list[str]:
    return [word for path in files for word in (_option(path), str(path.resolve()))]


def check_user_files(files: Sequence[Path]) -> None:
    """What can be refused before minutes of compiling."""
    for path in files:
        if not path.is_file():
            raise NirfuzzError(f"{_option(path)} {path}: no such file")
        if _option(path) == _SPECS:
            read_refinements([path])
        elif "nir_shader" not in path.read_text(errors="replace"):
            raise no_pass_in(path)


def with_earlier(name: str, files: Sequence[Path] | None, progress: Progress) -> list[Path]:
    """`files`, after those of the target's last build. A file takes the place of its namesake."""
    given, kept = [path.resolve() for path in files or ()], []
    for path in _earlier(name):
        if path.name in {file.name for file in given}:
            continue
        if files is None or not path.is_file():
            progress(f"Dropping {_option(path)} {path}" + ", which is gone" * (files is not None))
        else:
            progress(f"Keeping {_option(path)} {path}; --no-extras drops it")
            kept.append(path)
    return list(dict.fromkeys([*kept, *given]))


def _earlier(name: str) -> list[Path]:
    """From the command, which a manifest of any version of nirfuzz has."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        command = json.loads((target_folder(name) / "manifest.json").read_text())["rebuild_command"]
        pairs = pairwise(shlex.split(command))
        return [Path(value) for option, value in pairs if option in (_PASSES, _SPECS)]
    return []
