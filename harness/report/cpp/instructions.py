"""Writes single instructions as `nir_builder` calls that build exactly them, and nothing else."""

import re
from collections.abc import Collection, Iterable

from ....ir.flags import AluFlag
from ....ir.foreign import indices_in
from ....ir.intrinsics import ENUM_INDICES
from ....ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Tex, as_deref
from ....ir.stage_intrinsics import STAGE_INTRINSICS
from ....ir.textures import NO_GATHER_OFFSETS
from ....ir.types import Vector
from ...wire.dialect import BIT_SET_OF_INDEX, Dialect
from .declarations import Declarations
from .source_file import enumerator
from .stages import index_settings
from .text import braced, number

_FLOAT_FLAGS = {
    "FULLY_EXACT": AluFlag.EXACT,
    "NO_CONTRACT": AluFlag.NO_CONTRACT,
    "NO_REASSOC": AluFlag.NO_REASSOC,
    "NO_TRANSFORM": AluFlag.NO_TRANSFORM,
    "KEEP_SIGNED_ZERO": AluFlag.PRESERVE_SIGNED_ZERO,
    "KEEP_INF": AluFlag.PRESERVE_INF,
    "KEEP_NAN": AluFlag.PRESERVE_NAN,
}
_WRAP_FLAGS = {
    "no_signed_wrap": AluFlag.NO_SIGNED_WRAP,
    "no_unsigned_wrap": AluFlag.NO_UNSIGNED_WRAP,
}
_SHAPE_ARGUMENTS = {"load": 2, "atomic": 1, "store": 0, "copy": 0, "memcpy": 0, "barrier": 0}
"""The actions whose macros are alike in all releases, and how many of (width, bits) they take."""
_HIDDEN_MACROS = re.compile(r"(load|store|copy|memcpy)_(deref|global|global_constant)")
"""Hand-written functions have taken these names, and the macros start with `nir_build_`."""
_DEFAULTED_INDICES = ("write_mask", "align_mul")
"""A macro replaces a zero in these."""
_RECENT_ACCESS = ("load_shared", "store_shared", "load_scratch")
_SIGNED_INDICES = ("base",)


