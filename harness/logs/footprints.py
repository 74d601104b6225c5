"""What each kind of pass can do to a shader. A step that does more was not that pass alone."""

import re
from collections import Counter

from ...ir.opcodes import ALU_OPS
from ..pass_spec import Barriers, PassSpec
from .sketch import Sketch, is_constant

_ONLY_REMOVE_OR_MOVE = {
    "opt_cse", "opt_dce", "opt_copy_prop", "opt_remove_phis", "opt_dead_cf", "opt_dead_write_vars",
    "opt_copy_prop_vars", "remove_dead_variables", "opt_licm", "opt_gcm", "opt_sink", "opt_move",
    "opt_group_loads", "opt_access", "sweep", "convert_to_lcssa", "lower_vars_to_ssa",
}  # fmt: skip
_ONLY_COMPUTE = re.compile(
    r"opt_(algebraic\w*|constant_folding|reassociate\w*|idiv_const|uub|phi_precision|generate_bfi)"
    r"|lower_(alu\w*|idiv|pack|load_const_to_scalar)"
)
LOWER_THE_INTERFACE = {"lower_explicit_io", "lower_vars_to_explicit_types", "opt_large_constants"}
"""Their results rest on layouts, address formats and constant data, which no dump shows."""

_GLUE = re.compile(r"mov|vec\d+|undefined|phi|deref_\w+|@\w+_reg")


def foreign_changes(spec: PassSpec, before: Sketch, after: Sketch, strict: bool) -> Counter[str]:
    """The parts that `spec` cannot have added and, if `strict`, that it cannot have removed.

    Passes that leave no trace often remove things, which says little if the shader is known.
    """
    added = Counter(
        {p: n for p, n in (after.parts - before.parts).items() if not _GLUE.fullmatch(p)}
    )
    if spec.name in _ONLY_REMOVE_OR_MOVE:
        # Some copy an instruction, and one that resolves a copy may load what it needs.
        return _only(added, {part for part in added if not _is_copied(part, spec, before)})
    if _ONLY_COMPUTE.fullmatch(spec.name):
        changed = added + (before.parts - after.parts) if strict else added
        return _only(changed, {part for part in changed if not _is_arithmetic(part)})
    new = {part for part in added if part not in before.parts}
    return _only(added, {part for part in new if _is_beyond(part, spec)})


def _only(parts: Counter[str], kept: set[str]) -> Counter[str]:
    return Counter({part: count for part, count in parts.items() if part in kept})


def _is_copied(part: str, spec: PassSpec, before: Sketch) -> bool:
    if spec.name in ("lower_vars_to_ssa", "opt_copy_prop_vars"):
        return is_constant(part) or part in ("@load_deref", "@store_deref")
    return spec.name == "opt_remove_phis" and part in before.parts


def _is_arithmetic(part: str) -> bool:
    return bool(
        part in ALU_OPS
        or is_constant(part)
        or _GLUE.fullmatch(part)
        or part.startswith(("@demote", "@terminate", "@load_constant"))
    )


def _is_beyond(part: str, spec: PassSpec) -> bool:
    if part in ALU_OPS:
        does_floats = spec.rewrites_floats or spec.name in ("lower_bool_to_int32", "lower_bit_size")
        return bool(ALU_OPS[part].float_flags) and not does_floats
    if part.startswith("@barrier"):
        return spec.barriers is Barriers.KEEPS
    return part.startswith("the function") or ("atomic" in part and spec.name != "opt_intrinsics")


def interface_change(before: Sketch, after: Sketch) -> str:
    """A change in how the shader meets the outside, which only its driver can make sense of."""
    if gained := sorted(after.interface - before.interface):
        return f"it gains {gained[0]}"
    lost = sorted(before.interface - after.interface)
    # Linking drops the outputs that the next stage ignores.
    if outputs := [way for way in lost if "shader_out" in way or "_output" in way]:
        return f"it loses {outputs[0]}"
    inputs = [way for way in lost if way.startswith(("@load_", "@vulkan_", "a shader_in"))]
    if inputs and any(is_constant(part) and part not in before.parts for part in after.parts):
        return f"a constant may stand in for {inputs[0]}"
    return ""
