"""Under robust buffer access, an access that is in bounds must stay so.

There, a load that is out of bounds gives zeros, and such a store does nothing. Hardware checks each
component, but adds to the offset without wrapping. So an access just below offset 0 must not take
in its neighbour at 0.
"""

import numpy as np

from ....interp.concrete.refinement import Severity, severities
from ....interp.concrete.run import run_source, run_target
from ....interp.concrete.tracing import Tracer
from .accesses import offset_bounds
from .pair import Breach, Findings, Pair

_NEGATIVE = 1 << 31


def judge(pair: Pair) -> Findings:
    modes = pair.terms.robust_modes
    by_offset = (s for s in pair.before.sites if s.modes & modes and s.deref is None)
    if not any(offset_bounds(site, pair.before.core).most >= _NEGATIVE for site in by_offset):
        return
    tracer = Tracer(modes)
    source = run_source(pair.before.shader, pair.probes, pair.policy, pair.oracle.fuel, tracer)
    below, beyond = np.zeros((2, source.inputs.count * source.invocations), bool)
    for touch in tracer.touches:
        strays, is_negative = touch.mask & ~touch.inside, touch.offsets >= _NEGATIVE
        below |= (strays & is_negative).any(axis=0)
        # How much of an access past the end is kept depends on the size of its words.
        beyond |= (strays & ~is_negative).any(axis=0)
    per_input = (-1, source.invocations)
    counted = below.reshape(per_input).any(axis=1) & ~beyond.reshape(per_input).any(axis=1)
    if (counted & source.finished).any():
        levels = severities(source, run_target(pair.after.shader, source, Tracer(modes)))
        if (counted & (levels == Severity.WRONG)).any():
            yield Breach("with robust buffer access, an offset that wraps changes the result")
