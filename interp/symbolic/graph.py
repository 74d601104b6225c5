"""Builds the formulas of one proof, sharing equal parts and folding what it can."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from ..terms import Term
from .known_bits import known_bits
from .nodes import Node, operands_first
from .rewrites import EXPANSIONS, REWRITES

MAX_NODES: Final = 1_000_000

_COMMUTATIVE = frozenset(
    {"add", "mul", "umulh", "and", "or", "xor", "eq", "feq", "fadd", "fmul", "ffma"}
)
_NODES_BETWEEN_CHECKS = 1024


class GaveUpError(Exception):
    """The verdict is `unknown`, for the reason in the message."""


class Graph:
    """Makes the nodes of one proof.

    Nodes that are built alike are one object. It gives up when there are too many, or past its
    deadline.
    """

    def __init__(self, deadline: float) -> None:
        """`deadline` is a time of the monotonic clock."""
        self.deadline = deadline
        self._nodes: dict[tuple[str, int, tuple[Node, ...], int | str], Node] = {}
        self.false, self.true = self.const(0, 1), self.const(1, 1)

    def __call__(self, term: Term) -> Node:
        """A small term over nodes, as a node."""
        if type(term) is Node:
            return term
        return self.make(term.op, term.bits, tuple(map(self, term.args)), term.detail)

    def all(self, terms: Sequence[Term]) -> list[Node]:
        """Terms that are large, or share parts, as nodes."""
        order = operands_first(terms, until=Node)
        nodes = self.instantiate(order, {term: term for term in order if type(term) is Node})
        return [nodes[term] for term in terms]

    def instantiate(self, terms: Iterable[Term], nodes: dict[Term, Node]) -> Mapping[Term, Node]:
        """Add a node for each of `terms`, which come operands first, to those that are given."""
        make, node_of = self.make, nodes.__getitem__
        for term in terms:
            if term not in nodes:
                nodes[term] = make(term.op, term.bits, tuple(map(node_of, term.args)), term.detail)
        return nodes

    def const(self, value: int, bits: int) -> Node:
        return self.make("const", bits, (), value & (1 << bits) - 1)

    def variable(self, name: str, bits: int) -> Node:
        return self.make("input", bits, (), name)

    def any_of(self, conditions: Iterable[Term]) -> Node:
        result = self.false
        for condition in conditions:
            result = self(result | condition)
        return result

    def check_limits(self) -> None:
        if len(self._nodes) > MAX_NODES:
            raise GaveUpError(f"the formula has over {MAX_NODES:,} terms")
        if time.monotonic() > self.deadline:
            raise GaveUpError("timeout")

    def make(self, op: str, bits: int, args: tuple[Node, ...], detail: int | str = 0) -> Node:
        if op in _COMMUTATIVE and _rank(args[0]) > _rank(args[1]):
            args = (args[1], args[0], *args[2:])
        key = (op, bits, args, detail)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = self._simplify(Node(op, bits, *args, detail=detail))
            if not len(self._nodes) % _NODES_BETWEEN_CHECKS:
                self.check_limits()
        return node

    def _simplify(self, node: Node) -> Node:
        op = node.op
        if op in EXPANSIONS:
            return self(EXPANSIONS[op](node, *node.args))
        if op == "const":
            node.least = node.most = int(node.detail)
        else:
            least, most = known_bits(op, node.bits, node.args, node.detail)
            node.least, node.most = least & node.ones, most & node.ones
            if node.least == node.most:
                return self.const(least, node.bits)
            if op in REWRITES and (simpler := REWRITES[op](node, *node.args)):
                return self(simpler)
        node.number = len(self._nodes)
        return node


def _rank(node: Node) -> int:
    return node.number + (node.op == "const") * 2 * MAX_NODES
