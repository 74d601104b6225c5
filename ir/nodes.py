"""The objects that make up a shader.

An instruction is also the SSA value that it defines. All nodes compare by identity. A list of
control flow begins and ends with a block, and has a block between any two ifs or loops.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, Final, TypeAlias, TypeVar

from .intrinsics import ENUM_INDICES, IntrinsicOp
from .opcodes import AluOp
from .slots import Slot
from .stages import Stage, StageInfo
from .textures import TexParams
from .types import Type

if TYPE_CHECKING:
    from .cfg import Cfg

USUAL_SUBGROUP_SIZE: Final = 32
_NO_SLOT = Slot()
_NO_INFO = StageInfo()
_Kind = TypeVar("_Kind", bound="Instr")

Initializer: TypeAlias = tuple[tuple[int, ...], ...]
"""The bits of each component of each leaf of a variable's type, in the order of `leaves`."""


@dataclass(eq=False, slots=True, repr=False)
class Owned:
    """Something that a shader owns, until `sweep` finds it unreachable and releases it."""

    released: bool = field(default=False, kw_only=True)


@dataclass(eq=False, slots=True, init=False)
class Variable(Owned):
    """Memory that derefs reach: a local, a buffer, an image, or a stage's input or output."""

    name: str
    mode: int
    type: Type
    access: int
    descriptor_set: int
    binding: int
    driver_location: int
    format: str
    initializer: Initializer | None
    element: int
    """Which descriptor of its binding it is. Only `interp.lowering` makes any but the first."""
    slot: Slot
    """Of an input, an output or a system value."""
    radii: Mapping[tuple[int, int], float] | None
    """By leaf and component, how far a float of the initialiser may be off. Only a run heeds it."""

    # Written out because `location` is an argument, and yet is only a view of `slot`.
    def __init__(
        self,
        name: str,
        mode: int,
        type: Type,
        access: int = 0,
        descriptor_set: int = 0,
        binding: int = 0,
        driver_location: int = 0,
        format: str = "none",
        initializer: Initializer | None = None,
        location: str | None = None,
        element: int = 0,
        slot: Slot = _NO_SLOT,
        radii: Mapping[tuple[int, int], float] | None = None,
        *,
        released: bool = False,
    ) -> None:
        self.name, self.mode, self.type, self.access = name, mode, type, access
        self.descriptor_set, self.binding, self.element = descriptor_set, binding, element
        self.driver_location, self.format, self.initializer = driver_location, format, initializer
        self.slot = slot if location is None else slot.at(location)
        self.radii, self.released = radii, released

    @property
    def location(self) -> str:
        """The location and components of its slot, as `nir_print` names them."""
        return self.slot.place

    @location.setter
    def location(self, place: str) -> None:
        self.slot = self.slot.at(place)


@dataclass(eq=False, slots=True, repr=False)
class Instr(Owned):
    """An instruction, which is also the SSA value that it defines.

    `bits` and `width` give the shape of the result. Both are 0 when there is none.
    """

    bits: int
    width: int
    srcs: list[Instr]


@dataclass(eq=False, slots=True, repr=False)
class Const(Instr):
    """A constant vector."""

    values: tuple[int, ...]
    """The bits of each component, as an unsigned number."""


@dataclass(eq=False, slots=True, repr=False)
class Undef(Instr):
    """A value that may have any bits."""


@dataclass(eq=False, slots=True, repr=False)
class Alu(Instr):
    """An opcode applied to swizzled sources."""

    op: AluOp
    swizzles: list[tuple[int, ...]]
    """For each source, the component that each used lane reads."""
    flags: int = 0

    @property
    def operand_bits(self) -> int:
        """The size of the unsized operands, or 0 if the opcode has none."""
        sized_by = self.op.sized_by
        return 0 if sized_by is None else self.srcs[sized_by].bits


@dataclass(eq=False, slots=True, repr=False)
class Phi(Instr):
    """A value that depends on the block that control came from. Phis open their block."""

    preds: list[Block]
    """The block that each source arrives from."""


