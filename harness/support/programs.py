"""Runs the outside programs that a build needs, and reports their failures in one message."""

import logging
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from ...ir.errors import NirfuzzError

_log = logging.getLogger(__name__)


class Progress(Protocol):
    """Is told what a long job is doing, and how far it has got."""

    def __call__(self, activity: str, done: int = 0, total: int | None = None) -> None: ...


def no_progress(activity: str, done: int = 0, total: int | None = None) -> None:
    """The `Progress` of a job that nobody watches."""


def require_compilers() -> None:
    for variable, language, defaults in (
        ("CC", "C", ("cc", "gcc", "clang")),
        ("CXX", "C++", ("c++", "g++", "clang++")),
    ):
        chosen = shlex.split(os.environ.get(variable, ""))[:1]
        if not any(map(shutil.which, chosen or defaults)):
            cause = (
                f"${variable} names '{chosen[0]}', which does not exist" if chosen else "none found"
            )
            raise NirfuzzError(
                f"building Mesa needs a {language} compiler: {cause}. "
                f"Install gcc and g++ (Debian: build-essential), or set ${variable}"
            )


def run(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run to the end, with both output streams in `stdout` and messages in English."""
    _log.debug("in %s: %s", folder, shlex.join(map(str, command)))
    return subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "", **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def first_error(output: str) -> str:
    lines = re.sub(r"\x1b\[[0-9;]*[mK]", "", output).strip().splitlines() or ["no output"]
    marked = re.compile(r"\berror:|ERROR:|^E: |undefined reference|multiple definition|\wError: ")
    return next((line for line in lines if marked.search(line)), lines[-1]).strip()[:500]


def failure(activity: str, output: str, log: Path) -> NirfuzzError:
    log.write_text(output)
    return NirfuzzError(f"{activity} failed: {first_error(output)} (the whole output is in {log})")
