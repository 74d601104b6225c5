"""Turns the word stream of `stream.py` into a shader. This runs for every check, so it is terse."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from ...interp.lowering.derived import DERIVED
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.foreign import foreign_op, raw_index_text
from ...ir.intrinsics import IGNORED_INDICES
from ...ir.nodes import (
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
    Shader,
    Tex,
    Undef,
    Variable,
)
from ...ir.slots import Location, Slot
from ...ir.stage_intrinsics import STAGE_INTRINSICS
from ...ir.stages import Stage, StageInfo
from ...ir.textures import TexParams
from ...ir.types import Array, Field, Image, Matrix, Opaque, Struct, Type, Vector, leaves
from . import stage_io, stream
from .dialect import Dialect

TEX_PARAMETER_WORDS = 16

_Next = Callable[[], int]


def decode(
    data: bytes, dialect: Dialect, options: Mapping[str, int], source: Shader | None = None
) -> Shader:
    """Raises `UnsupportedError` if the shader holds something that has no semantics here.

    An intrinsic that is not ours has some only if `source`, which it was made from, has one too.
    """
    decoder = _Decoder(data, dialect)
    decoder.source = source
    return decoder.shader(dict(options))


def decode_from_a_driver(data: bytes, dialect: Dialect, system_values: Sequence[str]) -> Shader:
    """Any intrinsic of the tree's has a meaning here. Each system variable gets its location."""
    decoder = _Decoder(data, dialect)
    decoder.takes_any_intrinsic = True
    try:
        shader = decoder.shader({})
    except UnsupportedError as error:
        raise UnsupportedError(str(error).removesuffix(" in the pass's output")) from error
    variables = (var for var in shader.variables if var.mode == Mode.SYSTEM)
    for var, name in zip(variables, system_values, strict=True):
        var.slot = Slot(Location.named(name))
    return shader


def tex_parameters(opcode: int, words: Sequence[int], dialect: Dialect) -> TexParams:
    dest_type, dim, is_array, texture, sampler, component, *offsets = words[:-2]
    return TexParams(
        dialect.enums["texture op"].from_mesa[opcode],
        dialect.enums["dest_type"].from_mesa[dest_type],
        dialect.enums["texture dim"].from_mesa[dim],
        bool(is_array),
        texture,
        sampler,
        component,
        tuple(word - (word >> 31 << 32) for word in offsets),
        bool(words[-2] & 1),
        bool(words[-1] & 1),
        (f"0x{words[-2] >> 1:x}{words[-1] >> 1:x} (backend_flags)",) * (max(words[-2:]) > 1),
    )


