"""Turns a valid shader into the word stream of `stream.py`."""

import re

from ...ir.flags import Mode
from ...ir.foreign import EVENT, READING, indices_in, raw_index_text
from ...ir.nodes import (
    USUAL_SUBGROUP_SIZE,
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
    Node,
    Phi,
    Shader,
    Tex,
    Variable,
    blocks,
)
from ...ir.stage_intrinsics import STAGE_INTRINSICS
from ...ir.stages import Stage
from ...ir.traits import subgroup_barriers_of_the_workgroup, uses_subgroups
from ...ir.types import Array, Image, Matrix, Struct, Type, Vector, leaves
from ..model.target import NotAcceptedError
from . import stage_io, stream
from .dialect import Dialect

_SAMPLER = re.compile(r"[iu]?(sampler|texture)\w*")


def encode(shader: Shader, dialect: Dialect) -> bytes:
    """Raises `NotAcceptedError` if the shader holds something that the tree lacks."""
    if shader.stage not in dialect.enums["stage"].to_mesa:
        raise NotAcceptedError(f"the bridge takes no {shader.stage.lower()} shaders")
    if shader.least_subgroup_size < shader.subgroup_size:
        if shader.subgroup_size != USUAL_SUBGROUP_SIZE and uses_subgroups(shader):
            raise NotAcceptedError(f"the bridge has no subgroups of at most {shader.subgroup_size}")
        if subgroup_barriers_of_the_workgroup(shader):
            raise NotAcceptedError("the bridge has no subgroups of a least size")
    return _Encoder(shader, dialect).encode()


def _values(values: tuple[int, ...], bits: int) -> list[int] | tuple[int, ...]:
    return [half for v in values for half in (v & stream.WORD, v >> 32)] if bits == 64 else values


