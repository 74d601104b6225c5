"""The parts of the bridge that can be left out. Each is the C under `#ifndef WITHOUT_NAME`."""

from typing import Final, NamedTuple

from .....ir.traits import Trait


class Part(NamedTuple):
    """What is lost without one part."""

    title: str
    rejects: Trait = Trait.NONE
    """What generated shaders must then avoid."""
    is_silent: bool = False
    """Whether checks go on without it, so that each must say so. Otherwise a source is refused."""


SPIRV: Final = "SPIRV"
GRAPHICS: Final = "GRAPHICS"
PARTS: Final = {
    SPIRV: Part("importing SPIR-V"),
    "SPIRV_TRINARY": Part("importing AMD's three-way minimum and maximum"),
    "SPIRV_QUIET_FAILURE": Part("a clear message for invalid SPIR-V"),
    GRAPHICS: Part("graphics stages"),
    "TEXTURES": Part("texture instructions"),
    "CALLS": Part("calls", Trait.CALLS),
    "GOTOS": Part("unstructured control flow", Trait.GOTOS),
    "CONTINUE_CONSTRUCTS": Part("continue constructs", Trait.CONTINUE_CONSTRUCTS),
    "INITIALIZERS": Part("initializers", Trait.INITIALIZERS),
    "SUBGROUP_SIZES": Part("subgroups of a fixed size", Trait.FIXED_SUBGROUPS),
    "FLOAT_FLAGS": Part("exact and preserving float ops"),
    "WRAP_FLAGS": Part("no-wrap flags", is_silent=True),
    "IN_BOUNDS": Part("in-bounds flags of derefs", is_silent=True),
    "HINTS": Part("hints of ifs and loops", is_silent=True),
    "SERIALISING": Part("the check of serialising", is_silent=True),
    "KEPT_METADATA": Part("the check of kept metadata", is_silent=True),
    "DECLARED_METADATA": Part("the check that metadata is declared", is_silent=True),
    "SIDE_DATA": Part("the check of printf formats", is_silent=True),
}
