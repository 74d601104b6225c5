"""How far a finding is known to reach, and the shader that shows it."""

from dataclasses import dataclass, field
from enum import StrEnum


class Reach(StrEnum):
    """Farthest first. These words are public."""

    DRIVER = "driver"
    FRONT_END = "front-end"
    NIR = "nir"

    @property
    def rank(self) -> int:
        return list(Reach).index(self)


@dataclass(frozen=True)
class Reached:
    """The result of one search. It is plain data, which a campaign's store keeps."""

    reach: str = Reach.NIR
    drivers: list[str] = field(default_factory=list)
    spirv: dict[str, str] = field(default_factory=dict)
    """The modules on which the finding recurs, in Base64 by stage."""
    glsl: dict[str, str] = field(default_factory=dict)
    """The same, translated for a reader."""
    passes: str = ""
    """For `front-end`: the chain that leads from the modules to the failure."""
    options: dict[str, int] = field(default_factory=dict)
    """The compiler options that this chain ran with."""
    obstacle: str = ""
    """For `nir`: why no more is known."""
    settles: list[str] = field(default_factory=lambda: [Reach.DRIVER, Reach.FRONT_END])
    """The reaches that were searched for to the end. Time, a tool or a driver may have lacked."""
