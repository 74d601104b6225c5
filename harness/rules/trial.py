"""Runs both sides of a rule on samples, and tells what kind of arithmetic they have."""

from typing import NamedTuple

import numpy as np

from ...interp.alu import DEFINITIONS
from ...interp.concrete.inputs import Inputs
from ...interp.concrete.refinement import Severity, weigh
from ...interp.concrete.run import run_for_bounds, run_source, run_target
from ...interp.policy import INDETERMINATE, INEXACT, Policy
from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.flags import AluFlag
from ...ir.nodes import Alu, Shader, blocks

FUNCTIONS = ("fsqrt", "frsq", "fexp2", "flog2", "fpow", "fsin", "fcos")
_DIVISIONS = ("fdiv", "frcp", "fmod", "frem", "unpack_unorm", "unpack_snorm")
_UNBOUNDED = INDETERMINATE | INEXACT
_LEAST_DEFINED = 16
_UNCLEAR_SHARE = 0.25


class Trial(NamedTuple):
    """How a replacement fared on some samples."""

    wrong: tuple[int, ...] = ()
    """The samples on which nothing excuses it."""
    defined: int = 0
    """On how many the search has a value, or one within a bound."""
    differing: int = 0
    """On how many of those the bits differ, in more than a NaN or the sign of a zero."""
    unclear: int = 0
    """On how many it is outside the search's bound, and has none of its own."""

    @classmethod
    def of(cls, before: Shader, after: Shader, samples: Inputs, policy: Policy) -> "Trial":
        source = run_source(before, samples, policy)
        target = run_target(after, source)
        levels = weigh(source, after, target).levels
        if (
            policy is not Policy.BIT_EXACT
            and (levels > Severity.SUSPECT).any()
            and has_inexact(before)
        ):
            # Regrouping may make the replacement overflow, or round where the search did not.
            marks = run_for_bounds(after, source, levels > Severity.SUSPECT).marks
            levels[(marks & _UNBOUNDED == _UNBOUNDED).any(axis=1)] = Severity.SUSPECT
        is_defined = source.written() & (source.marks & INDETERMINATE == 0)
        has_radius = source.details.any(axis=1)
        differs = (is_defined & (source.memory != target.memory)).any(axis=1) & has_radius
        return cls(
            tuple(np.flatnonzero(levels > Severity.SUSPECT).tolist()),
            int(is_defined.any(axis=1).sum()),
            int(differs.sum()),
            int((levels == Severity.SUSPECT).sum()),
        )

    @property
    def is_telling(self) -> bool:
        return self.defined >= _LEAST_DEFINED and self.unclear < _UNCLEAR_SHARE * self.defined


def _operations(shader: Shader) -> list[Alu]:
    return [instr for instr in shader.instructions() if isinstance(instr, Alu)]


def has_functions(shader: Shader) -> bool:
    return any(alu.op.name.startswith(FUNCTIONS) for alu in _operations(shader))


def has_inexact(shader: Shader) -> bool:
    return any(
        alu.op.float_flags & ~alu.flags & AluFlag.EXACT
        or DEFINITIONS[alu.op.name].is_compound
        or alu.op.name.startswith(_DIVISIONS)
        for alu in _operations(shader)
    )


def without_flags(shader: Shader, is_float: bool = False) -> Shader:
    """A result that does not refine even this one is wrong under any driver's options.

    `is_float` says that what it stores is a float, whose value alone then counts.
    """
    shader = clone(shader)
    if is_float:
        block = blocks(shader.functions[0].body)[0]
        builder, store = Builder.detached(), block.instrs[-1]
        store.srcs[0] = builder.alu("fcanonicalize", store.srcs[0])
        block.instrs[-1:-1] = builder.block.instrs
    for alu in _operations(shader):
        alu.flags &= ~AluFlag.FLOAT
    shader.float_controls = 0
    return shader
