"""Prints a shader. Values and blocks are numbered in order, so equal shaders give equal text."""

import re
from collections.abc import Hashable, Iterable, Iterator

from ..cfg import Cfg
from ..flags import (
    ACCESS_NAMES,
    EXACTNESS_NAMES,
    MODE_NAMES,
    PRESERVE_NAMES,
    SEMANTICS_NAMES,
    AluFlag,
    Mode,
    Semantics,
    flag_names,
)
from ..intrinsics import ENUM_INDICES
from ..nodes import (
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
    as_deref,
    blocks,
)
from ..slots import VARIABLE_FLAGS
from ..stages import GRAPHICS_STAGES, HEADER_PREFIX, StageInfo
from ..type_names import type_name
from ..types import Image, Struct, Type, Vector, members, nested_types, without_arrays
from .syntax import COUNT_FIELDS, FORMAT_VERSION, INDEX_SPELLINGS, component_letters
from .tex_syntax import tex_text

_INDENT = "    "
_BOUND_MODES = Mode.UBO | Mode.SSBO | Mode.IMAGE | Mode.UNIFORM | Mode.SHADER_IN | Mode.SHADER_OUT


def print_shader(shader: Shader) -> str:
    """The text of a shader whose structure is valid. `parse` reads it back exactly."""
    stages = ("\n".join(_ShaderPrinter(stage).lines()) for stage in shader.stages)
    return f"// nirfuzz: format {FORMAT_VERSION}\n" + "\n\n".join(stages) + "\n"


def print_instruction(shader: Shader, part: Instr | Block) -> str:
    """The line of an instruction, or the name of a block, as in the text of the whole shader."""
    for stage in shader.stages:
        for function in stage.functions:
            every = blocks(function.body)
            if any(part is block or part in block.instrs for block in every):
                printer = _FunctionPrinter(_ShaderPrinter(stage), function)
                return printer.line_of(part)
    raise LookupError("it is no part of the shader")


_UNREADABLE_IN_A_NAME = re.compile(r"\s|//|^=|^\((?!.*\[)")
"""The last two would be taken for an initialiser and a location."""


