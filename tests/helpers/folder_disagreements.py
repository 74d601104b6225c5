"""Every way in which Mesa 26.1's constant folder may differ from our definitions, with the reason.

`docs/opcodes.md` lists the same. Each rule is as narrow as its cause, so that a wrong definition
of ours still fails on the other operands.
"""

import re
from dataclasses import dataclass

import numpy as np

from nirfuzz.generators.edge_values import tame_floats
from nirfuzz.interp.alu.kernels import KernelKey, build_kernel
from nirfuzz.interp.concrete.numpy_floats import FLOAT
from nirfuzz.interp.concrete.numpy_terms import compile_terms
from nirfuzz.interp.policy import FLAG_BITS, INDETERMINATE, LOOSE, Policy
from nirfuzz.ir.flags import AluFlag, FloatControl
from nirfuzz.ir.opcodes import AluOp


def floats(bits):
    return bits.view(FLOAT[bits.itemsize * 8]).astype(np.float64)


@dataclass
class Sample:
    op: AluOp
    size: int
    controls: int
    operands: list
    ours: np.ndarray
    theirs: np.ndarray

    @property
    def x(self):
        return floats(self.operands[0])[0]

    @property
    def rounds_to_zero(self):
        return bool(self.controls & FloatControl.ROUND_TO_ZERO)

    def within(self, units):
        return abs(int(self.ours[0]) - int(self.theirs[0])) <= units

    def within_single_precision(self, slack=0.0):
        ours, theirs = floats(self.ours)[0], floats(self.theirs)[0]
        return abs(ours - theirs) <= slack + 2.0**-16 * abs(ours)

    def exceeds_single_precision(self):
        return self.x != np.float32(self.x)

    def is_tame(self):
        return all(int(values[0]) in tame_floats(self.size) for values in self.operands)

    def is_open(self):
        """Whether the oracle accepts the folder's result, even with every float flag set."""
        mark = self._mark()
        if mark & INDETERMINATE or not mark & LOOSE:
            return bool(mark & INDETERMINATE)
        radius = floats(np.array([mark >> FLAG_BITS << FLAG_BITS], np.uint64))[0]
        return abs(floats(self.ours)[0] - floats(self.theirs)[0]) <= radius

    def _mark(self):
        key = KernelKey(self.op, self.size, AluFlag.FLOAT, False, self.controls, Policy.BY_FLAGS)
        kernel = build_kernel(key)
        run = compile_terms(kernel.inputs + kernel.input_marks, kernel.output_marks)
        rows = [values[n : n + 1] for values in self.operands for n in range(len(values))]
        return int(run(*rows, *[np.zeros(1, np.uint64)] * len(rows))[0][0])

    def both_nan(self, bits, least_nan):
        ours, theirs = (result.view(f"u{bits // 8}") for result in (self.ours, self.theirs))
        nan = [code % (1 << bits - 1) >= least_nan for code in (ours, theirs)]
        return bool(((ours == theirs) | nan[0] & nan[1]).all())


