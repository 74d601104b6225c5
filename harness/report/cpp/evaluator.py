"""Writes the evaluator with just the parts that some shaders need."""

import re
from collections.abc import Collection, Sequence
from string import Template
from typing import Final

from ....interp.interface import PAGE_BYTES, WORKGROUPS
from ....interp.lowering.entry import invocations
from ....interp.lowering.images import IMAGE_BYTES, image_extent
from ....interp.storage import is_shared_block
from ....ir.flags import Mode
from ....ir.intrinsics import INTRINSICS, IntrinsicOp
from ....ir.nodes import Call, Deref, Intrinsic, Shader
from .evaluator_text import EVALUATOR, LAYOUT
from .memory_text import MEMORY_METHODS
from .source_file import SourceFile
from .text import INDENT, braced, indented, number

SPAN: Final = 1 << 20
"""The addresses of one allocation, which may fill half of them."""

_PART = re.compile(r"^#if (\w+)\n((?:(?!#if ).*\n)*?)#endif\n", re.MULTILINE)
_UNSTATED_WINDOW = 1 << 16
_UPDATES = {
    "xchg": "data",
    "cmpxchg": "old == compare ? data : old",
    "fcmpxchg": "apply(nir_op_feq, bits, old, compare, 1) ? data : old",
    "inc_wrap": "old < data ? old + 1 : 0",
    "dec_wrap": "old == 0 || old > data ? data : old - 1",
}
_PART_OF_ACTION = {
    "atomic": "atomics",
    "copy": "copies",
    "memcpy": "memcpys",
    "load_reg": "registers",
    "store_reg": "registers",
}
_IMPLIED = {
    "copies": "leaves",
    "initializers": "leaves",
    "leaves": "derefs",
    "shared_blocks": "windows",
    "derefs": "allocations",
    "registers": "allocations",
    "windows": "allocations",
}
"""In an order in which one sweep is enough."""


class CannotFoldError(Exception):
    """The evaluator would not show the defect. The message completes "it cannot fold, as"."""


