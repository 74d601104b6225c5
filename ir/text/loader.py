"""From text to valid shaders that are ready to run."""

from dataclasses import dataclass

from ..errors import ParseError, UnsupportedError
from ..nodes import Intrinsic, Shader
from .layouts import layout_assumptions, make_layouts_explicit
from .parser import Parsed, is_raw_dump, parse_source
from .scanner import Source
from .syntax import COUNT_FIELDS
from .type_parser import find_member_uses

_HEADER_FIELDS = {
    "shader": "stage",
    "workgroup_size": "workgroup_size",
    "float_controls_execution_mode": "float_controls",
    **COUNT_FIELDS,
}
_FOLLOW_FROM_THE_SIZE = {"load_workgroup_size", "load_global_invocation_id", "load_num_subgroups"}


class InvalidResultError(ParseError):
    """The first of several shaders is valid, and a later one parses but is not."""


@dataclass
class Loaded:
    shaders: list[Shader]
    assumptions: list[str]
    """What was assumed about layouts that matter, and about a missing header."""


def load(*sources: Source) -> Loaded:
    """Parse and validate versions of one shader, so that they agree on the layouts left open."""
    uses = find_member_uses(source for source in sources if is_raw_dump(source))
    parsed = [parse_source(source, uses) for source in sources]
    _share_header(parsed)
    parsed[0].validate()
    try:
        for result in parsed[1:]:
            result.validate()
    except ParseError as error:
        raise InvalidResultError(error.reason, error.path, error.line, error.column) from error
    shaders = [result.shader for result in parsed]
    assumptions = _header_assumptions(parsed) + layout_assumptions(shaders)
    for result in parsed:
        if result.is_raw_dump:
            make_layouts_explicit(result.shader)
    return Loaded(shaders, assumptions)


def _lacks_header(parsed: Parsed) -> bool:
    return parsed.is_raw_dump and "shader" not in parsed.header_keys


def _share_header(versions: list[Parsed]) -> None:
    """People often paste the header of only one version."""
    whole = next((version for version in versions if "shader" in version.header_keys), None)
    for version in filter(_lacks_header, versions) if whole else ():
        for key, name in _HEADER_FIELDS.items():
            if whole and key not in version.header_keys:
                setattr(version.shader, name, getattr(whole.shader, name))


def _header_assumptions(versions: list[Parsed]) -> list[str]:
    if not all(_lacks_header(v) and "workgroup_size" not in v.header_keys for v in versions):
        return []
    first, *others = (
        {instr.op for instr in version.shader.instructions() if isinstance(instr, Intrinsic)}
        for version in versions
    )
    for op in (op for ops in others for op in first ^ ops):
        if op.name in _FOLLOW_FROM_THE_SIZE:
            raise UnsupportedError(
                f"the text has no header, and {op.name} depends on it; "
                "add a line such as 'workgroup_size: 64, 1, 1'"
            )
    if any(op.action in ("system_value", "subgroup", "barrier") for op in first):
        return ["the text has no header, so a workgroup of one invocation is assumed"]
    return []


def parse(text: str) -> Shader:
    """The valid shader that `text` holds, in our format or as a raw `nir_print` dump.

    Raises `ParseError` for text that is malformed or not valid NIR, and `UnsupportedError` for a
    construct that has no semantics here.
    """
    return load(Source(text)).shaders[0]
