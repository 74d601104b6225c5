"""Parses the instructions of one function, and resolves the names that they use."""

import re
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches

from ..builder import IDENTITY_SWIZZLES
from ..errors import nearest_hint
from ..flags import EXACTNESS_NAMES, MODE_NAMES, PRESERVE_NAMES, AluFlag
from ..foreign import foreign_op, guessed_op
from ..intrinsics import ENUM_INDICES, FLAG_INDICES, IGNORED_INDICES, INTRINSICS
from ..nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Jump,
    Phi,
    Undef,
    Variable,
)
from ..opcodes import ALU_OPS, is_vendor_opcode
from ..types import Indexable, Struct, Type, bare
from .declarations import parse_literal
from .scanner import Line
from .syntax import INDEX_SPELLINGS
from .tex_syntax import parse_tex
from .type_parser import NAME_IN_DEREF, TypeParser, member_name

_DEFINITION = r"(?:(?:con|div)\s+)?(\d{1,3})(?:x(\d{1,3}))?\s+%(\d+)(\.[^\s=]+)?\s*="
_NUMBER = r"-?(?:0x[0-9a-f]+|[0-9.]+(?:e[+-]\d+)?|nan|inf|true|false)"
_INLINE_CONSTANT = rf"\(({_NUMBER}(?>(?:,\s*{_NUMBER})*))\)"
_NO_CLAIM = {"align_mul": 1, "range": 0xFFFFFFFF}
_TEXTURE_OP = re.compile(r"\(\w+\)")
_INDEX_NAMES = {spelling: name for name, spelling in INDEX_SPELLINGS.items()}
_COMPONENTS = {letter: "xyzw".index(letter) for letter in "xyzw"} | {
    letter: position for position, letter in enumerate("abcdefghijklmnop")
}
_EXACTNESS_NOTE = re.compile(rf"({'|'.join(EXACTNESS_NAMES)})\s*(?:,\s*preserve:|$)")
_PRESERVE_NOTE = re.compile(r"(?:^|,\s*)preserve:([\w,]+)$")


@dataclass
class FreeValue:
    """A value that a snippet uses and does not define."""

    placeholder: Instr
    first_use: Line
    constant: tuple[str, ...] = ()
    """Its components, if Mesa printed them beside a use."""


