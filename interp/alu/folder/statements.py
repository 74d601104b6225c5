"""Executes C's statements on terms. Calls are inlined, and loops unrolled."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ...terms import FALSE, TRUE, Term, any_of
from .expressions import Expressions, Store, kind_of
from .numbers import Arithmetic, UntranslatableError, truth
from .objects import Object, Pointer, assigned
from .syntax import Syntax

_MOST_ROUNDS = 256
_MOST_OPEN_ROUNDS = 65
"""A loop whose length depends on the operands mostly takes a round for each of their bits."""
_MOST_STATEMENTS = 20_000
_DEEPEST_CALL = 12


class Execution(Expressions):
    """One run of a folder. A jump sets its variables aside, to be merged where it lands."""

    def __init__(self, c: Arithmetic, helpers: Mapping[str, str]) -> None:
        super().__init__(c, helpers)
        self._jumps: dict[str, list[tuple[Term, Store]]] = {}
        self._results: list[Pointer] = []
        self._statements = 0

    @property
    def _is_dead(self) -> bool:
        return self.c.live.op == "const" and not self.c.live.detail

    @contextmanager
    def _landing(self, jump: str) -> Iterator[None]:
        outer, self._jumps[jump] = self._jumps.get(jump, []), []
        yield
        for condition, store in reversed(self._jumps[jump]):
            self._enter(condition, store)
        self._jumps[jump] = outer

    def _enter(self, condition: Term, store: Store) -> None:
        if condition.op != "const" or condition.detail:
            self.store = dict(store) if self._is_dead else self.join(condition, store, self.store)
            self.c.live |= condition

    def _jump(self, jump: str) -> None:
        self._jumps[jump].append((self.c.live, dict(self.store)))
        self.c.live = FALSE

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer, self.names = self.names, self.names.new_child()
        yield
        self.names = outer

    def call(self, function: Syntax, arguments: list[Object]) -> Object:
        if len(self._results) > _DEEPEST_CALL:
            raise UntranslatableError("calls that nest too deeply")
        signature, outer, live = function.decl.type, self.names, self.c.live
        self.names = ChainMap()
        for parameter, argument in zip(signature.args or (), arguments, strict=False):
            if not isinstance(argument, Pointer):
                argument = assigned(self.c, self.of_type(parameter), (), argument)
            self.allocate(argument, parameter.name)
        self._results.append(result := self.allocate(self.of_type(signature.type)))
        with self._landing("Return"):
            self.execute(function.body)
        self._results.pop()
        self.names, self.c.live = outer, live
        return self.store[result.cell]

    def execute(self, node: Syntax) -> None:
        if node is None or self._is_dead:
            return
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise UntranslatableError("too many statements")
        kind = kind_of(node)
        if kind == "Compound":
            with self._scope():
                for item in node.block_items or ():
                    self.execute(item)
        elif kind == "DeclList":
            for item in node.decls:
                self.execute(item)
        elif kind == "Decl":
            self.allocate(self.declared(node), node.name)
        elif kind == "If":
            arms = (lambda: self.execute(node.iftrue)), (lambda: self.execute(node.iffalse))
            self.branch(truth(self.number(node.cond)), *arms)
        elif kind in ("For", "While", "DoWhile"):
            with self._scope(), self._landing("Break"):
                self._loop(node, kind)
        elif kind == "Switch":
            with self._scope(), self._landing("Break"):
                self._switch(node)
        elif kind in ("Break", "Continue", "Return"):
            if kind == "Return" and node.expr:
                self.put(self._results[-1], self.value(node.expr))
            self._jump(kind)
        elif kind not in ("EmptyStatement", "StaticAssert", "Pragma"):
            self.value(node)

    def _loop(self, node: Syntax, kind: str) -> None:
        self.execute(getattr(node, "init", None))
        open_rounds = 0
        for number in range(_MOST_ROUNDS):
            is_tested = node.cond is not None and (number or kind != "DoWhile")
            goes_on = truth(self.number(node.cond)) if is_tested else TRUE
            self.branch(goes_on, lambda: None, lambda: self._jump("Break"))
            open_rounds += goes_on.op != "const" or node.cond is None
            if open_rounds > _MOST_OPEN_ROUNDS:
                self.c.is_open_if(TRUE)
                return
            with self._landing("Continue"):
                self.execute(node.stmt)
            if self._is_dead:
                return
            self.execute(getattr(node, "next", None))
        raise UntranslatableError(f"a loop of over {_MOST_ROUNDS} rounds")

    def _switch(self, node: Syntax) -> None:
        selector, arms = self.number(node.cond), node.stmt.block_items
        tests = {
            arm: truth(self.c.binary("==", selector, self.number(arm.expr)))
            for arm in arms
            if kind_of(arm) == "Case"
        }
        live, store, otherwise = self.c.live, self.store, ~any_of(tests.values())
        self.c.live = FALSE
        for arm in arms:
            self._enter(live & tests.get(arm, otherwise), store)
            for item in arm.stmts:
                self.execute(item)
        if len(tests) == len(arms):
            self._enter(live & otherwise, store)