@dataclass(eq=False, slots=True, repr=False)
class Deref(Instr):
    """A pointer. `srcs` holds the parent, for all kinds but `var`, and then any index."""

    kind: str
    """`var`, `array`, `array_wildcard`, `ptr_as_array`, `struct` or `cast`."""
    modes: int
    type: Type
    var: Variable | None = None
    field: int = 0
    in_bounds: bool = False
    ptr_stride: int = 0
    align_mul: int = 0
    align_offset: int = 0

    def path(self) -> list[Deref]:
        """The chain that leads here, from the variable or the nearest cast."""
        chain = [self]
        while chain[-1].kind not in ("var", "cast"):
            chain.append(as_deref(chain[-1].srcs[0]))
        return chain[::-1]

    def root(self) -> Deref:
        """The first deref of the chain, looking through casts of other derefs."""
        link = self
        while link.srcs and isinstance(link.srcs[0], Deref):
            link = link.srcs[0]
        return link


def as_deref(instr: Instr) -> Deref:
    """`instr`, in a place where a valid shader has a deref."""
    assert isinstance(instr, Deref)
    return instr


@dataclass(eq=False, slots=True, repr=False)
class Intrinsic(Instr):
    """An operation on memory or on the machine, with constant indices beside its sources."""

    op: IntrinsicOp
    indices: dict[str, int]
    """A value for each of the opcode's indices."""

    def source(self, role: str) -> Instr:
        return self.srcs[self.op.sources[role]]

    def named(self, index: str) -> str:
        """The name that an enumerated index holds, such as `iadd` for `atomic_op`."""
        return ENUM_INDICES[index][self.indices[index]]

    @property
    def components(self) -> int:
        """The width of the data that it moves, or 0 if its opcode fixes all widths."""
        if "value" in self.op.sources:
            return self.source("value").width
        return self.width if self.op.result_width == 0 else 0

    @property
    def modes(self) -> int:
        """The memory that it may touch."""
        first = self.srcs[0] if self.srcs else None
        return (
            first.modes if "deref" in self.op.sources and isinstance(first, Deref) else self.op.mode
        )


@dataclass(eq=False, slots=True, repr=False)
class Tex(Instr):
    """A texture op."""

    kinds: tuple[str, ...]
    """What each source is, such as `coord` or `lod`."""
    params: TexParams


@dataclass(eq=False, slots=True, repr=False)
class Call(Instr):
    """A call of a function, whose arguments are its sources. It has no result."""

    callee: Function


@dataclass(eq=False, slots=True, repr=False)
class Jump(Instr):
    """A transfer of control. It is the last instruction of its block."""

    kind: str
    """`break`, `continue`, `return` or `halt`; in unstructured code also `goto` or `goto_if`."""
    targets: list[Block] = field(default_factory=list)
    """Where a `goto` leads. A `goto_if` has the taken target, then the other."""


@dataclass(eq=False, slots=True, repr=False)
class Block(Owned):
    """Instructions that run in order: any phis first, and any jump last."""

    instrs: list[Instr] = field(default_factory=list)

    @property
    def jump(self) -> Jump | None:
        last = self.instrs[-1] if self.instrs else None
        return last if isinstance(last, Jump) else None

    @property
    def phis(self) -> list[Phi]:
        phis = []
        for instr in self.instrs:
            if not isinstance(instr, Phi):
                break
            phis.append(instr)
        return phis


@dataclass(eq=False, slots=True, repr=False)
class ConditionUse(Owned):
    """An if's use of its condition, which a shader owns apart from the if."""

    value: Instr


class If(Owned):
    """Runs one of two bodies, by its condition."""

    __slots__ = ("else_body", "hint", "then_body", "use")

    def __init__(
        self, condition: Instr, then_body: list[Node], else_body: list[Node], hint: str = ""
    ) -> None:
        self.released = False
        self.use = ConditionUse(condition)
        self.then_body = then_body
        self.else_body = else_body
        self.hint = hint

    @property
    def condition(self) -> Instr:
        return self.use.value

    @condition.setter
    def condition(self, value: Instr) -> None:
        self.use.value = value


@dataclass(eq=False, slots=True, repr=False)
class Loop(Owned):
    """Repeats its body until a jump leaves it."""

    body: list[Node]
    continue_body: list[Node] = field(default_factory=list)
    """The continue construct. It is empty in a plain loop."""
    hint: str = ""


Node: TypeAlias = Block | If | Loop


