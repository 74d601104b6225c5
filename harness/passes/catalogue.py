"""The passes that nirfuzz knows: their preconditions, float tier, arguments and C calls.

A `rejects` entry needs an assertion or a stated precondition in Mesa: it hides every failure of
that pass on that construct.
"""

from dataclasses import replace
from typing import Final

from ...ir.traits import Trait
from ..model.pass_spec import Barriers, Flags, Number, Parameter, PassSpec, Switch

_CONSTRUCTS = Trait.CONTINUE_CONSTRUCTS
_COPIES = Trait.COPIES
_UNSPLIT = Trait.WHOLE_COPIES
"""nir_split_var_copies.c describes the full-length derefs that later passes expect in a copy."""
_UNLOWERED = _UNSPLIT | Trait.INITIALIZERS
_BY_LAYOUT = Trait.MEMCPYS | Trait.REINTERPRETATION | Trait.POINTER_VALUES | Trait.CALLS
"""These rest on the layout of variables, and a pass that picks another changes their meaning."""
_DIVERGENT = _CONSTRUCTS | Trait.RETURNS
"""Divergence analysis asserts on these."""
_REGISTERS = Trait.REGISTERS | Trait.REGISTER_ARRAYS
_EARLY = Trait.GOTOS | Trait.WIDE_BOOLEANS | _REGISTERS
"""Drivers structure control flow first, and leave SSA and 1-bit booleans last."""

_MODE_ENUMERATORS = {
    "function_temp": "nir_var_function_temp",
    "shader_temp": "nir_var_shader_temp",
    "shared": "nir_var_mem_shared",
    "ssbo": "nir_var_mem_ssbo",
    "global": "nir_var_mem_global",
    "ubo": "nir_var_mem_ubo",
    "push_const": "nir_var_mem_push_const",
}
_TEMPS = "function_temp shader_temp"
_WRITABLE = f"{_TEMPS} shared ssbo global"


def _modes(names: str) -> Flags:
    return Flags(
        {name: _MODE_ENUMERATORS[name] for name in names.split()}, frozenset(names.split())
    )


def _flags(pattern: str, names: str, on: bool = True) -> Flags:
    enumerators = {name: pattern.format(name) for name in names.split()}
    return Flags(enumerators, frozenset(enumerators if on else ()))


def _pass(
    name: str,
    profile: str,
    *calls: str,
    floats: bool = False,
    rejects: Trait = Trait.NONE,
    accepts: Trait = Trait.NONE,
    removes: Trait = Trait.NONE,
    adds: Trait = Trait.NONE,
    alias: str = "",
    enabled_by: str = "",
    **parameters: Parameter,
) -> PassSpec:
    """Without `calls`, Mesa's function takes the parameters in order, after the shader."""
    aliases = (alias,) if alias else ()
    arguments = ", ".join(["shader", *parameters])
    calls = calls or tuple(f"nir_{known}({arguments})" for known in (name, *aliases))
    rejects = (rejects | _EARLY) & ~(accepts | removes)
    return PassSpec(
        name,
        profile,
        floats,
        rejects,
        removes,
        adds,
        parameters,
        calls,
        aliases,
        tuple(enabled_by.split()),
    )


_MOVABLE = _flags(
    "nir_move_{}",
    "const_undef alu copies comparisons load_ubo load_ssbo load_global load_image "
    "tex_sample tex_load query_image",
)

