"""Builds NIR's static libraries with Mesa's own Meson files, out of tree."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from ....interp.packaged import packaged_program
from ....ir.errors import NirfuzzError
from ...support.programs import Progress, failure, run
from .tree import MesaTree

_SWITCHED_OFF = (
    "gallium-drivers vulkan-drivers platforms glx egl gbm opengl gles1 gles2 glvnd llvm zlib zstd "
    "expat xmlconfig shader-cache valgrind libunwind lmsensors spirv-tools display-info"
)
_OFF_BY_TYPE = {"array": "", "boolean": "false"}
# NDEBUG would compile out both the assertions and the validator.
_SETTINGS = ["-Dbuildtype=plain", "-Doptimization=1", "-Db_ndebug=false", "-Dtools=nir"]
_WITH_A_DRIVER = {"gallium-drivers": "softpipe", "opengl": "true"}
"""After 26.1, NIR is a stub unless some driver needs it. Nothing of this one is compiled."""
_UNUSED_TOOLS = "bison = ['echo', '3.8']\nflex = ['echo', '2.6']\n"
"""That driver's GLSL compiler asks for them, and for their versions."""
_NINJA = str(packaged_program("ninja", "ninja"))
_ENVIRONMENT = {"NINJA": _NINJA, "PYTHONDONTWRITEBYTECODE": "1", "NINJA_STATUS": "[%f/%t] "}


class Flavour(Enum):
    """How a build is instrumented, with the suffix of its default name."""

    PLAIN = ""
    SANITIZERS = "-asan"
    COVERAGE = "-cov"


_FLAVOUR_SETTINGS = {
    Flavour.PLAIN: [],
    Flavour.SANITIZERS: ["-Db_sanitize=address,undefined", "-Db_lundef=false"],
    Flavour.COVERAGE: ["-Db_coverage=true"],
}
_TRACED = "-fsanitize-coverage=trace-pc"


@dataclass(frozen=True)
class Toolchain:
    """How to compile against, and link with, one build. Both commands run in `folder`."""

    folder: Path
    compile: list[str]
    link: list[str]
    libraries: list[str]
    flavour: Flavour


def build_libraries(
    tree: MesaTree, folder: Path, flavour: Flavour, progress: Progress
) -> Toolchain:
    # Meson reports real paths.
    folder = folder.resolve()
    _configure(tree, folder, flavour, progress)
    # Regenerating first makes the commands read below those of the tree as it is now.
    _ninja(folder, ["build.ninja"], progress)
    if not (command := _compile_command(folder)):
        _configure(tree, folder, flavour, progress, needs_driver=True)
        command = _compile_command(folder)
    if not command:
        raise NirfuzzError(f"Mesa {tree.version}'s Meson files leave nir.c out of the build")
    link = [word for word in _link_command(folder) if not word.endswith("untraced.o")]
    libraries = link[max(i for i, word in enumerate(link) if word.endswith(".o")) + 1 :]
    own = [word for word in libraries if word.endswith(".a") and not Path(word).is_absolute()]
    _ninja(folder, own, progress)
    return Toolchain(folder, command, link[: link.index("-o")], libraries, flavour)


def _configure(
    tree: MesaTree, folder: Path, flavour: Flavour, progress: Progress, needs_driver: bool = False
) -> None:
    types = tree.build_options()
    settings = _SETTINGS + [
        f"-D{name}={_OFF_BY_TYPE.get(types[name], 'disabled')}"
        for name in _SWITCHED_OFF.split()
        if name in types
    ]
    settings += _FLAVOUR_SETTINGS[flavour]
    unpacked = tree.root / ".nirfuzz-unpacked"
    # Unpacked files carry old dates, so ninja would not notice that a new tarball replaced them.
    origin = [str(tree.root), unpacked.read_text() if unpacked.exists() else ""]
    compilers = [os.environ.get(name) for name in ("CC", "CXX", "CFLAGS")]
    stamp, identity = folder / "nirfuzz.json", [*origin, *compilers, *settings]
    if stamp.exists() and not needs_driver:
        previous = json.loads(stamp.read_text())
        if previous["identity"] == identity and all(map(os.path.exists, previous["tools"])):
            return
    progress("Configuring Mesa")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # Mesa takes the first Python that it finds, which may lack Mako or be a dead pyenv shim.
    python = sys.executable.replace("\\", "\\\\").replace("'", "\\'")
    binaries = "".join(f"{name} = '{python}'\n" for name in sorted(tree.python_names()))
    if needs_driver:
        binaries += _UNUSED_TOOLS
        settings += [f"-D{name}={value}" for name, value in _WITH_A_DRIVER.items()]
    (folder / "python.ini").write_text(f"[binaries]\n{binaries}")
    meson = [sys.executable, "-m", "mesonbuild.mesonmain", "setup", "--wrap-mode=nofallback"]
    if flavour is Flavour.COVERAGE:
        # Meson's own test programs must link too, so they get a callback that does nothing.
        (stub := folder / "untraced.c").write_text("void __sanitizer_cov_trace_pc(void) {}\n")
        run([*shlex.split(os.environ.get("CC", "cc")), "-fPIC", "-c", stub], folder)
        settings += [f"-Dc_args={_TRACED}", f"-Dc_link_args={stub.with_suffix('.o')}"]
    result = run(
        [*meson, "--native-file=python.ini", *settings, folder, tree.root], folder, _ENVIRONMENT
    )
    if result.returncode:
        raise failure("configuring Mesa", result.stdout, folder.parent / "build.log")
    stamp.write_text(json.dumps({"identity": identity, "tools": [sys.executable, _NINJA]}))


def _ninja(folder: Path, targets: list[str], progress: Progress) -> None:
    output = []
    with subprocess.Popen(
        [_NINJA, *targets],
        cwd=folder,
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
                progress("Compiling NIR", int(status[1]), int(status[2]))
    if child.returncode:
        raise failure("compiling Mesa", "".join(output), folder.parent / "build.log")


def _link_command(folder: Path) -> list[str]:
    """That of Mesa's `spirv2nir`, which needs what the bridge needs, whatever the release."""
    targets = json.loads((folder / "meson-info/intro-targets.json").read_text())
    for target in targets:
        if target["name"] == "spirv2nir":
            path = Path(target["filename"][0]).relative_to(folder)
            return shlex.split(run([_NINJA, "-t", "commands", "-s", path], folder).stdout)
    raise NirfuzzError("this Mesa tree does not build spirv2nir, so its libraries are unknown")


def _compile_command(folder: Path) -> list[str]:
    """That of `nir.c`. Empty if the build leaves it out."""
    entries = json.loads((folder / "compile_commands.json").read_text())
    return next((compile_command(e) for e in entries if e["file"].endswith("/nir/nir.c")), [])


def compile_command(entry: dict[str, str]) -> list[str]:
    """One of `compile_commands.json`, less its input, its outputs and its warnings."""
    words, command = iter(shlex.split(entry["command"])), []
    for word in words:
        if word in ("-o", "-c", "-MQ", "-MF"):
            next(words)
        elif word not in ("-MD", _TRACED) and not word.startswith(("-W", "-fdiagnostics-color")):
            command.append(word)
    return command
