"""Finds a target by its name."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...ir.errors import NirfuzzError, nearest_hint
from ..model.driver import DRIVER_MARK, with_driver
from ..model.target import Target
from ..passes.own import OWN_TARGETS
from .drivers.home import built_drivers, fingerprint
from .drivers.roster import shipped_drivers
from .drivers.target import DriverTarget
from .mesa.drift.parts import SPIRV
from .mesa.home import Manifest, built_targets
from .mesa.target import MesaTarget
from .mesa.tree import MesaTree
from .python.modules import names_a_module, passes_in
from .python.target import PythonTarget

_log = logging.getLogger(__name__)

DEFAULT_TARGET = "builtin"


def target_names() -> Sequence[str]:
    return [*OWN_TARGETS, *built_targets()]


def open_target(name: str) -> Target:
    _log.debug("opening the target %s", name)
    if name in OWN_TARGETS:
        description, functions = OWN_TARGETS[name]
        return PythonTarget(
            name, description, {function.__name__: function for function in functions}
        )
    if name in built_targets():
        (target := MesaTarget(name)).lend_names()
        return target
    tree, mark, driver = name.rpartition(DRIVER_MARK)
    if mark and tree in built_targets():
        (of_a_driver := DriverTarget(tree, driver)).lend_names()
        return of_a_driver
    if mark and (driver in shipped_drivers() or tree in OWN_TARGETS):
        open_target(tree).close()
        raise NirfuzzError(f"{tree} has no drivers; give a Mesa build with --target")
    if names_a_module(name):
        return PythonTarget(name, f"the passes of {name}", passes_in(name))
    known = target_names()
    series = name.removeprefix("mesa-")
    if series != name and series.replace(".", "", 1).isdigit():
        advice = f"; build it with: nirfuzz mesa build --debian {series}"
    else:
        advice = nearest_hint(name, known)
    raise NirfuzzError(f"unknown target '{name}' (there are: {', '.join(known)}){advice}")


def drivers_beside(target: Target) -> list[str]:
    """The names of the other targets that are usable drivers of the same tree."""
    tree = target.name.rpartition(DRIVER_MARK)[0] if target.driver else target.name
    built = built_drivers(tree) if tree in built_targets() else {}
    current = (name for name, driver in built.items() if driver.fingerprint == fingerprint(tree))
    return [name for driver in current if (name := with_driver(tree, driver)) != target.name]


def newest_mesa(like: Path | None = None) -> str | None:
    """The name of a usable build, with the opcodes of the tree `like`. Its own build is best."""
    ranks = {}
    for name in built_targets():
        with suppress(NirfuzzError, OSError):
            source = Path((manifest := Manifest.load(name)).source)
            if not like or MesaTree(like).opcode_script == MesaTree(source).opcode_script:
                release = [*map(int, re.findall(r"\d+", manifest.version)[:3])]
                ranks[name] = source == like, SPIRV not in manifest.gaps, release
    return max(ranks, key=ranks.__getitem__, default=None)


def spirv_reader(target: Target) -> Target:
    """`target` if it reads SPIR-V, or else the newest Mesa. That starts no process that lasts."""
    if target.reads_spirv:
        return target
    if not (name := newest_mesa()):
        raise NirfuzzError(
            "SPIR-V and GLSL need a Mesa target, and none is built: see `nirfuzz mesa build --help`"
        )
    return MesaTarget(name)
