"""Reads the lists of passes that users write, on the command line and in case files."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from ...ir.errors import NirfuzzError, nearest_hint
from ..model.parameters import Argument
from ..model.pass_spec import PassCall, PassRequest, PassSpec
from ..model.target import Target
from .catalogue import CATALOGUE

EXAMPLE: Final = "opt_cse,opt_peephole_select(limit=8)"

_REQUEST = re.compile(r"\s*(\w+)\s*(?:\(([^()]*)\))?\s*(?:,|$)")


class NoSuchArgumentError(NirfuzzError):
    """A slip, or an option that only another tree's pass has."""


def requested_passes(text: str, target: Target) -> list[PassRequest]:
    """A pass that nirfuzz knows and the target lacks is no error here: it is skipped later."""
    return parse_passes(text, list({**CATALOGUE, **target.passes}.values()))


def saved_chain(text: str, target: Target) -> list[PassCall]:
    """That of a case file.

    Its arguments may be those of some Mesa tree, which the catalogue does not know. So they are
    not read for a pass that the target lacks, nor for a namesake of Mesa's pass that takes none.
    """
    known = {**target.passes, **CATALOGUE}
    # A Mesa tree's pass takes the catalogue's arguments, and may take more.
    known |= target.passes if target.origin else {}
    chain = []
    for spec, arguments in _named_passes(text, list(known.values())):
        own = target.passes.get(spec.name)
        is_read = own is not None and (target.origin or own.parameters)
        given = _parse_arguments(spec, arguments) if is_read else {}
        chain.append(PassRequest(own or spec, given).call())
    return chain


def parse_passes(text: str, known: Sequence[PassSpec]) -> list[PassRequest]:
    """Read a list such as `EXAMPLE`. A `nir_` prefix is allowed."""
    named = _named_passes(text, known)
    return [PassRequest(spec, _parse_arguments(spec, arguments)) for spec, arguments in named]


def _named_passes(text: str, known: Sequence[PassSpec]) -> Iterator[tuple[PassSpec, str]]:
    """Each with the text between its brackets."""
    by_name = {name: spec for spec in known for name in (spec.name, *spec.aliases)}
    position = 0
    while not position or position < len(text):
        found = _REQUEST.match(text, position)
        if found is None:
            raise NirfuzzError(
                f"cannot read the pass list '{text}' at column {position + 1}; "
                f"write it as in {EXAMPLE}"
            )
        position = found.end()
        name = found[1] if found[1] in by_name else found[1].removeprefix("nir_")
        if name not in by_name:
            raise NirfuzzError(f"unknown pass '{found[1]}'{nearest_hint(name, by_name)}")
        yield by_name[name], found[2] or ""


def _parse_arguments(spec: PassSpec, text: str) -> dict[str, Argument]:
    given: dict[str, Argument] = {}
    for item in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in item.partition("="))
        if name not in spec.parameters:
            takes = ", ".join(f"{known}=" for known in spec.parameters) or "none"
            raise NoSuchArgumentError(f"{spec.name} has no argument '{name}'; it takes {takes}")
        try:
            given[name] = spec.parameters[name].parse(value)
        except ValueError as error:
            raise NirfuzzError(f"{name} of {spec.name} must be {error}, not '{value}'") from error
    return given
