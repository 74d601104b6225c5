"""Passes on the inputs and outputs of one graphics stage, or of two that are linked."""

from dataclasses import replace
from functools import partial
from typing import Final, TypeAlias

from ...ir.traits import Trait
from ..model.c_call import NEXT_STAGE, SHADER, Arg, Call, Helper, call
from ..model.parameters import Argument, Flags, Number, Switch
from ..model.pass_spec import Footprint
from .declaring import (
    BEFORE_FRAGMENTS,
    DIVERGENT,
    GRAPHICS,
    INLINED,
    REMOVES_DEAD_CODE,
    SIDES,
    declare,
    lowers,
    modes,
    qualifiers,
)

_PLAIN_ACCESSES = INLINED | Trait.COPIES | Trait.INDEXED_COMPONENTS
"""What drivers have lowered by the time that they split, merge or lower an interface."""
_VARIABLES = _PLAIN_ACCESSES | Trait.LOWERED_IO | Trait.SYSTEM_VARIABLES
_LOWERED = INLINED | Trait.IO_VARIABLES | Trait.SYSTEM_VARIABLES
_Steps: TypeAlias = tuple[tuple[str, dict[str, Argument]], ...]
_FOLDED: _Steps = (("opt_constant_folding", {}), ("opt_dce", {}))
"""A constant offset must have become part of the location."""
_SCALAR_ALU: _Steps = (("lower_alu_to_scalar", {}), ("opt_copy_prop", {}), *_FOLDED)
_RESHAPES = Footprint.VARIABLES | Footprint.DEREF_ACCESSES | Footprint.NEW_INTERFACE
_SCALAR_CLEAN_UPS: _Steps = tuple((name, {}) for name in ("opt_copy_prop", "opt_undef", "opt_cse"))
"""It asserts that no undefined value is stored."""
_MOST_UBOS = Number((0, 14, 14))
"""By default none, as in RADV: a load that goes through a descriptor cannot be moved."""
_MEMORY = modes("ubo ssbo global")
_SCALAR_VARIABLES: _Steps = (("lower_io_vars_to_scalar", {}), ("opt_copy_prop", {}), *_FOLDED)
_ONLY_OF_INTRINSICS = (
    Trait.HIGH_HALVES | Trait.MIXED_INTERPOLATION | Trait.EXPLICIT_INPUTS | Trait.CAPTURES
)
"""`nir_unlower_io_to_vars` asserts on the first two and does not know the third. It leaves the last
to the shader's `xfb_info`, for which a case has no place."""
_LINKER = (Arg("spirv"), Arg("uniforms"), Arg("ubos"))
_ENTRY_POINT = Call("nir_shader_get_entrypoint", (SHADER,))

_on_variables = partial(declare, rejects=_VARIABLES, stages=GRAPHICS, footprint=_RESHAPES)
_on_intrinsics = partial(declare, rejects=_LOWERED, stages=GRAPHICS, footprint=_RESHAPES)
_linking_variables = partial(_on_variables, stages=BEFORE_FRAGMENTS, links=True)
_linking_intrinsics = partial(
    _on_intrinsics,
    stages=BEFORE_FRAGMENTS,
    links=True,
    was_void=True,
    rejects=_LOWERED | DIVERGENT,
    adds=Trait.HIGH_HALVES,
    contracts=REMOVES_DEAD_CODE,
    rewrites_floats=True,
)

