"""The frame of a source: what runs around its stages, and around those of its targets."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from ....ir.builder import Builder
from ....ir.clone import clone
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode, Semantics
from ....ir.locations import VARYINGS, number_of
from ....ir.nodes import Function, Instr, Shader, Variable
from ....ir.slots import Slot
from ....ir.stage_intrinsics import SYSTEM_VALUE_WIDTHS
from ....ir.stages import Stage
from ....ir.types import Array
from ..rewriting import element, unsigned
from . import emission
from .code import Count
from .naming import Naming, store_initialisers
from .pipeline import TRIANGLE, lanes_of, settings_of
from .ports import Ferry, Port, ports_of, slot_port
from .sampler import SLOTS_OF_A_TEXTURE
from .setting import FRAME_PREFIX, Setting, Site, frame_modes
from .startup import Startup
from .system_values import input_slot
from .usage import Usage
from .windows import EMITTED, FIRST_CAPTURE, STATE, Cell

_MOST_TEXTURES = 256


def _numbers(names: str) -> set[int | None]:
    return {number_of(f"VARYING_SLOT_{name}") for name in names.split()}


_FIXED_FUNCTION = {
    Stage.TESS_EVAL: _numbers("TESS_LEVEL_OUTER TESS_LEVEL_INNER BOUNDING_BOX0 BOUNDING_BOX1"),
    Stage.FRAGMENT: _numbers(
        "POS PSIZ EDGE CLIP_VERTEX CLIP_DIST0 CLIP_DIST1 CULL_DIST0 CULL_DIST1 LAYER VIEWPORT "
        "VIEWPORT_MASK FACE"
    ),
}
"""By the next stage, the outputs that the device itself reads on the way there."""
_ZERO_IF_UNWRITTEN = _numbers("LAYER VIEWPORT")
_FREE_IF_UNWRITTEN = _numbers("PRIMITIVE_ID TESS_LEVEL_OUTER TESS_LEVEL_INNER")


class Frame:
    """The settings of a source's stages, and the entry point that calls them."""

    def __init__(self, source: Shader) -> None:
        self.lanes = lanes_of(source)
        self._namings = [Naming(stage) for stage in source.stages]
        self.goes_by_names = any(naming.is_needed for naming in self._namings)
        self.stages = self.named(source)
        self.usages = [Usage(stage) for stage in self.stages]
        for stage, usage in zip(self.stages, self.usages, strict=True):
            self._check_streams(stage, usage)
            for name in usage.system_values:
                if (slot := input_slot(stage.stage, name)) is not None:
                    usage.inputs.add_cells(slot, 0, SYSTEM_VALUE_WIDTHS[name], 32)
                    usage.inputs.lowered.setdefault(slot, Slot())
        self.settings = settings_of(self.stages, [max(u.streams) + 1 for u in self.usages])

    def named(self, shader: Shader) -> list[Shader]:
        """A copy of the stages of the source or of a target, whose variables all have places."""
        stages = clone(shader).stages
        if len(stages) != len(self._namings):
            raise UnsupportedError("no semantics for a change in the number of stages")
        for stage, naming in zip(stages, self._namings, strict=True):
            store_initialisers(stage)
            naming.apply(stage)
        return stages

    @staticmethod
    def _check_streams(stage: Shader, usage: Usage) -> None:
        variables = usage.outputs.variables
        if max(usage.streams) and variables and not any(var.slot.stream for var in variables):
            raise UnsupportedError(
                "no semantics for several streams, as a dump does not say which an output is in; "
                "add (stream=N) to its decl_var"
            )

    def is_compared(self, number: int, slot: int) -> bool:
        """Whether an output of that stage matters, whatever a later one reads."""
        consumer = self.settings[number].consumer
        if consumer is None or slot >= FIRST_CAPTURE:
            return True
        is_read = slot in _FIXED_FUNCTION.get(Stage(consumer), ())
        return is_read and slot not in self.usages[number].only_varyings

    @cached_property
    def _outputs(self) -> list[list[Port]]:
        kept = [
            {v.name for v in usage.outputs.variables if "always_active" in v.slot.flags}
            for usage in self.usages
        ]
        return [
            [
                port
                for port in ports_of(usage.outputs, stage.stage, Mode.SHADER_OUT)
                if port.name in kept[n]
                or any(isinstance(c.slot, int) and self.is_compared(n, c.slot) for c in port.cells)
            ]
            for n, (stage, usage) in enumerate(zip(self.stages, self.usages, strict=True))
        ]

    def own_variables(self, others: Sequence[Usage] = ()) -> list[Variable]:
        """The state and the windows, with room for what `others` store."""
        usages = (*self.usages, *others)
        textures = max((index + 1 for usage in usages for index in usage.textures), default=0)
        if textures > _MOST_TEXTURES:
            raise UnsupportedError(f"no semantics for over {_MOST_TEXTURES} textures")
        first = max(self.usages[0].inputs.slots, default=0) + 1
        slots = [
            STATE["textures"] + SLOTS_OF_A_TEXTURE * textures,
            first * self.settings[0].vertices,
        ]
        for setting, usage, other in zip(
            self.settings, self.usages, others or self.usages, strict=True
        ):
            used = usage.outputs.slots | other.outputs.slots | {EMITTED * bool(setting.streams)}
            if setting.consumer:
                used.add(len(VARYINGS) - 1)
            is_passed = bool(setting.consumer) or setting.shares_outputs
            slots.append((max(used) + 1) * setting.passed_rows * is_passed)
            slots.append((max(used) + 1) * setting.emitted_rows * (not setting.shares_outputs))
        return [
            Variable(f"{FRAME_PREFIX}{n}", mode, Array(unsigned(32, 4), count or 1), binding=n)
            for n, (mode, count) in enumerate(
                zip(frame_modes(len(self.settings)), slots, strict=True)
            )
        ]

    def around(
        self, mains: Sequence[Function], own: list[Variable], others: Sequence[Usage] = ()
    ) -> Shader:
        """A shader that has only the entry point, which calls `mains`."""
        builder = Builder(Function("frame", is_entrypoint=True))
        writer = _Writer(builder, own)
        for setting, main in zip(self.settings, mains, strict=True):
            number = setting.number
            site = Site(builder, setting, own)
            is_running = site.code("ult", site.lane, setting.lanes)
            earlier = self.usages[number - 1] if number else None
            if number:
                writer.hand_over(site, self.usages[number], earlier)
                is_running = writer.with_a_primitive(site, self.settings[number - 1], is_running)
            with site.code.when(is_running if number or setting.lanes < self.lanes else None):
                startup = Startup(site, self.usages[number], writer.system)
                startup.write(self.stages[number].info)
                for index in others[number].textures if others else ():
                    startup.make_sure_of_texture(index)
                if not number:
                    writer.bring_in(site, self.usages[number])
                builder.call(main)
                writer.take_out(site, self._outputs[number])
        variables = [*own, *writer.system.values(), *writer.ports]
        return Shader(
            workgroup_size=(self.lanes, 1, 1), variables=variables, functions=[builder.function]
        )


