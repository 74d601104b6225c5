"""Rewrites one invocation of a vertex or fragment shader as a compute shader.

Its outputs are memory that starts undefined. A discard sets a flag that is compared too, and makes
them undefined again.
"""

from ...ir.builder import Builder
from ...ir.clone import clone_instr
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Block, Const, Function, Instr, Intrinsic, Jump, Shader, Variable, as_deref
from ...ir.stages import Stage, facts_of
from .entry import entrypoint_of
from .rewriting import rewrite, unsigned
from .slots import slot_name, stable_name

_MOST_SLOTS = 64
_WRITES = ("store", "atomic", "copy", "memcpy")


class _Lowering:
    def __init__(self, shader: Shader) -> None:
        self.slots: dict[str, Variable] = {}
        self.discarded = Variable("discarded", Mode.SYSTEM, unsigned(32))
        """Not an output, so that it does not count as a defined result."""
        self.finish = Function("finish")
        self._demotes = any(
            isinstance(instr, Intrinsic) and instr.op.name.startswith("demote")
            for instr in shader.instructions()
        )

    def expand(self, builder: Builder, instr: Instr) -> Instr | None:
        if isinstance(instr, Jump) and instr.kind == "halt":
            builder.call(self.finish)
        if not isinstance(instr, Intrinsic):
            return None
        if instr.op.action == "subgroup":
            raise UnsupportedError(f"no semantics for {instr.op.name} outside a compute shader")
        if instr.op.action == "output":
            self._store_output(builder, instr)
            return instr
        if instr.op.action == "discard":
            self._discard(builder, instr)
            return instr
        if self._demotes and instr.op.action in _WRITES and _written_modes(instr) & Mode.OBSERVABLE:
            return self._unless_discarded(builder, instr)
        return None

    def is_discarded(self, builder: Builder) -> Instr:
        flag = builder.intrinsic("load_deref", builder.deref_var(self.discarded))
        return builder.alu("ine", flag, builder.const(32, 0))

    def _discard(self, builder: Builder, instr: Intrinsic) -> None:
        condition = instr.srcs[0] if instr.srcs else builder.const(1, 1)
        with builder.inside(builder.add_if(condition).then_body):
            flag = builder.deref_var(self.discarded)
            builder.intrinsic("store_deref", flag, builder.const(32, 1))
            if not instr.op.name.startswith("demote"):
                builder.call(self.finish)
                builder.jump("halt")

    def _unless_discarded(self, builder: Builder, write: Intrinsic) -> Instr:
        """A helper invocation writes nothing, and its atomics give any value."""
        choice = builder.add_if(self.is_discarded(builder))
        with builder.inside(choice.else_body):
            builder.add(twin := clone_instr(write))
            results: dict[Block, Instr] = {builder.block: twin}
        if not write.width:
            return write
        with builder.inside(choice.then_body):
            results[builder.block] = builder.undef(write.bits, write.width)
        return builder.phi(write.bits, write.width, results)

    def _store_output(self, builder: Builder, store: Intrinsic) -> None:
        (value, offset), io = store.srcs, store.op.io
        slot, first, lanes = io.slot, io.slot.component, io.write_mask
        if not slot.location or lanes is None or lanes >> value.width or io.slot_count is None:
            raise UnsupportedError(f"no semantics for store_output with ({store.op.index_text})")
        if value.bits not in (16, 32) or io.has_odd_component or not 0 <= first <= 4 - value.width:
            raise UnsupportedError("no semantics for a store_output that is not within one slot")
        components = [min(max(n - first, 0), value.width - 1) for n in range(4)]
        placed, mask = builder.swizzle(value, *components), lanes << first
        is_constant = isinstance(offset, Const)
        offsets = range(min(io.slot_count, _MOST_SLOTS))
        for number in offset.values if isinstance(offset, Const) else offsets:
            name = slot_name(slot, number) + f".{value.bits}" * (value.bits != 32)
            type_ = unsigned(value.bits, 4)
            var = self.slots.setdefault(name, Variable(name, Mode.SHADER_OUT, type_))
            if is_constant:
                builder.intrinsic("store_deref", builder.deref_var(var), placed, write_mask=mask)
                return
            is_meant = builder.alu("ieq", offset, builder.const(offset.bits, number))
            with builder.inside(builder.add_if(is_meant).then_body):
                builder.intrinsic("store_deref", builder.deref_var(var), placed, write_mask=mask)
        # A branch on an undefined value drops the run, as an index out of range must.
        is_outside = builder.alu("uge", offset, builder.const(offset.bits, len(offsets)))
        builder.add_if(builder.alu("bcsel", is_outside, builder.undef(1), is_outside))


def _written_modes(write: Intrinsic) -> int:
    return write.op.mode or as_deref(write.srcs[0]).modes


def _reset(builder: Builder, outputs: list[Variable]) -> None:
    """The first time, an output gets its initialiser if it has one."""
    for var in outputs:
        blank = Variable(var.name, Mode.FUNCTION_TEMP, var.type, initializer=var.initializer)
        blank.radii, var.initializer = var.radii, None
        builder.function.locals.append(blank)
        builder.intrinsic("copy_deref", builder.deref_var(var), builder.deref_var(blank))


def lower_stage(shader: Shader) -> None:
    if not (stage := facts_of(shader.stage)).has_semantics:
        raise UnsupportedError(f"no semantics for {shader.stage.lower()} shaders")
    actions = {instr.op.action for instr in shader.instructions() if isinstance(instr, Intrinsic)}
    if "discard" in actions and not stage.can_discard:
        raise UnsupportedError("no semantics for a discard outside a fragment shader")
    if stage.stands_alone and "output" not in actions:
        return
    main, lowering = entrypoint_of(shader), _Lowering(shader)
    if main.params:
        raise UnsupportedError("no semantics for a parameter of the entry point")
    rewrite(shader, lowering.expand)
    names = {var: stable_name(var, shader) for var in shader.variables if var.mode & Mode.STAGE_IO}
    for var, name in names.items():
        var.name = name
    shader.variables += lowering.slots.values()
    outputs = [var for var in shader.variables if var.mode == Mode.SHADER_OUT]
    builder, ending = Builder(Function("start", is_entrypoint=True)), Builder(lowering.finish)
    _reset(builder, outputs)
    if stage.can_discard:
        shader.variables.append(lowering.discarded)
        flag = builder.deref_var(lowering.discarded)
        builder.intrinsic("store_deref", flag, builder.const(32, 0))
        with ending.inside(ending.add_if(lowering.is_discarded(ending)).then_body):
            _reset(ending, outputs)
    builder.call(main)
    builder.call(lowering.finish)
    main.is_entrypoint, shader.stage = False, Stage.COMPUTE
    shader.functions += [builder.function, lowering.finish]
