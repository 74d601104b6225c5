"""Builds a function by appending to it. Result shapes and deref types are inferred."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from .flags import Mode
from .foreign import stage_op
from .intrinsics import ENUM_INDICES, INTRINSICS
from .nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Tex,
    Undef,
    Variable,
    block_at,
)
from .opcodes import ALU_OPS
from .slots import IoIndices
from .textures import TexParams
from .types import Indexable, Struct, Type

IDENTITY_SWIZZLES = tuple(tuple(range(width)) for width in range(17))


class Builder:
    """Appends at the end of `block`. It checks nothing: `validate` does that."""

    def __init__(self, function: Function) -> None:
        self.function = function
        if not function.body:
            function.body.append(Block())
        self.open_bodies = [function.body]
        """The list that it appends to, after those that enclose it."""
        self.block = block_at(function.body, -1)
        self.count = 0
        """How many instructions it has added."""

    @classmethod
    def detached(cls) -> "Builder":
        """A builder whose `block` belongs to no shader, for a pass that splices its results in."""
        return cls(Function(""))

    def add(self, instr: Instr) -> None:
        self.block.instrs.append(instr)
        self.count += 1

    def const(self, bits: int, *values: int) -> Const:
        """One component for each value. Negative values wrap."""
        mask = (1 << bits) - 1
        self.add(instr := Const(bits, len(values), [], tuple([v & mask for v in values])))
        return instr

    def undef(self, bits: int, width: int = 1) -> Undef:
        self.add(instr := Undef(bits, width, []))
        return instr

    def alu(
        self,
        name: str,
        *srcs: Instr,
        swizzles: Sequence[tuple[int, ...]] | None = None,
        flags: int = 0,
    ) -> Alu:
        """Without `swizzles`, each source is read in order, and a scalar is repeated."""
        op = ALU_OPS[name]
        lanewise = [index for index, operand in enumerate(op.inputs) if not operand.width]
        widths = [srcs[i].width if swizzles is None else len(swizzles[i]) for i in lanewise]
        width = op.output.width or max(widths, default=1)
        if swizzles is None:
            swizzles = [
                (0,) * count if src.width == 1 else IDENTITY_SWIZZLES[count]
                for src, operand in zip(srcs, op.inputs, strict=True)
                for count in (operand.width or width,)
            ]
        bits = op.output.bits or srcs[op.sized_by or 0].bits
        self.add(instr := Alu(bits, width, list(srcs), op, list(swizzles), flags))
        return instr

    def swizzle(self, value: Instr, *components: int) -> Alu:
        return self.alu("mov", value, swizzles=[components])

    def phi(self, bits: int, width: int, sources: Mapping[Block, Instr]) -> Phi:
        """A phi among those that lead the block. Sources of back edges can be appended later."""
        phi = Phi(bits, width, list(sources.values()), list(sources))
        self.block.instrs.insert(len(self.block.phis), phi)
        self.count += 1
        return phi

    def intrinsic(
        self, name: str, *srcs: Instr, bits: int = 32, width: int = 1, **indices: int | str
    ) -> Intrinsic:
        """`bits` and `width` shape the result. Indices left out are 0; a write mask is full."""
        op = INTRINSICS[name]
        values = dict.fromkeys(op.indices, 0)
        if "write_mask" in values:
            values["write_mask"] = (1 << srcs[op.sources["value"]].width) - 1
        for index, value in indices.items():
            values[index] = ENUM_INDICES[index].index(value) if isinstance(value, str) else value
        shape = (0, 0) if op.result_width is None else (bits, op.result_width or width)
        self.add(instr := Intrinsic(*shape, list(srcs), op, values))
        return instr

    def stage_intrinsic(
        self, name: str, *srcs: Instr, bits: int = 32, width: int = 1, io: IoIndices | None = None
    ) -> Intrinsic:
        """One of `STAGE_INTRINSICS`. `bits` and `width` shape the result."""
        op = stage_op(name, io or IoIndices())
        shape = (0, 0) if op.result_width is None else (bits, width)
        self.add(instr := Intrinsic(*shape, list(srcs), op, {}))
        return instr

    def tex(self, params: TexParams, width: int = 4, **sources: Instr) -> Tex:
        """`sources` are named by kind, such as `coord` and `lod`."""
        bits = 16 if params.dest_type.endswith("16") else 32
        self.add(instr := Tex(bits, width, list(sources.values()), tuple(sources), params))
        return instr

    def call(self, callee: Function, *arguments: Instr) -> None:
        self.add(Call(0, 0, list(arguments), callee))

    def jump(self, kind: str) -> None:
        self.add(Jump(0, 0, [], kind))

    def deref_var(self, var: Variable) -> Deref:
        bits = 64 if var.mode == Mode.GLOBAL else 32
        self.add(instr := Deref(bits, 1, [], "var", var.mode, var.type, var))
        return instr

    def _deref_link(self, kind: str, type_: Type, parent: Deref, *index: Instr) -> Deref:
        instr = Deref(parent.bits, parent.width, [parent, *index], kind, parent.modes, type_)
        self.add(instr)
        return instr

    def deref_array(self, parent: Deref, index: Instr | None) -> Deref:
        """An element or, without an index, the wildcard that stands for all of them."""
        assert isinstance(parent.type, Indexable)
        if index is None:
            return self._deref_link("array_wildcard", parent.type.element, parent)
        return self._deref_link("array", parent.type.element, parent, index)

    def deref_ptr_as_array(self, parent: Deref, index: Instr) -> Deref:
        return self._deref_link("ptr_as_array", parent.type, parent, index)

    def deref_struct(self, parent: Deref, field: int) -> Deref:
        assert isinstance(parent.type, Struct)
        instr = self._deref_link("struct", parent.type.fields[field].type, parent)
        instr.field = field
        return instr

    def deref_cast(
        self, pointer: Instr, modes: int, type_: Type, ptr_stride: int = 0, align_mul: int = 0
    ) -> Deref:
        instr = Deref(pointer.bits, pointer.width, [pointer], "cast", modes, type_)
        instr.ptr_stride, instr.align_mul = ptr_stride, align_mul
        self.add(instr)
        return instr

    def _add_node(self, node: Node) -> None:
        self.block = Block()
        self.open_bodies[-1] += [node, self.block]

    def add_if(self, condition: Instr, hint: str = "") -> If:
        """Append an if with empty arms, and move past it. Fill the arms with `inside`."""
        self._add_node(node := If(condition, [Block()], [Block()], hint))
        return node

    def add_loop(self, continue_construct: bool = False, hint: str = "") -> Loop:
        """Append an empty loop, and move past it. Fill it with `inside`."""
        self._add_node(node := Loop([Block()], [Block()] if continue_construct else [], hint))
        return node

    @contextmanager
    def inside(self, body: list[Node]) -> Iterator[None]:
        """Append to an arm or a loop body for the duration."""
        self.open_bodies.append(body)
        self.block = block_at(body, -1)
        try:
            yield
        finally:
            self.open_bodies.pop()
            self.block = block_at(self.open_bodies[-1], -1)
