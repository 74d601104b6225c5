"""How much one proof may cost. Apart from the prover, so that `--help` need not import that."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProofLimits:
    """The time, depth and memory that one proof may take."""

    seconds: float = 10
    unroll: int = 8
    """How often a loop may repeat, where that depends on the input."""
    memory_mib: int = 2048
    """For each solver."""