class _Writer:
    """Writes the copies of one frame, and gathers the variables that they need."""

    def __init__(self, builder: Builder, own: list[Variable]) -> None:
        self._builder, self._own = builder, own
        self.system: dict[str, Variable] = {}
        self.ports: list[Variable] = []

    def _port(self, port: Port, mode: int, rows: int, setting: Setting) -> Variable:
        is_taken = any((var.name, var.mode) == (port.name, mode) for var in self.ports)
        self.ports.append(var := port.variable(mode, rows, f"{setting.stage.lower()}." * is_taken))
        return var

    def _meet(self) -> None:
        self._builder.intrinsic(
            "barrier",
            execution_scope="WORKGROUP",
            memory_scope="WORKGROUP",
            memory_semantics=Semantics.ORDERING,
            memory_modes=Mode.SHARED,
        )

    def bring_in(self, site: Site, usage: Usage) -> None:
        setting = site.setting
        for port in ports_of(usage.inputs, setting.stage, Mode.SHADER_IN):
            has_own = setting.stage == Stage.VERTEX
            rows = setting.lanes if has_own else setting.vertices if port.is_per_vertex else 1
            ferry = Ferry(
                site.code, port, self._port(port, Mode.SHADER_IN, rows, setting), site.inputs
            )
            if has_own:
                ferry.bring_in(site.lane, 0)
            else:
                site.code.repeat(rows, lambda vertex: ferry.bring_in(vertex, vertex))  # noqa: B023

    def hand_over(self, site: Site, usage: Usage, earlier: Usage | None) -> None:
        """Some inputs have a value even if the stage before does not write them."""
        assert earlier
        code, stage = site.code, site.setting.stage
        with code.when(code("ieq", site.lane, 0)):
            for slot in sorted(usage.inputs.slots - earlier.outputs.slots):
                row = site.row_of(0)
                if slot in _ZERO_IF_UNWRITTEN and stage == Stage.FRAGMENT:
                    site.inputs.store(code, Cell(slot, 0, row), code.value(0))
                elif slot in _FREE_IF_UNWRITTEN:
                    port = slot_port(usage.inputs, slot, stage, Mode.SHADER_IN)
                    variable = self._port(port, Mode.SHADER_IN, 1, site.setting)
                    Ferry(code, port, variable, site.inputs).bring_in(0, row)
        self._meet()

    def with_a_primitive(self, site: Site, earlier: Setting, is_running: Instr) -> Instr:
        """A geometry shader's first three vertices make the triangle, if they are of one stream."""
        if not earlier.streams:
            return is_running
        code = site.code
        count = Site(self._builder, earlier, self._own).passed.load(code, Cell(EMITTED))
        return code("iand", is_running, code("uge", count, TRIANGLE))

    def take_out(self, site: Site, ports: list[Port]) -> None:
        code, setting = site.code, site.setting
        if setting.streams:
            self._take_vertices(site, ports)
            return
        if setting.shares_outputs:
            self._meet()
        is_kept = None
        if setting.stage == Stage.FRAGMENT:
            helper = site.state.get("helper")
            flags = Variable("discarded", Mode.SYSTEM, Array(unsigned(32), setting.lanes))
            self.system[flags.name] = flags
            place = element(self._builder, flags, code.value(site.lane))
            self._builder.intrinsic("store_deref", place, code("iand", helper, 1))
            is_kept = code("ieq", helper, 0)
        with code.when(is_kept):
            for port, ferry in self._ferries(site, ports, setting.lanes):
                if not setting.shares_outputs:
                    ferry.take_out(site.lane, 0)
                elif port.is_per_vertex:
                    ferry.take_out(site.lane, site.lane)
                else:
                    ferry.take_out(0, 0)

    def _ferries(self, site: Site, ports: list[Port], rows: int) -> Iterator[tuple[Port, Ferry]]:
        for port in ports:
            count = rows if port.is_per_vertex or not site.setting.shares_outputs else 1
            variable = self._port(port, Mode.SHADER_OUT, count, site.setting)
            yield port, Ferry(site.code, port, variable, site.published)

    def _take_vertices(self, site: Site, ports: list[Port]) -> None:
        code, state, most = site.code, site.state, site.setting.most_emitted
        ferries = [ferry for _, ferry in self._ferries(site, ports, most)]
        self.system["emitted"] = log = Variable(
            "emitted", Mode.SYSTEM, Array(unsigned(32), most + 2)
        )

        def note(index: Count, value: Instr) -> None:
            place = element(self._builder, log, code.value(index))
            self._builder.intrinsic("store_deref", place, value)

        def take(vertex: Count) -> None:
            row = partial(emission.row_of, site, vertex)
            note(code.sum(2, vertex), noted := site.published.load(code, Cell(EMITTED, 0, row(0))))
            stream = code("iand", noted, emission.STREAM_MASK) if site.setting.streams > 1 else 0
            own = row(stream)
            for ferry in ferries:
                ferry.take_out(vertex, own)

        note(0, count := state.get("emitted"))
        note(1, state.get("miscounts"))
        code.repeat(count, take)
        if site.setting.consumer:
            is_whole = code("ieq", count, state.get("counts"))
            site.passed.store(code, Cell(EMITTED), code("bcsel", is_whole, count, 0))
