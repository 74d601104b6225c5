"""Builds drivers from a target's tree, and links each again with the hook inside it."""

import hashlib
import json
import re
import shlex
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from ....ir.errors import NirfuzzError
from ...model.driver import Api, Driver
from ...support.programs import Progress, failure, run
from ..mesa.compile_cache import Compiler
from ..mesa.home import BRIDGE_SOURCES, Manifest, target_folder
from ..mesa.libraries import Flavour, Toolchain, compile_command
from ..mesa.meson import MesonFolder
from ..mesa.tree import MesaTree
from .home import NATIVE_SOURCES, BuiltDriver, driver_folder, fingerprint, want_drivers
from .needs import require_packages
from .records import pass_in

# Unoptimised, a driver builds in half the time, and still outruns the checks of its steps.
_SETTINGS = {"optimization": "0", "tools": "drm-shim", "zlib": "enabled"}
_LAST_OF_A_PASS = "nir_validate_progress_finish"
_WRAPPED = ("nir_metadata_set_validation_flag", "nir_validate_shader", _LAST_OF_A_PASS)
_AFTER_A_PASS = re.compile(rb"after [ -~]{1,200}? in [ -~]{1,300}?:\d+(?=\0)")
"""The text that `NIR_PASS` gives the validator."""
_OF_THE_HOOK = ("export", "stage_io", "alu_flags", "words")
_OF_THE_HOST = ("supervisor", "limits", "words", "coverage")


def _settings(drivers: Iterable[Driver]) -> dict[str, str]:
    values = defaultdict[str, set[str]](set)
    for driver in drivers:
        for option, value in driver.meson.items():
            values[option].add(value)
    return _SETTINGS | {option: ",".join(sorted(values[option])) for option in sorted(values)}


def _configure(meson: MesonFolder, settings: dict[str, str]) -> None:
    meson.empty()
    # Mesa's scripts take the program for one word.
    stand_in = shlex.join([sys.executable, "-I", str(Path(__file__).with_name("no_glslang.py"))])
    (glslang := meson.folder / "glslang").write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
    glslang.chmod(0o755)
    meson.configure(settings, {}, {"glslangValidator": [str(glslang)]})


def _options_as_c(names: Iterable[str]) -> str:
    body = "".join(f"   put(out, options->{name});\n" for name in names)
    signature = "void put_options(const nir_shader_compiler_options *options, struct words *out)"
    return f'#include "bridge.h"\n{signature} {{\n{body}}}\n'