@dataclass(eq=False, slots=True, repr=False)
class Function(Owned):
    """A function's signature, its locals and its control flow."""

    name: str
    params: list[tuple[int, int]] = field(default_factory=list)
    """The bits and width of each parameter."""
    is_entrypoint: bool = False
    locals: list[Variable] = field(default_factory=list)
    body: list[Node] = field(default_factory=list)
    """Empty in a mere declaration. In unstructured code, blocks that each end in a jump."""
    end_block: Block = field(default_factory=Block)
    structured: bool = True
    cached_cfg: Cfg | None = None
    """Kept from one pass to the next by those that say they leave control flow alone."""
    ends_halts: bool = False
    """Whether a `halt` inside it returns to its caller. Only a run heeds it."""


@dataclass(eq=False, slots=True, repr=False)
class Shader:
    """A whole shader: its header's fields, its variables and its functions."""

    name: str = ""
    stage: Stage | str = Stage.COMPUTE
    """The parser gives a `Stage` for each name that it knows. A stage's name may stand for it."""
    workgroup_size: tuple[int, int, int] = (1, 1, 1)
    num_ubos: int = 0
    num_ssbos: int = 0
    num_images: int = 0
    shared_size: int = 0
    scratch_size: int = 0
    float_controls: int = 0
    constant_data: bytes = b""
    options: dict[str, int] = field(default_factory=dict)
    """Fields of `nir_shader_compiler_options`. Those left out are zero."""
    variables: list[Variable] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    owned: dict[Owned, None] = field(default_factory=dict)
    """All that passes have seen in it, including what they have since unlinked."""
    subgroup_size: int = USUAL_SUBGROUP_SIZE
    """One that its header allows."""
    least_subgroup_size: int = 1
    """What its header promises."""
    info: StageInfo = _NO_INFO
    consumer: Shader | None = None
    """The next stage, if this one is linked to it. The first stage's options hold for all."""

    def __repr__(self) -> str:
        """Short, as Hypothesis would otherwise spell out every node that a shader can reach."""
        return f"<Shader of {sum(1 for _ in self.instructions())} instructions>"

    def _repr_pretty_(self, printer: Any, _is_a_cycle: bool) -> None:
        """Hypothesis prints a dataclass by its fields, unless it has this."""
        printer.text(repr(self))

    @property
    def entrypoint(self) -> Function | None:
        """The function marked as the entry point or, failing that, the only one with a body."""
        defined = [function for function in self.functions if function.body]
        marked = [function for function in defined if function.is_entrypoint] or defined
        return marked[0] if len(marked) == 1 else None

    @property
    def stages(self) -> list[Shader]:
        """Itself, and the later stages that it is linked to."""
        return [self, *self.consumer.stages] if self.consumer else [self]

    def all_variables(self) -> list[Variable]:
        """Of this stage."""
        return [*self.variables, *(var for function in self.functions for var in function.locals)]

    def own_instructions(self) -> Iterator[Instr]:
        for function in self.functions:
            for block in blocks(function.body):
                yield from block.instrs

    def instructions(self) -> Iterator[Instr]:
        """Of all its stages."""
        own = self.own_instructions()
        return chain(own, self.consumer.instructions()) if self.consumer else own

    def every(self, kind: type[_Kind]) -> list[_Kind]:
        """Its instructions of one class."""
        return [instr for instr in self.instructions() if isinstance(instr, kind)]

    def used_values(self) -> set[Instr]:
        functions = (function for stage in self.stages for function in stage.functions)
        nodes = (node for function in functions for node in walk(function.body))
        conditions = {node.condition for node in nodes if isinstance(node, If)}
        return conditions.union(*(instr.srcs for instr in self.instructions()))


def bodies(node: If | Loop) -> tuple[list[Node], list[Node]]:
    if isinstance(node, If):
        return node.then_body, node.else_body
    return node.body, node.continue_body


def walk(body: list[Node]) -> Iterator[Node]:
    """Every node in `body` at any depth, in the order of the text."""
    pending = body[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Block):
            first, second = bodies(node)
            pending += reversed(second)
            pending += reversed(first)


def blocks(body: list[Node]) -> list[Block]:
    return [node for node in walk(body) if isinstance(node, Block)]


def block_at(body: list[Node], position: int) -> Block:
    """The node at a position where a valid list has a block: either end, or beside a non-block."""
    node = body[position]
    assert isinstance(node, Block)
    return node
