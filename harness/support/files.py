"""Reads the user's TOML files, and writes to the user's folders."""

import os
import tomllib
from pathlib import Path
from typing import Any

from ...ir.errors import NirfuzzError, ParseError
from ...ir.text.scanner import Source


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
        partial.unlink(missing_ok=True)
        raise NirfuzzError(f"cannot write {path}: {error.strerror}") from error
