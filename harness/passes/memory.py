"""Passes on accesses by offset, barriers, shared memory and registers."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import AddressOf, Arg, Expression, Helper, Options, When, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Barriers, Footprint
from .declaring import (
    CONSTRUCTS,
    EVERY_MODE,
    LATE_FORMS,
    REGISTERS,
    REMOVES_DEAD_CODE,
    declare,
    lowers,
    modes,
    qualifiers,
)

_VECTORIZER: dict[str, Expression] = {
    "callback": When(Arg("wide"), Helper("fits_a_wide_access"), Helper("fits_one_access")),
    "modes": Arg("modes"),
    "robust_modes": When(Arg("robust"), Arg("modes"), 0),
}
_ROUNDING: dict[str, Expression] = {
    "round_up_components": When(Arg("wide"), Helper("next_power_of_two"), None)
}
_OFFSET_LIMITS = dict.fromkeys(
    ("uniform_max", "shared_max", "shared_atomic_max", "buffer_max"), Arg("limit")
)
_ZEROED = call(Helper("shared_bytes_to_zero"), Arg("limit"), Arg("chunk_size")), Arg("chunk_size")
_CHUNKS = {
    "chunk_size": Number((4, 8, 16), closed=True),
    "limit": Number((1 << 16, 16), closed=True),
}
_OFFSET_MODES = {**EVERY_MODE.enumerators, "constant": "nir_var_mem_constant"}
_BY_OFFSET = Flags(_OFFSET_MODES, frozenset(_OFFSET_MODES), EVERY_MODE.c_type)
_ACCESS_STYLES = Number(tuple(range(7)), closed=True)
"""0: up to four aligned parts of up to a word. 1: one scalar. 2: two parts of up to 64 bits.