class Evaluator:
    def __init__(
        self, file: SourceFile, shaders: Sequence[Shader], workgroup: Sequence[int]
    ) -> None:
        """Raises `CannotFoldError`, and leaves `file` alone until `define`."""
        self.file = file
        self._shaders = shaders
        self._workgroup = workgroup
        self._instrs = [instr for shader in shaders for instr in shader.instructions()]
        self._intrinsics = [instr for instr in self._instrs if isinstance(instr, Intrinsic)]
        self._ops = _with_relatives({instr.op for instr in self._intrinsics})
        self._cases = [line for op in self._ops for line in self._case(op)]

    def define(self, undefined: int, iterations: int) -> None:
        parts, file = self._parts(), self.file
        file.include("nir_constant_expressions.h", "array", "map", "string", "vector")
        file.include(*["algorithm"] * ("global" in parts), *["u_format.h"] * ("images" in parts))
        file.helper("first_that_compiles")
        extents = (image_extent(dim, False) for dim in ("1D", "2D", "3D"))
        fields = {
            "span": number(SPAN),
            "undefined": "~0ull" if undefined else "0",
            "iterations": str(iterations),
            "invocations": str(invocations(self._shaders[0])),
            "image_bytes": str(IMAGE_BYTES),
            "page_bytes": str(PAGE_BYTES),
            "extents": braced(braced(map(str, (*e, 1, 1, 1)[:4])) for e in extents),
            "windows": _in_method(self._windows()),
            "cases": _in_method(self._cases),
            "atomic_cases": _in_method(self._atomic_cases()),
        }
        if "derefs" in parts:
            file.define("layout", Template(_only(parts, LAYOUT)).substitute(fields))
        text = _only(parts, EVALUATOR.replace("$memory_methods\n", MEMORY_METHODS))
        file.define("evaluator", Template(text).substitute(fields))

    def _modes(self) -> int:
        modes = 0
        for op in self._ops:
            modes |= op.mode
        for instr in self._instrs:
            if isinstance(instr, Deref) and instr.kind == "cast" and not instr.root().var:
                modes |= instr.modes
        variables = (var for shader in self._shaders for var in shader.variables)
        return modes | Mode.SHARED * any(map(is_shared_block, variables))

    def _parts(self) -> set[str]:
        variables = [var for shader in self._shaders for var in shader.all_variables()]
        needs = {
            "derefs": any(isinstance(instr, Deref) for instr in self._instrs),
            "calls": any(isinstance(instr, Call) for instr in self._instrs),
            "gotos": any(not f.structured for shader in self._shaders for f in shader.functions),
            "initializers": any(var.initializer is not None for var in variables),
            "shared_blocks": any(map(is_shared_block, variables)),
            "offsets": any("offset" in op.sources for op in self._ops),
            "shifts": any(instr.indices.get("offset_shift") for instr in self._intrinsics),
            "images": self._modes() & Mode.IMAGE or any(v.mode == Mode.IMAGE for v in variables),
            "global": self._modes() & Mode.GLOBAL,
            "windows": self._windows(),
        }
        parts = {part for part, is_needed in needs.items() if is_needed}
        parts |= {_PART_OF_ACTION.get(op.action, "") for op in self._ops}
        for part, implied in _IMPLIED.items():
            parts |= {implied} if part in parts else set()
        return parts

    def _windows(self) -> list[str]:
        lines, modes = [], self._modes()
        shared = [var for s in self._shaders for var in s.variables if is_shared_block(var)]
        for mode, field in (
            (Mode.SHARED, "info.shared_size"),
            (Mode.FUNCTION_TEMP, "scratch_size"),
        ):
            if modes & mode:
                size = f"shader->{field} ? shader->{field} : {_UNSTATED_WINDOW}"
                size = str(_UNSTATED_WINDOW) if shared and mode == Mode.SHARED else size
                key = f"bound[{{{self.file.bit_set('mode', mode)}, 0}}]"
                lines.append(f"{key} = allocation(&shader->{field}, {size});")
        if modes & Mode.CONSTANT:
            lines += [
                "unsigned size = shader->constant_data_size;",
                "bound[{nir_var_mem_constant, 0}] = allocation(shader, size);",
                "for (unsigned i = 0; i < size; i++)",
                f"{INDENT}memory[ranges.back().start + i] = ((uint8_t *)shader->constant_data)[i];",
            ]
        return lines

    def _atomic_cases(self) -> list[str]:
        lines = []
        atomics = (instr for instr in self._intrinsics if instr.op.action == "atomic")
        for name in sorted({instr.named("atomic_op") for instr in atomics}):
            update = _UPDATES.get(name, f"apply(nir_op_{name}, bits, old, data, bits)")
            body = [f"data = {update};"] * (update != "data")
            lines += [f"case nir_atomic_op_{name}:", *indented([*body, "break;"])]
        return lines

    def _case(self, op: IntrinsicOp) -> list[str]:
        return [f"case nir_intrinsic_{op.name}:", *indented([*self._statements(op), "break;"])]

    def _statements(self, op: IntrinsicOp) -> list[str]:
        src = {role: f"intr->src[{position}]" for role, position in op.sources.items()}
        shape = "intr->def.num_components, intr->def.bit_size"
        match op.action:
            case "load" | "store" | "atomic":
                return self._access(op, src)
            case "copy":
                return ["copy(deref(intr, 0), deref(intr, 1));"]
            case "memcpy":
                return ["copy_bytes(intr);"]
            case "size" if op.mode == Mode.IMAGE:
                return ["result = extent_of(intr);"]
            case "size":
                return [f"result[0] = ranges[{self._start(op, src)} / SPAN].size;"]
            case "load_reg" | "store_reg":
                index = f"get({src['index']})" if "index" in src else "0"
                address = f"register_address(intr, {src['reg']}, {index})"
                if op.action == "load_reg":
                    return [f"result = load(0, {address}, {shape});"]
                return [f"store(0, {address}, {_stored(src['value'])});"]
            case "param":
                return ["result = parameters[nir_intrinsic_param_idx(intr)];"]
            case "system_value":
                return [f"result = {braced(self._system_value(op.name))};"]
            case "barrier" | "decl_reg" | "nop":
                return []
        raise CannotFoldError(f"it has {op.name}")

    def _start(self, op: IntrinsicOp, src: dict[str, str]) -> str:
        if "deref" in src:
            return f"get({src['deref']})"
        if op.mode == Mode.GLOBAL:
            return "0"
        binding = f", get({src['block']})" if "block" in src else ""
        return f"buffer({self.file.bit_set('mode', op.mode)}{binding})"

    def _access(self, op: IntrinsicOp, src: dict[str, str]) -> list[str]:
        mode = self.file.bit_set("mode", op.mode) if op.mode else "deref(intr)->modes"
        bits = f"{src['value']}.ssa->bit_size" if "value" in src else "intr->def.bit_size"
        address = self._start(op, src)
        if op.mode == Mode.IMAGE:
            address = f"texel_address(intr, {address}, {bits})"
        elif op.mode:
            address = f"address_of(intr, {mode}, {address}, get({src['offset']}))"
        step = "" if op.mode else ", layout(deref(intr)->type).step"
        if op.action == "atomic":
            compare = f"get({src['compare']})" if "compare" in src else "0"
            data = f"{compare}, get({src['data']})"
            return [f"result = atomic(intr, {mode}, {address}, {data});"]
        if op.action == "store":
            data = _stored(src["value"])
            if op.mode == Mode.IMAGE:
                data = f"values[{src['value']}.ssa], BITFIELD_MASK(channels_of(intr)), {bits}"
            return [f"store({mode}, {address}, {data}{step});"]
        count = "channels_of(intr)" if op.mode == Mode.IMAGE else "intr->def.num_components"
        lines = [f"result = load({mode}, {address}, {count}, {bits}{step});"]
        if op.mode == Mode.IMAGE:
            lines += [
                "if (channels_of(intr) < 4)",
                f"{INDENT}result[3] = util_format_is_float(format_of(intr)) ? fui(1) : 1;",
            ]
        return lines

    def _system_value(self, name: str) -> list[str]:
        sizes = x, y, _ = [size or 1 for size in self._shaders[0].workgroup_size]
        local = [f"invocation % {x}", f"invocation / {x} % {y}", f"invocation / {x * y}"]
        places = zip(self._workgroup, sizes, local, strict=True)
        known = {
            "load_local_invocation_index": ["invocation"],
            "load_local_invocation_id": local,
            "load_global_invocation_id": [f"{group * size} + {at}" for group, size, at in places],
            "load_workgroup_id": [str(group) for group in self._workgroup],
            "load_num_workgroups": [str(max(group + 1, WORKGROUPS)) for group in self._workgroup],
            "load_workgroup_size": [str(size) for size in sizes],
        }
        if name not in known:
            raise CannotFoldError(f"it has {name}")
        return known[name]


def _stored(value: str) -> str:
    return f"values[{value}.ssa], nir_intrinsic_write_mask(intr), {value}.ssa->bit_size"


def _with_relatives(ops: set[IntrinsicOp]) -> list[IntrinsicOp]:
    """A fixed pass may make plain accesses that neither the source nor the faulty result has."""
    names = {op.name for op in ops}
    if "memcpy_deref" in names:
        names.add("copy_deref")
    if names & {"load_deref", "store_deref", "copy_deref"}:
        names |= {"load_deref", "store_deref"}
    if "decl_reg" in names:
        names |= {op.name for op in INTRINSICS.values() if "reg" in op.sources}
    windows = {op.mode for op in ops} & {Mode.SHARED, Mode.FUNCTION_TEMP}
    names |= {op.name for op in INTRINSICS.values() if op.mode in windows and op.action != "atomic"}
    return [op for op in INTRINSICS.values() if op.name in names]


def _only(parts: Collection[str], text: str) -> str:
    """`text` without the `#if` parts that are not listed. The innermost go first."""
    while _PART.search(text):
        text = _PART.sub(lambda part: part[2] if part[1] in parts else "", text)
    return text


def _in_method(lines: list[str]) -> str:
    return f"\n{2 * INDENT}".join(lines)
