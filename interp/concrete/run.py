"""Runs a shader on many inputs at once."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Final, Protocol

import numpy as np

from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Const, Deref, Intrinsic, Loop, Shader, Tex, Undef, walk
from ...ir.stages import GRAPHICS_STAGES
from ..interface import Interface
from ..lowering import lanes_in_a_run, link, to_core
from ..lowering.entry import entrypoint_of, invocations
from ..policy import Policy
from ..survey import Survey
from ..walker import Walker
from .access import Accessor
from .addresses import Addresses
from .allocations import Allocations
from .arithmetic import Arithmetic
from .endless import LONG, LoopWatch
from .inputs import Inputs
from .intrinsics import Intrinsics
from .lane_masks import OUT_OF_FUEL, UNFINISHED, LaneMasks
from .numpy_floats import Lanes
from .races import Contested
from .state import State, any_lane, filled
from .textures import sample

DEFAULT_FUEL: Final = 4096
"""How many loop iterations a source may make, in all its loops together."""
TARGET_FUEL_FACTOR, TARGET_FUEL_MARGIN = 16, 1024


class Observer(Protocol):
    """Something that watches a run, and may act on its memory."""

    def start(self, accessor: Accessor) -> None: ...

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        """Called before each intrinsic runs."""


@dataclass
class Run:
    """What a finished run leaves: its memory, and which inputs stopped.

    Each array has a row, or an element, for each input.
    """

    shader: Shader
    inputs: Inputs
    policy: Policy
    invocations: int
    memory: Lanes
    """External memory at the end."""
    marks: Lanes
    """The marks of those bytes. A target's are empty."""
    details: Lanes
    """Beside the marks, the radius of each loose float, and masks of undefined bits."""
    written: Callable[[], Lanes]
    """Works out which of those bytes the run stored to."""
    pages: Lanes
    finished: Lanes
    stops: list[tuple[Lanes, str]]
    """The inputs that did not finish, with the reason."""
    inexact_path: Lanes
    order_matters: Lanes
    work: int
    """The most loop iterations that a finished input made, plus the bytes that copies moved."""
    fuel: int
    linked: dict[Shader, Shader] = field(default_factory=dict)
    """Of a source's run: the last graphics target with its core, which takes long to make."""

    @property
    def unfinished(self) -> Lanes:
        """The inputs on which a target used up its fuel, with no sign that it never ends."""
        none = np.zeros(self.inputs.count, bool)
        return np.asarray(
            np.any([none, *(s for s, why in self.stops if why == UNFINISHED)], axis=0)
        )

    def stop_reason(self, lane: int) -> str | None:
        return next((reason for stopped, reason in self.stops if stopped[lane]), None)


def drop_reasons(runs: Iterable[Run]) -> Counter[str]:
    """How many inputs stopped early, by reason."""
    reasons: Counter[str] = Counter()
    for run in runs:
        for stopped, reason in run.stops:
            reasons[reason] += int(stopped.sum())
    return reasons


def run_source(
    shader: Shader,
    inputs: Inputs,
    policy: Policy,
    fuel: int = DEFAULT_FUEL,
    observer: Observer | None = None,
) -> Run:
    """Run a valid shader, tracking what is undefined. An input that gives no meaning stops."""
    return _run(State(shader, inputs, policy, lanes_in_a_run(shader)), None, fuel, observer)


def run_target(shader: Shader, source: Run, observer: Observer | None = None) -> Run:
    """Run a valid shader on the inputs that its source finished, with far more fuel.

    If that runs out, it runs again with yet more, and with a watch for loops that never end.
    """
    fuel = _fuel_for(shader, source)
    run = _run(_target_state(shader, source), source, fuel, observer)
    if not run.stops or not run.unfinished.any():
        return run
    if not observer:
        fuel += LONG + source.fuel
        return _run(_target_state(shader, source), source, fuel, None, is_watched=True)
    # An observer changes memory, so no state repeats. It hangs a loop that ends without it, and
    # that has taken the place of one that ends beside it.
    alone = _run(_target_state(shader, source), source, fuel, None)
    hangs = run.unfinished & alone.finished & _has_loop(source.shader)
    stops = [(s & ~hangs, why) for s, why in run.stops] + [(hangs, OUT_OF_FUEL)]
    return replace(run, stops=[(stopped, why) for stopped, why in stops if stopped.any()])


def _has_loop(shader: Shader) -> bool:
    functions = [function for stage in shader.stages for function in stage.functions]
    nodes = (node for function in functions for node in walk(function.body))
    return any(isinstance(n, Loop) for n in nodes) or not all(f.structured for f in functions)


