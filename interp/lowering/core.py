"""The core of addressing: all that an evaluator must implement in order to reach memory.

`addressing` turns each deref and each access into one of these records. They hold numbers of bytes,
and the instructions whose values are needed, so an evaluator sees no deref kind, type or source
role. None is changed once made. They are not frozen only because each run makes its own, and frozen
ones are slower to make.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr, Variable
from ...ir.opcodes import AluOp

BOOL_BYTES: Final = 4

READ, WRITE = 1, 2
UPDATE: Final = READ | WRITE
"""What an access does to its bytes. Atomics that commute with each other share a higher number."""

COMMUTATIVE_ATOMICS: Final = ("iadd", "imin", "umin", "imax", "umax", "iand", "ior", "ixor")

Offsets: TypeAlias = NDArray[np.int64]


@dataclass(slots=True)
class Start:
    """A pointer to the first byte of a variable."""

    variable: Variable


@dataclass(slots=True)
class Move:
    """The pointer `parent + by`."""

    parent: Instr
    by: int


@dataclass(slots=True)
class Index:
    """The pointer `parent + index * stride`. The index is signed."""

    parent: Instr
    index: Instr
    stride: int
    bound: int | None
    """If there is one, the pointer is valid only where `0 <= index < bound`."""


@dataclass(slots=True)
class Cast:
    """The pointer that `source` holds, or one that is made from its number."""

    source: Instr
    window: int
    """The mode in which a number is an offset, or 0 if there is none."""
    may_be_null: bool
    """Whether a number may stand for no pointer at all."""
    multiple: int
    """If not 0, the pointer is valid only where its offset leaves `remainder`."""
    remainder: int
    natural: int
    """With no such claim, passes take a pointer made from a number to be a multiple of this."""

    def window_of_number(self) -> int:
        """The mode that a number points into, or 0 if it points at nothing."""
        if not self.window and not self.may_be_null:
            raise UnsupportedError("no semantics for a cast from a number to this mode")
        return self.window


Link: TypeAlias = Start | Move | Index | Cast
"""A way to form a pointer. Forming an invalid one is harmless: only its use has no meaning."""


@dataclass(slots=True)
class Buffer:
    """The start of a mode's window or, with a `binding`, of one of its resources."""

    mode: int
    binding: Instr | None = None
    is_uniform: bool = False
    """Whether all invocations must give the same binding."""


@dataclass(slots=True)
class Register:
    """The start of a register's allocation."""

    owner: Instr


Base: TypeAlias = Instr | Buffer | Register
"""Where an access starts from. An instruction stands for the pointer that it holds."""


@dataclass(slots=True)
class Offset:
    """`(value << shift) + base` bytes on, which wraps at 32 bits if there is a base.

    It is valid only where dividing it by `multiple` leaves `remainder`.
    """

    value: Instr
    shift: int
    base: int
    multiple: int
    remainder: int


@dataclass(slots=True)
class Element:
    """`(first + index) * stride` bytes on. The sum wraps at 32 bits."""

    first: int
    index: Instr | None
    stride: int


@dataclass(slots=True)
class Texel:
    """A cell of a grid whose first axis varies fastest. It is valid inside `extent`, at level 0.

    The base points at a handle, and the n-th handle of an allocation stands for its n-th image.
    """

    coordinates: Instr
    extent: tuple[Any, ...]
    level: Instr | None
    stride: int
    handle_bytes: int
    image_bytes: Any


Displacement: TypeAlias = Offset | Element | Texel | None
"""How far from its base an access lies.

An `Offset` goes only with a `Buffer`, and an `Element` only with a `Register`.
"""


@dataclass(slots=True)
class Load:
    """Gives `count` components that lie `step` bytes apart, and then the constants of `rest`."""

    base: Base
    displacement: Displacement
    step: int
    count: int
    is_boolean: bool
    access: int
    rest: tuple[int, ...] = ()


@dataclass(slots=True)
class Store:
    """Writes the components of `value` that are in `write_mask`, `step` bytes apart."""

    base: Base
    displacement: Displacement
    step: int
    value: Instr
    write_mask: int
    is_boolean: bool
    access: int
    missing: int = 0
    """How many undefined components follow those of the value."""


@dataclass(slots=True)
class Atomic:
    """Gives a word, and replaces it by `update` of itself and the operands."""

    base: Base
    displacement: Displacement
    update: AluOp | None
    """`None` stores the operand."""
    operands: list[Instr]
    access: int
    action_if_unused: int
    """`UPDATE`, or the higher number of those that it commutes with."""


@dataclass(slots=True)
class Length:
    """Gives how many whole units lie between the base and the end of its allocation."""

    base: Base
    unit: int


@dataclass(slots=True)
class ImageAccess:
    """An access whose layout depends on the image, which only a run can tell."""

    base: Base
    on: Callable[[str, tuple[Any, ...]], Load | Store | Atomic]
    """From the image's format, and its sides if they are not the usual ones."""


@dataclass(slots=True)
class ImageSize:
    """Gives numbers that depend on the image's sides."""

    base: Base
    on: Callable[[tuple[Any, ...]], tuple[Any, ...]]


@dataclass(slots=True)
class Ends:
    """The two pointers of a copy, each with its access flags."""

    goal: Instr
    origin: Instr
    goal_access: int
    origin_access: int


class Booleans(NamedTuple):
    """A vector of booleans in a copy. They move as truths, and not as bytes."""

    goal: int
    goal_step: int
    origin: int
    origin_step: int
    width: int


@dataclass(slots=True)
class Copy:
    """Moves a byte from each of `origins` to its like in `goals`, and then the booleans."""

    ends: Ends
    goals: Offsets
    origins: Offsets
    booleans: list[Booleans]
    padding: Offsets
    """The bytes of the goal that become undefined."""


@dataclass(slots=True)
class RawCopy:
    """Moves `size` bytes. It may run past its pointers' types, but not past their allocations."""

    ends: Ends
    size: Instr


Operation: TypeAlias = Load | Store | Atomic | Length | ImageAccess | ImageSize | Copy | RawCopy
"""What an intrinsic does to memory."""
