"""The values of a symbolic run, and the conditions under which it stops or is cut short."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from ...ir.nodes import Call, Instr, Shader
from ..policy import BY_BIT, INDETERMINATE, INEXACT, LOOSE, Policy
from ..terms import Term, select
from .nodes import Node
from .paths import Path, join
from .values import Pointer, Scalar, Value, as_bits, blend
from .world import World


class State:
    """The values of one symbolic run, and when it stops. It is also the walker's `Masks`."""

    def __init__(
        self,
        world: World,
        shader: Shader,
        policy: Policy,
        unroll: int,
        fuel: int,
        source: "State | None",
    ) -> None:
        self.world = world
        self.graph = graph = world.graph
        self.shader = shader
        self.policy = policy
        self.is_source = source is None
        self.calls: list[Call] = []
        self.path = Path(graph.true, frozenset([graph.true]))
        """The one that the running instruction is on."""
        self.unmarked = graph.const(0, 8)
        self.stopped = graph.false
        """When a source's run is dropped, or a target's fails."""
        self.beyond = graph.false
        """When a loop or a memcpy goes past the bound. Nothing else holds of such a run."""
        self.inexact_path = graph.false
        self.has_undefs = False
        self.conditions: dict[Node, None] = {}
        """Those of its branches and selects."""
        self.bounds: dict[str, None] = {}
        """What a run must keep to, for `beyond` to be false."""
        self._resolves_undefs = self.is_source and world.reading.resolves_undefs
        self._unroll, self._fuel, self._iterations = unroll, fuel, 0
        self._values: dict[Instr, Value] = {}
        self._kept: dict[Instr, tuple[Path, Value]] = {}
        """For a lasting value: the path of its latest run, and what it holds on any path."""
        self._occurrences: Counter[Hashable] = Counter()
        self._ruled_out: dict[Node, list[Path]] = source._ruled_out if source else {}
        """Conditions that the source is dropped for, with the paths on which it is."""

    def define(self, instr: Instr, value: Value) -> None:
        self._values[instr] = value

    def define_bits(self, instr: Instr, parts: Iterable[Term]) -> None:
        self._values[instr] = [Scalar(self.graph(part), self.unmarked) for part in parts]

    def value(self, instr: Instr) -> Value:
        kept = self._kept.get(instr)
        return kept[1] if kept and not self.path.implies(kept[0]) else self._values[instr]

    def bits(self, instr: Instr) -> list[Node]:
        return [as_bits(scalar.bits) for scalar in self.value(instr)]

    def steering(
        self, instr: Instr, width: int = 1, when: Node | None = None
    ) -> list[Node | Pointer]:
        """The first components of a value that steers control flow or picks an address."""
        graph, scalars = self.graph, self.value(instr)[:width]
        when = when or graph.true
        for _, mark in scalars:
            if not mark.is_zero:
                self.stop(when & (mark & INDETERMINATE).ne(0))
                inexact = self.path.condition & when & (mark & (INEXACT | LOOSE)).ne(0)
                self.inexact_path = graph(self.inexact_path | inexact)
        return [scalar.bits for scalar in scalars]

    def steering_bits(self, instr: Instr) -> Node:
        return as_bits(self.steering(instr)[0])

    def possible(self, condition: Term) -> Node:
        """`condition`, or false if the source is dropped wherever it holds on this path."""
        node = self.graph(condition)
        is_ruled_out = any(map(self.path.implies, self._ruled_out.get(node, ())))
        return self.graph.false if is_ruled_out else node

    def stop(self, condition: Term) -> None:
        """The run has no meaning if `condition` holds on this path."""
        if not (node := self.possible(condition)).is_zero:
            self.stopped = self.graph(self.stopped | self.path.condition & node & ~self.beyond)
            if self.is_source:
                self._ruled_out.setdefault(node, []).append(self.path)

    def give_up(self, condition: Term, bound: str) -> None:
        if not (node := self.graph(condition)).is_zero:
            self.beyond = self.graph(self.beyond | node)
            self.bounds[bound] = None

    def junk_name(self, key: Hashable) -> str:
        """A name that is new to this run, and that the other run gives to its like.

        A source never shows its undefined bits, so it may as well have the target's. Then the two
        runs go on to build the same nodes.
        """
        self._occurrences[key] += 1
        return self.world.junk_name((key, self._occurrences[key]))

    def junk(self, key: Hashable, bits: int) -> Node:
        return self.graph.variable(self.junk_name((key, bits)), bits)

    def undefs(self, bits: int, count: int) -> Value:
        mark = self.graph.const((INDETERMINATE | BY_BIT) * self.is_source, 8)
        self.has_undefs = True
        if self._resolves_undefs:
            return [Scalar(self.graph.const(0, bits), mark)] * count
        return [Scalar(self.junk("undef", bits), mark) for _ in range(count)]

    def choose(self, condition: Node, chosen: Scalar, other: Scalar) -> Scalar:
        if chosen == other:
            return chosen
        graph = self.graph
        mark = graph(select(condition, chosen.mark, other.mark))
        if self._resolves_undefs and isinstance(chosen.bits, Node) and isinstance(other.bits, Node):
            for arm, rest in ((chosen, other), (other, chosen)):
                if arm.mark.least & BY_BIT:
                    return Scalar(rest.bits, mark)
        return Scalar(blend(graph, condition, chosen.bits, other.bits), mark)

    def gather(self, masks: Sequence[Path]) -> Path:
        self.path = join(self.graph, masks)
        return self.path

    def split(self, mask: Path, condition: Instr) -> tuple[Path | None, Path | None]:
        self.conditions[truth := self.graph(self.steering_bits(condition).ne(0))] = None
        return mask.split(self.graph, truth)

    def loop_limiter(self) -> Callable[[Sequence[Path]], Sequence[Path | None]]:
        """An iteration counts toward the bound only if the input can keep it from happening."""
        previous, repeats = None, -1

        def limit(paths: Sequence[Path]) -> Sequence[Path | None]:
            nonlocal previous, repeats
            self.graph.check_limits()
            condition = join(self.graph, paths).condition
            repeats += condition is not previous
            previous = condition
            self._iterations += 1
            if repeats <= self._unroll and self._iterations <= self._fuel:
                return paths
            if repeats > self._unroll:
                self.give_up(condition, f"no loop repeats over {self._unroll} times")
            else:
                self.give_up(condition, f"loops make at most {self._fuel:,} iterations in all")
            for path in paths:
                path.cut()
            return [None] * len(paths)

        return limit

    def _merged(self, parts: Sequence[tuple[Path, Value]]) -> Value:
        value = parts[0][1]
        for path, more in parts[1:]:
            value = [self.choose(path.condition, *pair) for pair in zip(more, value, strict=True)]
        return value

    def merge(self, phi: Instr, parts: Sequence[tuple[Path, Value]]) -> None:
        self._values[phi] = self._merged(parts)

    def save(self, instr: Instr) -> Value | None:
        return self._kept[instr][1] if instr in self._kept else self._values.get(instr)

    def restore(self, instr: Instr, saved: Value, mask: Path) -> None:
        self._kept[instr] = mask, self._merged([(mask, saved), (mask, self._values[instr])])