class Instructions:
    """Appends the calls that build one shader's instructions, and names their results."""

    def __init__(
        self, declarations: Declarations, dialect: Dialect, used: Collection[Instr]
    ) -> None:
        self.declarations = declarations
        self.file, self.lines = declarations.file, declarations.lines
        self.dialect = dialect
        self._used = used
        self.names: dict[Instr, str] = {}
        self.values: dict[Instr, str] = {}
        """For each result, an expression of type `nir_def *`."""

    def arguments(self, srcs: Iterable[Instr]) -> list[str]:
        return [self.values[src] for src in srcs]

    def emit(self, instr: Instr, call: str, kind: str = "", settings: Collection[str] = ()) -> None:
        """`call` gives a `nir_def *`, or with a `kind` the instruction, which `settings` call @."""
        if instr not in self._used and not settings and kind != "phi":
            self.lines.append(f"{call};")
            return
        name = self.names[instr] = f"{kind or 'v'}{len(self.names)}"
        self.values[instr] = f"&{name}->def" if kind else name
        self.lines.append(f"nir_{f'{kind}_instr' if kind else 'def'} *{name} = {call};")
        self.lines += [f"{setting.replace('@', name)};" for setting in settings]

    def const(self, const: Const) -> None:
        values = list(map(number, const.values))
        if const.width == 1 and const.bits == 1:
            call = f"nir_imm_{'true' if const.values[0] else 'false'}(b)"
        elif const.bits == 32 and const.width <= 4:
            kind = f"ivec{const.width}" if const.width > 1 else "int"
            call = f"nir_imm_{kind}(b, {', '.join(values)})"
        elif const.width == 1:
            call = f"nir_imm_intN_t(b, {values[0]}, {const.bits})"
        else:
            call = f"{self.file.helper('imm_vector')}(b, {const.bits}, {braced(values)})"
        self.emit(const, call)

    def alu(self, alu: Alu) -> None:
        srcs, name = self.arguments(alu.srcs), alu.op.name
        if _has_plain_builder(alu):
            call = f"nir_{name}(b, {', '.join(srcs)})"
        elif name == "mov" and alu.width == 1:
            call = f"nir_channel(b, {srcs[0]}, {alu.swizzles[0][0]})"
        else:
            pairs = zip(srcs, alu.swizzles, strict=True)
            operands = braced(braced([src, braced(map(str, lanes))]) for src, lanes in pairs)
            helper = self.file.helper("swizzled_alu")
            call = f"{helper}(b, nir_op_{name}, {alu.width}, {alu.bits}, {operands})"
        self.emit(alu, call)
        if not alu.flags:
            return
        last, remaining, controls = f"{self.file.helper('last_alu')}(b)", alu.flags, []
        for flag, bits in _FLOAT_FLAGS.items():
            if remaining & bits == bits:
                controls.append(flag)
                remaining &= ~bits
        if controls:
            helper = self.file.helper("set_float_controls")
            self.lines.append(f"{helper}({last}, {' | '.join(controls)});")
        self.lines += [f"{last}->{f} = true;" for f, bit in _WRAP_FLAGS.items() if alu.flags & bit]

    def deref(self, deref: Deref) -> None:
        kind, shape = deref.kind, (1, 32)
        if deref.var:
            arguments = [self.declarations.variables[deref.var]]
        elif kind == "cast":
            modes, type_ = (
                self.file.bit_set("mode", deref.modes),
                self.declarations.type(deref.type),
            )
            arguments = [self.values[deref.srcs[0]], modes, type_, str(deref.ptr_stride)]
            if deref.align_mul or deref.align_offset:
                kind += "_with_alignment"
                arguments += [str(deref.align_mul), str(deref.align_offset)]
        else:
            arguments = [self.names[deref.srcs[0]], *self.arguments(deref.srcs[1:])]
            arguments += [str(deref.field)] * (kind == "struct")
        if deref.srcs:
            shape = (deref.srcs[0].width, deref.srcs[0].bits)
        settings = [f"@->def.num_components = {deref.width}"] * (deref.width != shape[0])
        settings += [f"@->def.bit_size = {deref.bits}"] * (deref.bits != shape[1])
        settings += ["@->arr.in_bounds = true"] * (deref.in_bounds and len(deref.srcs) == 2)
        self.emit(deref, f"nir_build_deref_{kind}(b, {', '.join(arguments)})", "deref", settings)

    def intrinsic(self, instr: Intrinsic) -> None:
        name = instr.op.name
        if name in STAGE_INTRINSICS:
            self._generic(instr, index_settings(instr, self.dialect))
            return
        if instr.op.index_text is not None:
            # Only the tree knows what its indices mean, so they go in as the words that they are.
            words = enumerate(indices_in(instr.op).values())
            self._generic(instr, [f"@->const_index[{place}] = {word}" for place, word in words])
            return
        # C++ wants designated initialisers in the order of the fields.
        indices = {
            index: self._index(instr, index)
            for index, _ in self.dialect.forms[name].slots
            if instr.indices.get(index) or (index in instr.indices and index in ENUM_INDICES)
        }
        is_recent = name in _RECENT_ACCESS and "access" in indices
        srcs, shape = self.arguments(instr.srcs), [str(instr.width), str(instr.bits)]
        if call := self._plain_deref_access(instr):
            self.emit(instr, call)
        elif (
            instr.op.action in _SHAPE_ARGUMENTS
            and all(instr.indices.get(index, 1) for index in _DEFAULTED_INDICES)
            and not is_recent
        ):
            arguments = ["b", *shape[2 - _SHAPE_ARGUMENTS[instr.op.action] :], *srcs]
            prefix = "nir_build" if _HIDDEN_MACROS.fullmatch(name) else "nir"
            if indices:
                # The macros put a plain 0 before the designators, which C++20 forbids.
                prefix = "_nir_build"
                arguments.append(braced([f".{index} = {to}" for index, to in indices.items()]))
            self.emit(instr, f"{prefix}_{name}({', '.join(arguments)})")
        else:
            settings = [
                "if (nir_intrinsic_has_access(@)) " * (is_recent and index == "access")
                + f"nir_intrinsic_set_{index}(@, {value})"
                for index, value in indices.items()
            ]
            self._generic(instr, settings)

    def _generic(self, instr: Intrinsic, settings: list[str]) -> None:
        shape = [str(instr.width), str(instr.bits)] * bool(instr.width)
        srcs = braced(self.arguments(instr.srcs))
        arguments = ", ".join(["b", f"nir_intrinsic_{instr.op.name}", srcs, *shape])
        self.emit(
            instr, f"{self.file.helper('build_intrinsic')}({arguments})", "intrinsic", settings
        )

    def _plain_deref_access(self, instr: Intrinsic) -> str:
        name = instr.op.name
        if name not in ("load_deref", "store_deref") or instr.indices["access"]:
            return ""
        deref = as_deref(instr.srcs[0])
        if name == "store_deref":
            value, mask = self.values[instr.srcs[1]], instr.indices["write_mask"]
            return f"nir_store_deref(b, {self.names[deref]}, {value}, {mask:#x})" if mask else ""
        leaf = deref.type
        fits = isinstance(leaf, Vector) and (leaf.width, leaf.bits) == (instr.width, instr.bits)
        return f"nir_load_deref(b, {self.names[deref]})" if fits else ""

    def _index(self, instr: Intrinsic, index: str) -> str:
        value = instr.indices[index]
        if index == "desc_type":
            # Older releases use Vulkan's numbers, and `nir.h` has no name for them.
            mesa_number = self.dialect.enums[index].to_mesa[instr.named(index)]
            return f"decltype(nir_intrinsic_desc_type(nullptr))({mesa_number})"
        if index in ENUM_INDICES:
            return enumerator(index, instr.named(index))
        if index in BIT_SET_OF_INDEX:
            return self.file.bit_set(BIT_SET_OF_INDEX[index], value)
        if index in _SIGNED_INDICES:
            return str((value + (1 << 31)) % (1 << 32) - (1 << 31))
        return f"{value:#x}" if index == "write_mask" else number(value % (1 << 32))

    def tex(self, tex: Tex) -> None:
        params, sources = tex.params, dict(zip(tex.kinds, tex.srcs, strict=True))
        is_shadow = "comparator" in sources
        fields = {
            "dest_type": enumerator("dest_type", params.dest_type),
            "sampler_dim": enumerator("image_dim", params.dim),
            "coord_components": sources["coord"].width if "coord" in sources else 0,
            "is_array": params.is_array,
            "is_shadow": is_shadow,
            "is_new_style_shadow": is_shadow and tex.width == 1,
            "texture_index": params.texture,
            "sampler_index": params.sampler,
            "component": params.component,
            "texture_non_uniform": params.texture_non_uniform,
            "sampler_non_uniform": params.sampler_non_uniform,
        }
        settings = [
            f"@->{name} = {'true' if value is True else value}"
            for name, value in fields.items()
            if value
        ]
        settings += [
            f"@->tg4_offsets[{n // 2}][{n % 2}] = {offset}"
            for n, offset in enumerate(params.gather_offsets)
            if offset != NO_GATHER_OFFSETS[n]
        ]
        srcs = braced(
            braced([enumerator("texture source", kind), self.values[src]])
            for kind, src in sources.items()
        )
        op, helper = enumerator("texture op", params.op), self.file.helper("build_tex")
        self.emit(tex, f"{helper}(b, {op}, {tex.width}, {tex.bits}, {srcs})", "tex", settings)


def _has_plain_builder(alu: Alu) -> bool:
    """Whether `nir_<opcode>` builds it. That takes no swizzle, and skips a needless conversion."""
    is_needless = re.match(r"[fiub]2[fiub]", alu.op.name) and alu.srcs[0].bits == alu.bits
    if is_needless or "replicated" in alu.op.name:
        return False
    lanewise = [src.width for src, o in zip(alu.srcs, alu.op.inputs, strict=True) if not o.width]
    return (alu.op.output.width or max(lanewise, default=0)) == alu.width and all(
        swizzle == tuple(min(lane, src.width - 1) for lane in range(len(swizzle)))
        for src, swizzle in zip(alu.srcs, alu.swizzles, strict=True)
    )
