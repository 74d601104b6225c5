"""A dump as a shader. Each serves two steps, and is parsed once for both where that is sound."""

from dataclasses import dataclass
from functools import cached_property

from ...ir.clone import clone
from ...ir.errors import ParseError, UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.layouts import layout_assumptions, make_layouts_explicit
from ...ir.text.loader import Loaded, load
from ...ir.text.parser import parse_source
from ...ir.text.type_parser import MemberUses, find_member_uses
from .framing import Dump
from .sketch import Sketch


@dataclass
class _Parsed:
    uses: MemberUses
    """The struct members that it was parsed with, which may be more than its own."""
    as_printed: Shader
    laid_out: Shader
    has_decimals: bool


class Version:
    """One dump, parsed and sketched when that is first needed."""

    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self.source = dump.source()
        self.digest = dump.digest()
        self._parsed: _Parsed | None = None
        self._error: UnsupportedError | None = None

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.of(self.source)

    def forget_shader(self) -> None:
        self._parsed = None

    def _parse(self, uses: MemberUses) -> _Parsed:
        if self._parsed is None or self._parsed.uses is not uses:
            parsed = parse_source(self.source, uses)
            parsed.validate()
            make_layouts_explicit(laid_out := clone(parsed.shader))
            self._parsed = _Parsed(uses, parsed.shader, laid_out, bool(parsed.decimals))
        return self._parsed

    def load_with(self, after: "Version") -> Loaded:
        """As `load` would, but recovered structs may keep members that neither uses any longer."""
        if self._error:
            raise self._error.with_traceback(None)
        if not (self.dump.header and after.dump.header):
            return load(self.source, after.source)
        uses = self._parsed.uses if self._parsed else None
        if uses is None or not _covers(uses, find_member_uses([after.source])):
            uses = find_member_uses([self.source, after.source])
        first = self._parse(uses)
        try:
            second = after._parse(uses)
        except UnsupportedError as error:
            after._error = error
            raise
        except ParseError:
            # This tells an invalid result from text that cannot be read.
            return load(self.source, after.source)
        if first.has_decimals or second.has_decimals:
            return load(self.source, after.source)
        assumptions = layout_assumptions([first.as_printed, second.as_printed])
        return Loaded([first.laid_out, second.laid_out], assumptions)


def _covers(known: MemberUses, needed: MemberUses) -> bool:
    return all(members.items() <= known.get(name, {}).items() for name, members in needed.items())