_CONTROL_FLOW = (
    _pass(
        "opt_if",
        "peeling",
        rejects=_CONSTRUCTS,
        options=_flags("nir_opt_if_{}", "optimize_phi_true_false avoid_64bit_phis", on=False),
    ),
    _pass("opt_loop", "loops", rejects=_CONSTRUCTS),
    _pass("opt_loop_unroll", "loops", rejects=_CONSTRUCTS),
    _pass("opt_dead_cf", "control", rejects=_CONSTRUCTS),
    _pass("opt_remove_phis", "control"),
    _pass("opt_phi_to_bool", "phis"),
    _pass("opt_phi_precision", "phis", floats=True),
    _pass(
        "opt_peephole_select",
        "flattening",
        "nir_opt_peephole_select(shader, &(nir_opt_peephole_select_options){ .limit = limit, "
        ".indirect_load_ok = indirect_load_ok, .expensive_alu_ok = expensive_alu_ok })",
        "nir_opt_peephole_select(shader, limit, indirect_load_ok, expensive_alu_ok)",
        limit=Number((8, 0, 1, 64, 0xFFFFFFFF)),
        indirect_load_ok=Switch(True),
        expensive_alu_ok=Switch(True),
    ),
    _pass(
        "convert_to_lcssa",
        "control",
        rejects=_CONSTRUCTS,
        adds=Trait.POINTER_VALUES,
        skip_invariants=Switch(),
        skip_bool_invariants=Switch(),
    ),
    _pass("lower_continue_constructs", "control", removes=_CONSTRUCTS, accepts=_REGISTERS),
    _pass("lower_returns", "control", rejects=_CONSTRUCTS, removes=Trait.RETURNS),
    _pass(
        "inline_functions",
        "control",
        rejects=Trait.RETURNS | Trait.INITIALIZERS,
        removes=Trait.CALLS,
    ),
    _pass("lower_goto_ifs", "control", removes=Trait.GOTOS, adds=Trait.RETURNS),
)

_CODE_MOTION = (
    _pass("opt_cse", "duplicates", accepts=_EARLY & ~Trait.GOTOS),
    _pass("opt_dce", "default", rejects=_CONSTRUCTS, accepts=_EARLY & ~Trait.GOTOS),
    _pass("opt_copy_prop", "alu", alias="copy_prop", accepts=_EARLY & ~Trait.GOTOS),
    _pass("opt_licm", "loops"),
    _pass("opt_gcm", "control", rejects=_CONSTRUCTS, value_number=Switch(True)),
    _pass("opt_sink", "control", rejects=_CONSTRUCTS, options=_MOVABLE),
    _pass("opt_move", "default", rejects=_CONSTRUCTS, options=_MOVABLE),
    _pass("opt_rematerialize_compares", "selects"),
    _pass("opt_comparison_pre", "idioms", floats=True),
    _pass(
        "opt_group_loads",
        "textures",
        *(
            f"{name}(shader, same_resource_only ? nir_group_same_resource_only : nir_group_all, "
            "max_distance)"
            for name in ("nir_opt_group_loads", "nir_group_loads")
        ),
        same_resource_only=Switch(),
        max_distance=Number((200, 8)),
    ),
    _pass(
        "convert_from_ssa",
        "control",
        # Its reg_for_ssa_def asserts that only phi webs are converted.
        "nir_convert_from_ssa(shader, true, false)",
        "nir_convert_from_ssa(shader, true)",
        rejects=_CONSTRUCTS | Trait.POINTER_VALUES,
        adds=Trait.REGISTERS,
    ),
    replace(
        _pass("sweep", "default", rejects=_CONSTRUCTS, accepts=_EARLY & ~Trait.GOTOS),
        cleans_up_after=("opt_cse", "opt_dce"),
    ),
)

RULE_PASSES: Final = (
    "opt_algebraic",
    "opt_algebraic_late",
    "opt_algebraic_before_ffma",
    "opt_algebraic_before_lower_int64",
    "opt_algebraic_distribute_src_mods",
    "opt_algebraic_integer_promotion",
    "opt_reassociate_matrix_mul",
)
_MADE_BY_RULES = {"opt_algebraic_late": Trait.REPLICATED_DOT_PRODUCTS}

