"""The validity rules that concern one instruction and its sources."""

from collections.abc import Iterator
from itertools import pairwise

from .flags import AluFlag, Mode
from .image_formats import IMAGE_FORMATS
from .nodes import Alu, Call, Const, Deref, Function, Instr, Intrinsic, Jump, Phi, Tex, as_deref
from .type_names import type_name
from .types import BIT_SIZES, VECTOR_WIDTHS, Array, Image, Indexable, Struct, Vector, bare

_Faults = Iterator[str]
_UNINDEXABLE_VECTOR_MODES = Mode.UNIFORM | Mode.SHADER_IN | Mode.IMAGE | Mode.CONSTANT


def instruction_fault(instr: Instr, function: Function) -> str | None:
    """The first rule that `instr` breaks. Each rule may assume that those before it hold."""
    return next(_faults(instr, function), None)


def _shape(value: Instr) -> str:
    return f"{value.bits}x{value.width}"


def _faults(instr: Instr, function: Function) -> _Faults:
    has_result = not isinstance(instr, Jump | Call) and not (
        isinstance(instr, Intrinsic) and instr.op.result_width is None
    )
    if not has_result and (instr.bits or instr.width):
        yield "the instruction has no result"
    if has_result and instr.bits not in BIT_SIZES:
        yield f"the result must have 1, 8, 16, 32 or 64 bits, not {instr.bits}"
    if has_result and instr.width not in VECTOR_WIDTHS:
        yield f"the result must have 1 to 5, 8 or 16 components, not {instr.width}"
    match instr:
        case Alu():
            yield from _alu_faults(instr)
        case Const():
            if len(instr.values) != instr.width:
                yield f"the constant has {len(instr.values)} values for {instr.width} components"
            if any(value >> instr.bits for value in instr.values):
                yield f"the constant does not fit in {instr.bits} bits"
        case Deref():
            yield from _deref_faults(instr)
        case Intrinsic():
            for fault in _intrinsic_faults(instr, function):
                yield f"{instr.op.name}: {fault}"
        case Tex():
            yield from _tex_faults(instr)
        case Phi():
            yield from _phi_faults(instr)
        case Call() if [(src.bits, src.width) for src in instr.srcs] != instr.callee.params:
            yield f"the arguments do not match the parameters of '{instr.callee.name}'"
        case Jump() if [src.width for src in instr.srcs] != [1] * (instr.kind == "goto_if"):
            yield "goto_if takes one scalar condition, and other jumps take none"


def _phi_faults(phi: Phi) -> _Faults:
    for src in phi.srcs:
        if _shape(src) != _shape(phi):
            yield f"a {_shape(phi)} phi has a {_shape(src)} source"
        if isinstance(src, Deref) and src.modes & (Mode.SHADER_IN | Mode.SHADER_OUT | Mode.UNIFORM):
            yield "a phi cannot take a deref of an input, an output or a uniform"


def _tex_faults(tex: Tex) -> _Faults:
    if not len(tex.srcs) == len(tex.kinds) == len(set(tex.kinds)):
        yield "each source of a texture op must be of another kind"
    for kind, src in zip(tex.kinds, tex.srcs, strict=True):
        if (width := tex.params.source_width(kind)) and src.width != width:
            yield f"its {kind} must have {width} components, not {src.width}"
        if kind.endswith("_deref") and not isinstance(src, Deref):
            yield f"its {kind} must be a deref"
    if not tex.params.dest_type.endswith(str(tex.bits)):
        yield f"a {tex.bits}-bit result is not of the type {tex.params.dest_type}"


def _alu_faults(alu: Alu) -> _Faults:
    op = alu.op
    if not len(alu.srcs) == len(alu.swizzles) == len(op.inputs):
        yield f"{op.name} takes {len(op.inputs)} sources, not {len(alu.srcs)}"
    size = alu.operand_bits
    # Mesa's validator lets a boolean operand have 64 bits, though nothing produces one.
    if size not in op.sizes and not (size == 64 and op.inputs[0].kind == "b"):
        yield f"{op.name} does not take {size}-bit operands"
    operands = zip(op.inputs, alu.srcs, alu.swizzles, strict=True)
    for number, (operand, src, swizzle) in enumerate(operands, 1):
        bits, width = operand.bits or size, operand.width or alu.width
        if src.bits != bits:
            yield f"source {number} of {op.name} must have {bits} bits, not {src.bits}"
        if len(swizzle) != width:
            yield f"source {number} of {op.name} must give {width} components, not {len(swizzle)}"
        if max(swizzle) >= src.width:
            yield f"source {number} of {op.name} reads component {max(swizzle)} of only {src.width}"
    if alu.bits != (op.output.bits or size):
        yield f"{op.name} gives {op.output.bits or size} bits, not {alu.bits}"
    if op.output.width not in (0, alu.width):
        yield f"{op.name} gives {op.output.width} components, not {alu.width}"
    if alu.flags & AluFlag.EXACT and not alu.flags & AluFlag.NO_TRANSFORM:
        yield "no-contract and no-reassoc need no-transform"


