"""Defines the values that snippets use and do not define, alike in every version.

Each becomes an input: a uniform with the value's name. One that Mesa printed as a constant is that
constant, and one that is loaded from or stored to points to a buffer of its own.
"""

import re
from collections.abc import Sequence

from ..builder import Builder
from ..edit import replace_uses
from ..flags import Access, Mode
from ..nodes import Alu, Deref, Function, Instr, Intrinsic, Variable, block_at
from ..opcodes import ALU_OPS
from ..types import SCALARS, VECTOR_WIDTHS, Opaque, Vector
from .decimals import DECIMAL, Decimal, Rounded
from .free_shapes import FreeShape, free_shapes
from .instr_parser import FreeValue
from .parser import Parsed, Snippet
from .syntax import listed
from .undeclared import UNKNOWN_SET

_FLOATS = {16: "float16_t", 32: "float", 64: "double"}
_FIRST_BINDING = 128
"""Past those of undeclared variables."""


def bind_free_values(versions: Sequence[Parsed]) -> list[str]:
    """Returns what it assumed."""
    snippets = [(version, version.snippet) for version in versions if version.snippet]
    if not snippets:
        return []
    _refuse_strangers(versions)
    names = {v.placeholder: name for _, snippet in snippets for name, v in snippet.free.items()}
    shapes = free_shapes([code_of(version) for version, _ in snippets], names)
    for version, snippet in snippets:
        builder, code = Builder.detached(), code_of(version)
        definer = _Definer(version, builder, list(shapes))
        _fill_locals(version, builder)
        defined = {
            free.placeholder: definer.define(name, free, shapes[name])
            for name, free in snippet.free.items()
        }
        replace_uses(code, defined)
        first = block_at(code.body, 0)
        first.instrs[len(first.phis) : len(first.phis)] = builder.block.instrs
        for instr in version.shader.instructions():
            if isinstance(instr, Alu) and instr.op.name == "bcsel" and instr.srcs[0].bits == 32:
                instr.op = ALU_OPS["b32csel"] if instr.srcs[0] in defined.values() else instr.op
    return _notes(snippets[0][1], shapes)


def code_of(version: Parsed) -> Function:
    """The one function of a snippet."""
    return next(function for function in version.shader.functions if function.body)


def _notes(snippet: Snippet, shapes: dict[str, FreeShape]) -> list[str]:
    inputs = {snippet.prefix + n: shapes[n] for n, v in snippet.free.items() if not v.constant}
    guessed = [name for name, shape in inputs.items() if shape.is_guessed]
    pointers = [name for name, shape in inputs.items() if "pointer" in shape.kinds]
    notes = {
        "the snippet does not define {}, so each is an input that may have any value": inputs,
        "assuming 32 bits for {}, as no use gives a size": guessed,
        "assuming that nothing else reaches the memory behind {}": pointers,
    }
    return [note.format(listed(names)) for note, names in notes.items() if names]


def _refuse_strangers(versions: Sequence[Parsed]) -> None:
    """A number means the same in two snippets only if neither was numbered afresh."""
    first, *others = (version.snippet for version in versions)
    for other in others:
        if first is None or other is None:
            for free in (first or other or Snippet({}, {}, "")).free.values():
                raise free.first_use.error(
                    "this value is never defined, and the other file is a whole shader; "
                    "give two snippets or two shaders"
                )
            continue
        for name, free in other.free.items():
            if name in first.free or free.constant:
                continue
            cause = "defines it; copy that line" if name in first.defined else "does not use it"
            raise free.first_use.error(
                f"cannot tell what {other.prefix}{name} is: the first snippet {cause}"
                + "; were the values numbered afresh?" * (name not in first.defined)
            )
        for name, free in first.free.items():
            twin = other.free.get(name)
            if not free.constant and (name in other.defined or (twin and twin.constant)):
                raise free.first_use.error(
                    f"{first.prefix}{name} is an input here, but the second snippet defines it; "
                    "start both snippets at the same place, with the same numbers"
                )


def _fill_locals(version: Parsed, builder: Builder) -> None:
    """What the code before the snippet left in a variable is an input too."""
    used = {instr.var for instr in version.shader.instructions() if isinstance(instr, Deref)}
    for var in version.shader.all_variables():
        if var in used and var.mode & Mode.TEMPS and var.initializer is None:
            earlier = Variable(f"{var.name}.before", Mode.UNIFORM, var.type)
            version.shader.variables.append(earlier)
            builder.intrinsic("copy_deref", builder.deref_var(var), builder.deref_var(earlier))


