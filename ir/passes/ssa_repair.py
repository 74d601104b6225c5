"""Restores SSA after a value's one definition has become several."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from ..clone import clone_instr
from ..nodes import Block, Deref, Function, If, Instr, Node, Phi, walk

User: TypeAlias = Instr | If
Mapper: TypeAlias = Callable[[Instr], Instr]


def users_in(body: list[Node]) -> list[User]:
    users: list[User] = []
    for node in walk(body):
        if isinstance(node, Block):
            users += node.instrs
        elif isinstance(node, If):
            users.append(node)
    return users


def sources_of(user: User) -> list[Instr]:
    return [user.condition] if isinstance(user, If) else user.srcs


def rewrite(users: Iterable[User], mapper: Mapper) -> None:
    for user in users:
        if isinstance(user, If):
            user.condition = mapper(user.condition)
        else:
            user.srcs = list(map(mapper, user.srcs))


class UseIndex:
    """Who may use each value. Entries are never removed, so some are out of date."""

    def __init__(self, function: Function) -> None:
        self._users: dict[Instr, dict[User, None]] = {}
        self.note(users_in(function.body))

    def note(self, users: Iterable[User]) -> None:
        for user in users:
            for src in sources_of(user):
                self._users.setdefault(src, {})[user] = None

    def users_of(self, values: Iterable[Instr]) -> list[User]:
        return list({user: None for value in values for user in self._users.get(value, ())})


class Merge:
    """Gives each of `values` a new name at the top of one block, when it is first asked for.

    That is a phi of its `versions`, by predecessor. A deref is built again instead, since no deref
    may have a phi for its parent.
    """

    def __init__(self, values: Iterable[Instr], versions: dict[Block, Mapper]) -> None:
        self._values = set(values)
        self._merged: dict[Instr, Instr] = {}
        self._phis: dict[Phi, Instr] = {}
        self._derefs: list[Instr] = []
        self.versions = versions

    def __call__(self, value: Instr) -> Instr:
        if value not in self._values:
            return value
        if value not in self._merged:
            if isinstance(value, Deref):
                merged: Instr = clone_instr(value)
                rewrite([merged], self)
                self._derefs.append(merged)
            else:
                merged = Phi(value.bits, value.width, [], [])
                self._phis[merged] = value
            self._merged[value] = merged
        return self._merged[value]

    def insert_into(self, block: Block) -> list[Instr]:
        """Add all that was asked for to `block`, and return it."""
        for phi, value in self._phis.items():
            phi.preds = list(self.versions)
            phi.srcs = [version(value) for version in self.versions.values()]
        added, position = [*self._phis, *self._derefs], len(block.phis)
        block.instrs[position:position] = added
        return added
