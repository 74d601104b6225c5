"""Turns text into valid shaders that are ready to run. It is the way into this package."""

from dataclasses import dataclass, field

from ..errors import ParseError, UnsupportedError
from ..nodes import Shader
from .decimals import Rounded, describe_decimals, settle_decimals
from .free_values import bind_free_values
from .headerless import fill_in_headers, header_assumptions
from .layouts import layout_assumptions, make_layouts_explicit
from .leftovers import observe_leftovers
from .parser import is_raw_dump, parse_source
from .scanner import Source
from .type_parser import find_member_uses
from .undeclared import declare_variables


class InvalidResultError(ParseError):
    """Tells a pass's invalid result from bad input: a shader after the first fails validation."""


@dataclass
class Loaded:
    """Valid versions of one shader, and what was assumed in order to read them."""

    shaders: list[Shader]
    assumptions: list[str]
    """What was assumed about all that the text leaves out."""
    decimals: list[list[Rounded]] = field(default_factory=list)
    """For each shader, the floats whose exact bits are a guess."""
    pairings: int = 1
    """In how many ways the results of two snippets may correspond."""

    @property
    def bar_to_proof(self) -> str:
        """What a proof of these shaders would leave open of the text, if anything."""
        if any(self.decimals):
            return "it rounds floats, and only one reading was proved; write their bits in hex"
        return next((note for note in self.assumptions if note.startswith("not checked")), "")


def load(*sources: Source, pairing: int = 0) -> Loaded:
    """Parse and validate versions of one shader, so that they agree on all that is left open.

    `pairing` picks among `Loaded.pairings`, of which the first is the likeliest.
    """
    uses = find_member_uses(source for source in sources if is_raw_dump(source))
    parsed = [parse_source(source, uses) for source in sources]
    assumptions = declare_variables(parsed)
    fill_in_headers(parsed)
    observed, pairings = observe_leftovers(parsed, pairing)
    assumptions += bind_free_values(parsed) + observed
    parsed[0].validate()
    try:
        for result in parsed[1:]:
            result.validate()
    except ParseError as error:
        raise InvalidResultError(error.reason, error.path, error.line, error.column) from error
    shaders = [result.shader for result in parsed]
    decimals = settle_decimals(shaders, [result.decimals for result in parsed])
    assumptions += header_assumptions(parsed) + layout_assumptions(shaders)
    assumptions += describe_decimals([value for values in decimals for value in values])
    for result in parsed:
        if result.is_raw_dump:
            make_layouts_explicit(result.shader)
    return Loaded(shaders, assumptions, decimals, pairings)


def parse(text: str) -> Shader:
    """The valid shader that `text` holds, in our format or as a raw `nir_print` dump.

    Raises `ParseError` for text that is malformed or not valid NIR, and `UnsupportedError` for a
    construct that has no semantics here. A rounded decimal is one, as a shader has exact bits.
    """
    loaded = load(Source(text))
    for value in loaded.decimals[0]:
        raise UnsupportedError(
            f"no semantics for the rounded decimal {value.decimal.text} in '{value.var.name}'; "
            "write its bits in hex"
        )
    return loaded.shaders[0]