def _alignment_faults(multiple: int, offset: int) -> _Faults:
    if multiple.bit_count() != 1:
        yield f"align_mul must be a power of two, not {multiple}"
    if offset >= multiple:
        yield f"align_offset {offset} must be below align_mul {multiple}"


def _deref_faults(deref: Deref) -> _Faults:
    count = {"var": 0, "array": 2, "ptr_as_array": 2}.get(deref.kind, 1)
    if len(deref.srcs) != count:
        yield f"deref_{deref.kind} takes {count} sources, not {len(deref.srcs)}"
    if deref.var is not None:
        if (deref.modes, deref.type) != (deref.var.mode, deref.var.type):
            yield f"the deref's mode and type must be those of '{deref.var.name}'"
        return
    parent = deref.srcs[0]
    if deref.kind == "cast":
        if not deref.modes or (deref.modes & ~Mode.GENERIC and deref.modes.bit_count() > 1):
            yield "a cast needs one mode, or several of the generic ones"
        if isinstance(parent, Deref) and not parent.modes & deref.modes:
            yield "a cast must keep one of its parent's modes"
        if deref.align_mul or deref.align_offset:
            yield from _alignment_faults(deref.align_mul, deref.align_offset)
    elif not isinstance(parent, Deref):
        yield f"the parent of deref_{deref.kind} must be a deref"
    else:
        yield from _link_faults(deref, parent)


def _link_faults(deref: Deref, parent: Deref) -> _Faults:
    if (deref.modes, deref.bits, deref.width) != (parent.modes, parent.bits, parent.width):
        yield "a deref must keep its parent's modes and pointer size"
    if len(deref.srcs) == 2 and (deref.srcs[1].bits, deref.srcs[1].width) != (deref.bits, 1):
        yield f"the index must be a {deref.bits}-bit scalar, not {_shape(deref.srcs[1])}"
    whole, expected = parent.type, deref.type
    if deref.kind == "ptr_as_array":
        if parent.kind not in ("cast", "array", "ptr_as_array"):
            yield f"ptr_as_array cannot follow deref_{parent.kind}"
    elif deref.kind == "struct":
        if isinstance(whole, Struct) and deref.field < len(whole.fields):
            expected = whole.fields[deref.field].type
        else:
            yield f"{type_name(whole)} has no field {deref.field}"
    elif not isinstance(whole, Indexable) or (
        isinstance(whole, Vector)
        and (whole.width == 1 or not deref.modes & ~_UNINDEXABLE_VECTOR_MODES)
    ):
        yield f"{type_name(whole)} cannot be indexed in this mode"
    else:
        expected = whole.element
    if deref.type != expected:
        yield f"the deref's type must be {type_name(expected)}, not {type_name(deref.type)}"


def _intrinsic_faults(instr: Intrinsic, function: Function) -> _Faults:
    op, indices = instr.op, instr.indices
    if len(instr.srcs) != len(op.sources):
        yield f"takes {len(op.sources)} sources, not {len(instr.srcs)}"
    if indices.keys() != set(op.indices):
        yield f"takes the indices {', '.join(op.indices)}"
    for role, src, width in zip(op.sources, instr.srcs, op.source_widths, strict=True):
        if width and src.width != width:
            yield f"its {role} must have {width} components, not {src.width}"
        if role in ("deref", "dst", "src", "input") and not isinstance(src, Deref):
            yield f"its {role} source must be a deref"
    if op.result_width and instr.width != op.result_width:
        yield f"gives {op.result_width} components, not {instr.width}"
    if indices.get("write_mask", 0) >> instr.components:
        yield "the write mask names a component that the value lacks"
    data = instr.source("value") if "value" in op.sources else instr
    if op.action == "atomic":
        yield from _atomic_faults(instr)
    if op.mode == Mode.IMAGE:
        yield from _image_faults(instr)
    elif "offset" in op.sources:
        yield from _offset_faults(instr, data)
    elif "deref" in op.sources or "dst" in op.sources:
        yield from _deref_access_faults(instr, data)
    elif "reg" in op.sources:
        reg = instr.source("reg")
        if not isinstance(reg, Intrinsic) or reg.op.name != "decl_reg":
            yield "its register must come from decl_reg"
        elif _shape(data) != f"{reg.indices['bit_size']}x{reg.indices['num_components']}":
            yield f"{_shape(data)} is not the shape of the register"
    elif op.action == "subgroup" and "value" in op.sources and not op.result_width:
        for value in (instr.source(role) for role in ("value", "next") if role in op.sources):
            if _shape(value) != _shape(instr):
                yield f"gives a {_shape(instr)} result for a {_shape(value)} value"
    elif op.name == "decl_reg":
        if indices["bit_size"] not in BIT_SIZES or indices["num_components"] not in VECTOR_WIDTHS:
            yield "the register's shape is not that of a value"
    elif op.name == "load_param":
        number = indices["param_idx"]
        if function.params[number : number + 1] != [(instr.bits, instr.width)]:
            yield f"'{function.name}' has no {_shape(instr)} parameter {number}"


