"""Runs a shader with tests at chosen places in it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ....interp.concrete.access import Accessor
from ....interp.concrete.inputs import Inputs
from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.run import run_source
from ....interp.concrete.state import State, any_lane
from ....interp.concrete.tracing import WATCH
from ....interp.policy import INDETERMINATE, LOOSE, Policy
from ....ir.intrinsics import INTRINSICS
from ....ir.nodes import Block, Instr, Intrinsic, Phi, Shader
from ....ir.text.printer import print_instruction
from ...model.facts import Part, parts_of


class Sight(NamedTuple):
    """What a test has before it."""

    state: State
    values: Sequence[Instr]
    """Those that it asked for, as the run knows them."""
    mask: Lanes
    notes: dict[object, Lanes]
    """Shared by the tests of one run, for what they must remember."""

    def defined(self, value: Instr, component: int = 0) -> Lanes:
        """The active lanes in which the component has just one right value."""
        mark = self.state.marks_of(value)[component]
        return self.mask if mark is None else self.mask & (mark & (INDETERMINATE | LOOSE) == 0)


class Trial(NamedTuple):
    """What one test found, at one time."""

    tested: Lanes
    refuted: Lanes
    seen: Callable[[int], str]
    """What a lane that refutes the claim had in place of it."""


Test: TypeAlias = Callable[[Sight], Trial | None]


class Refutation(NamedTuple):
    """A fact that is false on some inputs."""

    place: int
    """Among the facts."""
    inputs: Lanes
    seen: Callable[[], str]


class Watched:
    """A copy of a shader, which tests are added to. They cannot change what it does."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.parts = parts_of(shader)
        self.place = 0
        """Of the fact that the next tests are for."""
        self._tests: list[tuple[int, Test]] = []
        self._nops = defaultdict[tuple[Part, bool], list[Instr]](list)

    def after(self, part: Part, test: Test, *values: Instr) -> None:
        """For a block, that is after its phis."""
        self._add(part, True, test, values)

    def before(self, part: Part, test: Test, *values: Instr) -> None:
        """For a block, that is before it ends."""
        self._add(part, False, test, values)

    def _add(self, part: Part, is_after: bool, test: Test, values: Sequence[Instr]) -> None:
        nop = Intrinsic(0, 0, list(values), INTRINSICS["nop"], {WATCH: len(self._tests)})
        self._nops[part, is_after].append(nop)
        self._tests.append((self.place, test))

    def finish(self) -> None:
        """Puts the tests in."""
        nops = self._nops
        for block in (part for part in self.parts if isinstance(part, Block)):
            phis, jump = block.phis, block.jump
            instrs: list[Instr] = [*phis, *nops[block, True]]
            instrs += (nop for phi in phis for nop in nops[phi, True])
            for instr in (i for i in block.instrs if not isinstance(i, Phi) and i is not jump):
                instrs += (*nops.get((instr, False), ()), instr, *nops.get((instr, True), ()))
            block.instrs = [*instrs, *nops[block, False], *filter(None, [jump])]

    def run(self, inputs: Inputs, policy: Policy, fuel: int) -> tuple[list[Refutation], bool]:
        """In the order of the run, and whether any fact was tested. A dropped run shows nothing."""
        observer = _Observer(self._tests)
        run = run_source(self.shader, inputs, policy, fuel, observer)
        state, counted = observer.state, run.finished & ~run.order_matters
        refutations = []
        for place, trial in observer.failed:
            if any_lane(lanes := trial.refuted & state.per_lane(counted)):
                seen = partial(trial.seen, int(lanes.argmax()))
                refutations.append(Refutation(place, state.per_input(lanes), seen))
        return refutations, bool(any_lane(state.per_input(observer.tested) & counted))


class _Observer:
    def __init__(self, tests: Sequence[tuple[int, Test]]) -> None:
        self._tests = tests
        self._notes: dict[object, Lanes] = {}
        self.failed: list[tuple[int, Trial]] = []

    def start(self, accessor: Accessor) -> None:
        self.state = accessor.state
        self.tested = np.zeros(self.state.lanes, bool)

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        if (number := instr.indices.get(WATCH)) is None:
            return
        place, test = self._tests[number]
        if trial := test(Sight(self.state, instr.srcs, mask, self._notes)):
            self.tested |= trial.tested
            if any_lane(trial.refuted):
                self.failed.append((place, trial))


def name_of(part: Part | None) -> str:
    """For a signature: the same for all instructions of a kind."""
    op = getattr(part, "op", None)
    return op.name if op else type(part).__name__.lower()


def quoted(shader: Shader, part: Part | None) -> str:
    assert part
    return f"`{print_instruction(shader, part)}`"