_ARITHMETIC = (
    _pass("opt_constant_folding", "constants", floats=True, accepts=_EARLY & ~Trait.GOTOS),
    *(
        _pass(name, "rules", floats=True, adds=_MADE_BY_RULES.get(name, Trait.NONE))
        for name in RULE_PASSES
    ),
    _pass(
        "opt_reassociate",
        "floats",
        floats=True,
        rejects=_DIVERGENT,
        heuristics=_flags("nir_reassociate_{}", "cse_heuristic scalar_math"),
    ),
    _pass("opt_fp_math_ctrl", "floats", floats=True),
    _pass("opt_generate_bfi", "idioms"),
    _pass("opt_reassociate_bfi", "idioms"),
    _pass("opt_mqsad", "idioms"),
    _pass(
        "lower_idiv",
        "integers",
        "nir_lower_idiv(shader, &(nir_lower_idiv_options){ .allow_fp16 = allow_fp16 })",
        allow_fp16=Switch(),
    ),
    _pass("lower_int64", "wide", floats=True),
    _pass("lower_int64_float_conversions", "wide", floats=True),
    _pass(
        "lower_alu",
        "expansions",
        floats=True,
        rejects=Trait.ODD_SIZED_REVERSALS,
        enabled_by="lower_bitfield_reverse lower_bit_count lower_mul_high "
        "lower_fminmax_signed_zero",
    ),
    _pass(
        "lower_bit_size",
        "narrow",
        "nir_lower_bit_size(shader, widen_small_integers, &bits)",
        bits=Number((32, 16), closed=True),
    ),
    _pass(
        "lower_alu_width",
        "alu",
        "nir_lower_alu_width(shader, width_from_data, &width)",
        floats=True,
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
        width=Number((2, 1, 4), closed=True),
    ),
    _pass(
        "lower_alu_vec8_16_srcs",
        "alu",
        # It has room for results of 4 components, so drivers narrow them first.
        "(nir_lower_alu_width(shader, width_from_data, &width) "
        "? (nir_lower_alu_vec8_16_srcs(shader), true) : nir_lower_alu_vec8_16_srcs(shader))",
        floats=True,
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
        width=Number((4,), closed=True),
    ),
    _pass("opt_undef", "undefs"),
    _pass("lower_undef_to_zero", "undefs"),
    _pass("opt_idiv_const", "integers", min_bit_size=Number((8, 16, 32, 64), closed=True)),
    _pass(
        "opt_uub",
        "ranges",
        "nir_opt_uub(shader, &(nir_opt_uub_options){ .opt_imul = opt_imul })",
        floats=True,
        opt_imul=Switch(),
    ),
    _pass(
        "lower_alu_to_scalar",
        "alu",
        "nir_lower_alu_to_scalar(shader, NULL, NULL)",
        floats=True,
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
    ),
    _pass(
        "opt_vectorize",
        "lanes",
        "nir_opt_vectorize(shader, width_from_data, &width)",
        width=Number((4, 2), closed=True),
    ),
    _pass(
        "lower_phis_to_scalar",
        "control",
        "nir_lower_phis_to_scalar(shader, width ? width_from_data : NULL, &width)",
        "nir_lower_phis_to_scalar(shader, width == 1)",
        width=Number((0, 1, 2), closed=True),
    ),
    _pass("lower_all_phis_to_scalar", "control"),
    _pass("lower_load_const_to_scalar", "constants"),
    _pass("lower_64bit_phis", "control"),
    _pass("lower_pack", "integers"),
    _pass("opt_shrink_vectors", "alu", shrink_start=Switch()),
    _pass("lower_bool_to_int32", "alu", adds=Trait.WIDE_BOOLEANS),
)