PASSES: Final = (
    _on_variables(
        "lower_io",
        "varyings",
        call(Helper("lower_inputs_and_outputs")),
        removes=Trait.IO_VARIABLES,
        adds=Trait.LOWERED_IO | Trait.OUTPUT_READS,
        contracts=lowers("io_variables"),
    ),
    _on_variables(
        "lower_io_passes",
        "varyings",
        call("nir_lower_io_passes", False),
        was_void=True,
        undrawn=("renumber_vs_inputs",),
        helper_files=("nir_lower_io_vars_to_temporaries.c",),
        contracts={**REMOVES_DEAD_CODE, **lowers("io_variables")},
        removes=Trait.IO_VARIABLES,
        # Before 26.1 it leaves the outputs in place if the driver can index them.
        adds=Trait.LOWERED_IO | Trait.OUTPUT_READS,
        rewrites_floats=True,
    ),
    _on_variables(
        "lower_io_vars_to_temporaries",
        "varyings",
        call("nir_lower_io_vars_to_temporaries", _ENTRY_POINT, Arg("modes")),
        call("nir_lower_io_to_temporaries", _ENTRY_POINT, True, True),
        aliases=("lower_io_to_temporaries",),
        takes={"modes": SIDES},
        was_void=True,
        stages=GRAPHICS - {"TESS_CTRL"},
        # Its copy of such an input is dead, and `nir_lower_io` asserts that it has been removed.
        rejects=_VARIABLES | Trait.EXPLICIT_INPUTS,
        adds=Trait.COPIES | Trait.WHOLE_COPIES,
    ),
    _on_variables(
        "lower_io_vars_to_scalar",
        "varyings",
        aliases=("lower_io_to_scalar_early",),
        takes={"mask": SIDES},
    ),
    _on_variables(
        "opt_vectorize_io_vars",
        "varyings",
        aliases=("lower_io_to_vector",),
        # It asserts that it is not given a vertex shader's inputs.
        stages=GRAPHICS - {"VERTEX"},
        takes={"mask": SIDES},
        adds=Trait.COPIES | Trait.WHOLE_COPIES,
    ),
    _on_variables(
        "lower_tess_level_array_vars_to_vec",
        "varyings",
        aliases=("vectorize_tess_levels",),
        stages=frozenset({"TESS_CTRL", "TESS_EVAL"}),
        adds=Trait.INDEXED_COMPONENTS,
        contracts=REMOVES_DEAD_CODE,
    ),
    declare(
        "lower_global_vars_to_local",
        "locals",
        rejects=INLINED,
        stages=GRAPHICS,
        contracts=lowers("private_globals"),
    ),
    _on_intrinsics(
        "lower_io_to_scalar",
        "varyings",
        call("nir_lower_io_to_scalar", Arg("mask"), None, None),
        takes={"mask": replace(SIDES, enumerators={**SIDES.enumerators, **_MEMORY.enumerators})},
        contracts=lowers("vector_accesses"),
    ),
    _on_intrinsics(
        "opt_vectorize_io",
        "varyings",
        call("nir_opt_vectorize_io", Arg("modes"), Arg("allow_holes")),
        call("nir_opt_vectorize_io", Arg("modes")),
        takes={"modes": SIDES, "allow_holes": Switch()},
        runs_after=(*_FOLDED, ("lower_io_to_scalar", {})),
    ),
    _on_intrinsics(
        "lower_io_indirect_loads",
        "varyings",
        call("nir_lower_io_indirect_loads", "nir_var_shader_in"),
        undrawn=("modes",),
        contracts=lowers("indirect_inputs"),
        runs_after=_FOLDED,
    ),
    _on_intrinsics(
        "recompute_io_bases",
        "varyings",
        takes={"modes": SIDES},
        runs_after=_FOLDED,
        contracts={"bases": {}},
    ),
    _on_variables(
        "assign_io_var_locations",
        "varyings",
        call(Helper("assign_both_sides")),
        was_void=True,
        contracts={"bases": {}},
    ),
    _on_variables(
        "lower_io_array_vars_to_elements_no_indirects",
        "varyings",
        call(Helper("split_arrays_of_varyings"), Arg("outputs_only")),
        aliases=("lower_io_arrays_to_elements_no_indirects",),
        takes={"outputs_only": Switch()},
        was_void=True,
        runs_after=_FOLDED,
        footprint=_RESHAPES | Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "propagate_invariant",
        "varyings",
        takes={"invariant_prim": Switch(True)},
        rejects=INLINED,
        stages=GRAPHICS,
    ),
    declare(
        "move_output_stores_to_end",
        "varyings",
        # It asserts that no store is inside control flow.
        runs_after=(("lower_io_passes", {}),),
        rejects=INLINED | Trait.HIGH_HALVES,
        stages=frozenset({"VERTEX", "TESS_EVAL"}),
    ),
    _on_intrinsics(
        "unlower_io_to_vars",
        "varyings",
        call(Helper("unlower_inputs_and_outputs")),
        rejects=_LOWERED | _ONLY_OF_INTRINSICS,
        runs_after=_FOLDED,
        contracts=qualifiers(removes_unused_loads=True),
        adds=Trait.IO_VARIABLES | Trait.INDEXED_COMPONENTS,
    ),
    _on_intrinsics(
        "opt_move_to_top",
        "varyings",
        takes={"options": Flags.of("nir_move_to_{}", "entry_block_only top_input_loads")},
    ),
    _linking_variables(
        "remove_unused_varyings", "varyings", call("nir_remove_unused_varyings", NEXT_STAGE)
    ),
    *(
        _linking_variables(name, "varyings", call(f"nir_{name}", NEXT_STAGE), was_void=True)
        for name in ("link_xfb_varyings", "link_varying_precision")
    ),
    _linking_variables(
        "link_opt_varyings",
        "varyings",
        call("nir_link_opt_varyings", NEXT_STAGE),
        runs_after=_SCALAR_VARIABLES,
    ),
    _linking_variables(
        "lower_io_array_vars_to_elements",
        "varyings",
        call("nir_lower_io_array_vars_to_elements", NEXT_STAGE),
        call("nir_lower_io_arrays_to_elements", NEXT_STAGE),
        aliases=("lower_io_arrays_to_elements",),
        was_void=True,
    ),
    _linking_variables(
        "compact_varyings",
        "varyings",
        call("nir_compact_varyings", NEXT_STAGE, Arg("default_to_smooth_interp")),
        takes={"default_to_smooth_interp": Switch(True)},
        was_void=True,
        runs_after=(*_SCALAR_VARIABLES, ("remove_unused_varyings", {})),
    ),
    _linking_intrinsics(
        "opt_varyings_bulk",
        "varyings",
        call(Helper("optimise_varyings"), NEXT_STAGE, Arg("ubos")),
        takes={"ubos": _MOST_UBOS},
        runs_after=_SCALAR_ALU,
    ),
    _linking_intrinsics(
        "opt_varyings",
        "varyings",
        *(
            Call(Helper("ignore_result"), (call("nir_opt_varyings", NEXT_STAGE, *_LINKER, *rest),))
            for rest in ((False,), ())
        ),
        takes={"spirv": Switch(True), "uniforms": Number((0, 4096)), "ubos": _MOST_UBOS},
        # Its header asks for scalar arithmetic too.
        runs_after=(*_SCALAR_ALU, ("lower_io_to_scalar", {}), *_SCALAR_CLEAN_UPS),
    ),
)
