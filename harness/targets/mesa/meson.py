"""One out-of-tree build folder of Mesa's own Meson files."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ....interp.packaged import packaged_program
from ...support.programs import Progress, failure, run
from .tree import MesaTree

_SWITCHED_OFF = (
    "gallium-drivers vulkan-drivers platforms glx egl gbm opengl gles1 gles2 glvnd llvm zlib zstd "
    "expat xmlconfig shader-cache valgrind libunwind lmsensors spirv-tools display-info"
)
_OFF_BY_TYPE = {"array": "", "boolean": "false"}
# NDEBUG would compile out both the assertions and the validator.
_ALWAYS = {"buildtype": "plain", "b_ndebug": "false"}
_NINJA = str(packaged_program("ninja", "ninja"))
_ENVIRONMENT = {"NINJA": _NINJA, "PYTHONDONTWRITEBYTECODE": "1", "NINJA_STATUS": "[%f/%t] "}


def _quoted(word: str) -> str:
    return "'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'"


class MesonFolder:
    """Configures a tree with all that is optional switched off, and makes single files of it."""

    def __init__(self, tree: MesaTree, folder: Path, progress: Progress) -> None:
        # Meson reports real paths.
        self.tree, self.folder = tree, folder.resolve()
        self.log = self.folder.parent / "build.log"
        self._progress = progress
        self._stamp = self.folder / "nirfuzz.json"

    def _options(self, settings: Mapping[str, str]) -> list[str]:
        types = self.tree.build_options()
        off = {
            n: _OFF_BY_TYPE.get(types[n], "disabled") for n in _SWITCHED_OFF.split() if n in types
        }
        return [f"-D{name}={value}" for name, value in (_ALWAYS | off | dict(settings)).items()]

    def _identity(self, settings: Mapping[str, str]) -> list[str | None]:
        unpacked = self.tree.root / ".nirfuzz-unpacked"
        # Unpacked files carry old dates, so ninja would not see that a new tarball replaced them.
        origin = [str(self.tree.root), unpacked.read_text() if unpacked.exists() else ""]
        compilers = [os.environ.get(name) for name in ("CC", "CXX", "CFLAGS")]
        return [*origin, *compilers, *self._options(settings)]

    def is_configured(self, settings: Mapping[str, str]) -> bool:
        if not self._stamp.exists():
            return False
        previous = json.loads(self._stamp.read_text())
        has_its_tools = all(map(os.path.exists, previous["tools"]))
        return has_its_tools and previous["identity"] == self._identity(settings)

    def empty(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def configure(
        self,
        settings: Mapping[str, str],
        more: Mapping[str, str],
        programs: Mapping[str, Sequence[str]],
    ) -> None:
        """An empty folder. `more` are settings that `is_configured` will not be asked about."""
        self._progress("Configuring Mesa")
        # Mesa takes the first Python that it finds, which may lack Mako or be a dead pyenv shim.
        programs = {name: [sys.executable] for name in self.tree.python_names()} | dict(programs)
        lines = (f"{n} = [{', '.join(map(_quoted, programs[n]))}]\n" for n in sorted(programs))
        (self.folder / "programs.ini").write_text("[binaries]\n" + "".join(lines))
        command = [sys.executable, "-m", "mesonbuild.mesonmain", "setup", "--wrap-mode=nofallback"]
        command += ["--native-file=programs.ini", *self._options({**settings, **more})]
        result = run([*command, self.folder, self.tree.root], self.folder, _ENVIRONMENT)
        if result.returncode:
            raise failure("configuring Mesa", result.stdout, self.log)
        stamp = {"identity": self._identity(settings), "tools": [sys.executable, _NINJA]}
        self._stamp.write_text(json.dumps(stamp))

    def make(self, files: Sequence[str], what: str) -> None:
        output = []
        with subprocess.Popen(
            [_NINJA, *files],
            cwd=self.folder,
            env={**os.environ, **_ENVIRONMENT},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as child:
            assert child.stdout
            for line in child.stdout:
                output.append(line)
                if status := re.match(r"\[(\d+)/(\d+)\]", line):
                    self._progress(f"Compiling {what}", int(status[1]), int(status[2]))
        if child.returncode:
            raise failure("compiling Mesa", "".join(output), self.log)

    def file_of(self, pattern: str) -> str | None:
        """What the program or shared library of that name makes, relative to the folder."""
        for target in json.loads((self.folder / "meson-info/intro-targets.json").read_text()):
            is_linked = target["type"] in ("executable", "shared library", "shared module")
            if is_linked and fnmatchcase(target["name"], pattern):
                return str(Path(target["filename"][0]).relative_to(self.folder))
        return None

    def command_of(self, file: str) -> list[str]:
        return shlex.split(run([_NINJA, "-t", "commands", "-s", file], self.folder).stdout)


def compiled_files(build: Path, source: Path) -> set[str]:
    """The paths in the tree, headers too, that have gone into what this folder has built."""
    listing = run([_NINJA, "-t", "deps"], build).stdout
    names = {line.strip() for line in listing.splitlines() if line.startswith(" ")}
    paths = (Path(os.path.normpath(build / name)) for name in names)
    return {str(path.relative_to(source)) for path in paths if path.is_relative_to(source)}