def _atomic_faults(instr: Intrinsic) -> _Faults:
    operation = instr.named("atomic_op")
    if operation.endswith("cmpxchg") != ("compare" in instr.op.sources):
        yield "cmpxchg and fcmpxchg go with the _swap form, and only they do"
    operands = [instr.source(role) for role in ("compare", "data") if role in instr.op.sources]
    if any(operand.bits != instr.bits for operand in operands):
        yield "its operands must have the size of its result"
    if instr.bits < (16 if operation.startswith("f") else 8):
        yield f"{operation} does not work on {instr.bits} bits"


def _offset_faults(instr: Intrinsic, data: Instr) -> _Faults:
    indices = instr.indices
    if data.bits == 1:
        yield "cannot move a 1-bit value"
    if "align_mul" in indices and (indices["align_mul"] or instr.op.mode != Mode.PUSH_CONST):
        yield from _alignment_faults(indices["align_mul"], indices["align_offset"])
    if instr.op.mode == Mode.UBO and not indices["range"]:
        yield "range must not be 0"
    if indices.get("offset_shift", 0) > 31:
        yield "offset_shift must be below 32"


def _image_faults(instr: Intrinsic) -> _Faults:
    format_name = instr.named("format")
    if "deref" in instr.op.sources:
        image = as_deref(instr.source("deref"))
        if not isinstance(image.type, Image):
            yield f"{type_name(image.type)} is not an image"
        if format_name == "none" and (var := image.root().var):
            format_name = var.format
    if instr.op.action == "atomic" and format_name != "none":
        if format_name not in IMAGE_FORMATS or IMAGE_FORMATS[format_name].sizes != (instr.bits,):
            yield f"needs a format with one {instr.bits}-bit channel, not {format_name}"
        operation = instr.named("atomic_op")
        if operation != "xchg" and operation.startswith("f") != format_name.endswith("float"):
            yield f"{operation} does not work on {format_name}"


def _deref_access_faults(instr: Intrinsic, data: Instr) -> _Faults:
    action, first = instr.op.action, as_deref(instr.srcs[0])
    if action != "copy" and any(map(_wildcard_lengths, _derefs_of(instr))):
        yield "only copy_deref takes a wildcard"
    if action == "size":
        if not isinstance(first.type, Array):
            yield f"needs an array, not {type_name(first.type)}"
        return
    if action != "load" and first.modes & Mode.READ_ONLY:
        yield "writes to read-only memory"
    if action == "copy":
        other = as_deref(instr.source("src"))
        if bare(first.type) != bare(other.type):
            yield f"cannot copy {type_name(other.type)} to {type_name(first.type)}"
        if _wildcard_lengths(first) != _wildcard_lengths(other):
            yield "the wildcards of its two sides do not pair up"
    elif action != "memcpy":
        leaf = first.type
        if not isinstance(leaf, Vector):
            yield f"needs a scalar or vector, not {type_name(leaf)}"
        elif data.width != leaf.width or data.bits not in (leaf.bits, 32 if leaf.bits == 1 else 0):
            yield f"a {_shape(data)} value does not fit {type_name(leaf)}"


def _derefs_of(instr: Intrinsic) -> Iterator[Deref]:
    return (as_deref(src) for src in instr.srcs[: 2 if instr.op.action == "memcpy" else 1])


def _wildcard_lengths(deref: Deref) -> list[int]:
    links = deref.path()
    return [
        parent.type.length
        for parent, link in pairwise(links)
        if link.kind == "array_wildcard" and isinstance(parent.type, Indexable)
    ]
