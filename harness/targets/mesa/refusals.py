"""Tells a pass that declines what it was given from one that crashes.

Made-up arguments may be ones that no driver would give, and a pass that nobody declared may need
lowerings that it did not get. Mesa's way to say either is an assertion. Only one in the pass's own
file can be such a statement: one in the builder or the validator means that the pass went wrong.
"""

import re
from collections.abc import Callable

from ...model.pass_spec import PassSpec
from ...model.step import Failure
from ...model.verdict import Verdict
from .postmortem import ASSERTION

_STRING = re.compile(r'"((?:\\.|[^"\\])*)"')
_PATH = re.compile(r"(?<![\w.>])[A-Za-z_]\w*(?:(?:->|\.)\w+|\[[^\]]*\])*(?![\w\s]*\()")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9_]*|nir_\w+|true|false|unsigned|int|u?int\d+_t")
_HOLDS_OPTIONS = re.compile(r"\w*(opt|state|param|cfg|conf|data|ctx|key|settings)\w*|[os]|st")
_SHADER_INFO = re.compile(r"(\w+(->|\.))*info\.[\w.]+")
_FORM_OF_IO = re.compile(r"!?\w+->info\.io_lowered")
_UNLOWERED = re.compile(
    r"^!nir_loop_has_continue_construct\(\w+\)$|^\w+->structured$"
    r"|^[\w.>-]+ != nir_(intrinsic_(copy|memcpy)_deref|jump_(halt|return)|instr_type_call)$"
    r"|^\w+->def\.num_components == 1$"
    r"|\".*\b((be|been|not|already|get|are|is) (lowered|scalari[sz]ed|inlined)|unlowered"
    r"|(run|call|lower) .*\b(first|before))",
    re.IGNORECASE,
)


def as_refusal(failure: Failure, spec: PassSpec, fails_on_nothing: Callable[[], bool]) -> Failure:
    """The failure, or a `skipped` one that names the assertion.

    `fails_on_nothing` tells whether the same call meets the same end on an empty shader.
    """
    found = ASSERTION.match(failure.message) if failure.verdict is Verdict.CRASH else None
    if not found or found[1] != spec.source_file:
        return failure
    file, line, _, condition = found.groups()
    paths = [p for p in _PATH.findall(_STRING.sub("", condition)) if not _CONSTANT.fullmatch(p)]
    others = [path for path in paths if not _is_argument(path, spec)]
    is_of_the_shader = _UNLOWERED.search(condition) or (
        others and all(map(_SHADER_INFO.fullmatch, others))
    )
    # Releases differ in the form of I/O that even a declared pass takes.
    if (spec.is_guessed and is_of_the_shader) or _FORM_OF_IO.fullmatch(condition):
        what = "this shader"
    elif spec.c_names and all(path.isidentifier() for path in others):
        # A plain variable may hold an argument, or something of the shader's.
        is_plain = not others and (paths or _names_an_argument(condition, spec))
        if not is_plain and not (spec.is_guessed and fails_on_nothing()):
            return failure
        what = "these arguments"
    else:
        return failure
    message = f"{spec.name} does not take {what}: {file}:{line} asserts `{condition}`"
    return Failure(Verdict.SKIPPED, message, failure.signature)


def _is_argument(path: str, spec: PassSpec) -> bool:
    """`options->bit_size` is one, and `alu->def.bit_size` is not."""
    *holders, last = re.split(r"->|\.", re.sub(r"\[[^\]]*\]", "", path))
    if not holders:
        return last in spec.c_arguments
    is_held = all(name in spec.c_names or _HOLDS_OPTIONS.fullmatch(name) for name in holders)
    return is_held and last in spec.c_names


def _names_an_argument(condition: str, spec: PassSpec) -> bool:
    """As `unreachable("invalid mode")` does."""
    said = " ".join(_STRING.findall(condition))
    return any(re.search(rf"\b{re.escape(name)}\b", said) for name in spec.parameters)