_VARIABLES = (
    _pass("opt_memcpy", "copies", adds=_COPIES | _UNSPLIT | Trait.REINTERPRETATION),
    _pass("lower_memcpy", "copies", removes=Trait.MEMCPYS, adds=Trait.REINTERPRETATION),
    _pass("opt_deref", "copies"),
    _pass("split_var_copies", "copies", removes=_UNSPLIT),
    _pass("lower_var_copies", "copies", rejects=_UNSPLIT, removes=_COPIES),
    _pass("opt_find_array_copies", "locals", adds=_COPIES),
    _pass("opt_copy_prop_vars", "variables", rejects=_CONSTRUCTS),
    _pass("opt_dead_write_vars", "variables", rejects=_UNSPLIT),
    _pass("opt_combine_stores", "variables", modes=_modes(_WRITABLE)),
    _pass("lower_vars_to_ssa", "variables", rejects=_UNLOWERED),
    _pass(
        "lower_variable_initializers",
        "variables",
        "nir_lower_variable_initializers(shader, nir_var_function_temp | nir_var_shader_temp)",
        removes=Trait.INITIALIZERS,
    ),
    _pass("split_struct_vars", "locals", rejects=_UNSPLIT, modes=_modes(_TEMPS)),
    _pass("split_array_vars", "variables", rejects=_UNLOWERED, modes=_modes(_TEMPS)),
    _pass("shrink_vec_array_vars", "locals", rejects=_UNLOWERED, modes=_modes(_TEMPS)),
    _pass(
        "remove_dead_variables",
        "locals",
        "nir_remove_dead_variables(shader, modes, NULL)",
        modes=_modes(f"{_TEMPS} shared"),
    ),
    _pass(
        "lower_indirect_derefs_to_if_else_trees",
        "variables",
        alias="lower_indirect_derefs",
        rejects=_COPIES,
        modes=_modes(_TEMPS),
        max_length=Number((16, 2, 4)),
    ),
    _pass(
        "lower_array_deref_of_vec",
        "variables",
        "nir_lower_array_deref_of_vec(shader, modes, NULL, options)",
        rejects=_COPIES,
        modes=_modes(_WRITABLE),
        options=_flags(
            "nir_lower_{}",
            "direct_array_deref_of_vec_load indirect_array_deref_of_vec_load "
            "direct_array_deref_of_vec_store indirect_array_deref_of_vec_store",
        ),
    ),
    _pass(
        "lower_locals_to_regs",
        "variables",
        "nir_lower_locals_to_regs(shader, 1)",
        rejects=_COPIES | Trait.INITIALIZERS | _BY_LAYOUT,
        adds=_REGISTERS,
    ),
    _pass(
        "opt_large_constants",
        "tables",
        "nir_opt_large_constants(shader, glsl_get_natural_size_align_bytes, threshold)",
        rejects=_COPIES | Trait.INITIALIZERS | Trait.CALLS | Trait.SEVERAL_FUNCTIONS,
        threshold=Number((8, 0, 32)),
    ),
    _pass(
        "lower_vars_to_explicit_types",
        "variables",
        "nir_lower_vars_to_explicit_types(shader, modes, glsl_get_natural_size_align_bytes)",
        rejects=_BY_LAYOUT,
        modes=_modes(f"{_TEMPS} shared"),
    ),
    _pass(
        "lower_explicit_io",
        "variables",
        "lower_derefs_to_addresses(shader, modes)",
        rejects=_COPIES | Trait.INITIALIZERS | _BY_LAYOUT,
        adds=Trait.WIDE_BOOLEANS,
        modes=_modes(f"{_TEMPS} shared global"),
    ),
)

