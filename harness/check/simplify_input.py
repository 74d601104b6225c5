"""Shrinks a failing input toward zeros. Each lane of a run tries a different candidate."""

from collections.abc import Callable

import numpy as np

from ...interp.concrete.inputs import UNDEF_ZEROS, Inputs
from ...interp.concrete.numpy_floats import Lanes
from ...interp.concrete.ordering import Violation

_MOST_CANDIDATES = 64
_BYTES_IN_A_RUN = 16 << 20
_ROUNDS = 10
_SMALL_WORDS = (1, 2, 3)

StillFails = Callable[[Inputs], Lanes]


def simplify_input(failing: Inputs, still_fails: StillFails) -> Inputs:
    """`failing` has one lane, and so has the result."""
    plain = failing.take([0, 0, 0])
    plain.undef[:2], plain.workgroup[:, 0] = UNDEF_ZEROS, 0
    plain.starts[:, ::2] = Inputs.zeros(failing.interface, 1).starts
    if (verdicts := still_fails(plain)).any():
        failing = plain.take([int(verdicts.argmax())])
    for _ in range(_ROUNDS):
        if (simpler := _overwrite(failing, 0, still_fails)) is None:
            break
        failing = simpler
    for word in _SMALL_WORDS:
        failing = _overwrite(failing, word, still_fails) or failing
    return failing


def simplify_violation(
    failing: Inputs, reason: str, check: Callable[[Inputs], Violation | str | None]
) -> Violation | None:
    """The same for a fault in memory ordering. `None` if `check` does not show that `reason`."""

    def violation(tried: Inputs) -> Violation | None:
        found = check(tried)
        return found if isinstance(found, Violation) and found.reason == reason else None

    def still_fails(tried: Inputs) -> Lanes:
        return found.failed if (found := violation(tried)) else np.zeros(tried.count, bool)

    return violation(failing) and violation(simplify_input(failing, still_fails))


def _overwrite(failing: Inputs, word: int, still_fails: StillFails) -> Inputs | None:
    """Set as many larger words as possible to `word`. `None` if none can be."""
    larger = np.flatnonzero(failing.data.view("<u4")[0] > word)
    if not larger.size:
        return None
    most = max(2, min(_MOST_CANDIDATES, _BYTES_IN_A_RUN // failing.data.size))
    groups = np.array_split(larger, min(most, larger.size))

    def attempt(changes: list[Lanes]) -> tuple[Inputs, Lanes]:
        candidates = failing.take([0] * len(changes))
        for lane, positions in enumerate(changes):
            candidates.data.view("<u4")[lane, positions] = word
        return candidates, np.flatnonzero(still_fails(candidates))

    harmless = [groups[lane] for lane in attempt(groups)[1]]
    if not harmless:
        return None
    # Changes that are harmless alone may not be together, so take the longest run of them that is.
    candidates, lanes = attempt([np.concatenate(harmless[: n + 1]) for n in range(len(harmless))])
    return candidates.take([int(lanes[-1])])