def _vector(bits: int, width: int, is_float: bool = False) -> Vector:
    unsigned = next((name for name, scalar in SCALARS.items() if scalar.bits == bits), "uint")
    base = _FLOATS.get(bits, unsigned) if is_float else unsigned
    return Vector(base, min(allowed for allowed in VECTOR_WIDTHS if allowed >= min(width, 16)))


class _Definer:
    """Makes the instructions and variables that stand for one snippet's free values."""

    def __init__(self, version: Parsed, builder: Builder, all_names: list[str]) -> None:
        self._version = version
        self._builder = builder
        self._all_names = all_names

    def define(self, number: str, free: FreeValue, shape: FreeShape) -> Instr:
        assert self._version.snippet
        name, builder = self._version.snippet.prefix + number, self._builder
        if "opaque" in shape.kinds:
            raise free.first_use.error(f"cannot tell what {name} refers to; add its definition")
        if free.constant:
            return self._constant(name, free, shape)
        if "sampler" in shape.kinds:
            return self._declare(Variable(name, Mode.UNIFORM, Opaque("sampler2D")))
        if "pointer" in shape.kinds:
            binding = _FIRST_BINDING + self._all_names.index(number)
            type_ = self._pointee(free.placeholder)
            return self._declare(
                Variable(name, Mode.SSBO, type_, Access.RESTRICT, UNKNOWN_SET, binding)
            )
        if shape.bits == 1 or (shape.bits == 32 and "b" in shape.kinds):
            words = self._load(Variable(name, Mode.UNIFORM, _vector(32, shape.width)))
            odd = builder.alu("iand", words, builder.const(32, 1))
            value = builder.alu("ine" if shape.bits == 1 else "ine32", odd, builder.const(32, 0))
        else:
            type_ = _vector(shape.bits, shape.width, "f" in shape.kinds)
            return self._load(Variable(name, Mode.UNIFORM, type_))
        return value

    def _declare(self, var: Variable) -> Deref:
        self._version.shader.variables.append(var)
        return self._builder.deref_var(var)

    def _load(self, var: Variable) -> Instr:
        assert isinstance(var.type, Vector)
        deref = self._declare(var)
        return self._builder.intrinsic(
            "load_deref", deref, bits=var.type.bits, width=var.type.width
        )

    def _pointee(self, pointer: Instr) -> Vector:
        access = next(
            instr
            for instr in self._version.shader.instructions()
            if isinstance(instr, Intrinsic) and instr.srcs[:1] == [pointer]
        )
        data = access.srcs[-1] if access.op.action == "store" else access
        width = data.width or access.indices.get("write_mask", 1).bit_length()
        return _vector(data.bits or 32, width)

    def _constant(self, name: str, free: FreeValue, shape: FreeShape) -> Instr:
        bits = 1 if free.constant[0] in ("true", "false") and shape.is_guessed else shape.bits
        if len(free.constant) not in VECTOR_WIDTHS:
            raise free.first_use.error(f"no value has {len(free.constant)} components")
        var = Variable(name, Mode.SHADER_TEMP, _vector(bits, len(free.constant), is_float=True))
        words, rounded = [], []
        for component, text in enumerate(free.constant):
            if bits in _FLOATS and re.fullmatch(DECIMAL, text):
                words.append((decimal := Decimal(text, bits)).nearest)
                rounded += [Rounded(var, 0, component, decimal)] * (not decimal.is_exact)
            elif text in ("true", "false"):
                words.append(-(text == "true"))
            elif re.fullmatch(r"-?(0x[0-9a-f]{1,16}|0|[1-9]\d{0,19})", text) and (
                int(text, 0).bit_length() <= bits
            ):
                words.append(int(text, 0))
            else:
                raise free.first_use.error(
                    f"{text[:40]} is no {bits}-bit value; add its definition"
                )
        if not rounded:
            return self._builder.const(bits, *words)
        var.initializer = (tuple(word % (1 << bits) for word in words),)
        self._version.decimals += rounded
        return self._load(var)
