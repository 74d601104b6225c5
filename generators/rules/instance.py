"""A rule at one choice of sizes, as shaders that store the value of either side."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, TypeAlias

from ...interp.symbolic.graph import Graph
from ...interp.terms import Term, all_of
from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.flags import Access, Mode
from ...ir.nodes import Alu, Function, Instr, Shader
from ...ir.nodes import Variable as ShaderVariable
from ...ir.types import Vector
from . import predicates
from .guards import Matched, read_guard
from .patterns import (
    CONVERSION_SIZES,
    Literal,
    Operation,
    Pattern,
    Variable,
    parse_pattern,
    parts_of,
)
from .rule import Rule
from .sizes import Sizes, legal_sizes, literal_bits

OPERANDS: Final = "ssbo0"
SLOT_BYTES: Final = 8

Values: TypeAlias = Mapping[str, Sequence[int]]
"""The components of each variable."""
_Source: TypeAlias = tuple[Instr, tuple[int, ...]]


class IllegalSizeError(Exception):
    """The replacement is not valid NIR at sizes at which the search is."""


@dataclass
class Slot:
    """A variable of a rule, and where the shaders load it from."""

    bits: int
    offset: int = 0
    width: int = 1
    is_constant: bool = False
    is_undef: bool = False
    facts: list[tuple[predicates.Fact, str, int]] = field(default_factory=list)
    """Each with the kind of operand that it is about, and how many components."""
    stated_type: str = ""
    kinds: set[str] = field(default_factory=set)
    """Of the operands that it is."""

    @property
    def c_type(self) -> str:
        """How a guard sees it, if it is a constant."""
        implied = "float" if self.kinds == {"f"} else "bool" if self.bits == 1 else "unclear"
        return (self.stated_type or implied) * self.is_constant

    @property
    def stride(self) -> int:
        """A boolean is the low bit of a word."""
        return self.bits // 8 or 4

    @property
    def is_fixed(self) -> bool:
        """Whether the real pass must see a constant, to match it or to learn its facts."""
        return self.is_constant or bool(self.facts)


def _widths(pattern: Pattern) -> Iterator[int]:
    """How many components each operation that feeds the lanes of `pattern` can give."""
    if not isinstance(pattern, Operation):
        return
    op = pattern.op()
    if pattern.lane is not None or op.output.width:
        yield op.output.width if pattern.lane is None else 1
        return
    for source, operand in zip(pattern.sources, op.inputs, strict=True):
        yield from () if operand.width else _widths(source)


def widths_to_try(search: Operation, replace: Pattern, with_vectors: bool = False) -> list[int]:
    """A search that fixes no width matches vectors too. Two lanes show what they can change."""
    if fixed := list(_widths(search)):
        return [min(fixed)]
    mixes_lanes = any(
        part.swizzle or "any_comp" in part.predicate
        if isinstance(part, Variable)
        else isinstance(part, Operation)
        and any(o.width for o in (part, part.op().output, *part.op().inputs))
        for part in (*parts_of(search), *parts_of(replace))
    )
    return [1, 2] if mixes_lanes or with_vectors else [1]


def _gives_a_float(pattern: Pattern) -> bool:
    if not isinstance(pattern, Operation):
        return False
    if pattern.name == "bcsel":
        return any(map(_gives_a_float, pattern.sources[1:]))
    return pattern.op().output.kind == "f"


class Instance:
    """A rule with every bit size chosen, from which shaders and expressions are built."""

    def __init__(
        self,
        search: Operation,
        replace: Pattern,
        sizes: Sizes,
        width: int,
        controls: int,
        guard: str = "",
    ) -> None:
        self.search = search
        self.replace = replace
        self.sizes = sizes
        self.controls = controls
        self.width = width
        self.guard = guard
        self.slots: dict[str, Slot] = {}
        self.unread: list[str] = []
        """What may hold the rule back, in ways that the premise does not know."""
        self._survey(search, self.width)
        offset = 0
        for slot in self.slots.values():
            slot.offset, offset = offset, offset + slot.width * SLOT_BYTES
        for part in parts_of(replace):
            if isinstance(part, Variable) and part.name not in self.slots:
                raise UnsupportedError(f"the search has no variable {part.name}")
            for marker in part.predicates if isinstance(part, Operation) else ():
                if not predicates.is_known_of_operations(marker):
                    raise UnsupportedError(f"no meaning for {marker} in a replacement")
        self.can_match = True
        if guard:
            holds, is_whole = self._guard_on(self._any_value)
            self.can_match = Graph(math.inf).all([holds])[0].value != 0
            self.unread += [f"when({guard!r})"] * (not is_whole)

    def _any_value(self, name: str) -> list[Term]:
        return [Term("input", self.slots[name].bits, detail=name)]

    def _guard_on(self, components: Callable[[str], Sequence[Term]]) -> tuple[Term, bool]:
        """It must hold for each component of the constants."""
        parts = {
            name: components(name) if slot.is_constant else self._any_value(name)
            for name, slot in self.slots.items()
        }
        readings = [
            read_guard(
                self.guard,
                {
                    name: Matched(slot.bits, slot.c_type, parts[name][lane % len(parts[name])])
                    for name, slot in self.slots.items()
                },
                self.controls,
            )
            for lane in range(max(map(len, parts.values()), default=1))
        ]
        return all_of(holds for holds, _ in readings), readings[0][1]

    def _survey(self, operation: Operation, width: int) -> None:
        for predicate in operation.predicates:
            if not predicates.is_known_of_operations(predicate):
                self.unread.append(f"the predicate {predicate}")
        for source, operand in zip(operation.sources, operation.op().inputs, strict=True):
            count = operand.width or width
            if isinstance(source, Operation):
                self._survey(source, count)
            elif isinstance(source, Variable):
                slot = self.slots.setdefault(source.name, Slot(self.sizes[source]))
                slot.width = max(slot.width, count)
                slot.is_constant |= source.is_constant
                slot.is_undef |= source.predicate == predicates.IS_UNDEF
                slot.stated_type = slot.stated_type or source.c_type
                slot.kinds.add(operand.kind)
                if not predicates.is_known_of_values(source.predicate):
                    self.unread.append(f"the predicate {source.predicate}")
                if fact := predicates.fact_of(source.predicate, slot.is_constant):
                    slot.facts.append((fact, operand.kind, count))

    def describe(self) -> str:
        """The sizes that the rule does not fix, such as `a@16 b2i@32`."""
        named = (
            f"{part.name}@{self.sizes[part]}"
            for part in parts_of(self.search)
            if isinstance(part, Variable)
            or (isinstance(part, Operation) and part.name in CONVERSION_SIZES)
        )
        is_widened = self.width > 1 and not any(_widths(self.search))
        return " ".join(dict.fromkeys(named)) + f" x{self.width}" * is_widened

    def premise(self, components: Callable[[str], Sequence[Term]]) -> Term:
        """What the predicates and the guard say of the variables."""
        facts = all_of(
            fact(components(name)[:count], kind)
            for name, slot in self.slots.items()
            for fact, kind, count in slot.facts
        )
        return facts & self._guard_on(components)[0] if self.guard else facts

    def shader(self, side: Pattern, fixed: Values | None = None) -> tuple[Shader, dict[str, Instr]]:
        """It comes with the value of each variable. Those in `fixed` are constants, not loads."""
        writer = _Writer(self, side is self.search, fixed or {})
        writer.store(writer.visible_part(writer.source(side, self.width)))
        return writer.shader, writer.variables

    def value(self, side: Pattern, fixed: Values | None = None) -> tuple[_Source, dict[str, Instr]]:
        """The instruction that gives it and its components, with the value of each variable."""
        writer = _Writer(self, side is self.search, fixed or {})
        return writer.source(side, self.width), writer.variables

    @property
    def gives_a_float(self) -> bool:
        return _gives_a_float(self.search) or _gives_a_float(self.replace)

    def expression(self, fixed: Values, also_used: int = 0) -> Instr:
        """The search, under such a use as its predicates ask for, but for the bits `also_used`."""
        writer = _Writer(self, True, fixed)
        return writer.visible_part(writer.source(self.search, self.width), also_used)


class _Writer:
    def __init__(self, instance: Instance, is_search: bool, fixed: Values) -> None:
        self.instance = instance
        self.is_search = is_search
        self.main = Function("main", is_entrypoint=True)
        self.shader = Shader(num_ssbos=2, float_controls=instance.controls, functions=[self.main])
        self.builder = Builder(self.main)
        self.variables = {
            name: self.builder.const(slot.bits, *fixed[name]) if name in fixed else self._load(slot)
            for name, slot in instance.slots.items()
        }

    def _hidden(self, booleans: Instr) -> Instr:
        """The same value, where no rule can see what makes it or what uses it."""
        builder = self.builder
        name, type_ = f"flag{len(self.main.locals)}", Vector("bool", booleans.width)
        self.main.locals.append(var := ShaderVariable(name, Mode.FUNCTION_TEMP, type_))
        builder.intrinsic("store_deref", builder.deref_var(var), booleans)
        return builder.intrinsic("load_deref", builder.deref_var(var), bits=1, width=booleans.width)

    def _load(self, slot: Slot) -> Instr:
        builder = self.builder
        if slot.is_undef:
            return builder.undef(slot.bits, slot.width)
        place = builder.const(32, 0), builder.const(32, slot.offset)
        value = builder.intrinsic(
            "load_ssbo", *place, bits=8 * slot.stride, width=slot.width, align_mul=SLOT_BYTES
        )
        if slot.bits > 1:
            return value
        low_bit = builder.alu("iand", value, builder.const(32, 1))
        return self._hidden(builder.alu("ine", low_bit, builder.const(32, 0)))

    def source(self, pattern: Pattern, width: int) -> _Source:
        bits = self.instance.sizes[pattern]
        if isinstance(pattern, Literal):
            if isinstance(pattern.value, float) and bits < 16:
                raise IllegalSizeError(f"the replacement has a {bits}-bit float")
            return self.builder.const(bits, literal_bits(pattern.value, bits)), (0,) * width
        if isinstance(pattern, Variable):
            value = self.variables[pattern.name]
            # Mesa's matcher ignores a variable's swizzle.
            named = () if self.is_search else pattern.swizzle
            picks = [*(named or range(width)), *[0] * width]
            return value, tuple(n if n < value.width else 0 for n in picks[:width])
        if bits not in CONVERSION_SIZES.get(pattern.name, [bits]):
            raise IllegalSizeError(f"the replacement has a {bits}-bit {pattern.name}")
        alu = self._operation(pattern, bits, width)
        if pattern.lane is not None and (pattern.op().output.width or pattern.lane < pattern.width):
            return alu, (pattern.lane,) * width
        if alu.width < width:
            raise IllegalSizeError(f"the replacement's {pattern.name} has too few components")
        return alu, tuple(range(width))

    def _operation(self, pattern: Operation, bits: int, width: int) -> Alu:
        op = pattern.op(bits)
        width = op.output.width or (0 if self.is_search else pattern.width) or width
        pairs = zip(pattern.sources, op.inputs, strict=True)
        srcs, swizzles = zip(*(self.source(s, o.width or width) for s, o in pairs), strict=True)
        # The most flags that still match make the strongest claim. A target's play no part.
        flags = op.float_flags & ~pattern.lacks
        flags |= sum(predicates.PROMISES.get(name, 0) for name in pattern.predicates)
        alu = Alu(bits, width, list(srcs), op, list(swizzles), flags)
        if op.sized_by is not None and alu.operand_bits not in op.sizes:
            raise IllegalSizeError(f"the replacement has a {alu.operand_bits}-bit {op.name}")
        self.builder.add(alu)
        return alu

    def visible_part(self, source: _Source, also_used: int = 0) -> Instr:
        """As much of the value as the root's predicates let its users see."""
        builder, (value, swizzle) = self.builder, source
        if not self.is_search:
            value = builder.swizzle(value, *swizzle)
        for name in self.instance.search.predicates:
            if name in predicates.USED_BITS:
                mask = builder.const(value.bits, predicates.USED_BITS[name] | also_used)
                value = builder.alu("iand", value, mask)
            elif also_used:
                continue
            elif name in predicates.FLOAT_USES:
                value = builder.alu("fneg", value, flags=predicates.FLOAT_USES[name])
            elif name in predicates.USED_COMPONENTS:
                used = (n for n in range(value.width) if predicates.USED_COMPONENTS[name] >> n & 1)
                value = builder.swizzle(value, *used)
        return value

    def store(self, value: Instr) -> None:
        builder = self.builder
        if value.bits == 1:
            value = builder.alu("b2i32", self._hidden(value))
        place = builder.const(32, 1), builder.const(32, 0)
        builder.intrinsic("store_ssbo", value, *place, access=Access.RESTRICT, align_mul=SLOT_BYTES)


def instances_of(rule: Rule, controls: int, with_vectors: bool = False) -> list[Instance]:
    """`with_vectors` has each rule that can match two lanes tried on them."""
    search, replacement = parse_pattern(rule.search), parse_pattern(rule.replace)
    if not isinstance(search, Operation):
        raise UnsupportedError("its search is not an operation")
    instances = (
        Instance(search, replacement, sizes, width, controls, rule.guard)
        for width in widths_to_try(search, replacement, with_vectors)
        for sizes in legal_sizes(search, replacement)
    )
    return [instance for instance in instances if instance.can_match]
