"""Applies a proof's reading to the float instructions of its source, and then of its target."""

from collections.abc import Callable
from functools import partial

from ...ir.flags import AluFlag
from ...ir.opcodes import AluOp
from ..alu import DEFINITIONS, ieee
from ..alu.evaluation import flag, has
from ..policy import INDETERMINATE, INEXACT, LOOSE, Policy
from ..terms import FALSE, Term, any_of, select
from .graph import Graph
from .nodes import Node
from .reading import Reading
from .reals import REAL_STEPS, Reals, is_inexact
from .values import Value, as_bits


class FloatSteps:
    """What the two runs of one proof have done with floats."""

    def __init__(self, graph: Graph, reading: Reading, policy: Policy) -> None:
        """`policy` is the source's."""
        self._graph = graph
        self._reading = reading
        self._policy = policy
        self._reals = Reals(graph) if reading.over_the_reals else None
        self._flags: dict[tuple[AluOp, tuple[Node, ...]], int] = {}
        self._all_flags = 0
        self.has_inexact = False
        """Whether the source has arithmetic that a pass may treat as real."""
        self.lost_flags = 0
        """Those that the source has, and that some instruction of the target may have lost."""

    def note_flags(self, op: AluOp, flags: int, operands: list[Node], is_source: bool) -> int:
        """The liberties that this instruction is to take."""
        if not op.float_flags:
            return 0
        key = op, tuple(operands)
        if is_source:
            self._flags[key] = self._flags.get(key, 0) | flags
            self._all_flags |= flags & op.float_flags
            return 0
        lost = self._flags.get(key, self._all_flags) & op.float_flags & ~flags
        self.lost_flags |= lost
        return lost & self._reading.liberties

    def take_steps(
        self,
        op: AluOp,
        flags: int,
        args: Value,
        terms: list[Term],
        nodes: dict[Term, Node],
        is_source: bool,
    ) -> Node | None:
        """Over the reals, adds a kernel's `nodes`. Gives the mark of a source's real result."""
        steps = [term for term in terms if term.op in REAL_STEPS]
        if not steps or self._policy is Policy.BIT_EXACT:
            return None
        may_vary = is_source and op.name in DEFINITIONS and is_inexact(op, flags, steps)
        self.has_inexact |= may_vary
        if (reals := self._reals) is None:
            return None
        if not may_vary:
            self._fill(terms, nodes, reals.exact if is_source else reals.target)
            return None
        preserved = flags & AluFlag.PRESERVE if self._policy is Policy.BY_FLAGS else 0
        is_joined = any(reals.is_real(as_bits(arg.bits)) for arg in args)
        is_pinned = bool(preserved) and not is_joined and not DEFINITIONS[op.name].is_compound
        self._fill(terms, nodes, partial(reals.inexact, preserves=is_pinned))
        if is_pinned:
            return None
        undefined = any_of(has(arg.mark, INDETERMINATE) for arg in args)
        for step in steps:
            operands = tuple(nodes[arg] for arg in step.args)
            undefined |= _meets_unpreserved(operands, preserved)
            if not preserved & (AluFlag.PRESERVE_INF | AluFlag.PRESERVE_NAN):
                undefined |= reals.is_outside_domain(step, operands)
        (mark,) = self._graph.all([flag(undefined, INDETERMINATE, 8) | INEXACT])
        return mark

    def _fill(
        self,
        terms: list[Term],
        nodes: dict[Term, Node],
        take: Callable[[Term, tuple[Node, ...]], Node],
    ) -> None:
        for term in terms:
            if term.op in REAL_STEPS:
                nodes[term] = take(term, tuple(nodes[arg] for arg in term.args))
            else:
                self._graph.instantiate([term], nodes)


def _meets_unpreserved(operands: tuple[Node, ...], preserved: int) -> Term:
    classes = ((AluFlag.PRESERVE_INF, ieee.is_inf), (AluFlag.PRESERVE_NAN, ieee.is_nan))
    return any_of(is_of(x) for kept, is_of in classes if not preserved & kept for x in operands)


def real_mark(graph: Graph, op: AluOp, value: Node, mark: Node) -> Node:
    """The reals have one zero."""
    is_zero = ieee.is_zero(value) if op.output.kind == "f" else FALSE
    return graph(select(has(mark, INDETERMINATE), INDETERMINATE, mark | flag(is_zero, LOOSE, 8)))
