"""Runs a shader on the symbolic input."""

from collections.abc import Callable
from typing import Any

from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Const, Deref, Intrinsic, Shader, Tex, Undef
from ..lowering import link, to_core
from ..lowering.entry import entrypoint_of, invocations
from ..policy import Policy
from ..survey import Survey
from ..walker import Walker
from .access import Accessor
from .addresses import Addresses
from .arithmetic import Arithmetic
from .float_steps import FloatSteps
from .footprint import Footprint
from .intrinsics import Intrinsics
from .memory import Memory
from .paths import Path
from .state import State
from .subgroups import Subgroups
from .world import World


class SymbolicRun:
    """One shader's run on a world. Making it runs the shader to its end, or to the bounds."""

    def __init__(
        self,
        world: World,
        shader: Shader,
        policy: Policy,
        unroll: int,
        fuel: int,
        source: "SymbolicRun | None" = None,
    ) -> None:
        """A run of a source or, with `source`, of its target."""
        self.shader: Shader = shader
        count = world.reading.largest_count
        shader = (
            link(shader, source.shader, None, count) if source else to_core(shader, None, count)
        )
        survey, graph = Survey(shader), world.graph
        if invocations(shader) != world.invocations:
            raise UnsupportedError("no semantics for a change of the workgroup's size")
        state = State(world, shader, policy, unroll, fuel, source.state if source else None)
        self.state: State = state
        self.memory = Memory(state, survey.intrinsics)
        self.footprint: Footprint = Footprint(state, source.footprint if source else None)
        self.floats: FloatSteps = (
            source.floats if source else FloatSteps(graph, world.reading, policy)
        )
        arithmetic = Arithmetic(state, self.floats)
        self.accessor = Accessor(state, arithmetic, self.footprint)
        addresses = Addresses(state, self.memory)
        self.subgroups: Subgroups = Subgroups(state, source.subgroups if source else None)
        intrinsics = Intrinsics(state, addresses, self.accessor, self.subgroups)
        self.workgroup = intrinsics.workgroup
        handlers: dict[type, Callable[[Any, Path], None]] = {
            Alu: lambda alu, _: arithmetic.execute(alu),
            Const: lambda k, _: state.define_bits(k, [graph.const(n, k.bits) for n in k.values]),
            Deref: lambda deref, _: addresses.follow(deref),
            Intrinsic: lambda intrinsic, _: intrinsics.execute(intrinsic),
            Tex: lambda tex, _: arithmetic.sample(tex),
            Undef: lambda undef, _: state.define(undef, state.undefs(undef.bits, undef.width)),
        }
        everywhere = state.path
        walker = Walker(state, survey, handlers, self.memory.enter, state.calls)
        walker.run(entrypoint_of(shader), everywhere)
        state.gather([everywhere])
        state.stop(self.footprint.breaks_promises())
