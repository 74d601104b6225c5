"""Turns text into valid shaders that are ready to run. It is the way into this package."""

from dataclasses import dataclass

from ..errors import ParseError
from ..nodes import Shader
from .headerless import fill_in_headers, header_assumptions
from .layouts import layout_assumptions, make_layouts_explicit
from .parser import is_raw_dump, parse_source
from .scanner import Source
from .type_parser import find_member_uses


class InvalidResultError(ParseError):
    """Tells a pass's invalid result from bad input: a shader after the first fails validation."""


@dataclass
class Loaded:
    """Valid versions of one shader, and what was assumed in order to read them."""

    shaders: list[Shader]
    assumptions: list[str]
    """What was assumed about layouts that matter, and about a missing header."""


def load(*sources: Source) -> Loaded:
    """Parse and validate versions of one shader, so that they agree on the layouts left open."""
    uses = find_member_uses(source for source in sources if is_raw_dump(source))
    parsed = [parse_source(source, uses) for source in sources]
    fill_in_headers(parsed)
    parsed[0].validate()
    try:
        for result in parsed[1:]:
            result.validate()
    except ParseError as error:
        raise InvalidResultError(error.reason, error.path, error.line, error.column) from error
    shaders = [result.shader for result in parsed]
    assumptions = header_assumptions(parsed) + layout_assumptions(shaders)
    for result in parsed:
        if result.is_raw_dump:
            make_layouts_explicit(result.shader)
    return Loaded(shaders, assumptions)


def parse(text: str) -> Shader:
    """The valid shader that `text` holds, in our format or as a raw `nir_print` dump.

    Raises `ParseError` for text that is malformed or not valid NIR, and `UnsupportedError` for a
    construct that has no semantics here.
    """
    return load(Source(text)).shaders[0]
