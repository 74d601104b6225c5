"""Tests facts about invocations and loops: uniform values, converged blocks and trip counts."""

from functools import partial

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.pointers import Pointer
from ....interp.concrete.uniformity import groups_of
from ....ir.nodes import Block, Instr, Loop, Node, Shader, block_at, blocks, bodies, walk
from ...model.facts import Fact, Kind
from .watching import Sight, Trial, Watched

_LARGEST = np.iinfo(np.uint64).max


def claim_of(fact: Fact) -> str:
    group = "workgroup" if fact.first else "subgroup"
    if fact.kind is Kind.UNIFORM:
        return f"{{subject}} is the same in a whole {group}" + ", in {other}" * bool(fact.other)
    if fact.kind is Kind.CONVERGED:
        return f"the invocations of a {group} run {{subject}} together"
    return f"the loop's {{subject}} runs {'' if fact.second else 'at most '}{fact.first} times"


def watch(fact: Fact, watched: Watched) -> None:
    subject = fact.subject
    if fact.kind is Kind.UNIFORM:
        assert isinstance(subject, Instr)
        watched.after(fact.other or subject, partial(_test_uniform, fact), subject)
    elif fact.kind is Kind.CONVERGED:
        stage = _stage_of(subject, watched.shader)
        watched.after(subject, partial(_note_absent, fact))
        assert stage.entrypoint
        # One that has halted is rightly missing, so it must show up again.
        for block in (b for b in blocks(stage.entrypoint.body) if b.jump and b.jump.kind == "halt"):
            watched.before(block, partial(_test_absent, fact))
        watched.before(block_at(stage.entrypoint.body, -1), partial(_test_absent, fact))
    else:
        before, after = _around_the_loop(subject, watched.shader)
        watched.before(before, partial(_start_counting, fact))
        watched.after(subject, partial(_test_trip, fact))
        if fact.second:
            watched.after(after, partial(_test_exit, fact))


def _stage_of(block: object, shader: Shader) -> Shader:
    return next(s for s in shader.stages if any(block in blocks(f.body) for f in s.functions))


def _around_the_loop(header: object, shader: Shader) -> tuple[Block, Block]:
    lists: list[list[Node]] = [f.body for stage in shader.stages for f in stage.functions]
    lists += [
        b for body in lists for n in walk(body) if not isinstance(n, Block) for b in bodies(n)
    ]
    for body in lists:
        for before, node, after in zip(body, body[1:], body[2:], strict=False):
            if isinstance(node, Loop) and node.body[0] is header:
                assert isinstance(before, Block) and isinstance(after, Block)
                return before, after
    raise AssertionError("a trip count is of a loop's header")


def _groups_of(fact: Fact, sight: Sight) -> tuple[Lanes, Lanes]:
    state = sight.state
    size = state.invocations if fact.first else state.shader.subgroup_size
    return groups_of(state.lanes, state.invocations, size)


def _test_uniform(fact: Fact, sight: Sight) -> Trial | None:
    (value,), (starts, group) = sight.values, _groups_of(fact, sight)
    trial = None
    for component, part in enumerate(sight.state.values[value] * (len(starts) < len(group))):
        if isinstance(part, Pointer):
            return None
        defined, bits = sight.defined(value, component), part.astype(np.uint64)
        least = np.minimum.reduceat(np.where(defined, bits, _LARGEST), starts)[group]
        trial = Trial(defined, defined & (bits != least), partial(_two_values, least, bits))
        if trial.refuted.any():
            break
    return trial


def _two_values(one: Lanes, other: Lanes, lane: int) -> str:
    return f"it is {int(one[lane]):#x} in one invocation, and {int(other[lane]):#x} in another"


def _note_absent(fact: Fact, sight: Sight) -> Trial | None:
    starts, group = _groups_of(fact, sight)
    absent = np.logical_or.reduceat(sight.mask, starts)[group] & ~sight.mask
    sight.notes[fact] = absent | sight.notes.get(fact, False)
    return None


def _test_absent(fact: Fact, sight: Sight) -> Trial | None:
    if fact not in sight.notes or sight.state.invocations == 1:
        return None
    return Trial(sight.mask, sight.mask & sight.notes[fact], lambda _: "one is left behind")


def _start_counting(fact: Fact, sight: Sight) -> None:
    sight.notes[fact] = np.where(sight.mask, 0, sight.notes.get(fact, 0))


def _test_trip(fact: Fact, sight: Sight) -> Trial:
    counts = sight.notes[fact] = sight.notes[fact] + sight.mask
    return Trial(sight.mask, sight.mask & (counts == fact.first + 1), lambda _: "it runs again")


def _test_exit(fact: Fact, sight: Sight) -> Trial:
    counts = sight.notes[fact]
    return Trial(
        sight.mask, sight.mask & (counts < fact.first), lambda lane: f"it runs {counts[lane]} times"
    )
