"""Rewrites one function's lines from Mesa before 25.0.

Registers, source modifiers, `.sat` and write masks were parts of an instruction. Each becomes an
instruction of its own, whose value is named with a leading zero, as none of Mesa's is.
"""

import re
from typing import NamedTuple

from ..errors import UnsupportedError
from ..intrinsics import INTRINSICS
from ..opcodes import ALU_OPS, Operand
from . import old_indices, old_names
from .old_variables import OldVariables, is_image
from .syntax import component_letters

_LOWERED_IO = {
    "store_output": "shader_out",
    "load_input": "shader_in",
    "load_interpolated_input": "shader_in",
}
_COMMENT = re.compile(r"/\*((?>(?:[^*]|\*(?!/))*))(?:\*/|$)")
_SSA = re.compile(r"\bssa_(?=\d)")
_BLOCK = re.compile(r"\bblock_(?=\d)")
_DIVERGENCE = r"(?:(?:con|div)\s++)?"
_VALUE = re.compile(
    rf"{_DIVERGENCE}(?:vec(\d{{1,3}})\s++)?(\d{{1,3}})(?:x(\d{{1,3}}))?\s++{_DIVERGENCE}"
    r"(?:ssa_|%)(\d++)\s*+=\s*+"
)
_REGISTER_RESULT = re.compile(
    rf"{_DIVERGENCE}(r\d++)(?:\[(\d++)(?:\s*+\+\s*+([^=]+))?\])?"
    r"(?:\.([xyzw]{1,4}|[a-p]{1,16}))?\s*+=\s*+"
)
_REGISTER_READ = re.compile(r"\b(r\d++)(?:\[(\d++)(?:\s*+\+\s*+(%\d++))?\]|\b(?!\[))")
_REGISTER = re.compile(
    rf"decl_reg\s++{_DIVERGENCE}(?:vec(\d{{1,3}})\s++)?(\d{{1,3}})(?:x(\d{{1,3}}))?\s++"
    rf"{_DIVERGENCE}(r\d++)(?:\[(\d++)\])?$"
)
_INTRINSIC = re.compile(r"(?:intrinsic\s++|@)(\w++)\s*+")
_SOURCES = re.compile(r"\(((?:\s*+(?:%|ssa_|r)\d(?>(?:[^()]|\([^()]*+\))*))?)\)\s*+")
_ALU = re.compile(r"(\w++)(!?)(\.sat)?((?:\.n[su]w)*)\s++")
_OPERAND_START = re.compile(r",\s*+(?=-?(?:abs\()?[%r])")
_OPERAND = re.compile(r"(-?)(abs\()?(%\d++)(\s*+\([^()]*+\))?(\.[a-z]++)?(?(2)\))")
_CAST_NOTE = re.compile(r"ptr_stride=(\d++)(?:, align_mul=(\d++), align_offset=(\d++))?")
_MODE_AND_TYPE = re.compile(r"\((\w++)(\s++(?:\w++\s++)?([^\s()*]++)\))")
_TWO_LISTS = re.compile(r"\((.*)\)\s*+(\([-\d,\s]*+\))")
_TEXTURE_OP = re.compile(
    r"(?:\((\w++)\))?(tex|tx[bldfs]\w*+|tg4|lod|query_levels|texture_samples|samples_identical"
    r"|fragment_\w*fetch\w*+)\s"
)
_TEXTURE_VARIABLE = re.compile(r"(?<![^\s,)])([^\s,()\d][^,()]{0,200}?)\s\((texture|sampler)\)")
_DEEPEST_INDIRECTION = 4


class Shape(NamedTuple):
    """A value's bit size and number of components, which prints as today's `32x4`."""

    bits: int
    width: int

    def __str__(self) -> str:
        return f"{self.bits}x{self.width}" if self.width != 1 else str(self.bits)


def _shape(found: re.Match[str]) -> Shape:
    return Shape(int(found[2]), int(found[1] or found[3] or 1))


