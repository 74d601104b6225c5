"""Passes on variables, derefs and copies."""

from dataclasses import replace
from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, Helper, Union, call
from ..model.parameters import Flags, Number
from ..model.pass_spec import Footprint
from .declaring import (
    CONSTRUCTS,
    EVERY_MODE,
    NATURAL_LAYOUT,
    REGISTERS,
    REMOVES_DEAD_CODE,
    TEMPS,
    declare,
    lowers,
    modes,
)

_UNSPLIT = Trait.WHOLE_COPIES
"""nir_split_var_copies.c describes the full-length derefs that later passes expect in a copy."""
_UNLOWERED = _UNSPLIT | Trait.INITIALIZERS
_BY_LAYOUT = Trait.MEMCPYS | Trait.REINTERPRETATION | Trait.POINTER_VALUES | Trait.CALLS
"""These rest on the layout of variables, and a pass that picks another changes their meaning."""
_WRITABLE = f"{TEMPS} shared ssbo global"
_VECTOR_ACCESSES = Flags.of(
    "nir_lower_{}",
    "direct_array_deref_of_vec_load indirect_array_deref_of_vec_load "
    "direct_array_deref_of_vec_store indirect_array_deref_of_vec_store",
)

PASSES: Final = (
    declare(
        "opt_memcpy",
        "copies",
        adds=Trait.COPIES | _UNSPLIT | Trait.REINTERPRETATION,
        is_repeated=True,
    ),
    declare(
        "lower_memcpy",
        "copies",
        removes=Trait.MEMCPYS,
        adds=Trait.REINTERPRETATION,
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare("opt_deref", "copies", is_repeated=True),
    declare("split_var_copies", "copies", removes=_UNSPLIT, footprint=Footprint.VARIABLES),
    declare("lower_var_copies", "copies", rejects=_UNSPLIT, removes=Trait.COPIES, is_repeated=True),
    declare("opt_find_array_copies", "locals", adds=Trait.COPIES, is_repeated=True),
    declare(
        "opt_copy_prop_vars",
        "variables",
        rejects=CONSTRUCTS,
        footprint=Footprint.ONLY_MOVES | Footprint.DEREF_ACCESSES,
        is_repeated=True,
    ),
    declare(
        "opt_dead_write_vars",
        "variables",
        rejects=_UNSPLIT,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare("opt_combine_stores", "variables", takes={"modes": modes(_WRITABLE)}, is_repeated=True),
    declare(
        "lower_vars_to_ssa",
        "variables",
        rejects=_UNLOWERED,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "lower_variable_initializers",
        "variables",
        call(
            "nir_lower_variable_initializers",
            Union("nir_variable_mode", ("nir_var_function_temp", "nir_var_shader_temp")),
        ),
        removes=Trait.INITIALIZERS,
    ),
    declare(
        "split_struct_vars",
        "locals",
        takes={"modes": modes(TEMPS)},
        contracts=lowers("variables_of_other_modes"),
        rejects=_UNSPLIT,
        footprint=Footprint.VARIABLES,
        is_repeated=True,
    ),
    declare(
        "split_array_vars",
        "variables",
        takes={"modes": modes(TEMPS)},
        contracts=lowers("variables_of_other_modes"),
        rejects=_UNLOWERED,
        footprint=Footprint.VARIABLES,
        is_repeated=True,
    ),
    declare(
        "shrink_vec_array_vars",
        "locals",
        takes={"modes": modes(TEMPS)},
        contracts=lowers("variables_of_other_modes"),
        rejects=_UNLOWERED,
        is_repeated=True,
    ),
    declare(
        "remove_dead_variables",
        "locals",
        call("nir_remove_dead_variables", Arg("modes"), None),
        takes={"modes": modes(f"{TEMPS} shared")},
        # A copy into a dead variable goes, with its load.
        contracts={**REMOVES_DEAD_CODE, **lowers("variables_of_other_modes")},
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "lower_indirect_derefs_to_if_else_trees",
        "variables",
        takes={"modes": modes(TEMPS), "max_length": Number((16, 2, 4))},
        aliases=("lower_indirect_derefs",),
        contracts=lowers("indirect_accesses"),
        rejects=Trait.COPIES,
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare(
        "lower_array_deref_of_vec",
        "variables",
        call("nir_lower_array_deref_of_vec", Arg("modes"), None, Arg("options")),
        takes={"modes": modes(_WRITABLE), "options": _VECTOR_ACCESSES},
        contracts=lowers("elements_of_vectors"),
        rejects=Trait.COPIES,
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "lower_locals_to_regs",
        "variables",
        call("nir_lower_locals_to_regs", 1),
        rejects=Trait.COPIES | Trait.INITIALIZERS | _BY_LAYOUT,
        adds=REGISTERS,
        footprint=Footprint.INTEGER_CODE,
    ),
    declare(
        "opt_large_constants",
        "tables",
        call("nir_opt_large_constants", NATURAL_LAYOUT, Arg("threshold")),
        takes={"threshold": Number((8, 0, 32))},
        rejects=Trait.COPIES | Trait.INITIALIZERS | Trait.CALLS | Trait.SEVERAL_FUNCTIONS,
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_vars_to_explicit_types",
        "variables",
        call("nir_lower_vars_to_explicit_types", Arg("modes"), NATURAL_LAYOUT),
        takes={"modes": modes(f"{TEMPS} shared")},
        contracts=lowers("variables_of_other_modes"),
        rejects=_BY_LAYOUT,
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_explicit_io",
        "variables",
        call(Helper("lower_derefs_to_addresses"), Arg("modes"), Arg("format")),
        takes={
            "modes": replace(EVERY_MODE, default=modes(f"{TEMPS} shared global").default),
            # Global memory by address, with an offset, with a bound too, or as generic pointers.
            # An odd one packs a buffer's index and offset into 64 bits.
            "format": Number((0, 1, 2, 3), closed=True),
        },
        helper_files=("nir_lower_explicit_io.c",),
        contracts=lowers("derefs_of_modes"),
        rejects=Trait.COPIES | Trait.INITIALIZERS | _BY_LAYOUT,
        adds=Trait.WIDE_BOOLEANS,
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_vars_to_scratch",
        "variables",
        call("nir_lower_vars_to_scratch", Arg("size_threshold"), NATURAL_LAYOUT, NATURAL_LAYOUT),
        call(
            "nir_lower_vars_to_scratch",
            "nir_var_function_temp",
            Arg("size_threshold"),
            NATURAL_LAYOUT,
            NATURAL_LAYOUT,
        ),
        takes={"size_threshold": Number((0, 16, 64))},
        rejects=Trait.INITIALIZERS | Trait.POINTER_VALUES | Trait.REINTERPRETATION,
        adds=Trait.WIDE_BOOLEANS,
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_vec3_to_vec4",
        "variables",
        takes={"modes": modes(f"{TEMPS} shared")},
        rejects=Trait.COPIES | Trait.INITIALIZERS | _BY_LAYOUT,
        adds=Trait.SHARED_WITHOUT_LAYOUT,
        contracts=lowers("triples"),
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_constant_to_temp", "constants", adds=Trait.INITIALIZERS | Trait.REINTERPRETATION
    ),
    declare(
        "sort_variables_by_location",
        "variables",
        takes={"mode": modes("shader_temp shared ssbo ubo")},
        was_void=True,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "sort_variables_with_modes",
        "variables",
        call("nir_sort_variables_with_modes", Helper("by_falling_binding"), Arg("modes")),
        takes={"modes": modes("shader_temp shared ssbo ubo")},
        was_void=True,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare("remove_dead_derefs", "variables", footprint=Footprint.ONLY_MOVES),
    declare("fixup_deref_modes", "copies", was_void=True, footprint=Footprint.ONLY_MOVES),
    declare("fixup_deref_types", "copies", was_void=True, footprint=Footprint.ONLY_MOVES),
)
