"""The passes that prepare an imported shader, as a Vulkan driver's front end would."""

from typing import Final

from ..model.c_call import Expression, Helper, call
from .catalogue import CATALOGUE

PREPARATION: Final[tuple[tuple[Expression, ...], ...]] = (
    (call("nir_lower_variable_initializers", "nir_var_function_temp"),),
    CATALOGUE["lower_returns"].calls,
    CATALOGUE["inline_functions"].calls,
    (call("nir_remove_non_entrypoints"),),
    CATALOGUE["opt_copy_prop"].calls,
    CATALOGUE["opt_deref"].calls,
    (call("nir_lower_variable_initializers", "nir_var_shader_temp"),),
)
"""It leaves one function, and no initialisers of temporaries. Each step lists its C calls."""
BEFORE_EXPORT: Final[tuple[tuple[Expression, ...], ...]] = (
    (call("nir_lower_variable_initializers", "nir_var_shader_out"),),
    (call(Helper("split_blocks_of_varyings")),),
    (call("nir_lower_system_values"),),
)
"""The word stream has no place for the slots of a block's members, or for all system values."""

INTO_SSA: Final = "lower_vars_to_ssa,opt_copy_prop,opt_dce"
WAYS_IN: Final = (
    "",
    INTO_SSA,
    f"{INTO_SSA},opt_constant_folding,opt_cse,opt_dce",
    f"{INTO_SSA},opt_algebraic,opt_copy_prop,opt_constant_folding,opt_cse,opt_dce",
    f"{INTO_SSA},lower_explicit_io(modes=ssbo),opt_constant_folding,opt_copy_prop,opt_cse,opt_dce",
)
"""Chains that take an imported shader ever nearer to the forms that the generator makes."""

_LEFT_IDLE = ("lower_returns", "inline_functions", "lower_variable_initializers")


def needs_raw_import(pass_list: str) -> bool:
    """Whether the preparation would leave one of these passes nothing to do."""
    return any(name in pass_list for name in _LEFT_IDLE)
