"""Paths: what the walker has in place of masks, when it runs on a symbolic input.

A path is the condition under which some code runs. It remembers how it arose, so that the paths of
an if's arms join into the very one that they came from.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .graph import Graph
from .nodes import Node


@dataclass(eq=False, slots=True)
class Path:
    """The condition under which some code runs, and how that arose from branches."""

    condition: Node
    holds: frozenset[Node]
    """Conditions that it implies, its own among them."""
    fails: frozenset[Node] = frozenset()
    """Conditions that it rules out."""
    parent: Path | None = None
    sibling: Path | None = None
    """The other side of the branch that split `parent`."""
    parts: tuple[Path, ...] = ()
    """The paths that it is the union of."""
    is_cut: bool = False

    def implies(self, other: Path) -> bool:
        return other.condition in self.holds

    def excludes(self, other: Path) -> bool:
        return not self.fails.isdisjoint(other.holds)

    def split(self, graph: Graph, truth: Node) -> tuple[Path | None, Path | None]:
        falsity = graph(~truth)
        if truth in self.holds or falsity in self.holds:
            return (self, None) if truth in self.holds else (None, self)
        sides = []
        for fact, opposite in ((truth, falsity), (falsity, truth)):
            condition = graph(self.condition & fact)
            holds, fails = self.holds | {fact, condition}, self.fails | {opposite}
            sides.append(Path(condition, holds, fails, self))
        taken, other = sides
        taken.sibling, other.sibling = other, taken
        return taken, other

    def cut(self) -> None:
        """Nothing is claimed of the runs that take it, so a join may count them in."""
        self.is_cut = True
        for part in self.parts:
            part.cut()
        if self.parent and self.sibling and self.sibling.is_cut:
            self.parent.cut()


def join(graph: Graph, paths: Sequence[Path]) -> Path:
    if len(paths) == 1:
        return paths[0]
    pending, parts = list(paths), dict[Path, None]()
    while pending:
        path = pending.pop()
        if path.parts:
            pending += path.parts
        elif path.parent and path.sibling and (path.sibling in parts or path.sibling.is_cut):
            parts.pop(path.sibling, None)
            pending.append(path.parent)
        else:
            parts[path] = None
    first, *others = ordered = sorted(parts, key=lambda part: part.condition.number)
    if not others:
        return first
    condition = graph.any_of(part.condition for part in ordered)
    holds = first.holds.intersection(*(part.holds for part in others)) | {condition}
    fails = first.fails.intersection(*(part.fails for part in others))
    return Path(condition, holds, fails, parts=tuple(ordered))