class InstrParser:
    """Builds one function's instructions from their lines, and links each use to its value."""

    def __init__(
        self,
        types: TypeParser,
        variables: Mapping[str, Variable],
        function_named: Callable[[str, Line], Function],
        hidden_variable: Callable[[str, Line], Variable | None],
    ) -> None:
        self._types = types
        self._variables = variables
        self._function_named = function_named
        self._hidden_variable = hidden_variable
        self.is_abridged = False
        """Whether an alignment or a range may be left out, and then claims nothing."""
        self.values: dict[str, Instr] = {}
        self._printed_constants: dict[str, str] = {}
        self._debug_names: dict[str, str] = {}
        self._forward: dict[Instr, tuple[str, Line]] = {}
        self._blocks: dict[str, Block] = {}
        self._undeclared_blocks: dict[str, Line] = {}

    def declare_block(self, label: str, line: Line) -> Block:
        if label in self._blocks and not self._undeclared_blocks.pop(label, None):
            raise line.error(f"block {label} is declared twice")
        return self._blocks.setdefault(label, Block())

    def _block(self, line: Line) -> Block:
        label = line.expect(r"(b\d+)\b", "a block")[1]
        if label not in self._blocks:
            self._blocks[label] = Block()
            self._undeclared_blocks[label] = copy(line)
        return self._blocks[label]

    def source(self, line: Line) -> Instr:
        """A value. One that is defined further on is a placeholder until `resolve`."""
        name = line.expect(r"%(\d+)", "a value such as %1")[1]
        value = self.values.get(name)
        if value is None:
            self._forward[value := Undef(0, 0, [])] = (name, copy(line))
            line.take(r"\.(?![a-px-zw]+\b)[^\s,)\]]+")
        elif (debug_name := self._debug_names.get(name)) and line.text.startswith(
            debug_name, line.position
        ):
            line.position += len(debug_name)
        constant = line.take(_INLINE_CONSTANT)
        # Another use may have printed it in hex, which is exact.
        if constant and not value.width and "0x" not in self._printed_constants.get(name, ""):
            self._printed_constants[name] = constant[1]
        return value

    def take_free_values(self) -> dict[str, FreeValue]:
        """Those that nothing defines. From now on each resolves to one placeholder."""
        free: dict[str, FreeValue] = {}
        for placeholder, (name, line) in self._forward.items():
            if name not in self.values:
                constant = self._printed_constants.get(name, "").replace(",", " ").split()
                free[name] = FreeValue(placeholder, line, tuple(constant))
                self.values[name] = placeholder
        return free

    def resolve(self, value: Instr) -> Instr:
        if value not in self._forward:
            return value
        name, line = self._forward[value]
        if name not in self.values:
            raise line.error(f"%{name} is never defined")
        return self.values[name]

    def check_blocks(self) -> None:
        for label, line in self._undeclared_blocks.items():
            raise line.error(f"there is no block {label}")

    def parse(self, line: Line, block: Block) -> Instr:
        """Append the line's instruction to `block`."""
        definition = line.take(_DEFINITION)
        if definition is None:
            instr = self._statement(line)
        else:
            bits, width, name, debug_name = definition.groups()
            if name in self.values:
                raise line.error(f"%{name} is defined twice")
            if not (0 < int(bits) <= 64 and 0 < int(width or 1) <= 16):
                raise line.error(f"no value has the shape {bits}x{width or 1}")
            instr = self.values[name] = self._definition(line, int(bits), int(width or 1), block)
            self._debug_names[name] = debug_name
        line.end()
        block.instrs.append(instr)
        return instr

    def _sources(self, line: Line, prefix: str = "") -> list[Instr]:
        srcs: list[Instr] = []
        while not srcs or line.take(","):
            if prefix:
                line.take(prefix)
            srcs.append(self.source(line))
        return srcs

    def _statement(self, line: Line) -> Instr:
        keyword = line.expect(r"(@|(?:break|continue|return|halt|goto|call)\b)", "an instruction")
        if keyword[1] == "@":
            return self._intrinsic(line, 0, 0)
        if keyword[1] == "call":
            callee = self._function_named(line.word("a function"), line)
            if line.take(r"\(indirect"):
                raise line.unsupported("an indirect call")
            return Call(0, 0, [] if line.take("$") else self._sources(line, r"[^%\s]+"), callee)
        if keyword[1] != "goto":
            return Jump(0, 0, [], keyword[1])
        taken = self._block(line)
        if not line.take(r"if\b"):
            return Jump(0, 0, [], "goto", [taken])
        condition = self.source(line)
        line.symbol("else")
        return Jump(0, 0, [condition], "goto_if", [taken, self._block(line)])

    def _definition(self, line: Line, bits: int, width: int, block: Block) -> Instr:
        name = line.expect(r"(@|\(\w+\)|\w+)", "an opcode")[1]
        if name in ALU_OPS:
            return self._alu(line, name, bits, width)
        if name == "@":
            return self._intrinsic(line, bits, width)
        if name == "load_const":
            line.symbol("(")
            values = [parse_literal(line, bits)]
            while line.take(","):
                values.append(parse_literal(line, bits))
            line.expect(r"\)$|(?:\)\s*)?=.*\)$", "')'")
            return Const(bits, width, [], tuple(values))
        if name == "undefined":
            return Undef(bits, width, [])
        if name == "phi":
            phi = Phi(bits, width, [], [])
            while not line.take("$"):
                if phi.srcs:
                    line.symbol(",")
                phi.preds.append(self._block(line))
                line.symbol(":")
                phi.srcs.append(self.source(line))
            return phi
        if name in ("deref_var", "deref_array", "deref_ptr_as_array", "deref_struct", "deref_cast"):
            return self._deref(line, name.removeprefix("deref_"), bits, width, block)
        if _TEXTURE_OP.fullmatch(name):
            return parse_tex(line, name[1:-1], bits, width, self.source)
        known = [*ALU_OPS, "load_const", "undefined", "phi"]
        # A dump's tree may have opcodes of its own, so only a slip of the fingers is an error.
        is_slip = any(
            set(name) == set(near) for near in get_close_matches(name[:60], known, 3, 0.75)
        )
        if not is_slip and re.match(r"[!.\w]*\s+%", line.text[line.position :]):
            kind = "vendor opcode" if is_vendor_opcode(name) else "opcode"
            raise line.unsupported(f"the {kind} '{name[:60]}', without a --target that has it")
        raise line.error(f"unknown opcode '{name[:60]}'{nearest_hint(name[:60], known)}")

    def _alu(self, line: Line, name: str, bits: int, width: int) -> Alu:
        alu = Alu(bits, width, [], ALU_OPS[name], [])
        marks = line.expect(r"(!?)(\.nsw)?(\.nuw)?", "sources").groups()
        flags = (AluFlag.EXACT, AluFlag.NO_SIGNED_WRAP, AluFlag.NO_UNSIGNED_WRAP)
        alu.flags = sum(flag for flag, mark in zip(flags, marks, strict=True) if mark)
        for operand in alu.op.inputs:
            if alu.srcs:
                line.expect(",", f"',' and {len(alu.op.inputs) - len(alu.srcs)} more for {name}")
            alu.srcs.append(src := self.source(line))
            if swizzle := line.take(r"\.([xyzw]+|[a-p]+)\b"):
                alu.swizzles.append(tuple(_COMPONENTS[letter] for letter in swizzle[1]))
            else:
                alu.swizzles.append(IDENTITY_SWIZZLES[src.width or operand.width or width])
        if exactness := _EXACTNESS_NOTE.match(line.comment):
            alu.flags |= EXACTNESS_NAMES[exactness[1]]
        if preserved := _PRESERVE_NOTE.search(line.comment):
            alu.flags |= line.flags(preserved[1].split(","), PRESERVE_NAMES, "float control")
        return alu

    def _intrinsic(self, line: Line, bits: int, width: int) -> Intrinsic:
        name = line.expect(r"(\w+)", "an intrinsic")[1]
        if name not in INTRINSICS:
            return self._foreign_intrinsic(line, name, bits, width)
        op = INTRINSICS[name]
        instr = Intrinsic(bits, width, [], op, dict.fromkeys(op.indices, 0))
        if op.sources:
            line.symbol("(")
            instr.srcs = self._sources(line)
            line.symbol(")")
        if len(instr.srcs) != len(op.sources):
            raise line.error(f"{name} takes {len(op.sources)} sources, not {len(instr.srcs)}")
        if self.is_abridged:
            instr.indices |= {key: n for key, n in _NO_CLAIM.items() if key in op.indices}
        missing = [index for index in ("write_mask", "atomic_op") if index in op.indices]
        if line.take(r"\("):
            while True:
                spelling = line.expect(r"(\w+)\s*=", "an index such as access=none")[1]
                index = _INDEX_NAMES.get(spelling, spelling)
                if index in IGNORED_INDICES:
                    line.take(r"[\w|+-]+")
                elif index in op.indices:
                    instr.indices[index] = _index_value(line, index)
                else:
                    raise line.unsupported(f"the index '{spelling}' of {name}")
                missing = [other for other in missing if other != index]
                if not line.take(","):
                    break
            line.symbol(")")
        if missing:
            raise line.error(f"{name} needs {INDEX_SPELLINGS.get(missing[0], missing[0])}=")
        return instr

    def _foreign_intrinsic(self, line: Line, name: str, bits: int, width: int) -> Intrinsic:
        unsupported = line.unsupported(f"the intrinsic '{name[:60]}'")
        srcs = []
        if line.take(r"\((?=%)"):
            srcs = self._sources(line)
            line.symbol(")")
        line.take(r"\(\)")
        indices = line.take(r"\((.*)\)$")
        text = indices[1] if indices else ""
        op = foreign_op(name, len(srcs), text) or guessed_op(name, len(srcs), width > 0, text)
        if op is None:
            raise unsupported
        return Intrinsic(bits, width, srcs, op, {})

    def _deref(self, line: Line, kind: str, bits: int, width: int, block: Block) -> Deref:
        var, field = None, 0
        srcs: list[Instr] = []
        derived: Type | None = None
        if kind == "var":
            name = line.expect(rf"&{NAME_IN_DEREF}", "'&' and a variable")[1]
            if (var := self._variables.get(name) or self._hidden_variable(name, line)) is None:
                hint = nearest_hint(name, self._variables) or ": the text lacks its decl_var line"
                raise line.error(f"unknown variable '{name}'{hint}")
            derived = var.type
        elif kind == "cast":
            line.expect(r"\([^\s()*]+\s*\*\)", "a cast such as (uint *)")
            srcs = [self.source(line)]
        else:
            line.symbol("&" if kind == "struct" else "&(*")
            srcs = [parent := self.source(line)]
            if not isinstance(parent, Deref):
                raise line.error(
                    "the parent must be a deref that is defined earlier; is its line left out?"
                )
            if kind == "struct":
                field, derived = _member(line, parent.type)
            else:
                line.symbol(")[")
                if kind == "array" and isinstance(parent.type, Indexable):
                    derived = parent.type.element
                if kind == "array" and line.take(r"\*"):
                    kind = "array_wildcard"
                else:
                    srcs.append(self._index(line, bits, block))
                line.symbol("]")
        modes = line.expect(r"\(([a-z_|]+)\s+(?:(?:high|medium|low)p\s+)?", "(mode type)")[1]
        mode_bits = line.flags(modes.split("|"), MODE_NAMES, "mode")
        type_ = self._types.parse(line)
        # Dumps drop layouts unevenly, so the chain's own type wins when only layout differs.
        if derived is not None and derived != type_ and bare(derived) == bare(type_):
            type_ = derived
        line.symbol(")")
        deref = Deref(bits, width, srcs, kind, mode_bits, type_, var, field)
        if kind == "cast":
            numbers = line.expect(
                r"\(ptr_stride=(\d{1,10}),\s*align_mul=(\d{1,10}),\s*align_offset=(\d{1,10})\)",
                "(ptr_stride=N, align_mul=N, align_offset=N)",
            )
            values = [int(number) for number in numbers.groups()]
            if max(values) >> 32:
                raise line.error(f"{max(values)} does not fit in 32 bits")
            deref.ptr_stride, deref.align_mul, deref.align_offset = values
        deref.in_bounds = len(srcs) == 2 and bool(line.take(r"\(in bounds\)"))
        return deref

    def _index(self, line: Line, bits: int, block: Block) -> Instr:
        if line.take("(?=%)"):
            return self.source(line)
        # Mesa prints a constant index without the name of its value.
        block.instrs.append(constant := Const(bits, 1, [], (line.integer("an index", bits),)))
        return constant


