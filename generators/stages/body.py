"""The statements of a graphics stage that read its inputs and write its outputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod

from ...ir.flags import Mode, Semantics
from ...ir.nodes import Instr
from ...ir.slots import IoIndices
from ...ir.stages import Stage
from ...ir.traits import Trait
from ...ir.types import FLOAT_SCALARS, Array
from ..scope import Scope
from ..statements.control_flow import ControlFlow
from ..statements.deref_access import DerefAccess
from ..statements.expressions import Expressions
from ..statements.formulas import Formulas
from .access import Leaf, Side, leaves_of
from .crossings import Crossings
from .fragments import Fragments
from .header import StagePlan
from .interface import Varying
from .sampling import Sampling
from .system_values import SystemValues

_MOST_EMITTED = 12
_TRIANGLE = 3


class StageBody:
    """Gives `kinds` of statement to the entry point of a stage, and writes its end."""

    def __init__(
        self,
        scope: Scope,
        plan: StagePlan,
        expressions: Expressions,
        control: ControlFlow,
        derefs: DerefAccess,
    ) -> None:
        self.scope, self.choices, self.builder = scope, scope.choices, scope.builder
        self.plan, self.control = plan, control
        self.inputs, self.outputs = (
            Side(scope, plan, m) for m in (Mode.SHADER_IN, Mode.SHADER_OUT)
        )
        self.formulas = Formulas(scope, expressions)
        self.system_values = SystemValues(scope, plan)
        self.crossings = Crossings(scope, self.inputs, self.formulas, self.system_values)
        self._own = self.system_values.load("invocation_id") if self._has_a_patch else None
        self._unwritten = self._all_outputs()
        """Those that no store outside all control flow has filled."""
        self._stored: list[Instr] = []
        self._emitted = 0
        scope.scoped(self._stored)
        scope.stage_input, scope.stage_output = self._fitting_input, self._fill_an_output
        scope.stage_value = self.system_values.word
        sample = Sampling(scope, plan, self._ordinary_float).add
        self.kinds: dict[str, Callable[[], object]] = {
            "input": self.input,
            "output": self.output,
            "read_back": self.read_back,
            "system_value": self.system_values.add,
            "texture": sample,
            "sample": sample,
            "special": self.output,
        }
        if plan.stage == Stage.FRAGMENT:
            fragments = Fragments(scope, self.inputs, expressions, self.system_values, derefs)
            self.kinds["special"] = partial(fragments.add, self._ordinary_float)
        elif plan.stage == Stage.GEOMETRY:
            self.kinds["special"] = self.emit
        elif self._has_a_patch:
            self.kinds["special"] = self.exchange

    def start(self) -> None:
        for _ in range(self.choices.choose(3) if self.plan.has_a_producer else 0):
            if value := self.crossings.of_inputs():
                self.scope.publish(self.scope.use(value))

    @property
    def _has_a_patch(self) -> bool:
        return self.plan.stage == Stage.TESS_CTRL

    def _all_outputs(self, stream: int | None = None) -> list[Leaf]:
        varyings = (v for v in self.plan.outputs if stream in (None, v.slot.stream))
        return [leaf for varying in varyings for leaf in leaves_of(varying)]

    def _vertex(self, side: Side, varying: Varying) -> Instr | None:
        if not side.has_vertices(varying):
            return None
        count = self.plan.vertices if side is self.inputs else self.plan.info.tcs_vertices_out
        if self._own and self.choices.chance(0.5):
            return self._own
        if count > 1 and self.choices.chance(0.3):
            return self.scope.below(count)
        return self.scope.constant(self.choices.choose(count))

    def _load(self, side: Side, leaf: Leaf, vertex: Instr | None) -> Instr:
        is_safe = leaf.varying.is_safe or (side is self.inputs and self.plan.stage == Stage.VERTEX)
        return self.scope.add(side.load(leaf, vertex), risky=not is_safe)

    def _load_input(self, varying: Varying) -> Instr:
        leaf = self.inputs.any_leaf(varying)
        return self._load(self.inputs, leaf, self._vertex(self.inputs, varying))

    def input(self) -> None:
        if self.plan.inputs:
            self._load_input(self.choices.pick(self.plan.inputs))

    def _fitting_input(self, bits: int, width: int) -> Instr | None:
        fitting = [
            varying
            for varying in self.plan.inputs
            if varying.is_safe and next(leaves_of(varying)).type.bits == bits
        ]
        if not fitting or self.choices.chance(0.4):
            return None
        return self._spread(self._load_input(self.choices.pick(fitting)), width)

    def _spread(self, value: Instr, width: int) -> Instr:
        self.scope.use(value)
        if value.width != width:
            lanes = (lane % value.width for lane in range(width))
            value = self.scope.use(self.scope.add(self.builder.swizzle(value, *lanes)))
        return value

    def _ordinary_float(self, width: int) -> Instr:
        """Of 32 bits, and mostly neither huge nor a NaN."""
        scope, choices = self.scope, self.choices
        floats = [v for v in self.plan.inputs if next(leaves_of(v)).type.base == "float"]
        if floats and choices.chance(0.5):
            value = self._load_input(choices.pick(floats))
        else:
            varying = self.system_values.varying_float() if choices.chance(0.4) else None
            value = varying or scope.add(
                self.builder.alu("unpack_snorm_4x8", scope.value(32, safe=True, constant=0)), True
            )
        value = self._spread(value, width)
        for name in ("fmul", "fadd"):
            if choices.chance(0.3):
                value = self.formulas.op(name, value, scope.any_constant(32, width, "t"))
        return value

    def _value_for(self, leaf: Leaf) -> Instr:
        """Linkers look for constants, duplicates, and what is the same for all vertices."""
        scope, choices = self.scope, self.choices
        bits, width, is_safe = leaf.type.bits, leaf.type.width, leaf.varying.is_safe
        is_float = leaf.type.base in FLOAT_SCALARS
        same = [v for v in self._stored if v.bits == bits and not (is_safe and v in scope.risky)]
        if same and choices.chance(0.2):
            return self._spread(choices.pick(same), width)
        if choices.chance(0.15):
            return scope.any_constant(bits, width, "o" if is_float else "i")
        if is_float and bits == 32 and self.plan.is_linked and choices.chance(0.15):
            return self._spread(self.crossings.of_uniforms(), width)
        if is_float and bits == 32 and choices.chance(0.6 if self.plan.feeds_fragments else 0.2):
            return self._ordinary_float(width)
        return scope.value(bits, width, is_safe, 0, "f" if is_float else "")

    @contextmanager
    def _as_its_writer(self, varying: Varying) -> Iterator[None]:
        """Only the first invocation touches a patch's own outputs between barriers."""
        if not (self._own and varying.is_of_a_patch):
            yield
            return
        choice = self.builder.add_if(self.builder.alu("ieq", self._own, self.scope.constant(0)))
        with self.builder.inside(choice.then_body), self.scope.nested():
            yield

    def _own_vertex(self, varying: Varying) -> Instr | None:
        return self._own if self.outputs.has_vertices(varying) else None

    def _store(self, leaf: Leaf, value: Instr | None = None, mask: int = -1) -> None:
        value = value or self._value_for(leaf)
        self._stored.append(value)
        whole = (1 << value.width) - 1
        with self._as_its_writer(leaf.varying):
            self.outputs.store(leaf, self._own_vertex(leaf.varying), value, mask & whole or whole)
        if mask == -1 and self.control.depth == 0 and leaf in self._unwritten:
            self._unwritten.remove(leaf)

    def output(self) -> None:
        choices, varying = self.choices, self.choices.pick(self.plan.outputs)
        if not self._copy_an_input(varying):
            leaf = self.outputs.any_leaf(varying, not self.plan.is_linked or choices.chance(0.3))
            self._store(leaf, mask=choices.bits(4) if choices.chance(0.3) else -1)

    def _copy_an_input(self, varying: Varying) -> bool:
        program = self.scope.program
        if self.plan.info.io_lowered or not program.allows(Trait.COPIES) or varying.is_of_a_patch:
            return False
        goal = self.outputs.any_leaf(varying, False)
        twins = [
            leaf
            for source in self.plan.inputs
            for leaf in leaves_of(source)
            if leaf.type == goal.type
            and source.is_safe >= varying.is_safe
            and not source.is_explicit
        ]
        if not twins or self.choices.chance(0.6):
            return False
        origin = self.choices.pick(twins)
        deref = self.inputs.deref(origin, self._vertex(self.inputs, origin.varying))
        self.outputs.copy(goal, deref, self._own_vertex(varying))
        return True

    def _fill_an_output(self, value: Instr) -> bool:
        """Whether `value` found an output that is still empty."""
        if self.control.depth:
            return False
        for leaf in self._unwritten:
            if leaf.type.bits == value.bits and not (
                leaf.varying.is_safe and value in self.scope.risky
            ):
                self._store(leaf, self._spread(value, leaf.type.width))
                return leaf.type.width >= value.width
        return False

    def read_back(self) -> None:
        """A lowered load of an output is a framebuffer fetch, or is only for a patch."""
        varying = self.choices.pick(self.plan.outputs)
        if varying.is_of_a_patch or (self.plan.info.io_lowered and not self._own):
            return
        leaf = self.outputs.any_leaf(varying)
        self.scope.add(self.outputs.load(leaf, self._own_vertex(varying)), risky=True)

    def _write_the_rest(self, leaves: list[Leaf]) -> None:
        for leaf in list(leaves):
            # One that is left unwritten is undefined, which only a risky value may be.
            if leaf.varying.is_safe or not self.choices.chance(0.05):
                self._store(leaf)

    def exchange(self) -> None:
        """Between two barriers, an invocation reads what the others of its patch wrote."""
        if self.control.depth:
            return
        self._write_the_rest(self._unwritten)
        self._barrier()
        for _ in range(self.choices.between(1, 3)):
            varying = self.choices.pick(self.plan.outputs)
            leaf = self.outputs.any_leaf(varying)
            self._load(self.outputs, leaf, self._vertex(self.outputs, varying))
        self._barrier()

    def _barrier(self) -> None:
        self.builder.intrinsic(
            "barrier",
            execution_scope="WORKGROUP",
            memory_scope="WORKGROUP",
            memory_semantics=Semantics.ORDERING,
            memory_modes=Mode.SHADER_OUT,
        )

    def emit(self) -> None:
        scope, choices = self.scope, self.choices
        trips = prod(scope.bounds[counter] + 1 for counter in scope.counters)
        if len(scope.counters) < len(self.control.loops) or self._emitted + trips > _MOST_EMITTED:
            return
        self._emitted += trips
        self._emit(choices.pick(self.plan.outputs).slot.stream)

    def _emit(self, stream: int) -> None:
        io = IoIndices(streams=stream)
        self._write_the_rest([leaf for leaf in self._all_outputs(stream) if self._is_due(leaf)])
        self.builder.stage_intrinsic("emit_vertex", io=io)
        self._unwritten = self._all_outputs()
        if not self.plan.feeds_fragments and self.choices.chance(0.3):
            self.builder.stage_intrinsic("end_primitive", io=io)

    def _is_due(self, leaf: Leaf) -> bool:
        """In a loop, an earlier trip's vertex has made all outputs undefined."""
        return bool(self.control.loops) or leaf in self._unwritten

    def finish(self) -> None:
        shader, plan = self.scope.program.shader, self.plan
        if plan.stage == Stage.GEOMETRY:
            for _ in range(last := _TRIANGLE if plan.feeds_fragments else 1):
                self._emit(self.choices.pick(plan.outputs).slot.stream)
            streams = {varying.slot.stream for varying in plan.outputs}
            shader.info = shader.info._replace(
                vertices_out=self._emitted + last,
                active_stream_mask=sum(1 << stream for stream in streams),
            )
        else:
            self._write_the_rest(self._unwritten)
        for varying in self.inputs.varyings if plan.stage == Stage.FRAGMENT else plan.outputs:
            if "CLIP_DIST" in str(varying.slot.location) and isinstance(varying.type, Array):
                shader.info = shader.info._replace(clip_distance_array_size=varying.type.length)
        self.scope.stage_input = self.scope.stage_output = self.scope.stage_value = None
        self.kinds.clear()