def _fuel_for(target: Shader, source: Run) -> int:
    # A pass may bring loops of its own, such as one that does a memcpy byte by byte, or one that
    # zeroes shared memory.
    return TARGET_FUEL_FACTOR * source.work + TARGET_FUEL_MARGIN + target.shared_size


def run_at_worst(shader: Shader, source: Run, liberties: int) -> Run:
    """Run a target whose operations make the worst of lacking any of these float flags."""
    state = _target_state(shader, source)
    state.liberties = liberties
    return _run(state, source, _fuel_for(shader, source), None)


def run_for_bounds(shader: Shader, source: Run, chosen: Lanes) -> Run:
    """Run a target with marks, on the `chosen` inputs, to learn how far its own floats may err."""
    state = _target_state(shader, source, Policy.ALL_INEXACT)
    state.alive = state.per_lane(chosen)
    # A run with marks maps new pages, and must not change the source's.
    fuel = _fuel_for(shader, source) + LONG + source.fuel
    return _run(state, replace(source, pages=source.pages.copy()), fuel, None)


def _target_state(shader: Shader, source: Run, policy: Policy = Policy.TARGET) -> State:
    state = State(shader, source.inputs, policy, source.invocations)
    if invocations(shader) != invocations(source.shader):
        raise UnsupportedError("no semantics for a change of the workgroup's size")
    state.order_matters = state.per_lane(source.order_matters)
    if source.stops:
        state.alive = state.per_lane(source.finished)
    return state


def _core_of(shader: Shader, survey: Survey, source: Run | None, interface: Interface) -> Shader:
    if shader.stage not in GRAPHICS_STAGES:
        intrinsics = survey.intrinsics
        return link(shader, source.shader, intrinsics) if source else to_core(shader, intrinsics)
    if source is None:
        return interface.core if interface.source is shader else to_core(shader)
    if shader not in source.linked:
        source.linked.clear()
        source.linked[shader] = link(shader, source.shader)
    return source.linked[shader]


def _run(
    state: State,
    source: Run | None,
    fuel: int,
    observer: Observer | None,
    contested: Contested | None = None,
    is_watched: bool = False,
) -> Run:
    shader, survey = state.shader, Survey(state.shader)
    core = _core_of(shader, survey, source, state.inputs.interface)
    if core is not shader:
        state.shader, survey = core, Survey(core)
    entrypoint = entrypoint_of(core)
    allocations = Allocations(state, survey.intrinsics, source.pages if source else None)
    memory, arithmetic = allocations.memory, Arithmetic(state)
    accessor = Accessor(state, memory, arithmetic, contested)
    addresses = Addresses(state, allocations)
    intrinsics = Intrinsics(state, addresses, accessor)
    values, lanes = state.values, state.lanes

    def constant(instr: Const, _mask: Lanes) -> None:
        if instr.width == 1:
            values[instr] = [filled(instr.values[0], instr.bits, lanes)]
        else:
            values[instr] = [filled(value, instr.bits, lanes) for value in instr.values]

    def undef(instr: Undef, _mask: Lanes) -> None:
        marks = [state.undefined] * instr.width if state.is_source else []
        state.define(instr, state.junk(instr, instr.bits, instr.width), list(marks))

    def observed(instr: Intrinsic, mask: Lanes) -> None:
        assert observer
        observer.see(instr, mask)
        intrinsics.execute(instr, mask)

    if observer:
        observer.start(accessor)
    handlers: dict[type, Callable[[Any, Lanes], None]] = {
        Alu: arithmetic.execute,
        Const: constant,
        Deref: addresses.follow,
        Intrinsic: observed if observer else intrinsics.execute,
        Tex: partial(sample, state),
        Undef: undef,
    }
    masks = LaneMasks(state, fuel, UNFINISHED if source else OUT_OF_FUEL)
    watch = LoopWatch(allocations, _has_loop(source.shader)) if source and is_watched else None
    with np.errstate(all="ignore"):
        if any_lane(state.alive):
            walker = Walker(masks, survey, handlers, allocations.enter, state.calls, watch)
            walker.run(entrypoint, state.alive)
    found = accessor.finish()
    # Lanes run in step, which hides a race. A second run shows whether the racy loads matter.
    if found and source and not contested and not observer and not state.liberties:
        return _run(_target_state(shader, source), source, fuel, None, found, is_watched)
    return Run(
        shader,
        state.inputs,
        state.policy,
        state.invocations,
        memory.external,
        memory.external_marks,
        memory.external_details,
        accessor.claims.written,
        memory.pages,
        state.per_input(state.alive),
        state.stops,
        state.per_input(state.inexact_path),
        state.per_input(state.order_matters),
        int(masks.iterations[state.alive].max(initial=0)) + state.bytes_copied,
        fuel,
    )