def _bytes(get: _Next) -> bytes:
    length = get()
    return stream.pack([get() for _ in range(length // 4 + 1)])[:length]


def _name(get: _Next) -> str:
    return _bytes(get).decode(errors="replace")


def _values(get: _Next, count: int, bits: int) -> tuple[int, ...]:
    return tuple([get() | get() << 32 if bits == 64 else get() for _ in range(count)])


@lru_cache(maxsize=4096)
def _swizzle(packed: int, count: int) -> tuple[int, ...]:
    return tuple(packed >> 4 * lane & 15 for lane in range(count))


@lru_cache(maxsize=4096)
def _indices(dialect: Dialect, intrinsic: str, *words: int) -> dict[str, int]:
    form = dialect.forms[intrinsic]
    indices = dict.fromkeys(form.op.indices, 0)
    for (index, translation), word in zip(form.slots, words, strict=True):
        value = translation.from_mesa[word] if translation else word
        if index in indices:
            indices[index] = value
        elif value and index not in IGNORED_INDICES:
            raise UnsupportedError(f"no semantics for the index '{index}' of {intrinsic}")
    return indices


# Most passes leave the types alone, and a type remembers its layout.
@lru_cache(maxsize=16)
def _types(data: bytes, dialect: Dialect) -> list[Type]:
    words = iter(stream.unpack(data))
    get, scalars = words.__next__, dialect.enums["scalar"].from_mesa
    types: list[Type] = []
    for tag in words:
        if tag == stream.TYPE_NUMERIC:
            base, rows, columns, stride, row_major, align = islice(words, 6)
            types.append(
                Vector(scalars[base], rows, stride, align)
                if columns == 1
                else Matrix(scalars[base], columns, rows, stride, align, bool(row_major))
            )
        elif tag == stream.TYPE_ARRAY:
            types.append(Array(types[get()], get(), get()))
        elif tag == stream.TYPE_IMAGE:
            dim = dialect.enums["image_dim"].from_mesa[get()]
            types.append(Image(dim, bool(get()), scalars[get()]))
        elif tag == stream.TYPE_STRUCT:
            name, interface, packed, align = _name(get), bool(get()), bool(get()), get()
            fields = [(_name(get), types[get()], get()) for _ in range(get())]
            # Where SPIR-V gives no layout, `spirv_to_nir` leaves every offset at 0.
            unplaced = 0 if fields[1:] and not any(at for _, _, at in fields) else stream.NO_OFFSET
            placed = tuple(Field(n, t, None if at == unplaced else at) for n, t, at in fields)
            types.append(Struct(name, placed, interface, packed, align))
        else:
            types.append(Opaque(_name(get)))
    return types


class _Decoder:
    def __init__(self, data: bytes, dialect: Dialect) -> None:
        types_end = 4 + 4 * stream.unpack(data[:4])[0]
        self.words = iter(stream.unpack(data[types_end:]))
        self.get = self.words.__next__
        self.types = _types(data[4:types_end], dialect)
        self.takes_any_intrinsic = False
        self.source: Shader | None = None
        self.stage = Stage.COMPUTE
        self.dialect = dialect
        self.modes = dialect.bit_sets["mode"].from_mesa
        self.deref_kinds = dialect.enums["deref"].from_mesa
        self.functions: list[Function] = []
        self.variables: list[Variable] = []
        self.blocks: list[Block] = []
        self.next_block = iter(self.blocks).__next__
        self.values: list[Instr] = []
        self.phis: list[tuple[Phi, list[int]]] = []

    def shader(self, options: dict[str, int]) -> Shader:
        get = self.get
        self.stage, info = Stage(self.dialect.enums["stage"].from_mesa[get()]), StageInfo()
        if self.stage != Stage.COMPUTE:
            info = stage_io.read_info([*islice(self.words, stage_io.INFO_WORDS)], self.dialect)
        shader = Shader(_name(get), self.stage, (get(), get(), get()), info=info)
        if fixed := get():
            shader.subgroup_size = shader.least_subgroup_size = fixed
        shader.num_ubos, shader.num_ssbos, shader.num_images = get(), get(), get()
        shader.shared_size, shader.scratch_size = get(), get()
        shader.float_controls = self.dialect.bit_sets["float_controls"].from_mesa[get()]
        shader.constant_data = _bytes(get)
        shader.options = options
        shader.variables = self._variables()
        shader.functions = self.functions = []
        defined = []
        for _ in range(get()):
            self.functions.append(function := Function(_name(get), is_entrypoint=bool(get())))
            if get():
                defined.append(function)
            function.params = [(get(), get()) for _ in range(get())]
        for function in defined:
            function.locals = self._variables()
            self.variables = shader.variables + function.locals
            self._body(function)
        shader.consumer = self.shader({}) if get() else None
        return shader

    def _variables(self) -> list[Variable]:
        get, variables = self.get, []
        for _ in range(get()):
            var = Variable(_name(get), self.modes[get()], self.types[get()])
            var.access = self.dialect.bit_sets["access"].from_mesa[get()]
            var.descriptor_set, var.binding, var.driver_location = get(), get(), get()
            if var.mode & Mode.STAGE_IO and self.stage != Stage.COMPUTE:
                words = [*islice(self.words, stage_io.SLOT_WORDS)]
                var.slot = stage_io.read_slot(words, var, self.stage, self.dialect)
            var.format = self.dialect.enums["format"].from_mesa[get()]
            if get():
                var.initializer = tuple(_values(get, t.width, t.bits) for _, t in leaves(var.type))
            variables.append(var)
        return variables

    def _body(self, function: Function) -> None:
        function.structured = bool(self.get())
        self.blocks = [*(Block() for _ in range(self.get())), function.end_block]
        self.next_block = iter(self.blocks).__next__
        self.get()
        self.values, self.phis = [], []
        try:
            function.body = self._list()
        except IndexError:
            raise UnsupportedError("no semantics for a value used above its definition") from None
        for phi, sources in self.phis:
            phi.preds = [self.blocks[number] for number in sources[::2]]
            phi.srcs = [self.values[number] for number in sources[1::2]]

    def _list(self) -> list[Node]:
        get, values, dialect = self.get, self.values, self.dialect
        opcodes = dialect.opcodes.from_mesa
        body: list[Node] = []
        instrs: list[Instr] = []
        instr: Instr
        for head in self.words:
            tag, width, bits = head & 15, head >> 4 & 31, head >> 9 & 127
            if tag == stream.ALU:
                op, flags, srcs, swizzles = opcodes[head >> 16], get(), [], []
                for operand in op.inputs:
                    count = operand.width or width
                    srcs.append(values[get()])
                    swizzles.append(_swizzle(get() | get() << 32 if count > 8 else get(), count))
                instr = Alu(bits, width, srcs, op, swizzles, flags)
            elif tag == stream.CONST:
                simple = width == 1 and bits < 64
                instr = Const(bits, width, [], (get(),) if simple else _values(get, width, bits))
            elif tag == stream.INTRINSIC and head >> 16 in dialect.intrinsics.from_mesa:
                form = dialect.forms[dialect.intrinsics.from_mesa[head >> 16]]
                get()
                srcs = [values[get()] for _ in form.op.source_widths]
                indices = _indices(dialect, form.op.name, *islice(self.words, len(form.slots)))
                instr = Intrinsic(bits, width, srcs, form.op, indices.copy())
            elif tag == stream.DEREF:
                instr = self._deref(self.deref_kinds[head >> 16], bits, width)
            elif tag == stream.BLOCK:
                body.append(block := self.next_block())
                instrs = block.instrs
                continue
            elif tag == stream.END:
                break
            elif tag in (stream.IF, stream.LOOP):
                body.append(self._node(tag, head >> 16))
                continue
            else:
                instr = self._rare(tag, head >> 16, bits, width)
            instrs.append(instr)
            if width:
                values.append(instr)
        return body

    def _node(self, tag: int, hint: int) -> Node:
        enums = self.dialect.enums
        if tag == stream.IF:
            condition = self.values[self.get()]
            return If(condition, self._list(), self._list(), enums["if_hint"].from_mesa[hint])
        has_continue = self.get()
        body = self._list()
        return Loop(body, self._list() if has_continue else [], enums["loop_hint"].from_mesa[hint])

    def _deref(self, kind: str, bits: int, width: int) -> Deref:
        get = self.get
        deref = Deref(bits, width, [], kind, self.modes[get()], self.types[get()])
        if kind == "var":
            deref.var = self.variables[get()]
            return deref
        deref.srcs.append(self.values[get()])
        if kind == "struct":
            deref.field = get()
        elif kind == "cast":
            deref.ptr_stride, deref.align_mul, deref.align_offset = get(), get(), get()
        elif kind != "array_wildcard":
            deref.srcs.append(self.values[get()])
            deref.in_bounds = bool(get())
        return deref

    def _tex(self, opcode: int, bits: int, width: int) -> Tex:
        get, enums = self.get, self.dialect.enums
        sources = {
            enums["texture source"].from_mesa[get()]: self.values[get()] for _ in range(get())
        }
        params = tex_parameters(opcode, list(islice(self.words, TEX_PARAMETER_WORDS)), self.dialect)
        return Tex(bits, width, list(sources.values()), tuple(sources), params)

    @cached_property
    def _foreign_names(self) -> set[str]:
        instrs = self.source.instructions() if self.source else ()
        return {i.op.name for i in instrs if type(i) is Intrinsic and i.op.index_text is not None}

    def _foreign_intrinsic(self, name: str, bits: int, width: int) -> Intrinsic:
        is_of_a_stage = name in STAGE_INTRINSICS and self.stage != Stage.COMPUTE
        is_allowed = self.takes_any_intrinsic or name in DERIVED or name in self._foreign_names
        if not (is_of_a_stage or is_allowed):
            raise UnsupportedError(f"no semantics for the intrinsic '{name}' in the pass's output")
        record = self.dialect.records[name]
        self.get()
        srcs = [self.values[self.get()] for _ in record.source_widths]
        if name in STAGE_INTRINSICS:
            words = tuple(islice(self.words, stage_io.index_word_count(record)))
            own = stage_io.read_op(name, words, self.stage, self.dialect)
            return Intrinsic(bits, width, srcs, own, {})
        text = raw_index_text(record, list(islice(self.words, len(record.indices))))
        if self.takes_any_intrinsic:
            # By name, as in a dump. Such a shader never goes back to the bridge.
            names = self.dialect.enums["atomic_op"].from_mesa
            text = re.sub(r"(?<=atomic_op=)\d+", lambda found: names[int(found[0])], text)
        op = foreign_op(name, len(srcs), text, record)
        assert op
        return Intrinsic(bits, width, srcs, op, {})

    def _rare(self, tag: int, opcode: int, bits: int, width: int) -> Instr:
        get = self.get
        if tag == stream.PHI:
            phi = Phi(bits, width, [], [])
            self.phis.append((phi, list(islice(self.words, 2 * get()))))
            return phi
        if tag == stream.UNDEF:
            return Undef(bits, width, [])
        if tag == stream.INTRINSIC:
            return self._foreign_intrinsic(self.dialect.intrinsic_names[opcode], bits, width)
        if tag == stream.TEX:
            return self._tex(opcode, bits, width)
        if tag == stream.CALL:
            callee = self.functions[get()]
            return Call(0, 0, [self.values[get()] for _ in callee.params], callee)
        if tag == stream.JUMP:
            kind = self.dialect.enums["jump"].from_mesa[opcode]
            targets = [self.blocks[get()] for _ in range({"goto": 1, "goto_if": 2}.get(kind, 0))]
            return Jump(0, 0, [self.values[get()]] if kind == "goto_if" else [], kind, targets)
        raise UnsupportedError(f"no semantics for {_name(get)} in the pass's output")
