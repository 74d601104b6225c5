"""Holds a step against its pass's footprint. One that does more was not that pass alone."""

import re
from collections import Counter
from collections.abc import Callable

from ...ir.opcodes import ALU_OPS
from ..model.pass_spec import Barriers, Footprint, PassSpec
from .sketch import ANY, Sketch, is_constant

_DROP_CODE = (
    Footprint.ONLY_MOVES | Footprint.ONLY_STEERS | Footprint.ONLY_COMPUTES | Footprint.LOWERS
)
_TRUTH = re.compile(r"the constant (0|1|true|false|f+)")
_GLUE = re.compile(r"mov|vec\d+|undefined|phi|deref_\w+|@\w+_reg")
_PLUMBING = re.compile(
    r"bcsel|i(not|and|or|add)|[iu]2[iu]\d+|@\w+_deref|@(demote|terminate)\w*|the constant .*"
)
"""What a pass that reshapes control flow or variables may need."""


def foreign_changes(spec: PassSpec, before: Sketch, after: Sketch, strict: bool) -> Counter[str]:
    """The parts that `spec` cannot have added and, if `strict`, that it would hardly have removed.

    Passes that leave no trace often remove things, which says little if the shader is known.
    """
    added, removed = (
        _only(one.parts - other.parts, lambda part: not _GLUE.fullmatch(part))
        for one, other in ((after, before), (before, after))
    )
    if Footprint.ONLY_COMPUTES in spec.footprint:
        foreign = _only(added + removed if strict else added, lambda p: not _is_arithmetic(p))
    elif Footprint.ONLY_MOVES in spec.footprint:
        foreign = _only(added, lambda part: not _is_copied(part, spec, before))
    else:
        foreign = Counter(p for p in added if p not in before.parts and _is_beyond(p, spec))
    if Footprint.VARIABLES not in spec.footprint:
        foreign.update(f"the variable {name}" for name in after.names - before.names)
    drops_code = spec.footprint & _DROP_CODE
    if strict and (foreign or not drops_code):
        # A fault may put one thing in the place of another. Another shader lacks more.
        gone = [part for part in removed if part not in after.parts and not is_constant(part)]
        foreign.update([part for part in gone if foreign or not _PLUMBING.fullmatch(part)][1:])
    return foreign


def _only(parts: Counter[str], is_kept: Callable[[str], bool]) -> Counter[str]:
    return Counter({part: count for part, count in parts.items() if is_kept(part)})


def _is_copied(part: str, spec: PassSpec, before: Sketch) -> bool:
    if Footprint.DEREF_ACCESSES in spec.footprint and part in ("@load_deref", "@store_deref"):
        return True
    return part in before.parts and (is_constant(part) or Footprint.DUPLICATES in spec.footprint)


def _is_arithmetic(part: str) -> bool:
    return part in ALU_OPS or part.startswith(
        ("the constant", "@demote", "@terminate", "@load_constant")
    )


def _is_beyond(part: str, spec: PassSpec) -> bool:
    if part.startswith("@barrier"):
        return spec.barriers is Barriers.KEEPS
    if part in ("if", "loop"):
        return Footprint.BRANCHES not in spec.footprint
    if part == "a temporary variable":
        return not spec.footprint & (Footprint.VARIABLES | Footprint.BRANCHES)
    if Footprint.ONLY_STEERS in spec.footprint and is_constant(part):
        return not _TRUTH.fullmatch(part)
    if Footprint.INTEGER_CODE not in spec.footprint:
        return not _PLUMBING.fullmatch(part)
    does_floats = spec.rewrites_floats or Footprint.FLOAT_CODE in spec.footprint
    is_float = part in ALU_OPS and ALU_OPS[part].float_flags
    return part.startswith("the function") or bool(is_float and not does_floats)


def interface_change(before: Sketch, after: Sketch) -> str:
    """A change in how the shader meets the outside, which only its driver can make sense of."""
    gained = sorted(
        way
        for way in after.interface - before.interface
        if f"{way.partition(' 0x')[0]} {ANY}" not in before.interface
    )
    if gained:
        return f"it gains {gained[0]}"
    # Linking compacts and swaps slots, often outside the macro that leaves a trace.
    for name in sorted(before.slots.keys() & after.slots.keys()):
        if before.slots[name] != after.slots[name]:
            return f"its {name} becomes {after.slots[name]}"
    lost = sorted(before.interface - after.interface)
    # Linking drops the outputs that the next stage ignores.
    if outputs := [way for way in lost if "shader_out" in way or "_output" in way]:
        return f"it loses {outputs[0]}"
    inputs = [way for way in lost if way.startswith(("@load_", "@vulkan_", "a shader_in"))]
    if inputs and any(is_constant(part) and part not in before.parts for part in after.parts):
        return f"a constant may stand in for {inputs[0]}"
    return ""
