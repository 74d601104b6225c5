"""Runs a preamble in each invocation, with what it leaves behind as that invocation's own.

A preamble computes only what is the same for all invocations, so who runs it does not matter.
"""

from functools import reduce
from typing import Final

from ....ir.builder import Builder
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.foreign import indices_in
from ....ir.nodes import Function, Instr, Intrinsic, Shader, Variable, block_at, blocks
from ....ir.types import Array
from ..entry import entrypoint_of
from ..graphics.code import Code
from ..rewriting import element, rewrite, unsigned
from .indices import fixed_word, index
from .tracing import as_sum

_ELECTIONS = ("preamble_start_ir3", "elect_any_ir3")
_HINTS = ("preamble_end_ir3", "prefetch_sam_ir3", "prefetch_tex_ir3", "prefetch_ubo_ir3")
_COPY = "copy_ubo_to_uniform_ir3"
OF_PREAMBLES: Final = (
    "load_preamble", "store_preamble", "load_const_ir3", "store_const_ir3", _COPY, *_ELECTIONS,
    *_HINTS,
)  # fmt: skip
_ROW = 4
_MOST_CONSTANTS = 1 << 13


def _written_constants(instr: Intrinsic) -> range:
    first = index(instr, "base")
    if instr.op.name == "store_const_ir3":
        return range(first, first + instr.srcs[0].width)
    return range(first, first + _ROW * index(instr, "range") * (instr.op.name == _COPY))


def _stores_for_the_rest(function: Function) -> bool:
    instrs = (instr for block in blocks(function.body) for instr in block.instrs)
    return any(isinstance(i, Intrinsic) and i.op.name == "store_preamble" for i in instrs)


class _Lowering:
    def __init__(self, stage: Shader, intrinsics: list[Intrinsic]) -> None:
        self._stage, self._values = stage, dict[str, Variable]()
        self._written = [span for span in map(_written_constants, intrinsics) if span]
        self._count = max((span.stop for span in self._written), default=0)
        if self._count > _MOST_CONSTANTS:
            raise UnsupportedError(f"no semantics for over {_MOST_CONSTANTS:,} constant registers")
        self._file = Variable("constants", Mode.SHADER_TEMP, Array(unsigned(32), self._count))
        stage.variables += [self._file] * bool(self._count)

    def _value(self, builder: Builder, instr: Intrinsic, like: Instr) -> Instr:
        """Each driver counts its bases in a unit of its own, so only equal shapes meet."""
        given = indices_in(instr.op)
        kind = given.get("preamble_class") or given.get("class")
        name = f"preamble {kind} {index(instr, 'base')} {like.bits}x{like.width}"
        if name not in self._values:
            self._values[name] = Variable(name, Mode.SHADER_TEMP, unsigned(like.bits, like.width))
            self._stage.variables.append(self._values[name])
        return builder.deref_var(self._values[name])

    def _constant(self, code: Code, number: int | Instr) -> Instr:
        """One that the shader never writes is the driver's."""
        builder, place = code.builder, code.value(number)
        if isinstance(number, int) and any(number in span for span in self._written):
            return builder.intrinsic("load_deref", element(builder, self._file, place))
        theirs = fixed_word(builder, "constants", place)
        if isinstance(number, int) or not self._written:
            return theirs
        tests = (code("ult", code("iadd", place, -s.start), len(s)) for s in self._written)
        own = element(builder, self._file, code("umin", place, self._count - 1))
        is_own = reduce(lambda either, test: code("ior", either, test), tests)
        return code("bcsel", is_own, builder.intrinsic("load_deref", own), theirs)

    def _store_constants(self, code: Code, first: int, value: Instr) -> None:
        for number in range(value.width):
            place = element(code.builder, self._file, code.value(first + number))
            code.builder.intrinsic("store_deref", place, code.parts(value, number))

    def _of_the_constant_file(self, code: Code, instr: Intrinsic) -> Instr:
        first = index(instr, "base")
        if instr.op.name == _COPY:
            block, row = instr.srcs
            for number in range(index(instr, "range")):
                offset = code("imul", code("iadd", row, number), 4 * _ROW)
                loaded = code.builder.intrinsic("load_ubo", block, offset, width=_ROW, range=-1)
                self._store_constants(code, first + _ROW * number, loaded)
            return instr
        if (instr if instr.width else instr.srcs[0]).bits != 32:
            raise UnsupportedError(f"no semantics for a {instr.op.name} of other than 32 bits")
        if not instr.width:
            self._store_constants(code, first, instr.srcs[0])
            return instr
        known = as_sum(instr.srcs[0]).constant
        start = instr.srcs[0] if known is None else known
        numbers = (code.sum(start, first + n) for n in range(instr.width))
        return code.vector(*(self._constant(code, number) for number in numbers))

    def expand(self, builder: Builder, instr: Instr) -> Instr | None:
        if not isinstance(instr, Intrinsic) or (name := instr.op.name) not in OF_PREAMBLES:
            return None
        code = Code(builder)
        if name in _ELECTIONS:
            return builder.const(1, 1)
        if name == "store_preamble":
            value = instr.srcs[0]
            stored = code("b2i32", value) if value.bits == 1 else value
            builder.intrinsic("store_deref", self._value(builder, instr, value), stored)
        elif name == "load_preamble":
            place, bits = self._value(builder, instr, instr), instr.bits
            loaded = builder.intrinsic(
                "load_deref", place, bits=32 if bits == 1 else bits, width=instr.width
            )
            return code("ine", loaded, 0) if bits == 1 else loaded
        elif name not in _HINTS:
            return self._of_the_constant_file(code, instr)
        return instr


def lower_preambles(stage: Shader) -> None:
    intrinsics = [instr for instr in stage.own_instructions() if isinstance(instr, Intrinsic)]
    if not any(instr.op.name in OF_PREAMBLES for instr in intrinsics):
        return
    main, builder = entrypoint_of(stage), Builder.detached()
    for function in stage.functions:
        if function is not main and _stores_for_the_rest(function):
            builder.call(function)
    block_at(main.body, 0).instrs[:0] = builder.block.instrs
    rewrite(stage, _Lowering(stage, intrinsics).expand)
