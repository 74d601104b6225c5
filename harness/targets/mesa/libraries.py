"""Builds NIR's static libraries with Mesa's own Meson files, out of tree."""

import json
import os
import shlex
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...support.programs import Progress, run
from .meson import MesonFolder
from .tree import MesaTree

_SETTINGS = {"optimization": "1", "tools": "nir"}
_WITH_A_DRIVER = {"gallium-drivers": "softpipe", "opengl": "true"}
"""After 26.1, NIR is a stub unless some driver needs it. Nothing of this one is compiled."""
_UNUSED_TOOLS = {"bison": ["echo", "3.8"], "flex": ["echo", "2.6"]}
"""That driver's GLSL compiler asks for them, and for their versions."""


class Flavour(Enum):
    """How a build is instrumented, with the suffix of its default name."""

    PLAIN = ""
    SANITIZERS = "-asan"
    COVERAGE = "-cov"


TRACING_FLAGS = ("-fsanitize-coverage=trace-pc", "-fsanitize-coverage=trace-cmp")
_TRACING_HOOKS = ["pc", "switch", "cmpf", "cmpd"]
_TRACING_HOOKS += [f"{kind}{size}" for kind in ("cmp", "const_cmp") for size in (1, 2, 4, 8)]
_FLAVOUR_SETTINGS = {
    Flavour.PLAIN: {},
    Flavour.SANITIZERS: {"b_sanitize": "address,undefined", "b_lundef": "false"},
    Flavour.COVERAGE: {"b_coverage": "true", "c_args": " ".join(TRACING_FLAGS)},
}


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
    meson, settings = MesonFolder(tree, folder, progress), _SETTINGS | _FLAVOUR_SETTINGS[flavour]
    if not meson.is_configured(settings):
        _configure(meson, settings, flavour)
    # Regenerating first makes the commands read below those of the tree as it is now.
    meson.make(["build.ninja"], "NIR")
    if not (command := _compile_command(meson.folder)):
        _configure(meson, settings, flavour, needs_driver=True)
        command = _compile_command(meson.folder)
    if not command:
        raise NirfuzzError(f"Mesa {tree.version}'s Meson files leave nir.c out of the build")
    # `spirv2nir` needs what the bridge needs, whatever the release.
    if not (tool := meson.file_of("spirv2nir")):
        raise NirfuzzError("this Mesa tree does not build spirv2nir, so its libraries are unknown")
    link = [word for word in meson.command_of(tool) if not word.endswith("untraced.o")]
    libraries = link[max(i for i, word in enumerate(link) if word.endswith(".o")) + 1 :]
    own = [word for word in libraries if word.endswith(".a") and not Path(word).is_absolute()]
    meson.make(own, "NIR")
    return Toolchain(meson.folder, command, link[: link.index("-o")], libraries, flavour)


def _configure(
    meson: MesonFolder, settings: dict[str, str], flavour: Flavour, needs_driver: bool = False
) -> None:
    meson.empty()
    more = dict(_WITH_A_DRIVER) if needs_driver else {}
    if flavour is Flavour.COVERAGE:
        # Meson's own test programs must link too, so they get callbacks that do nothing.
        stub = meson.folder / "untraced.c"
        stub.write_text("".join(f"void __sanitizer_cov_trace_{h}() {{}}\n" for h in _TRACING_HOOKS))
        run([*shlex.split(os.environ.get("CC", "cc")), "-fPIC", "-w", "-c", stub], meson.folder)
        more |= {"c_link_args": str(stub.with_suffix(".o"))}
    meson.configure(settings, more, _UNUSED_TOOLS if needs_driver else {})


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
        elif word not in ("-MD", *TRACING_FLAGS) and not word.startswith(
            ("-W", "-fdiagnostics-color")
        ):
            command.append(word)
    return command
