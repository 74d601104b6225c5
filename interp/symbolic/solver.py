"""Finds an input that makes a node true, or shows that there is none."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

from .abstraction import abstracted
from .graph import GaveUpError, Graph
from .nodes import Node, operands_first
from .smtlib import definitions, name_of
from .solver_process import SolverProcess

Model: TypeAlias = dict[Node, int]
"""The value of each variable, and of each use of an unknown function and its operands."""

_ABSTRACT_SHARE = 0.4
_VALUE = re.compile(r"\(n(\d+) (?:#x(\w+)|#b(\d+)|(true)|false)\)")


def script(goal: Node) -> str:
    """A whole SMT-LIB file, which is unsatisfiable if no input makes `goal` true."""
    return f"{definitions(operands_first([goal]))}(assert {name_of(goal)})\n(check-sat)\n"


def read_values(process: SolverProcess, nodes: Sequence[Node], deadline: float) -> Model:
    """In the model of the latest check."""
    model = {node: node.least for node in nodes if node.op == "const"}
    by_number = {node.number: node for node in nodes if node.op != "const"}
    if by_number:
        names = " ".join(map(name_of, by_number.values()))
        reply = process.ask(f"(get-value ({names}))\n", deadline + 1)
        for number, hexadecimal, binary, true in _VALUE.findall(reply):
            value = int(hexadecimal, 16) if hexadecimal else int(binary or f"{bool(true):d}", 2)
            model[by_number.pop(int(number))] = value
        assert not by_number, reply
    return model


class Solver:
    """Asks a solver about the nodes of one graph, trying a cheaper formula first."""

    def __init__(self, process: SolverProcess, graph: Graph) -> None:
        self._process = process
        self._graph = graph

    def solve(self, goal: Node, deadline: float, watched: Sequence[Node] = ()) -> Model | None:
        """`None` if `goal` is never true. The model also has the values of `watched`."""
        if (loose := abstracted(self._graph, goal)) is not goal:
            now = time.monotonic()
            with suppress(GaveUpError):
                if not self._check(loose, [], now + (deadline - now) * _ABSTRACT_SHARE):
                    return None
        return self.find(goal, deadline, watched)

    def is_plainly_false(self, goal: Node, deadline: float) -> bool:
        """Whether the cheaper formula shows in time that `goal` is never true."""
        with suppress(GaveUpError):
            return not self._check(abstracted(self._graph, goal), [], deadline)
        return False

    def guess(
        self, goal: Node, deadline: float, watched: Sequence[Node] = ()
    ) -> tuple[Node, Model] | None:
        """`goal` without its float arithmetic, and a model of that. `None` if it is never true."""
        loose = abstracted(self._graph, goal, keeps_integers=True)
        model = self.solve(loose, deadline, watched)
        return None if model is None else (loose, model)

    def find(self, goal: Node, deadline: float, watched: Sequence[Node] = ()) -> Model | None:
        """As `solve`, for a goal that is likely to have a model."""
        if not (nodes := self._check(goal, watched, deadline)):
            return None
        unknowns = [node for node in nodes if node.op in ("input", "apply", "libm")]
        operands = [arg for node in unknowns for arg in node.args]
        return read_values(self._process, [*unknowns, *operands, *watched], deadline)

    def _check(self, goal: Node, watched: Sequence[Node], deadline: float) -> list[Node]:
        """The nodes that the solver now has values for, or none if `goal` is never true."""
        if goal.is_zero:
            return []
        nodes = operands_first([goal, *watched])
        answer = self._process.ask(self._process.query(nodes, goal), deadline).strip()
        if answer not in ("sat", "unsat"):
            raise GaveUpError(f"{self._process.name} gave up")
        return nodes if answer == "sat" else []
