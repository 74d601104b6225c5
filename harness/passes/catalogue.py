"""Every declared pass, and the few that nirfuzz itself has a use for."""

from typing import Final

from ...ir.traits import Trait
from ..model.pass_spec import PassSpec
from . import (
    analyses,
    arithmetic,
    code_motion,
    control_flow,
    fixed_function,
    float_lowerings,
    memory,
    stage_io,
    stage_values,
    subgroups,
    textures,
    variables,
)

_FAMILIES = (
    control_flow,
    code_motion,
    arithmetic,
    variables,
    memory,
    subgroups,
    stage_io,
    stage_values,
    textures,
    fixed_function,
    float_lowerings,
    analyses,
)

CATALOGUE: Final[dict[str, PassSpec]] = {
    spec.name: spec for family in _FAMILIES for spec in family.PASSES
}
"""In the order in which campaigns take them, so that a seed's cases depend on it."""
BY_ANY_NAME: Final = {
    name: spec for spec in CATALOGUE.values() for name in (spec.name, *spec.aliases)
}
LOWERINGS: Final[dict[Trait, PassSpec]] = {
    trait: spec for spec in CATALOGUE.values() for trait in spec.removes
}
"""The pass that rids a shader of each construct."""

CONSTANT_FOLDER: Final = CATALOGUE["opt_constant_folding"]
RELIES_ON: Final = {
    "2src_commutative": CATALOGUE["opt_cse"],
    "associative": CATALOGUE["opt_reassociate"],
}
"""The pass that takes each algebraic property of an opcode at its word."""
MAIN_RULE_PASS: Final = CATALOGUE["opt_algebraic"]
RULE_SCRIPT: Final = f"nir_{MAIN_RULE_PASS.name}.py"
"""The file of a tree that holds the rules of all its algebraic passes."""


def is_made_of_rules(name: str) -> bool:
    return name.startswith(MAIN_RULE_PASS.name)
