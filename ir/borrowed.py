"""Opcodes and intrinsics that nirfuzz does not define, as a Mesa tree's own tables give them.

Opening a Mesa target lends their names to this process, after which they parse and build like any
other. A worker process opens the target too. Two trees may give one name different meanings: each
then has its own `AluOp`, and the name goes to the tree that lent it last.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, NamedTuple

from .opcodes import ALU_OPS, AluOp


class Index(NamedTuple):
    """A constant index of an intrinsic."""

    name: str
    c_type: str
    words: int


@dataclass(frozen=True)
class IntrinsicRecord:
    """An intrinsic as one tree declares it. Records are equal if the declarations are."""

    name: str
    source_widths: tuple[int, ...]
    """0 is the instruction's own width, and -1 any."""
    result_width: int
    """0 is the instruction's own width, and -1 no result."""
    result_sizes: tuple[int, ...]
    """Empty if any size will do."""
    sized_by: int
    """The source whose size the result has, or -1."""
    indices: tuple[Index, ...]
    flags: tuple[str, ...]
    """Without their prefix, such as `CAN_REORDER`."""

    @property
    def is_eliminable(self) -> bool:
        return "CAN_ELIMINATE" in self.flags

    @property
    def is_function(self) -> bool:
        return "CAN_REORDER" in self.flags and self.is_eliminable and self.result_width >= 0


BORROWED_INTRINSICS: Final[dict[str, IntrinsicRecord]] = {}


def lend(opcodes: Iterable[AluOp], intrinsics: Iterable[IntrinsicRecord]) -> None:
    ALU_OPS.borrowed.update((op.name, op) for op in opcodes)
    BORROWED_INTRINSICS.update((record.name, record) for record in intrinsics)


def meaning_of(names: Iterable[str]) -> str:
    """What a cached result about these opcodes depends on, beyond nirfuzz's own code."""
    ops = (ALU_OPS.borrowed.get(name) for name in sorted(set(names)))
    return " ".join(f"{op.folder.digest}:{op.folder.problem}" for op in ops if op and op.folder)
