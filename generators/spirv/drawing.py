"""Draws shaders that SPIR-V can say, and that a device can take."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Final

from ...ir.flags import AluFlag, Mode
from ...ir.nodes import Alu, Deref, Shader, Tex, as_deref
from ...ir.stages import Stage
from ...ir.traits import Trait
from ...ir.types import Indexable, Struct, bare
from ..choices import Choices
from ..profiles import Limits
from ..program import generate
from .arithmetic import has_opcode
from .assembly import NotExpressibleError
from .layouts import with_standard_layout
from .memory import ATOMICS
from .variables import BUILT_INS
from .writer import write_spirv

PIPELINES: Final = ((Stage.COMPUTE,), (Stage.VERTEX, Stage.FRAGMENT))
PROFILES: Final = (
    "default", "alu", "integers", "floats", "ranges", "control", "loops", "phis", "selects",
    "variables", "locals", "buffers", "workgroup", "varyings", "sampling", "stages",
)  # fmt: skip
"""Those that are about something that SPIR-V has."""

_AVOIDED = (
    Trait.GOTOS | Trait.HALTS | Trait.CALLS | Trait.MEMCPYS | Trait.REGISTERS
    | Trait.REGISTER_ARRAYS | Trait.POINTER_VALUES | Trait.REINTERPRETATION | Trait.LOWERED_IO
    | Trait.SYSTEM_VARIABLES | Trait.SAMPLER_VARIABLES | Trait.EXPLICIT_INPUTS
)  # fmt: skip
_NAMES = {*BUILT_INS, "load_workgroup_size", *(f"atomic_{name}" for name in ATOMICS)}
_OF_GRAPHICS = ("varyings", "sampling", "stages")
_MOST_ATTEMPTS = 400
_CAPABILITY = re.compile(r"^OpCapability (\w+)$", re.MULTILINE)


def limits_for(lacks: Collection[str]) -> Limits:
    """`lacks` are the capabilities that a device is without."""
    sizes = {32, *(bits for bits in (8, 16, 64) if f"Int{bits}" not in lacks)}

    def knows(name: str) -> bool:
        named = {
            int(bits) for bits in re.findall(r"(?:(?<=\D2[fiu])|(?<=pack_)|(?<=\d_\dx))\d+", name)
        }
        return name in _NAMES or (has_opcode(name) and named <= sizes)

    return Limits(_AVOIDED, knows, is_for_spirv=True, sizes=frozenset(sizes))


def draw_profile(choices: Choices, stages: Sequence[Stage]) -> str:
    unsuited = _OF_GRAPHICS if Stage.COMPUTE in stages else ("workgroup",)
    return choices.pick([profile for profile in PROFILES if profile not in unsuited])


def draw_for_spirv(
    choices: Choices, profile: str, size: int, stages: Sequence[Stage], lacks: Collection[str] = ()
) -> Shader:
    """The generator keeps to most of what is needed. What it still gets wrong is drawn again."""
    limits = limits_for(lacks)
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        shader = generate(choices, profile, size, limits, stages=stages)
        preserves = "SignedZeroInfNanPreserve" not in lacks and choices.chance(0.6)
        for stage in shader.stages:
            say_only_what_spirv_can(stage, preserves)
        with suppress(NotExpressibleError):
            needed = {c for stage in shader.stages for c in _CAPABILITY.findall(write_spirv(stage))}
            if needed.isdisjoint(lacks):
                return shader
        # A smaller one has less to get wrong.
        size -= size // 8 * (attempt % 20 == 0)
    raise NotExpressibleError(f"any of {_MOST_ATTEMPTS} shaders of the profile '{profile}'")


def say_only_what_spirv_can(stage: Shader, preserves: bool) -> None:
    """Changes what the generator has no need to keep: flags, layouts and samplers' numbers."""
    stage.float_controls, stage.options = 0, {}
    for var in stage.all_variables():
        if var.mode & (Mode.SSBO | Mode.UBO | Mode.PUSH_CONST):
            var.type = with_standard_layout(var.type, var.mode == Mode.UBO)
        else:
            var.type = bare(var.type)
    for instr in stage.own_instructions():
        if isinstance(instr, Alu) and instr.op.float_flags:
            is_exact = instr.flags & AluFlag.EXACT == AluFlag.EXACT
            instr.flags = (
                AluFlag.EXACT * is_exact | AluFlag.PRESERVE * preserves
            ) & instr.op.float_flags
        elif isinstance(instr, Tex):
            instr.params = instr.params._replace(
                sampler=instr.params.texture * instr.params.uses_sampler
            )
        elif isinstance(instr, Deref):
            _retype(instr)


def _retype(deref: Deref) -> None:
    if deref.var:
        deref.type = deref.var.type
    elif deref.kind != "cast":
        whole = as_deref(deref.srcs[0]).type
        if isinstance(whole, Struct):
            deref.type = whole.fields[deref.field].type
        elif isinstance(whole, Indexable):
            deref.type = whole.element
