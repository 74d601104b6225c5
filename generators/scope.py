"""The values that generated code may use at the current point, and what is known about them.

A value is *risky* if it may be indeterminate: it comes from floats, an undef, a possible poison or
uninitialised memory. Risky values never steer a branch or pick an address, and are only stored
where nothing safe reads them back. That keeps every run defined.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from ..interp.alu.kernels import MOVES, SELECTS
from ..ir.builder import Builder
from ..ir.flags import Access
from ..ir.nodes import Alu, Block, Const, Function, Instr, Intrinsic, Shader
from ..ir.stages import Stage
from ..ir.traits import Trait
from .choices import Choices
from .edge_values import float_edges, integer_edges, ordinary_floats, tame_floats
from .profiles import Limits, Profile

INPUT_BINDING, OUTPUT_BINDING = 0, 1
_INPUT_BYTES = 64
_RECENT = 6
_MIXED_KINDS = 0.08
_INPUT_LOADS = ("load_ssbo", "load_ubo", "load_push_constant", "load_global")


@dataclass
class Program:
    """What all the functions of one shader share."""

    choices: Choices
    profile: Profile
    limits: Limits
    may_stop_early: bool
    shader: Shader = field(default_factory=lambda: Shader(num_ssbos=OUTPUT_BINDING + 1))
    output_bytes: int = 0
    names: int = 0
    texture_shapes: list[tuple[str, bool]] = field(default_factory=list)
    """Of a graphics stage's textures: the dimensionality, and whether it is an array."""

    @property
    def is_compute(self) -> bool:
        return self.shader.stage == Stage.COMPUTE

    def allows(self, trait: Trait) -> bool:
        return trait not in self.limits.avoid

    def wants(self, trait: Trait) -> bool:
        return trait in self.limits.wanted

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"


