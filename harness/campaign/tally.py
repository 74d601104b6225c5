"""A campaign's counts. Those of two batches, runs or shards simply add up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_MOST_REASONS = 200
_OTHER_REASONS = "other reasons"


@dataclass
class Tally:
    """What has been checked, dropped and timed so far."""

    totals: Counter[str] = field(default_factory=Counter)
    """`cases`, and `runs`: one for each input that a source ran on. `passed_over` are the shaders
    that the guided engine ran and did not check."""
    checks: Counter[str] = field(default_factory=Counter)
    """By pass."""
    changed: Counter[str] = field(default_factory=Counter)
    shaders: Counter[str] = field(default_factory=Counter)
    """By pass, how many were made for it."""
    changed_shaders: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    """The runs that had no meaning, by reason."""
    undecided: Counter[str] = field(default_factory=Counter)
    """Why checks were unsupported, vacuous, skipped or incomplete."""
    errors: Counter[str] = field(default_factory=Counter)
    """Cases that nirfuzz itself failed on, by place."""
    proofs: Counter[str] = field(default_factory=Counter)
    """What the prover said of the `ok` checks that it was given."""
    native: Counter[str] = field(default_factory=Counter)
    """The checks that the native VM `passed` and `failed`, and the passed ones `audited`."""
    declined: Counter[str] = field(default_factory=Counter)
    """Those that it left to the interpreter, by what it met."""
    baseline: Counter[str] = field(default_factory=Counter)
    """Shaders: `differing`, `ran`, `proved` and `bounded`.

    Failures: `shared`, `exposed` and `unstable`. Chains on which the builds part: `checks`, and
    those of them that were `unsupported`.
    """
    differing: Counter[str] = field(default_factory=Counter)
    """By pass, the shaders on which the target and the baseline part there."""
    traced: Counter[str] = field(default_factory=Counter)
    """In a review, by pass: the chains that ended in it."""
    lines: Counter[str] = field(default_factory=Counter)
    """In a review, by changed line: the chains that ran it."""
    lines_by_pass: Counter[str] = field(default_factory=Counter)
    """The same, by a pass's name and the line."""
    operations: Counter[str] = field(default_factory=Counter)
    """In a review, by changed opcode or intrinsic: the compared chains whose source has it."""
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """`wall`, `cpu` and `target`; and of the workers' time, `fuzzing`, `proof` and `reducing`."""
    pass_seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def rows(self) -> Iterator[tuple[str, str, float]]:
        for kind, counts in vars(self).items():
            yield from ((kind, str(name), value) for name, value in counts.items())

    def add_row(self, kind: str, name: str, value: Any) -> None:
        counts = vars(self)[kind]
        # A reason may quote the shader, and so there may be no end to them.
        is_reason = kind in ("dropped", "undecided", "errors")
        is_one_too_many = is_reason and name not in counts and len(counts) >= _MOST_REASONS
        counts[_OTHER_REASONS if is_one_too_many else name] += value

    def add(self, other: "Tally") -> None:
        for row in other.rows():
            self.add_row(*row)