From 3 on, a load takes whole words and shifts them: by word, by pairs, or with `alignbyte_amd`.
With 6 a store to shared memory does too, through atomics.
"""
_EARLY_EXITS = Trait.RETURNS | Trait.HALTS | Trait.CALLS
"""Every invocation must reach the barrier that a zeroing pass adds."""

PASSES: Final = (
    declare(
        "opt_load_store_vectorize",
        "buffers",
        *(
            call(
                "nir_opt_load_store_vectorize", Options("nir_load_store_vectorize_options", fields)
            )
            for fields in (_VECTORIZER | _ROUNDING, _VECTORIZER)
        ),
        takes={
            "modes": modes("ssbo global shared ubo push_const"),
            "wide": Switch(),
            "robust": Switch(),
        },
        # The first promises that reading past an end is harmless. The second brings AMD's loads.
        undrawn=("bounds_checked_modes", "has_shared2_amd"),
        rejects=Trait.COPIES | Trait.MEMCPYS | Trait.SHARED_WITHOUT_LAYOUT,
        adds=Trait.REINTERPRETATION,
        footprint=Footprint.INTEGER_CODE,
        is_repeated=True,
        contracts=qualifiers(is_robust="robust", robust_modes="modes"),
    ),
    declare("opt_load_store_update_alignments", "buffers"),
    declare(
        "opt_offsets",
        "buffers",
        call("nir_opt_offsets", Options("nir_opt_offsets_options", _OFFSET_LIMITS)),
        takes={"limit": Number((0xFFFF, 16, 0))},
        footprint=Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare(
        "opt_access",
        "buffers",
        call("nir_opt_access", options("nir_opt_access_options", is_vulkan=Arg("is_vulkan"))),
        takes={"is_vulkan": Switch(True)},
        rejects=Trait.COPIES | Trait.MEMCPYS,
        # It takes the shader to be the only writer.
        barriers=Barriers.RULES_OUT_WRITERS,
        footprint=Footprint.ONLY_MOVES,
        contracts=qualifiers(images_alias_buffers="is_vulkan", ignores_lowered_accesses=True),
    ),
    declare(
        "opt_barrier_modes",
        "barriers",
        rejects=Trait.CALLS,
        barriers=Barriers.CHANGES,
        # Mesa's source says that it must run before derefs are lowered.
        contracts={"ordering": {"sees_only_derefs": True, "unorders_unused_atomics": False}},
    ),
    declare(
        "opt_acquire_release_barriers",
        "barriers",
        call("nir_opt_acquire_release_barriers", "SCOPE_DEVICE"),
        rejects=Trait.CALLS,
        barriers=Barriers.CHANGES,
        contracts={"ordering": {"sees_only_derefs": False, "unorders_unused_atomics": True}},
    ),
    declare(
        "opt_shrink_stores", "buffers", takes={"shrink_image_store": Switch(True)}, is_repeated=True
    ),
    declare(
        "lower_memory_model",
        "barriers",
        rejects=CONSTRUCTS | Trait.CALLS,
        barriers=Barriers.LOWERS_MEMORY_MODEL,
    ),
    declare(
        "opt_combine_barriers",
        "barriers",
        call("nir_opt_combine_barriers", None, None),
        # It is no filter: it must merge the two barriers itself.
        undrawn=("combine_cb",),
        barriers=Barriers.CHANGES,
    ),
    declare(
        "zero_initialize_shared_memory",
        "buffers",
        # It asserts that there is something to do.
        When(
            call(Helper("has_shared_bytes"), Arg("chunk_size")),
            call("nir_zero_initialize_shared_memory", *_ZEROED),
            False,
        ),
        takes=_CHUNKS,
        rejects=_EARLY_EXITS,
        barriers=Barriers.CHANGES,
        contracts={"zeroing": {"at_the_end": False}},
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "clear_shared_memory",
        "buffers",
        call("nir_clear_shared_memory", *_ZEROED),
        takes=_CHUNKS,
        rejects=_EARLY_EXITS,
        barriers=Barriers.CHANGES,
        contracts={"zeroing": {"at_the_end": True}},
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "lower_mem_access_bit_sizes",
        "bytes",
        call(
            "nir_lower_mem_access_bit_sizes",
            options(
                "nir_lower_mem_access_bit_sizes_options",
                callback=Helper("legal_access"),
                modes=Arg("modes"),
                may_lower_unaligned_stores_to_atomics=True,
                cb_data=AddressOf("style"),
            ),
        ),
        takes={"modes": _BY_OFFSET, "style": _ACCESS_STYLES},
        # It asserts that an offset which it must round is in bytes.
        rejects=Trait.SHIFTED_OFFSETS,
        # A wider load passes its range, but only by bytes that it then shifts out.
        contracts={**lowers("access_sizes"), **qualifiers(drops="range")},
        footprint=Footprint.INTEGER_CODE,
    ),
    declare(
        "lower_wrmasks", "bytes", contracts=lowers("write_masks"), footprint=Footprint.INTEGER_CODE
    ),
    declare(
        "lower_robust_access",
        "buffers",
        call("nir_lower_robust_access", Helper("can_be_made_robust"), None),
        undrawn=("data",),
        checks_bounds=True,
        contracts=lowers("unchecked_accesses"),
        footprint=Footprint.INTEGER_CODE | Footprint.BRANCHES,
    ),
    declare(
        "lower_ubo_vec4",
        "bytes",
        contracts=lowers("loads_by_byte"),
        footprint=Footprint.INTEGER_CODE,
        is_costly=True,
    ),
    declare(
        "lower_scratch_to_var",
        "bytes",
        # It gives each function a scratch of its own, and ends with a loop of optimisations.
        rejects=Trait.CALLS | CONSTRUCTS | Trait.WHOLE_COPIES | Trait.INITIALIZERS,
        rewrites_floats=True,
        contracts={**lowers("scratch_accesses"), **REMOVES_DEAD_CODE},
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_atomics",
        "atomics",
        call("nir_lower_atomics", Helper("has_no_loop_form")),
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
    ),
    declare(
        "opt_preamble",
        "flattening",
        call(Helper("hoist_uniform_values"), Arg("storage")),
        takes={"storage": Number((64, 4, 512), closed=True)},
        helper_files=("nir_opt_preamble.c",),
        rejects=CONSTRUCTS | _EARLY_EXITS | Trait.SEVERAL_FUNCTIONS,
        adds=Trait.CALLS | Trait.SEVERAL_FUNCTIONS,
        footprint=Footprint.NEW_INTERFACE,
    ),
    declare(
        "lower_vec_to_regs",
        "alu",
        call("nir_lower_vec_to_regs", None, None),
        adds=Trait.REGISTERS,
        accepts=LATE_FORMS,
        contracts=lowers("vectors"),
    ),
    declare(
        "legacy_trivialize",
        "floats",
        takes={"fuse_fabs": Switch()},
        declarations=('#include "nir_legacy.h"',),
        runs_after=(("convert_from_ssa", {}),),
        accepts=LATE_FORMS,
        was_void=True,
        footprint=Footprint.DUPLICATES,
    ),
    declare(
        "trivialize_registers",
        "control",
        runs_after=(("convert_from_ssa", {}),),
        accepts=LATE_FORMS,
        was_void=True,
    ),
    declare("lower_reg_intrinsics_to_ssa", "control", removes=Trait.REGISTERS, accepts=REGISTERS),
)