class Scope:
    """Where one function is being built, and the values that code there may use."""

    def __init__(self, program: Program, function: Function) -> None:
        self.program = program
        self.choices = program.choices
        self.builder = Builder(function)
        self.values: list[Instr] = []
        self.unused: list[Instr] = []
        """Values of the innermost arm or body that nothing has used yet."""
        self.history: list[Instr] = []
        """Every value that was offered, in scope or not."""
        self.output_base: Instr | None = None
        """Where this invocation's results start, if there are several invocations."""
        self.invocation: Instr | None = None
        """Its index, in that case."""
        self.risky: set[Instr] = set()
        self.undefined: set[Instr] = set()
        """The risky values that come from an undef. Arithmetic on one hides its other operands."""
        self.bounds: dict[Instr, int] = {}
        """For some 32-bit scalars, a number that they are below."""
        self.counters: list[Instr] = []
        """Those of the loops around the current point."""
        self.stage_input: Callable[[int, int], Instr | None] | None = None
        """In a graphics stage: may give a safe input of these bits and this width."""
        self.stage_output: Callable[[Instr], bool] | None = None
        """Offers a value to the stage's outputs, and says whether one took all of it."""
        self.stage_value: Callable[[], Instr] | None = None
        """Gives one of the stage's system values, as a safe 32-bit scalar."""
        self.has_own_results = True
        """False if invocations cannot be told apart, so that their stores would race."""
        self._constants: dict[tuple[int, int], Const] = {}
        self._scoped: list[list[Any] | dict[Any, Any]] = [
            self.values,
            self.counters,
            self._constants,
        ]

    def scoped(self, *collections: list[Any] | dict[Any, Any]) -> None:
        """What is added to these inside `nested` is removed again at its end."""
        self._scoped += collections

    @contextmanager
    def nested(self) -> Iterator[None]:
        sizes = [len(collection) for collection in self._scoped]
        outer_unused, self.unused = self.unused, []
        yield
        self.unused = outer_unused
        for collection, size in zip(self._scoped, sizes, strict=True):
            if isinstance(collection, list):
                del collection[size:]
            else:
                while len(collection) > size:
                    collection.popitem()

    def snapshot(self) -> Callable[[], None]:
        """What it gives offers again all that is in scope now, where that dominates."""
        copies = [collection.copy() for collection in self._scoped]

        def restore() -> None:
            for collection, copy in zip(self._scoped, copies, strict=True):
                if isinstance(collection, dict):
                    collection.update(copy)
                else:
                    collection.extend(list(copy)[len(collection) :])

        return restore

    def add(self, value: Instr, risky: bool = False) -> Instr:
        """Offer a new value to later code. It is also risky if a source is."""
        if risky or not self.risky.isdisjoint(value.srcs):
            self.risky.add(value)
        if not self.undefined.isdisjoint(value.srcs):
            self.undefined.add(value)
        self.values.append(value)
        self.unused.append(value)
        self.history.append(value)
        return value

    def is_visible(self, value: Instr) -> bool:
        """Whether `value` is in a block of the lists that are still being added to."""
        return any(
            isinstance(node, Block) and value in node.instrs
            for body in self.builder.open_bodies
            for node in (body if body is self.builder.open_bodies[-1] else body[:-1])
        )

    def constant(self, value: int, bits: int = 32) -> Const:
        key = (value % (1 << bits), bits)
        if key not in self._constants:
            self._constants[key] = self.builder.const(bits, value)
        return self._constants[key]

    def draw_bits(self, bits: int, kind: str = "i") -> int:
        """`kind` is `i` for an integer, `f` for a float, `t` for a float that adds exactly,
        and `o` for an ordinary float.
        """
        choices = self.choices
        if kind != "i" and choices.chance(0.12):
            return choices.choose(2) << bits - 1
        if kind == "o" and not choices.chance(0.4):
            return choices.pick(ordinary_floats(bits))
        if kind in ("t", "o"):
            return choices.pick(tame_floats(bits))
        if choices.chance(0.12):
            return choices.bits(bits)
        if kind == "f":
            return choices.pick(float_edges(bits))
        return (
            choices.choose(9) % (1 << bits)
            if choices.chance(0.45)
            else choices.pick(integer_edges(bits))
        )

    def any_constant(self, bits: int, width: int = 1, kind: str = "i") -> Const:
        if width == 1:
            return self.constant(self.draw_bits(bits, kind), bits)
        return self.builder.const(bits, *(self.draw_bits(bits, kind) for _ in range(width)))

    def existing(self, bits: int, safe: bool, width: int = 0, kind: str = "") -> Instr | None:
        """A value in scope, preferably an unused or a recent one. A `width` of 0 allows any.

        With a `kind`, it is seldom an integer where a float is wanted, or the other way round. The
        first is mostly a denormal or a NaN, and the second has bits that passes may change.
        """
        choices = self.choices
        is_picky = kind and not choices.chance(_MIXED_KINDS)
        for pool in (self.unused, self.values):
            fitting = [
                value
                for value in pool
                if value.bits == bits
                and width in (0, value.width)
                and not (safe and value in self.risky)
                and (not is_picky or self._suits(value, kind == "i"))
            ]
            if fitting and (pool is self.values or not choices.chance(0.15)):
                return self.use(
                    choices.pick(fitting if choices.chance(0.4) else fitting[-_RECENT:])
                )
        return None

    def _suits(self, value: Instr, wants_an_integer: bool) -> bool:
        is_float = _is_float(value)
        return (
            not is_float
            if wants_an_integer
            else is_float is not False and value not in self.undefined
        )

    def use(self, value: Instr) -> Instr:
        if value in self.unused:
            self.unused.remove(value)
        return value

    def fresh(self, bits: int, width: int = 1) -> Instr:
        """A new safe value that depends on the input."""
        builder = self.builder
        if self.stage_input and (value := self.stage_input(bits, width)):
            return value
        if bits == 1:
            name = self.choices.pick(("ult", "ine", "ilt", "uge", "ieq", "ige"))
            left, left_swizzle = self.operand(32, width, safe=True)
            right, right_swizzle = self.operand(32, width, safe=True, constant=0.6)
            value = builder.alu(name, left, right, swizzles=[left_swizzle, right_swizzle])
        elif self.invocation and self.choices.chance(self.program.profile.varying_inputs):
            turned = builder.alu("iadd", self.invocation, self.constant(self.choices.choose(8)))
            place = builder.alu("iand", turned, self.constant(7))
            value = self._input(bits, width, builder.alu("imul", place, self.constant(bits // 8)))
        else:
            value = self.uniform(bits, width)
        self.values.append(value)
        return value

    def uniform(self, bits: int, width: int = 1) -> Instr:
        """A safe value that is the same in all invocations, though no constant."""
        size = bits // 8
        offset = self.constant(size * self.choices.choose(_INPUT_BYTES // size))
        return self._input(bits, width, offset)

    def _input(self, bits: int, width: int, offset: Instr) -> Instr:
        binding = self.constant(INPUT_BINDING)
        return self.builder.intrinsic(
            "load_ssbo", binding, offset, bits=bits, width=width, align_mul=bits // 8
        )

    def operand(
        self, bits: int, width: int, safe: bool = False, constant: float = 0, kind: str = ""
    ) -> tuple[Instr, tuple[int, ...]]:
        """An ALU source with its swizzle. `constant` is the chance that it is one."""
        choices = self.choices
        value: Instr
        if constant and choices.chance(constant):
            value = self.any_constant(bits, width if choices.chance(0.6) else 1, kind or "i")
        else:
            value = self.existing(bits, safe, kind=kind) or self.fresh(bits, width)
        if value.width == 1:
            return value, (0,) * width
        if value.width >= width and not choices.chance(0.5):
            return value, tuple(range(width))
        return value, tuple([choices.choose(value.width) for _ in range(width)])

    def value(
        self, bits: int, width: int = 1, safe: bool = False, constant: float = 0.12, kind: str = ""
    ) -> Instr:
        """A value of exactly this shape."""
        if self.choices.chance(constant):
            return self.any_constant(bits, width, kind or "i")
        if not self.choices.chance(0.2) and (found := self.existing(bits, safe, width, kind)):
            return found
        source, swizzle = self.operand(bits, width, safe, kind=kind)
        if swizzle == tuple(range(source.width)):
            return source
        return self.use(self.add(self.builder.swizzle(source, *swizzle)))

    def below(self, limit: int) -> Instr:
        """A safe 32-bit scalar that is less than `limit`."""
        choices = self.choices
        known = [value for value in self.values if self.bounds.get(value, limit + 1) <= limit]
        if known and not choices.chance(0.35):
            return choices.pick(known)
        name = choices.pick(
            ("iand", "umod", "umin") if limit.bit_count() == 1 else ("umod", "umin")
        )
        source, swizzle = self.operand(32, 1, safe=True)
        bound = self.constant(limit if name == "umod" else limit - 1)
        value = self.builder.alu(name, source, bound, swizzles=[swizzle, (0,)])
        self.values.append(value)
        self.bounds[value] = limit
        return value

    def never(self) -> Instr:
        """A condition that is false on every input, though no constant."""
        return self.builder.alu("ult", self.constant(1), self.below(2))

    def one_of_two_resources(self) -> tuple[Instr, bool]:
        """0 or 1, and whether the access is to say that invocations may differ in it."""
        if self.choices.chance(0.4):
            source = self.uniform(32) if self.invocation else self.fresh(32)
            is_non_uniform = self.choices.chance(0.5)
        elif self.invocation and self.choices.chance(0.6):
            source, is_non_uniform = self.invocation, True
        else:
            return self.below(2), bool(self.invocation) or self.choices.chance(0.3)
        return self.builder.alu("iand", source, self.constant(1)), is_non_uniform

    def publish(self, value: Instr, binding: Instr | None = None, access: int = 0) -> None:
        """Store a value in the output buffer, or in another that no load reads."""
        builder, program = self.builder, self.program
        if value.bits == 1:
            value = builder.alu("b2i32", value)
            self.risky.update([value] if value.srcs[0] in self.risky else [])
        if (self.stage_output and self.stage_output(value)) or not self.has_own_results:
            return
        size = value.bits // 8
        offset = -(-program.output_bytes // size) * size
        program.output_bytes = offset + size * value.width
        where: list[Instr] = [binding or self.constant(OUTPUT_BINDING), self.constant(offset)]
        if self.output_base:
            where[1] = builder.alu("iadd", self.output_base, where[1])
        access |= Access.RESTRICT
        builder.intrinsic("store_ssbo", value, *where, access=access, align_mul=size)

    def digest_unused(self) -> Instr:
        """One word that depends on the unused values, for code that is to have no stores."""
        builder, words = self.builder, []
        for value in self.unused:
            word = value if value.width == 1 else builder.swizzle(value, value.width - 1)
            if word.bits != 32:
                word = builder.alu("b2i32" if word.bits == 1 else "u2u32", word)
            words.append(word)
        self.unused.clear()
        return reduce(partial(builder.alu, "iadd"), words) if words else self.any_constant(32)

    def publish_unused(self) -> None:
        """A bug in a value that reaches no memory cannot show."""
        groups: dict[int, list[Instr]] = {}
        for value in list(self.unused):
            if value.width == 1:
                groups.setdefault(value.bits, []).append(value)
            else:
                self.publish(value)
        self.unused.clear()
        for scalars in groups.values():
            for first in range(0, len(scalars), 4):
                part = scalars[first : first + 4]
                whole = self.builder.alu(f"vec{len(part)}", *part) if part[1:] else part[0]
                self.risky.update([] if self.risky.isdisjoint(part) else [whole])
                self.publish(whole)


def _is_float(value: Instr) -> bool | None:
    """`None` for a value that may as well be either, such as a load from a buffer."""
    if isinstance(value, Alu):
        if value.op not in MOVES and value.op not in SELECTS:
            return value.op.output.kind == "f"
        kinds = set(map(_is_float, value.srcs[value.op in SELECTS :]))
        return False if False in kinds else True in kinds or None
    if isinstance(value, Intrinsic) and value.op.name in _INPUT_LOADS:
        return None
    return False