MESA_IS_WRONG = [
    (
        "iadd_sat|isub_sat|uadd_sat|uadd_carry|ishl|ushr|urol|uror",
        "1-bit operands are computed as 8-bit ones",
        lambda s: s.size == 1,
    ),
    (
        "bitfield_insert|[ui]bitfield_extract",
        "64-bit operands pass through 32-bit temporaries",
        lambda s: s.size == 64,
    ),
    ("ufind_msb_rev", "it counts from bit 31 at any size", lambda s: s.size == 64),
    (
        "imadsh_mix16",
        "both factors are shifted up by 16, so the product is always 0",
        lambda s: s.theirs[0] == s.operands[2][0],
    ),
    (
        "f2f16|f2f16_rtne",
        "a double beyond single precision's range becomes NaN",
        lambda s: s.size == 64 and np.isinf(np.float32(s.x)) and np.isnan(floats(s.theirs)[0]),
    ),
    (
        "f2f16_r[ud]",
        "a double is first rounded to the nearest single",
        lambda s: s.size == 64 and s.exceeds_single_precision() and s.within(1),
    ),
    (
        "fadd|fsub",
        "toward zero, a 32-bit sum is first rounded to the nearest double",
        lambda s: s.size == 32 and s.rounds_to_zero and s.within(1),
    ),
    (
        "fisnormal",
        "a 16-bit denormal is tested after it is widened",
        lambda s: s.size == 16 and 0 < abs(s.x) < 2.0**-14,
    ),
    (
        "fadd|fsub|ffmaz?",
        "toward zero, an exact sum of opposite signs gives -0",
        lambda s: s.rounds_to_zero and not s.ours[0] and not floats(s.theirs)[0],
    ),
    (
        "ffma",
        "a 16-bit result is first rounded to single precision",
        lambda s: s.size == 16 and s.within(1) and not s.is_tame(),
    ),
    (
        r"f2u\d+_sat",
        "a signalling 64-bit NaN gives the maximum",
        lambda s: s.size == 64 and np.isnan(s.x),
    ),
    ("ldexp", "any result that is not normal becomes zero", lambda s: s.is_open()),
    (r"bfdot\d+", "each product is truncated to an integer, and read as bits", lambda s: True),
]

UNSPECIFIED = [
    (
        r"f2i\d+|f2imp",
        "the input is below the minimum, and only fits once truncated",
        lambda s: s.x < -(2.0 ** (s.op.output.bits - 1)),
    ),
    (
        r"[iu]2f\d+|ffract",
        "NIR does not say that the rounding mode applies",
        lambda s: s.rounds_to_zero and s.within(1),
    ),
    (
        r"fdot\d+(_replicated)?|fdph(_replicated)?|fsum\d|flrp",
        "the order and precision of the steps are open, and one of them rounds",
        lambda s: s.is_open(),
    ),
    (
        "f16dot2_fadd|bfdot2_fadd|.*_dot4_fadd",
        "the precision and rounding of the steps are open",
        lambda s: s.rounds_to_zero or s.size == 64,
    ),
    (
        "frcp|frsq|fsqrt|fdiv|fexp2|flog2|fpow|fsin|fcos",
        "NIR states no accuracy, and the last bits differ",
        lambda s: s.within(2),
    ),
    (
        "fexp2|flog2",
        "NIR states no accuracy, and doubles are folded in single precision",
        lambda s: (
            s.size == 64
            and (s.within_single_precision() or s.exceeds_single_precision() or abs(s.x) > 126)
        ),
    ),
    (
        "f(sin|cos)_normalized_2_pi",
        "NIR states no accuracy, and the angle is rounded to single precision",
        lambda s: (
            s.within(2)
            or abs(s.x) > 2**18
            or s.within_single_precision(2.0**-18 * abs(s.x) + 2.0**-126)
        ),
    ),
    (
        "fmod|frem",
        "NIR states no accuracy, and the quotient is rounded to single precision",
        lambda s: not s.is_tame(),
    ),
    ("pack_half_2x16.*", "NaN's sign and payload are open", lambda s: s.both_nan(16, 0x7C01)),
    (
        "pack_half_2x16.*",
        "NIR does not say that flushing applies to halves inside an integer",
        lambda s: s.controls & FloatControl.FLUSH_DENORMALS and s.is_open(),
    ),
    (
        "f2bf|bf(mul|fma|dot2_bfadd)",
        "NaN's sign and payload are open",
        lambda s: s.both_nan(16, 0x7F81),
    ),
    ("bf(mul|fma|dot2_bfadd)", "the rounding of the steps is open", lambda s: s.rounds_to_zero),
    ("f2e4m3fn.*", "NaN's sign is open", lambda s: s.both_nan(8, 0x7F)),
    ("f2e5m2.*", "NaN's sign and payload are open", lambda s: s.both_nan(8, 0x7D)),
]


def excuse(sample):
    with np.errstate(all="ignore"):
        for opcodes, reason, applies in MESA_IS_WRONG + UNSPECIFIED:
            if re.fullmatch(opcodes, sample.op.name) and applies(sample):
                return reason
    return None
