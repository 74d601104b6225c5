"""Finds a target by its name."""

from collections.abc import Sequence

from ...ir.errors import NirfuzzError, nearest_hint
from ...ir.passes import historic, lower_memory_model, opt_cse, opt_if, opt_memcpy, sweep
from ..model.pass_spec import PassCall, PassRequest, parse_passes
from ..model.target import Target
from ..passes.catalogue import CATALOGUE
from .mesa.home import built_targets
from .mesa.target import MesaTarget
from .python.modules import names_a_module, passes_in
from .python.target import PythonTarget

DEFAULT_TARGET = "builtin"

_OWN_TARGETS = {
    "builtin": ("five passes in Python", [opt_if, opt_memcpy, opt_cse, lower_memory_model, sweep]),
    "historic": (
        "the same, with the defects of their first published versions",
        [
            historic.opt_if,
            historic.opt_memcpy,
            opt_cse,
            historic.lower_memory_model,
            historic.sweep,
        ],
    ),
}


def target_names() -> Sequence[str]:
    return [*_OWN_TARGETS, *built_targets()]


def open_target(name: str) -> Target:
    if name in _OWN_TARGETS:
        description, functions = _OWN_TARGETS[name]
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


def requested_passes(text: str, target: Target) -> list[PassRequest]:
    """A pass that nirfuzz knows and the target lacks is no error here: it is skipped later."""
    return parse_passes(text, list({**CATALOGUE, **target.passes}.values()))


def saved_chain(text: str, target: Target) -> list[PassCall]:
    """That of a case file. Arguments for Mesa's pass are dropped for a namesake that takes none."""
    return [
        PassRequest(target.passes.get(request.spec.name, request.spec), request.given).call()
        for request in parse_passes(text, list({**target.passes, **CATALOGUE}.values()))
    ]