class _Linker:
    """Makes the files of one build's drivers."""

    def __init__(self, meson: MesonFolder, target: str, manifest: Manifest) -> None:
        self._meson, self._target = meson, target
        entries = json.loads((meson.folder / "compile_commands.json").read_text())
        command = next(compile_command(e) for e in entries if e["file"].endswith("/nir/nir.c"))
        self._cc = command[: next(n for n, word in enumerate(command) if word.startswith("-"))]
        self._compiler = Compiler(Toolchain(meson.folder, command, [], [], Flavour.PLAIN))
        self._options = _options_as_c(manifest.options)

    @cached_property
    def _hook(self) -> list[Path]:
        """It needs the headers that building a driver generates."""
        options = self._compiler.file_of("options.c", self._options)
        return self._objects(_OF_THE_HOOK, NATIVE_SOURCES / "hook.c", options)

    def _objects(self, of_the_bridge: Iterable[str], *own: Path) -> list[Path]:
        folders = BRIDGE_SOURCES, target_folder(self._target).resolve() / "glue"
        objects = []
        for source in (*own, *(BRIDGE_SOURCES / f"{name}.c" for name in of_the_bridge)):
            result = self._compiler.run(source, "-c", "-O1", *(f"-I{each}" for each in folders))
            if not result.is_clean:
                raise failure("compiling the hook", result.messages, self._meson.log)
            objects.append(result.product)
        return objects

    def _link(self, *command: str | Path) -> None:
        if (result := run(command, self._meson.folder)).returncode:
            raise failure("linking a driver", result.stdout, self._meson.log)

    def _file_of(self, driver: Driver, name: str) -> str:
        if name and not (file := self._meson.file_of(name)):
            raise NirfuzzError(
                f"with {driver.name}'s options, this tree builds nothing named {name}"
            )
        return name and str(file)

    def make(self, driver: Driver, folder: Path) -> None:
        files = [self._file_of(driver, n) for n in (driver.library, driver.loader, driver.shim)]
        self._meson.make(list(filter(None, files)), driver.name)
        library, *others = files
        command = self._meson.command_of(library)
        place = command.index("-o")
        hooked = folder / Path(library).name
        wraps = (f"-Wl,--wrap={name}" for name in _WRAPPED)
        self._link(
            *command[:place], "-o", hooked, *self._hook, *command[place + 2 :], *wraps, "-ldl"
        )
        for file in filter(None, others):
            shutil.copy(self._meson.folder / file, folder)
        api = NATIVE_SOURCES / ("vulkan.c" if driver.api is Api.VULKAN else "opengl.c")
        host = self._objects(_OF_THE_HOST, NATIVE_SOURCES / "host.c", api)
        self._link(*self._cc, "-rdynamic", "-o", folder / "host", *host, "-ldl")
        code = hooked.read_bytes()
        digest = hashlib.sha256(code + repr(driver).encode()).hexdigest()[:12]
        passes = sorted({pass_in(when.decode())[0] for when in _AFTER_A_PASS.findall(code)})
        names = (Path(file).name for file in files)
        BuiltDriver(driver, fingerprint(self._target), digest, passes, *names).save(folder)


def require_buildable(tree: MesaTree, drivers: Sequence[Driver]) -> None:
    if _LAST_OF_A_PASS not in (tree.nir_folder / "nir.h").read_text(errors="replace"):
        raise NirfuzzError(f"Mesa {tree.version} is too old: the hook needs {_LAST_OF_A_PASS}")
    require_packages(drivers)


def _put_in_place(new: Path, folder: Path) -> None:
    """One that has not changed stays, as a campaign may be using it."""
    is_same = False
    with suppress(OSError, ValueError, KeyError, TypeError):
        is_same = BuiltDriver.read(new) == BuiltDriver.read(folder)
    shutil.rmtree(new if is_same else folder, ignore_errors=True)
    if not is_same:
        new.rename(folder)


def _build(target: str, drivers: Sequence[Driver], progress: Progress, build: Path | None) -> None:
    manifest, home = Manifest.load(target), driver_folder(target, "").resolve()
    tree = MesaTree.at(Path(manifest.source))
    require_buildable(tree, drivers)
    want_drivers(target, drivers)
    meson = MesonFolder(tree, build or home.parent / "build", progress)
    if not meson.is_configured(settings := _settings(drivers)):
        _configure(meson, settings)
    meson.make(["build.ninja"], "drivers")
    linker, new = _Linker(meson, target, manifest), home.parent / "new"
    home.mkdir(parents=True, exist_ok=True)
    for driver in drivers:
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        linker.make(driver, new)
        _put_in_place(new, home / driver.name)


def build_drivers(
    target: str, drivers: Sequence[Driver], progress: Progress, build: Path | None = None
) -> None:
    """The target then has just these. `build` is a folder that several targets take turns at."""
    home, kept = driver_folder(target, ""), set[str]()
    with FileLock(target_folder(target) / "drivers.lock"):
        try:
            if drivers:
                _build(target, drivers, progress, build)
            else:
                want_drivers(target, drivers)
            kept = {driver.name for driver in drivers}
        finally:
            # After a failure, no driver of the old tree may pass for one of the new.
            for folder in home.iterdir() if home.exists() else ():
                if folder.name not in kept:
                    shutil.rmtree(folder)