def _member(line: Line, struct: Type) -> tuple[int, Type]:
    name = member_name(line.expect(f"->{NAME_IN_DEREF}", "'->' and a member")[1])
    fields = struct.fields if isinstance(struct, Struct) else ()
    for position, field in enumerate(fields):
        if field.name == name:
            return position, field.type
    raise line.error(f"no member '{name}'{nearest_hint(name, (f.name for f in fields))}")


def _index_value(line: Line, index: str) -> int:
    if index in ENUM_INDICES:
        name = line.expect(r"([\w-]+)", f"a value for {index}")[1]
        positions = {known: position for position, known in enumerate(ENUM_INDICES[index])}
        return line.flags([name], positions, index)
    if index == "write_mask":
        letters = line.expect(r"([xyzw]+|[a-p]*)", "components")[1]
        return sum({1 << _COMPONENTS[letter] for letter in letters})
    if index in FLAG_INDICES and (names := line.take(r"([a-zA-Z][\w|-]*)")):
        given = [name for name in names[1].split("|") if name.lower() != "none"]
        return line.flags(given, FLAG_INDICES[index], f"{index} flag")
    if boolean := line.take(r"(true|false)\b"):
        return int(boolean[1] == "true")
    value = line.integer(f"a value for {index}")
    if index in FLAG_INDICES and value & ~sum(FLAG_INDICES[index].values()):
        raise line.unsupported(f"the {index} flags {value}")
    return value
