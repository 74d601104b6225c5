"""What each kind of pass can do to a shader. A step that does more was not that pass alone."""

import re
from collections import Counter
from collections.abc import Callable

from ...ir.opcodes import ALU_OPS
from ..model.pass_spec import Barriers, PassSpec
from .sketch import ANY, Sketch, is_constant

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

_MAKE_ANY_INTEGER_CODE = {
    "lower_int64", "lower_bit_size", "lower_bool_to_int32", "lower_64bit_phis", "lower_memcpy",
    "lower_indirect_derefs_to_if_else_trees", "lower_array_deref_of_vec", "lower_goto_ifs",
    "lower_locals_to_regs", "opt_load_store_vectorize", "opt_phi_to_bool", "opt_reassociate_bfi",
    "opt_mqsad", "opt_intrinsics", "opt_uniform_atomics", "opt_uniform_subgroup", "opt_offsets",
    "zero_initialize_shared_memory", "clear_shared_memory", "opt_comparison_pre",
}  # fmt: skip
_ONLY_STEER = {
    "opt_if", "opt_loop", "opt_loop_unroll", "opt_peephole_select", "lower_returns",
    "inline_functions", "lower_continue_constructs",
}  # fmt: skip

_MAKE_BRANCHES = _ONLY_STEER | {
    "lower_memcpy", "lower_indirect_derefs_to_if_else_trees", "lower_array_deref_of_vec",
    "lower_goto_ifs", "lower_int64", "opt_uniform_atomics", "zero_initialize_shared_memory",
    "clear_shared_memory",
}  # fmt: skip
_MAKE_VARIABLES = re.compile(r"split_\w+|inline_functions|lower_(returns|goto_ifs|continue_\w+)")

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
    if _ONLY_COMPUTE.fullmatch(spec.name):
        foreign = _only(added + removed if strict else added, lambda p: not _is_arithmetic(p))
    elif spec.name in _ONLY_REMOVE_OR_MOVE:
        foreign = _only(added, lambda part: not _is_copied(part, spec, before))
    else:
        foreign = Counter(p for p in added if p not in before.parts and _is_beyond(p, spec))
    if not _MAKE_VARIABLES.fullmatch(spec.name):
        foreign.update(f"the variable {name}" for name in after.names - before.names)
    drops_code = (
        spec.name in _ONLY_REMOVE_OR_MOVE | _ONLY_STEER
        or spec.name.startswith("lower_")
        or _ONLY_COMPUTE.fullmatch(spec.name)
    )
    if strict and (foreign or not drops_code):
        # A fault may put one thing in the place of another. Another shader lacks more.
        gone = [part for part in removed if part not in after.parts and not is_constant(part)]
        foreign.update([part for part in gone if foreign or not _PLUMBING.fullmatch(part)][1:])
    return foreign


def _only(parts: Counter[str], is_kept: Callable[[str], bool]) -> Counter[str]:
    return Counter({part: count for part, count in parts.items() if is_kept(part)})


def _is_copied(part: str, spec: PassSpec, before: Sketch) -> bool:
    if spec.name == "opt_copy_prop_vars" and part in ("@load_deref", "@store_deref"):
        return True
    return part in before.parts and (is_constant(part) or spec.name == "opt_remove_phis")


def _is_arithmetic(part: str) -> bool:
    return part in ALU_OPS or part.startswith(
        ("the constant", "@demote", "@terminate", "@load_constant")
    )


def _is_beyond(part: str, spec: PassSpec) -> bool:
    if part.startswith("@barrier"):
        return spec.barriers is Barriers.KEEPS
    if part in ("if", "loop"):
        return spec.name not in _MAKE_BRANCHES
    if part == "a temporary variable":
        return not (_MAKE_VARIABLES.fullmatch(spec.name) or spec.name in _MAKE_BRANCHES)
    if spec.name in _ONLY_STEER and is_constant(part):
        return not _TRUTH.fullmatch(part)
    if spec.name not in _MAKE_ANY_INTEGER_CODE:
        return not _PLUMBING.fullmatch(part)
    does_floats = spec.rewrites_floats or spec.name in ("lower_bool_to_int32", "lower_bit_size")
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
    lost = sorted(before.interface - after.interface)
    # Linking drops the outputs that the next stage ignores.
    if outputs := [way for way in lost if "shader_out" in way or "_output" in way]:
        return f"it loses {outputs[0]}"
    inputs = [way for way in lost if way.startswith(("@load_", "@vulkan_", "a shader_in"))]
    if inputs and any(is_constant(part) and part not in before.parts for part in after.parts):
        return f"a constant may stand in for {inputs[0]}"
    return ""
