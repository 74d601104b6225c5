"""Reads the user's TOML files, and writes to the user's folders."""

import errno
import os
import resource
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...ir.errors import NirfuzzError, ParseError
from ...ir.text.scanner import Source

_LARGEST_WRITE = 4 << 20
"""About the most that one transaction adds to a file. A failed one is taken back."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Source.read(path).text)
    except tomllib.TOMLDecodeError as error:
        raise NirfuzzError(f"{path}: not TOML: {error}") from None
    except ParseError as error:
        raise NirfuzzError(f"{path}:{error.line}: not TOML: it is binary, or not UTF-8") from None


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise NirfuzzError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise NirfuzzError(f"{folder} is not writable")


def write_whole(path: Path, text: str) -> None:
    """The file is the old one or the new one, whenever the process dies or the disk fills."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, encoding="utf-8", errors="replace")
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise NirfuzzError(f"cannot write {path}: {cause_of(error, path)}") from error


def cause_of(error: OSError, path: Path | None = None) -> str:
    """The system's words for a failed write, or better ones."""
    if error.errno == errno.EFBIG:
        return _size_limit() or str(error.strerror)
    is_gone = path and error.errno == errno.ENOENT and _missing_folder(path)
    return is_gone or error.strerror or str(error)


def why_unwritable(path: Path) -> str | None:
    """For a file that was opened, and whose writer does not say what the system told it."""
    if not path.exists():
        return _missing_folder(path) or "the file was deleted while in use, or cannot be made"
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if limit != resource.RLIM_INFINITY and path.stat().st_size + _LARGEST_WRITE > limit:
        return _size_limit()
    return None


def _missing_folder(path: Path) -> str | None:
    missing = [folder for folder in path.parents if not folder.exists()]
    return f"the folder {missing[-1]} was deleted, or never made" if missing else None


def _size_limit() -> str | None:
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if limit == resource.RLIM_INFINITY:
        return None
    return f"File too large for the limit of {limit:,} bytes that `ulimit -f` sets"
