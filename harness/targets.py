"""Finds a target by its name."""

from collections.abc import Sequence

from ..ir.errors import NirfuzzError, nearest_hint
from .catalogue import CATALOGUE
from .mesa.home import built_targets
from .mesa.target import MesaTarget
from .pass_spec import PassRequest, parse_passes
from .python_target import PYTHON_TARGETS, PythonTarget
from .target import Target

DEFAULT_TARGET = "builtin"


def target_names() -> Sequence[str]:
    return [*PYTHON_TARGETS, *built_targets()]


def open_target(name: str) -> Target:
    if name in PYTHON_TARGETS:
        return PythonTarget(name, PYTHON_TARGETS[name])
    if name in built_targets():
        return MesaTarget(name)
    known = target_names()
    series = name.removeprefix("mesa-")
    if series != name and series.replace(".", "", 1).isdigit():
        advice = f"; build it with: nirfuzz mesa build --debian {series}"
    else:
        advice = nearest_hint(name, known)
    raise NirfuzzError(f"unknown target '{name}' (there are: {', '.join(known)}){advice}")


def requested_passes(text: str, target: Target) -> list[PassRequest]:
    """A pass that nirfuzz knows and the target lacks is no error here: it is skipped later."""
    return parse_passes(text, list({**CATALOGUE, **target.passes}.values()))
