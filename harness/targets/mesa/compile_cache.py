"""Runs the compiler only on what it has not seen, going by the content of all that a file includes.

Targets that share a build folder also share these results, and so do a tree's revisions.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...support.home import home
from ...support.programs import run
from .libraries import Toolchain

STRICT = [
    "-Werror=implicit-function-declaration",
    "-Werror=incompatible-pointer-types",
    "-Werror=int-conversion",
]
_KEPT_SECONDS = 14 * 24 * 3600
_PATH_IN_A_RULE = re.compile(r"(?:\\[ #]|[^\s\\])+")


class Compiled(NamedTuple):
    """What came of one run of the compiler."""

    is_clean: bool
    messages: str
    product: Path


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


class Compiler:
    """Compiles against one build. It reads each header once, so it must not outlive an edit."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self._folder = home().resolve() / "compiled"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._contents: dict[str, str] = {}
        # A wrapper such as ccache may come before the compiler.
        programs = filter(None, (shutil.which(word) for word in toolchain.compile[:2]))
        dates = [Path(program).stat().st_mtime for program in programs]
        self._identity = str(toolchain.folder), toolchain.compile, dates
        for entry in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(entry, ignore_errors=True)

    def folder_of(self, files: Mapping[str, str]) -> Path:
        """A folder that holds these texts, at a path that only they decide."""
        if not (folder := self._folder / _digest(files)).exists():
            scratch = Path(tempfile.mkdtemp(dir=self._folder))
            for name, text in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_text(text)
            _publish(scratch, folder)
        os.utime(folder)
        return folder

    def file_of(self, name: str, text: str) -> Path:
        return self.folder_of({name: text}) / name

    def run(self, source: Path, *flags: str) -> Compiled:
        """`flags` say what to make: `-c`, `-E` or `-fsyntax-only`."""
        versions = self._folder / _digest((self._identity, str(source), flags))
        versions.mkdir(exist_ok=True)
        os.utime(versions)
        for record in versions.glob("*/record.json"):
            with suppress(OSError, ValueError):
                is_clean, messages, inputs = json.loads(record.read_text())
                if all(self._content(path) == content for path, content in inputs.items()):
                    return Compiled(is_clean, messages, record.with_name(f"{source.stem}.o"))
        entry = Path(tempfile.mkdtemp(dir=versions))
        product, rule = entry / f"{source.stem}.o", entry / "inputs.d"
        # The bridge's own lines are not counted, which would write beside a shared object.
        command = [word for word in self.toolchain.compile if word != "--coverage"]
        command += [*STRICT, *flags, str(source), "-MF", str(rule)]
        result = run([*command, "-MMD", "-o", product], self.toolchain.folder)
        if result.returncode and not rule.exists():
            run([*command, "-MM"], self.toolchain.folder)
        compiled = Compiled(not result.returncode, result.stdout, product)
        # A missing header or a killed compiler may be otherwise next time.
        is_lasting = compiled.is_clean or (": error: " in result.stdout and rule.exists())
        if is_lasting and "fatal error" not in result.stdout:
            words = _PATH_IN_A_RULE.findall(rule.read_text().partition(": ")[2])
            paths = (word.replace("\\", "").replace("$$", "$") for word in words)
            inputs = {path: self._content(path) for path in paths}
            if all(inputs.values()):
                (entry / "record.json").write_text(json.dumps([*compiled[:2], inputs]))
        return compiled

    def _content(self, path: str) -> str:
        if path not in self._contents:
            try:
                data = (self.toolchain.folder / path).read_bytes()
            except OSError:
                return ""
            self._contents[path] = hashlib.sha256(data).hexdigest()[:24]
        return self._contents[path]


def _publish(scratch: Path, folder: Path) -> None:
    try:
        scratch.rename(folder)
    except OSError:
        # Another build has just written the same.
        shutil.rmtree(scratch)
