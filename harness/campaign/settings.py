"""What a campaign is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

from ...generators.program import DEFAULT_SIZE

DEFAULT_INPUTS: Final = 32
BLIND, GUIDED, ATHERIS = ENGINES = ("random", "guided", "atheris")


@dataclass(frozen=True)
class Settings:
    """All that decides which cases there are. A store keeps them, and a resume must match."""

    target: str
    passes: str
    """As `--pass` takes them."""
    seed: int = 0
    inputs: int = DEFAULT_INPUTS
    size: int = DEFAULT_SIZE
    profile: str | None = None
    engine: str = BLIND
    baseline: str | None = None
    shard: int = 1
    shards: int = 1
    target_build: str = ""
    baseline_build: str = ""
    seeds: tuple[str, ...] = ()
    """The text of the shaders to mutate, in place of generated ones."""
    rules: tuple[str, ...] = ()
    """The keys of algebraic rules. Each shader's templates are then instances and near misses of
    one of them, with options that turn it on."""
    opcodes: tuple[str, ...] = ()
    """Opcodes and intrinsics that the generator is to emit often."""
    stages: tuple[str, ...] = ()
    """As `read_stages` gives them."""
    presets: tuple[str, ...] = ()
    """The text of each `Preset`."""
    differences: str = ""
    """The text of the `Differences` from the baseline."""
    release: str = ""
    """The target that a failure must recur on, to be taken for a shipped defect."""


@dataclass(frozen=True)
class Budget:
    """How much to do, which may change from one run of a campaign to the next."""

    seconds: float | None = None
    cases: int | None = None
    reduce_share: float = 0
    seeks_reach: bool = False
    needs_reach: bool = False
    """Whether it runs over its time until the reach of each new finding is known."""
    traces: bool = False
    """Whether it seeks the suspect lines of new findings."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs."""

    settings: Settings
    prove_share: float = 0
    """The most of the time that may go to proofs."""
    out: Path = Path()
    line_counts: Path | None = None
    """The folder where a build with coverage leaves its counts."""
    interpreter: str = "native"
    """`native` or `numpy`. It changes no result, and Python targets always get the second."""