class _Encoder:
    def __init__(self, shader: Shader, dialect: Dialect) -> None:
        self.shader = shader
        self.dialect = dialect
        self.modes = dialect.bit_sets["mode"].to_mesa
        self.out: list[int] = []
        self.type_words: list[int] = []
        self.types: dict[Type, int] = {}
        self.numbers: dict[object, int] = {}

    def _enum(self, what: str, name: str) -> int:
        return self.dialect.enums[what].to_mesa[name]

    def _number(self, objects: list[Variable] | list[Function] | list[Block] | list[Instr]) -> None:
        self.numbers.update(zip(objects, range(len(objects)), strict=True))

    def encode(self) -> bytes:
        for self.shader in self.shader.stages:  # noqa: B020
            self._stage()
        return stream.pack([len(self.type_words), *self.type_words, *self.out])

    def _stage(self) -> None:
        shader, out = self.shader, self.out
        out.append(self._enum("stage", shader.stage))
        if shader.stage != Stage.COMPUTE:
            out += stage_io.info_words(shader.info, self.dialect)
        out += stream.text(shader.name.encode())
        fixed = shader.subgroup_size * (shader.least_subgroup_size == shader.subgroup_size)
        out += (*shader.workgroup_size, fixed, shader.num_ubos, shader.num_ssbos, shader.num_images)
        out += (shader.shared_size, shader.scratch_size)
        out.append(self.dialect.bit_sets["float_controls"].to_mesa[shader.float_controls])
        out += stream.text(shader.constant_data)
        self._variables(shader.variables)
        self._number(shader.functions)
        out.append(len(shader.functions))
        for function in shader.functions:
            out += stream.text(function.name.encode())
            out += (function is shader.entrypoint, bool(function.body), len(function.params))
            out += (number for param in function.params for number in param)
        for function in shader.functions:
            if function.body:
                self._body(function)
        out.append(shader.consumer is not None)

    def _type(self, type_: Type) -> int:
        number = self.types.get(type_)
        if number is None:
            self.type_words += self._describe(type_)
            number = self.types[type_] = len(self.types)
        return number

    def _describe(self, t: Type) -> list[int]:
        match t:
            case Vector():
                base = self._enum("scalar", t.base)
                return [stream.TYPE_NUMERIC, base, t.width, 1, t.stride, 0, t.explicit_align]
            case Matrix():
                shape = (self._enum("scalar", t.base), t.rows, t.columns)
                return [stream.TYPE_NUMERIC, *shape, t.stride, t.row_major, t.explicit_align]
            case Array():
                return [stream.TYPE_ARRAY, self._type(t.element), t.length, t.stride]
            case Image():
                dim, base = self._enum("image_dim", t.dim), self._enum("scalar", t.base)
                return [stream.TYPE_IMAGE, dim, t.arrayed, base]
            case Struct():
                words = [stream.TYPE_STRUCT, *stream.text(t.name.encode())]
                words += (t.interface, t.packed, t.explicit_align, len(t.fields))
                for field in t.fields:
                    offset = stream.NO_OFFSET if field.offset is None else field.offset
                    words += (*stream.text(field.name.encode()), self._type(field.type), offset)
                return words
        if not _SAMPLER.fullmatch(t.name):
            raise NotAcceptedError(f"the bridge cannot build the type {t.name}")
        return [stream.TYPE_OPAQUE, *stream.text(t.name.encode())]

    def _variables(self, variables: list[Variable]) -> None:
        out = self.out
        out.append(len(variables))
        for var in variables:
            out += stream.text(var.name.encode())
            out += (self.modes[var.mode], self._type(var.type))
            out.append(self.dialect.bit_sets["access"].to_mesa[var.access])
            out += (var.descriptor_set, var.binding, var.driver_location)
            if var.mode & Mode.STAGE_IO and self.shader.stage != Stage.COMPUTE:
                out += stage_io.slot_words(var, self.shader.stage, self.dialect)
            out += (self._enum("format", var.format), var.initializer is not None)
            if var.initializer is not None:
                for values, (_, leaf) in zip(var.initializer, leaves(var.type), strict=True):
                    out += _values(values, leaf.bits)

    def _body(self, function: Function) -> None:
        self._variables(function.locals)
        self._number(self.shader.variables + function.locals)
        all_blocks = blocks(function.body)
        values = [instr for block in all_blocks for instr in block.instrs if instr.width]
        self._number([*all_blocks, function.end_block])
        self._number(values)
        self.out += (function.structured, len(all_blocks), len(values))
        self._list(function.body)

    def _list(self, body: list[Node]) -> None:
        out = self.out
        for node in body:
            if isinstance(node, Block):
                out.append(stream.BLOCK)
                for instr in node.instrs:
                    self._instr(instr)
            elif isinstance(node, If):
                head = stream.IF | self._enum("if_hint", node.hint) << 16
                out += (head, self.numbers[node.condition])
                self._list(node.then_body)
                self._list(node.else_body)
            else:
                head = stream.LOOP | self._enum("loop_hint", node.hint) << 16
                out += (head, bool(node.continue_body))
                self._list(node.body)
                if node.continue_body:
                    self._list(node.continue_body)
        out.append(stream.END)

    def _instr(self, instr: Instr) -> None:
        out, numbers = self.out, self.numbers
        shape = instr.width << 4 | instr.bits << 9
        if isinstance(instr, Alu):
            out += (stream.ALU | shape | self.dialect.opcodes.to_mesa[instr.op] << 16, instr.flags)
            for src, swizzle in zip(instr.srcs, instr.swizzles, strict=True):
                packed = 0
                for component in reversed(swizzle):
                    packed = packed << 4 | component
                out += (numbers[src], *_values((packed,), 64 if len(swizzle) > 8 else 32))
        elif isinstance(instr, Const):
            out += (stream.CONST | shape, *_values(instr.values, instr.bits))
        elif isinstance(instr, Intrinsic):
            self._intrinsic(instr, shape)
        elif isinstance(instr, Deref):
            self._deref(instr, shape)
        elif isinstance(instr, Phi):
            out += (stream.PHI | shape, len(instr.srcs))
            for pred, src in zip(instr.preds, instr.srcs, strict=True):
                out += (numbers[pred], numbers[src])
        elif isinstance(instr, Jump):
            out.append(stream.JUMP | self._enum("jump", instr.kind) << 16)
            out += (numbers[part] for part in (*instr.targets, *instr.srcs))
        elif isinstance(instr, Tex):
            self._tex(instr, shape)
        elif isinstance(instr, Call):
            out += (stream.CALL, *(numbers[part] for part in (instr.callee, *instr.srcs)))
        else:
            out.append(stream.UNDEF | shape)

    def _intrinsic(self, instr: Intrinsic, shape: int) -> None:
        name, out = instr.op.name, self.out
        if instr.op.index_text is not None:
            self._foreign_intrinsic(instr, shape)
            return
        out += (stream.INTRINSIC | shape | self.dialect.intrinsics.to_mesa[name] << 16,)
        out += (instr.components, *[self.numbers[src] for src in instr.srcs])
        form = self.dialect.forms[name]
        for index, translation in form.slots:
            value = instr.indices.get(index, 0)
            out.append(translation.to_mesa[value] if translation else value)
        for index in form.missing:
            if instr.indices[index]:
                raise NotAcceptedError(f"this Mesa has no index '{index}' on {name}")

    def _foreign_intrinsic(self, instr: Intrinsic, shape: int) -> None:
        op, record = instr.op, self.dialect.records.get(instr.op.name)
        words = [int(n) % 2**32 for n in indices_in(op).values() if re.fullmatch(r"-?\d{1,10}", n)]
        fits = record and len(record.source_widths) == len(instr.srcs)
        if fits and op.name in STAGE_INTRINSICS:
            words = stage_io.index_words(op, self.shader.stage, self.dialect)
        elif not (
            record
            and fits
            and op.action in ("function", EVENT, READING)
            and [index.words for index in record.indices] == [1] * len(words)
            and raw_index_text(record, words) == op.index_text
        ):
            raise NotAcceptedError(f"the bridge cannot build the intrinsic '{op.name}'")
        assert record
        pairs = zip((record.result_width, *record.source_widths), (instr, *instr.srcs), strict=True)
        self.out += (
            stream.INTRINSIC | shape | self.dialect.intrinsic_numbers[op.name] << 16,
            next((value.width for fixed, value in pairs if not fixed), 0),
            *[self.numbers[src] for src in instr.srcs],
            *words,
        )

    def _tex(self, tex: Tex, shape: int) -> None:
        out, params = self.out, tex.params
        if params.others:
            raise NotAcceptedError(f"the bridge cannot build a texture op with {params.others[0]}")
        out += (stream.TEX | shape | self._enum("texture op", params.op) << 16, len(tex.srcs))
        for kind, src in zip(tex.kinds, tex.srcs, strict=True):
            out += (self._enum("texture source", kind), self.numbers[src])
        out += (self._enum("dest_type", params.dest_type), self._enum("texture dim", params.dim))
        out += (params.is_array, params.texture, params.sampler, params.component)
        out += (offset & stream.WORD for offset in params.gather_offsets)
        out += (params.texture_non_uniform, params.sampler_non_uniform)

    def _deref(self, deref: Deref, shape: int) -> None:
        out = self.out
        out.append(stream.DEREF | shape | self._enum("deref", deref.kind) << 16)
        out += (self.modes[deref.modes], self._type(deref.type))
        out += [self.numbers[src] for src in deref.srcs] or [self.numbers[deref.var]]
        if len(deref.srcs) == 2:
            out.append(deref.in_bounds)
        elif deref.kind == "struct":
            out.append(deref.field)
        elif deref.kind == "cast":
            out += (deref.ptr_stride, deref.align_mul, deref.align_offset)