class _Names:
    """Gives each object a distinct name without spaces, by appending `#N` where needed."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._taken = {""}

    def of(self, owner: Variable | Function | Struct) -> str:
        if owner not in self._names:
            name = wanted = _UNREADABLE_IN_A_NAME.sub("_", owner.name)
            number = len(self._names)
            while name in self._taken:
                name, number = f"{wanted}#{number}", number + 1
            self._names[owner] = name
            self._taken.add(name)
        return self._names[owner]


def _literals(bits: int, values: Iterable[int], padded: bool) -> str:
    if bits == 1:
        return ", ".join("true" if value else "false" for value in values)
    return ", ".join(f"0x{value:0{bits // 4 if padded else 1}x}" for value in values)


def _shape(bits: int, width: int) -> str:
    return str(bits) if width == 1 else f"{bits}x{width}"


def _initializer(type_: Type, remaining: Iterator[tuple[int, ...]]) -> str:
    if isinstance(type_, Vector):
        return f"{{ {_literals(type_.bits, next(remaining), padded=True)} }}"
    return f"{{ {', '.join(_initializer(member, remaining) for _, member in members(type_))} }}"


class _ShaderPrinter:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.variables, self.functions, self.structs = _Names(), _Names(), _Names()

    def type(self, type_: Type) -> str:
        return type_name(type_, self.structs.of)

    def lines(self) -> Iterator[str]:
        shader = self.shader
        yield f"shader: {HEADER_PREFIX}{shader.stage}"
        if name := " ".join(shader.name.replace("//", " ").split()):
            yield f"name: {name}"
        if shader.stage not in GRAPHICS_STAGES or shader.workgroup_size != (1, 1, 1):
            yield "workgroup_size: {}, {}, {}".format(*shader.workgroup_size)
        for (key, value), usual in zip(shader.info._asdict().items(), StageInfo(), strict=True):
            if value != usual:
                yield f"{key}: {'true' if value is True else value}"
        for key, field in COUNT_FIELDS.items():
            if count := getattr(shader, field):
                yield f"{key}: {count}"
        size, least = shader.subgroup_size, shader.least_subgroup_size
        if size != USUAL_SUBGROUP_SIZE:
            yield f"{'max' if least < size < USUAL_SUBGROUP_SIZE else 'api'}_subgroup_size: {size}"
        if least > 1 and (least < size or size == USUAL_SUBGROUP_SIZE):
            yield f"min_subgroup_size: {least}"
        if shader.float_controls:
            yield f"float_controls_execution_mode: 0x{shader.float_controls:08x}"
        if options := [f"{key}={value}" for key, value in sorted(shader.options.items()) if value]:
            yield f"options: {', '.join(options)}"
        if shader.constant_data:
            yield f"constant_data: {shader.constant_data.hex()}"
        yield from self._structs()
        yield from map(self.variable, shader.variables)
        for function in shader.functions:
            params = ", ".join(_shape(*param) for param in function.params)
            entry = " (entrypoint)" * function.is_entrypoint
            yield f"decl_function {self.functions.of(function)} ({params}){entry}"
            if function.body:
                yield from _FunctionPrinter(self, function).lines()

    def _structs(self) -> Iterator[str]:
        casts = [
            i for i in self.shader.own_instructions() if isinstance(i, Deref) and i.kind == "cast"
        ]
        roots = [var.type for var in self.shader.all_variables()] + [cast.type for cast in casts]
        for struct in dict.fromkeys(inner for root in roots for inner in nested_types(root)):
            if not isinstance(struct, Struct):
                continue
            keyword = "interface" if struct.interface else "struct"
            align = f" (align={struct.explicit_align})" if struct.explicit_align else ""
            yield f"{keyword} {self.structs.of(struct)}{' (packed)' * struct.packed}{align} {{"
            for field in struct.fields:
                offset = "" if field.offset is None else f" (offset={field.offset})"
                yield f"{_INDENT}{self.type(field.type)} {field.name}{offset};"
            yield "}"

    def variable(self, var: Variable) -> str:
        mode = "" if var.mode & Mode.TEMPS else flag_names(var.mode, MODE_NAMES)[0]
        access = " ".join(flag_names(var.access, ACCESS_NAMES)) or "none"
        image_format = f" {var.format}" if isinstance(without_arrays(var.type), Image) else ""
        slot = var.slot
        precision = f" {slot.precision}" if slot.precision else ""
        flags = (flag for flag in VARIABLE_FLAGS if flag in slot.flags and flag != "compact")
        mode = " ".join([*filter(None, [slot.sampling]), *flags, mode])
        text = f"decl_var {mode} {slot.interpolation} {access}{image_format}{precision}"
        text += f" {self.type(var.type)} {self.variables.of(var)}"
        if var.mode == Mode.SYSTEM:
            text += f" ({slot.place or 0})"
        elif var.mode & _BOUND_MODES or var.driver_location or var.binding:
            text += f" ({slot.place or 0}, {var.driver_location}, {var.binding})"
        text += " compact" * ("compact" in slot.flags) + " (index=1)" * ("dualsrc" in slot.halves)
        text += f" (stream={slot.stream})" * bool(slot.stream)
        if var.descriptor_set:
            text += f" (set={var.descriptor_set})"
        if var.initializer is not None:
            text += f" = {_initializer(var.type, iter(var.initializer))}"
        return text


class _FunctionPrinter:
    def __init__(self, outer: _ShaderPrinter, function: Function) -> None:
        self.outer = outer
        self.function = function
        self.cfg = Cfg(function)
        values = (instr for block in self.cfg.blocks for instr in block.instrs if instr.width)
        self.numbers = {value: number for number, value in enumerate(values)}
        self.name_width = len(str(len(self.numbers))) + 1

    def lines(self) -> Iterator[str]:
        yield ""
        yield f"impl {self.outer.functions.of(self.function)} {{"
        for var in self.function.locals:
            yield _INDENT + self.outer.variable(var)
        yield from self._body(self.function.body, _INDENT)
        yield f"{_INDENT}block {self._label(self.function.end_block)}:"
        yield "}"

    def line_of(self, part: Instr | Block) -> str:
        text = f"block {self._label(part)}" if isinstance(part, Block) else self._instr(part)
        return " ".join(text.split())

    def _label(self, block: Block) -> str:
        return f"b{self.cfg.index.get(block, '?')}"

    def _body(self, body: list[Node], indent: str) -> Iterator[str]:
        for node in body:
            if isinstance(node, Block):
                preds = "".join(f" {self._label(pred)}" for pred in self.cfg.predecessors[node])
                yield f"{indent}block {self._label(node)}:  // preds:{preds}"
                yield from (indent + self._instr(instr) for instr in node.instrs)
                continue
            hint = f"  // {node.hint}" if node.hint else ""
            if isinstance(node, If):
                yield f"{indent}if {self._src(node.condition)}{hint} {{"
                yield from self._body(node.then_body, indent + _INDENT)
                yield f"{indent}}} else {{"
                yield from self._body(node.else_body, indent + _INDENT)
            else:
                yield f"{indent}loop{hint} {{"
                yield from self._body(node.body, indent + _INDENT)
                if node.continue_body:
                    yield f"{indent}}} continue {{"
                    yield from self._body(node.continue_body, indent + _INDENT)
            yield f"{indent}}}"

    def _src(self, value: Instr) -> str:
        name = f"%{self.numbers.get(value, '?')}"
        if isinstance(value, Const):
            return f"{name} ({_literals(value.bits, value.values, padded=False)})"
        return name

    def _srcs(self, instr: Instr) -> str:
        return ", ".join(map(self._src, instr.srcs))

    def _instr(self, instr: Instr) -> str:
        if not instr.width:
            return " " * (self.name_width + 9) + self._operation(instr)
        name = f"%{self.numbers[instr]}".rjust(self.name_width)
        return f"{_shape(instr.bits, instr.width):<5} {name} = {self._operation(instr)}"

    def _operation(self, instr: Instr) -> str:
        match instr:
            case Alu():
                return self._alu(instr)
            case Const():
                return f"load_const ({_literals(instr.bits, instr.values, padded=True)})"
            case Deref():
                return self._deref(instr)
            case Intrinsic():
                indices = ", ".join(_index(instr, name) for name in instr.op.indices)
                indices = instr.op.index_text or indices
                groups = "".join(f" ({group})" for group in (self._srcs(instr), indices) if group)
                return f"@{instr.op.name}{groups}"
            case Tex():
                return tex_text(instr, list(map(self._src, instr.srcs)))
            case Phi():
                pairs = zip(instr.preds, instr.srcs, strict=True)
                ordered = sorted(pairs, key=lambda pair: self.cfg.index.get(pair[0], -1))
                sources = (f"{self._label(pred)}: {self._src(src)}" for pred, src in ordered)
                return f"phi {', '.join(sources)}".rstrip()
            case Call():
                return f"call {self.outer.functions.of(instr.callee)} {self._srcs(instr)}".rstrip()
            case Jump(kind="goto_if", targets=[taken, other]):
                return f"goto {self._label(taken)} if {self._srcs(instr)} else {self._label(other)}"
            case Jump():
                return " ".join([instr.kind, *map(self._label, instr.targets)])
        return "undefined"

    def _alu(self, alu: Alu) -> str:
        sources = []
        for src, swizzle in zip(alu.srcs, alu.swizzles, strict=True):
            letters = component_letters(src.width)
            suffix = "." + "".join(letters[component] for component in swizzle)
            sources.append(self._src(src) + ("" if swizzle == tuple(range(src.width)) else suffix))
        name = alu.op.name + ".nsw" * bool(alu.flags & AluFlag.NO_SIGNED_WRAP)
        name += ".nuw" * bool(alu.flags & AluFlag.NO_UNSIGNED_WRAP)
        notes = [key for key, bits in EXACTNESS_NAMES.items() if alu.flags & AluFlag.EXACT == bits]
        if alu.flags & AluFlag.PRESERVE:
            notes.append("preserve:" + ",".join(flag_names(alu.flags, PRESERVE_NAMES)))
        return f"{name} {', '.join(sources)}" + (f"  // {', '.join(notes)}" if notes else "")

    def _deref(self, deref: Deref) -> str:
        type_text = self.outer.type(deref.type)
        about = f"({'|'.join(flag_names(deref.modes, MODE_NAMES))} {type_text})"
        if deref.var:
            return f"deref_var &{self.outer.variables.of(deref.var)} {about}"
        parent = self._src(deref.srcs[0])
        if deref.kind == "cast":
            return (
                f"deref_cast ({type_text} *){parent} {about}  (ptr_stride={deref.ptr_stride}, "
                f"align_mul={deref.align_mul}, align_offset={deref.align_offset})"
            )
        if deref.kind == "struct":
            struct = as_deref(deref.srcs[0]).type
            assert isinstance(struct, Struct)
            return f"deref_struct &{parent}->{struct.fields[deref.field].name} {about}"
        index = self._src(deref.srcs[1]) if len(deref.srcs) > 1 else "*"
        kind = deref.kind.removesuffix("_wildcard")
        return f"deref_{kind} &(*{parent})[{index}] {about}{' (in bounds)' * deref.in_bounds}"


def _index(instr: Intrinsic, name: str) -> str:
    value = instr.indices[name]
    if name in ENUM_INDICES:
        text = instr.named(name)
    elif name == "access":
        text = "|".join(flag_names(value, ACCESS_NAMES)) or "none"
    elif name == "memory_modes":
        text = "|".join(flag_names(value, MODE_NAMES)) or "0"
    elif name == "memory_semantics":
        unordered = [] if value & Semantics.ORDERING else ["NONE"]
        text = "|".join(unordered + flag_names(value, SEMANTICS_NAMES))
    elif name == "write_mask":
        letters = component_letters(instr.components)
        text = "".join(letter for bit, letter in enumerate(letters) if value >> bit & 1)
    elif name == "image_array":
        text = "true" if value else "false"
    else:
        text = str(value - (value >> 31 << 32))
    return f"{INDEX_SPELLINGS.get(name, name)}={text}"