_MEMORY = (
    _pass(
        "opt_load_store_vectorize",
        "buffers",
        "nir_opt_load_store_vectorize(shader, &(nir_load_store_vectorize_options){ "
        ".callback = wide ? fits_a_wide_access : fits_one_access, .modes = modes, "
        ".robust_modes = robust ? modes : 0, "
        ".round_up_components = wide ? next_power_of_two : NULL })",
        "nir_opt_load_store_vectorize(shader, &(nir_load_store_vectorize_options){ "
        ".callback = wide ? fits_a_wide_access : fits_one_access, .modes = modes, "
        ".robust_modes = robust ? modes : 0 })",
        rejects=_COPIES | Trait.MEMCPYS | Trait.SHARED_WITHOUT_LAYOUT,
        adds=Trait.REINTERPRETATION,
        modes=_modes("ssbo global shared ubo push_const"),
        wide=Switch(),
        robust=Switch(),
    ),
    _pass("opt_load_store_update_alignments", "buffers"),
    _pass(
        "opt_offsets",
        "buffers",
        "nir_opt_offsets(shader, &(nir_opt_offsets_options){ .uniform_max = limit, "
        ".shared_max = limit, .shared_atomic_max = limit, .buffer_max = limit })",
        limit=Number((0xFFFF, 16)),
    ),
    replace(
        _pass(
            "opt_access",
            "buffers",
            "nir_opt_access(shader, &(nir_opt_access_options){ .is_vulkan = is_vulkan })",
            rejects=_COPIES | Trait.MEMCPYS,
            is_vulkan=Switch(True),
        ),
        # It takes the shader to be the only writer.
        barriers=Barriers.CHANGES,
    ),
    replace(_pass("opt_barrier_modes", "barriers", rejects=Trait.CALLS), barriers=Barriers.CHANGES),
    replace(
        _pass(
            "opt_acquire_release_barriers",
            "barriers",
            "nir_opt_acquire_release_barriers(shader, SCOPE_DEVICE)",
            rejects=Trait.CALLS,
        ),
        barriers=Barriers.CHANGES,
    ),
    _pass("opt_shrink_stores", "buffers", shrink_image_store=Switch(True)),
    replace(
        _pass("lower_memory_model", "barriers", rejects=_CONSTRUCTS | Trait.CALLS),
        barriers=Barriers.LOWERS_MEMORY_MODEL,
    ),
    replace(
        _pass("opt_combine_barriers", "barriers", "nir_opt_combine_barriers(shader, NULL, NULL)"),
        barriers=Barriers.CHANGES,
    ),
    *(
        replace(
            _pass(
                name,
                "buffers",
                f"{guard}nir_{name}(shader, MIN2(shader->info.shared_size, limit) & -chunk_size, "
                "chunk_size)",
                # Every invocation must reach the barrier that it adds.
                rejects=Trait.RETURNS | Trait.HALTS | Trait.CALLS,
                chunk_size=Number((4, 8, 16), closed=True),
                limit=Number((1 << 16, 16), closed=True),
            ),
            barriers=Barriers.CHANGES,
        )
        for name, guard in (
            # It asserts that there is something to do.
            ("zero_initialize_shared_memory", "shader->info.shared_size >= chunk_size && "),
            ("clear_shared_memory", ""),
        )
    ),
    _pass("lower_reg_intrinsics_to_ssa", "control", removes=Trait.REGISTERS, accepts=_REGISTERS),
)

_SUBGROUPS = (
    _pass(
        "opt_intrinsics",
        "atomics",
        enabled_by="has_atomic_isub has_atomic_load_store optimize_quad_vote_to_reduce",
    ),
    _pass("opt_non_uniform_access", "bindings", rejects=_DIVERGENT),
    _pass(
        "opt_uniform_atomics",
        "subgroups",
        "nir_opt_uniform_atomics(shader, false)",
        rejects=_DIVERGENT,
    ),
    _pass(
        "opt_uniform_subgroup",
        "subgroups",
        "nir_opt_uniform_subgroup(shader, &(nir_lower_subgroups_options){ .subgroup_size = 32, "
        ".ballot_bit_size = 32, .ballot_components = ballot_components })",
        rejects=_DIVERGENT,
        ballot_components=Number((1, 4), closed=True),
    ),
)

FLAG_DROPPERS: Final = frozenset({"opt_fp_math_ctrl"})
"""Passes whose whole effect is on float flags, which an ordinary run of the result ignores."""
ZEROES_AT_THE_END: Final = {"zero_initialize_shared_memory": False, "clear_shared_memory": True}
"""Passes that zero shared memory, and whether after the shader's own code."""

CATALOGUE: Final = {
    spec.name: spec
    for spec in (*_CONTROL_FLOW, *_CODE_MOTION, *_ARITHMETIC, *_VARIABLES, *_MEMORY, *_SUBGROUPS)
}

CONSTANT_FOLDER: Final = CATALOGUE["opt_constant_folding"]

LOWERINGS: Final[dict[Trait, PassSpec]] = {
    trait: spec for spec in CATALOGUE.values() for trait in spec.removes
}
"""The pass that rids a shader of each construct."""


def undeclared_pass(name: str, function: str, in_default_set: bool) -> PassSpec:
    """A pass known only by its C function. It gets the most cautious preconditions and tier."""
    return PassSpec(
        name,
        rewrites_floats=True,
        rejects=_EARLY | _CONSTRUCTS,
        calls=(f"{function}(shader)",),
        in_default_set=in_default_set,
        barriers=Barriers.UNKNOWN,
    )
