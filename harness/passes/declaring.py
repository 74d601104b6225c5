"""The vocabulary in which passes are declared.

A `rejects` entry needs an assertion or a stated precondition in Mesa: it hides every failure of
that pass on that construct.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Final, TypedDict, Unpack

from ...ir.stages import GRAPHICS_STAGES
from ...ir.traits import Trait
from ..model.c_call import Arg, Expression, Helper, call
from ..model.parameters import Argument, Flags, Parameter
from ..model.pass_spec import Barriers, Footprint, PassSpec

HELPERS: Final = Path(__file__).parent / "helpers"
"""A header for each `Helper`. It must be both C and C++, as exported tests copy it."""
CONTENT_HASH: Final = Helper("hash_of_content")
WIDENING: Final = Helper("widen_small_integers")
NATURAL_LAYOUT: Final = "glsl_get_natural_size_align_bytes"

CONSTRUCTS: Final = Trait.CONTINUE_CONSTRUCTS
DIVERGENT: Final = CONSTRUCTS | Trait.RETURNS | Trait.OUTPUT_READS | Trait.SYSTEM_VARIABLES
"""Divergence analysis asserts on these."""
REGISTERS: Final = Trait.REGISTERS | Trait.REGISTER_ARRAYS
LATE_FORMS: Final = Trait.WIDE_BOOLEANS | REGISTERS
"""Drivers leave SSA and 1-bit booleans last."""
_EARLY = Trait.GOTOS | LATE_FORMS
"""What a pass rejects unless it says otherwise. Drivers structure control flow first."""
_BEFORE_THE_LOOP = (
    DIVERGENT
    | Trait.CALLS
    | Trait.INITIALIZERS
    | Trait.WHOLE_COPIES
    | Trait.REPLICATED_DOT_PRODUCTS
)
"""What drivers lower before they optimise, or make only afterwards."""

TEMPS: Final = "function_temp shader_temp"
_MODE_ENUMERATORS = {
    "function_temp": "nir_var_function_temp",
    "shader_temp": "nir_var_shader_temp",
    "shared": "nir_var_mem_shared",
    "ssbo": "nir_var_mem_ssbo",
    "global": "nir_var_mem_global",
    "ubo": "nir_var_mem_ubo",
    "push_const": "nir_var_mem_push_const",
}
_SIDES = {"in": "nir_var_shader_in", "out": "nir_var_shader_out"}
SIDES: Final = Flags(_SIDES, frozenset(_SIDES), "nir_variable_mode")
GRAPHICS: Final = frozenset(map(str, GRAPHICS_STAGES))
FRAGMENTS: Final = frozenset({"FRAGMENT"})
BEFORE_FRAGMENTS: Final = GRAPHICS - FRAGMENTS
INLINED: Final = CONSTRUCTS | Trait.RETURNS | Trait.CALLS | Trait.HALTS | Trait.INITIALIZERS
"""Passes on a stage's interface look at one function, which must run to its end."""


class _Facts(TypedDict, total=False):
    """The fields of `PassSpec` that a declaration gives as they are."""

    was_void: bool
    helper_files: tuple[str, ...]
    declarations: tuple[str, ...]
    undrawn: tuple[str, ...]
    adds: Trait
    rewrites_floats: bool
    barriers: Barriers
    checks_bounds: bool
    is_repeated: bool
    is_costly: bool
    needs_peers: bool
    contracts: Mapping[str, Mapping[str, Argument]]
    enabled_by: tuple[str, ...]
    cleans_up_after: tuple[str, ...]
    runs_after: tuple[tuple[str, Mapping[str, Argument]], ...]
    stages: frozenset[str]
    links: bool
    effect: str
    effect_parameters: frozenset[str]


def declare(
    name: str,
    profile: str,
    *calls: Expression,
    takes: Mapping[str, Parameter] | None = None,
    aliases: tuple[str, ...] = (),
    rejects: Trait = Trait.NONE,
    accepts: Trait = Trait.NONE,
    removes: Trait = Trait.NONE,
    footprint: Footprint = Footprint.PLAIN,
    **facts: Unpack[_Facts],
) -> PassSpec:
    """Without `calls`, Mesa's function takes the parameters in order, after the shader."""
    parameters = takes or {}
    plain_calls = (call(f"nir_{known}", *map(Arg, parameters)) for known in (name, *aliases))
    return PassSpec(
        name,
        aliases,
        parameters,
        calls or tuple(plain_calls),
        profile=profile,
        rejects=(rejects | _EARLY) & ~(accepts | removes),
        removes=removes,
        footprint=footprint | Footprint.LOWERS if name.startswith("lower_") else footprint,
        **facts,
    )


def undeclared_pass(name: str, function: str, in_default_set: bool) -> PassSpec:
    """A pass known only by its name. It gets the most cautious tier."""
    return PassSpec(
        name,
        calls=(call(function),),
        was_void=True,
        rejects=_EARLY | CONSTRUCTS,
        rewrites_floats=True,
        barriers=Barriers.UNKNOWN,
        in_default_set=in_default_set,
    )


def found_pass(name: str, c_call: Expression, parameters: Mapping[str, Parameter]) -> PassSpec:
    """A pass known only by its signature. It gets shaders as a driver's optimisation loop does."""
    return PassSpec(
        name,
        parameters=parameters,
        calls=(c_call,),
        was_void=True,
        is_guessed=True,
        rejects=_EARLY | _BEFORE_THE_LOOP,
        footprint=Footprint.LOWERS if "lower" in name.split("_") else Footprint.PLAIN,
        rewrites_floats=True,
        barriers=Barriers.UNKNOWN,
        # It may well clean up after itself, as dead code elimination does.
        contracts=qualifiers(removes_unused_loads=True),
    )


def modes(names: str) -> Flags:
    """A set of variable modes, all on by default."""
    enumerators = {name: _MODE_ENUMERATORS[name] for name in names.split()}
    return Flags(enumerators, frozenset(enumerators), "nir_variable_mode")


def qualifiers(**terms: bool | str) -> Mapping[str, Mapping[str, Argument]]:
    """The terms of that contract. A text lists parameters or, for `drops`, kinds of qualifier."""
    return {
        "qualifiers": {
            name: frozenset(term.split()) if isinstance(term, str) else term
            for name, term in terms.items()
        }
    }


def lowers(job: str) -> Mapping[str, Mapping[str, Argument]]:
    """The terms of the contract that a lowering does its job, and no more."""
    return {"postconditions": {"jobs": frozenset(job.split())}}


REMOVES_DEAD_CODE: Final = qualifiers(removes_unused_loads=True, leaves_loads_unused=True)
"""Such a pass leaves loads unused itself, and `NIR_INTRINSIC_CAN_ELIMINATE` lets those go."""
EVERY_MODE: Final = modes(" ".join(_MODE_ENUMERATORS))
UNKNOWN_PASS: Final = undeclared_pass("", "", in_default_set=False)
"""Stands for whatever made one given shader from another."""
