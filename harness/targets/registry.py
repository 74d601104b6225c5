"""Finds a target by its name."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress

from ...ir.errors import NirfuzzError, nearest_hint
from ..model.target import Target
from ..passes.own import OWN_TARGETS
from .mesa.drift.parts import SPIRV
from .mesa.home import Manifest, built_targets
from .mesa.target import MesaTarget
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
        return MesaTarget(name)
    if names_a_module(name):
        return PythonTarget(name, f"the passes of {name}", passes_in(name))
    known = target_names()
    series = name.removeprefix("mesa-")
    if series != name and series.replace(".", "", 1).isdigit():
        advice = f"; build it with: nirfuzz mesa build --debian {series}"
    else:
        advice = nearest_hint(name, known)
    raise NirfuzzError(f"unknown target '{name}' (there are: {', '.join(known)}){advice}")


def spirv_reader(target: Target) -> Target:
    """`target` if it reads SPIR-V, or else the newest Mesa. That starts no process that lasts."""
    if target.reads_spirv:
        return target
    versions = {}
    for name in built_targets():
        with suppress(NirfuzzError):
            manifest = Manifest.load(name)
            release = list(map(int, re.findall(r"\d+", manifest.version)[:3]))
            versions[name] = SPIRV not in manifest.gaps, release
    if not versions:
        raise NirfuzzError(
            "SPIR-V and GLSL need a Mesa target, and none is built: see `nirfuzz mesa build --help`"
        )
    return MesaTarget(max(versions, key=versions.__getitem__))