class InstructionTranslator:
    """Turns each old line of one function into the lines that say the same today."""

    def __init__(
        self,
        function: str,
        parameters: dict[str, dict[int, Shape]],
        variables: OldVariables,
        is_early: bool,
    ) -> None:
        """It notes in `parameters` the shapes that calls and `load_param` show, by function."""
        self._function = function
        self._parameters = parameters
        self._variables = variables
        self._is_early = is_early
        """Whether the dump may be from before Mesa 19.0."""
        self._shapes: dict[str, Shape] = {}
        self._types: dict[str, str] = {}
        """Of the derefs."""
        self._has_global_temporaries = False
        self._registers: dict[str, tuple[str, Shape]] = {}
        self._lines: list[str] = []

    def translate(self, text: str) -> list[str]:
        self._lines = []
        notes = [" ".join(note.split()) for note in _COMMENT.findall(text)]
        code, slashes, comment = _COMMENT.sub("", text).partition("//")
        code = code.strip()
        if value := _VALUE.match(code):
            name, shape = f"%{value[4]}", _shape(value)
            self._define(name, shape, self._expression(code[value.end() :], shape, notes))
        elif (result := _REGISTER_RESULT.match(code)) and result[1] in self._registers:
            self._write_register(result, code[result.end() :], notes)
        elif register := _REGISTER.match(code):
            bits, width = shape = _shape(register)
            indices = f"num_components={width}, num_array_elems={register[5] or 0}, bit_size={bits}"
            handle = self._new(Shape(32, 1), f"@decl_reg ({indices}, divergent=1)")
            self._registers[register[4]] = handle, shape
        elif code:
            self._lines.append(self._statement(code, notes) + slashes + comment)
        return self._lines

    def _new(self, shape: Shape, expression: str) -> str:
        return self._define(f"%0{len(self._shapes)}", shape, expression)

    def _define(self, name: str, shape: Shape, expression: str) -> str:
        self._shapes[name] = shape
        if expression.startswith("deref_") and (about := _MODE_AND_TYPE.search(expression)):
            self._types[name] = about[3]
        self._lines.append(f"{shape} {name} = {expression}")
        return name

    def _operands(self, text: str) -> str:
        text = _SSA.sub("%", text)
        for _ in range(_DEEPEST_INDIRECTION if self._registers else 0):
            text = _REGISTER_READ.sub(self._read_register, text)
        return text

    def _read_register(self, read: re.Match[str]) -> str:
        if read[1] not in self._registers:
            return read[0]
        handle, shape = self._registers[read[1]]
        access = f"_indirect ({handle}, {read[3]})" if read[3] else f" ({handle})"
        return self._new(shape, f"@load_reg{access} (base={read[2] or 0})")

    def _write_register(self, result: re.Match[str], right: str, notes: list[str]) -> None:
        handle, shape = self._registers[result[1]]
        letters = component_letters(shape.width)[: shape.width]
        mask = result[4] or letters
        op = ALU_OPS.get(alu[1]) if (alu := _ALU.match(right)) else None
        fixed_width = op.output.width if op else 0
        made = Shape(shape.bits, fixed_width or len(mask))
        value = self._new(made, self._expression(right, made, notes))
        if made != shape:
            # A masked operation makes only the components that it writes.
            places = range(shape.width) if fixed_width else [mask.find(c) for c in letters]
            names = component_letters(made.width)[: made.width] or "x"
            swizzle = "".join(names[place if 0 <= place < len(names) else 0] for place in places)
            value = self._new(shape, f"mov {value}.{swizzle}")
        index = self._operands(result[3] or "")
        access = f"_indirect ({value}, {handle}, {index})" if index else f" ({value}, {handle})"
        self._lines.append(f"@store_reg{access} (base={result[2] or 0}, wrmask={mask})")

    def _statement(self, code: str, notes: list[str]) -> str:
        word, *rest = code.split(maxsplit=2)
        if intrinsic := _INTRINSIC.match(code):
            return self._intrinsic(intrinsic, None, notes)
        if word == "call" and len(rest) == 2:
            arguments = self._operands(rest[1])
            known = self._parameters.setdefault(rest[0], {})
            for number, name in enumerate(re.findall(r"%\d+", arguments)):
                known.setdefault(number, self._shapes.get(name, Shape(32, 1)))
            return f"call {rest[0]} {arguments}"
        if word == "call":
            return code
        code = self._operands(_BLOCK.sub("b", code))
        hints = [note for note in notes if "flatten" in note or "taken" in note]
        return f"{code[:-1]} // {hints[0]} {{" if hints and code.endswith("{") else code

    def _expression(self, right: str, shape: Shape, notes: list[str]) -> str:
        if intrinsic := _INTRINSIC.match(right):
            return self._intrinsic(intrinsic, shape, notes)
        if right.startswith("deref_"):
            return _MODE_AND_TYPE.sub(
                lambda about: f"({self._mode(about, right)}{about[2]}", self._deref(right, notes)
            )
        if right.startswith("load_const"):
            return _constant(right, shape, notes)
        if texture_op := _TEXTURE_OP.match(right):
            return self._texture(texture_op, shape)
        if right.startswith("phi"):
            return _SSA.sub("%", _BLOCK.sub("b", right))
        alu = _ALU.match(right)
        return self._alu(alu, shape) if alu else self._operands(right)

    def _mode(self, about: re.Match[str], deref: str) -> str:
        """In 2018 `global` meant a variable outside any function, and there was no such memory."""
        if about[1] == "global":
            self._has_global_temporaries |= deref.startswith("deref_var")
            return "shader_temp" if self._has_global_temporaries else "global"
        if about[1] == "uniform" and is_image(about[2]):
            return "image"
        return old_names.MODES.get(about[1], about[1])

    def _path(self, path: str, accessed: Shape | None = None) -> str:
        """Makes the derefs that a path such as `a[1 + ssa_2].b` stood for."""
        leaf = None
        if accessed and accessed.bits == 32:
            leaf = f"uvec{accessed.width}" if accessed.width > 1 else "uint"
        name, (mode, type_, *_), links = self._variables.follow(path, leaf)
        word = Shape(32, 1)
        deref = self._new(word, f"deref_var &{name} ({mode} {type_})")
        for index, member, type_ in links:
            step = f"struct &{deref}->{member}"
            if index:
                base, _, index = self._operands(index).rpartition(" + ")
                if base:
                    index = self._new(
                        word, f"iadd {self._new(word, f'load_const ({base})')}, {index}"
                    )
                step = f"array &(*{deref})[{index}]"
            deref = self._new(word, f"deref_{step} ({mode} {type_})")
        return deref

    def _texture(self, head: re.Match[str], shape: Shape) -> str:
        """The result's type came in 2019, and its size later. A sampler used to be a path."""
        type_ = head[1] or "float"
        type_ += str(shape.bits) * (type_ in ("float", "int", "uint"))
        rest = re.sub(r"\(texture\)(?!,)", "(texture), ", head.string[head.end() :])
        rest = _TEXTURE_VARIABLE.sub(lambda use: f"{self._path(use[1])} ({use[2]}_deref)", rest)
        rest = self._operands(rest).replace("(comparitor)", "(comparator)").rstrip(", ")
        return f"({type_}){head[2]} {rest}"

    def _deref(self, right: str, notes: list[str]) -> str:
        """Variables, members and types may be called `r0` or `ssa_1` too."""
        if right.startswith("deref_var"):
            return re.sub(r"@(?=\d++\s)", "#", right)
        if right.startswith("deref_struct"):
            return _SSA.sub("%", right, 1)
        if right.startswith("deref_cast"):
            cast, star, rest = right.partition("*)")
            source, bracket, type_ = rest.partition("(")
            numbers = next(filter(None, map(_CAST_NOTE.match, notes)), None)
            layout = " (ptr_stride={}, align_mul={}, align_offset={})".format(
                *(numbers.groups("0") if numbers else "000")
            )
            layout *= "(ptr_stride=" not in type_
            return cast + star + self._operands(source) + bracket + type_ + layout
        path, bracket, type_ = right.rpartition("(")
        return self._operands(path) + bracket + type_

    def _intrinsic(self, head: re.Match[str], shape: Shape | None, notes: list[str]) -> str:
        rest, listed, paths = head.string[head.end() :], "", ""
        if found := _SOURCES.match(rest):
            rest, listed = rest[found.end() :], self._operands(found[1])
        if lists := _TWO_LISTS.fullmatch(rest):
            paths, rest = lists[1].strip(), lists[2]
        name, implied = old_names.intrinsic_today(head[1], bool(paths), bool(rest.strip("( )")))
        if rest and not (rest.startswith("(") and rest.endswith(")")):
            return f"@{name} ({listed}) {rest}"
        sources = re.split(r",\s*+(?=%)", listed.strip()) if listed else []
        data = shape or self._shapes.get("".join(sources[:1]).partition(" ")[0])
        if paths:
            sources[:0] = [self._path(path, data) for path in paths.split(",")]
        op = INTRINSICS.get(name)
        if op and op.sources.get("lod") == len(sources):
            sources.append(self._new(Shape(32, 1), "load_const (0x0)"))
        indices = old_indices.named(name, rest[1:-1].strip(), notes)
        image_type = self._types.get(sources[0], "") if sources else ""
        indices = old_indices.completed(name, indices, data.bits if data else 32, image_type)
        base = re.search(r"\bbase=(\d{1,9})", indices)
        if (mode := _LOWERED_IO.get(name)) and base and "location=" not in indices:
            location = self._variables.location_at(mode, int(base[1]))
            indices = old_indices.with_location(indices, location)
        if shape and (number := re.fullmatch(r"param_idx=(\d{1,4})", indices)):
            self._parameters.setdefault(self._function, {})[int(number[1])] = shape
        groups = (", ".join(sources), ", ".join(filter(None, (indices, implied))))
        return " ".join([f"@{name}", *(f"({items})" for items in groups if items)])

    def _alu(self, head: re.Match[str], shape: Shape) -> str:
        old, exact, saturates, wraps = head.groups("")
        if old_names.OPCODES_WITHOUT_HEIR.fullmatch(old):
            raise UnsupportedError(f"no semantics for the former opcode '{old}'")
        operands = _OPERAND_START.split(self._operands(head.string[head.end() :]))
        known = [self._shape_of(operand) for operand in operands]
        name, tests_for_zero = old_names.opcode_today(
            old, shape.bits, (known[0] or (0,))[0], self._is_early
        )
        op = ALU_OPS.get(name)
        inputs = op.inputs if op else ()
        if old == "fmov" or old in old_names.DERIVATIVES:
            inputs = (Operand("f", 0, 0),)
        # A snippet uses values that it does not define, whose size only the opcode can tell.
        siblings = [
            s.bits for s, wanted in zip(known, inputs, strict=False) if s and not wanted.bits
        ]
        size = siblings[0] if siblings else 32 if op and op.output.bits else shape.bits
        for position, wanted in enumerate(inputs[: len(operands)]):
            read = Shape(wanted.bits or size, wanted.width or shape.width)
            operands[position] = self._unmodified(operands[position], wanted.kind, exact, read)
        if tests_for_zero:
            zero = self._new(Shape(size, 1), "load_const (0x0)")
            operands.append(f"{zero}.{'x' * shape.width}")
        expression = f"{name}{exact}{wraps} {', '.join(operands)}"
        if old in old_names.DERIVATIVES:
            source = self._new(shape, f"mov {', '.join(operands)}")
            expression = f"@{old_names.DERIVATIVES[old]} ({source})"
        return f"fsat{exact} {self._new(shape, expression)}" if saturates else expression

    def _shape_of(self, operand: str) -> Shape | None:
        found = _OPERAND.fullmatch(operand.strip())
        return self._shapes.get(found[3]) if found else None

    def _unmodified(self, operand: str, kind: str, exact: str, read: Shape) -> str:
        if not (found := _OPERAND.fullmatch(operand.strip())):
            return operand
        value, swizzle, shape = found[3], found[5] or "", self._shapes.get(found[3])
        if shape is None:
            value, swizzle, shape = value + (found[4] or "") + swizzle, "", read
        elif not swizzle and shape.width > read.width:
            # The earliest printers left out a swizzle that only drops the last components.
            swizzle = "." + component_letters(shape.width)[: read.width]
        prefix, exact = ("f", exact) if kind == "f" else ("i", "")
        for modifier, is_given in (("abs", found[2]), ("neg", found[1])):
            if is_given:
                value = self._new(shape, f"{prefix}{modifier}{exact} {value}")
        return value + swizzle


def _constant(right: str, shape: Shape, notes: list[str]) -> str:
    """One of 64 bits was padded with spaces and, before that, printed as if it had 32."""
    if shape.bits == 64 and notes and re.search(r"\(0x[0-9a-f]{8}\b", right):
        raise UnsupportedError("the dump gives only half of this 64-bit constant")
    return re.sub(r"0x\s++", "0x", right)
