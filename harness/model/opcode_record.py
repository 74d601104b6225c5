"""An opcode as one tree declares it."""

from dataclasses import dataclass, field

from ...ir.opcodes import AluOp, Operand


@dataclass(frozen=True)
class OpcodeRecord:
    """Two trees' records are equal unless the opcode has changed from one to the other."""

    name: str
    inputs: tuple[Operand, ...]
    output: Operand
    properties: tuple[str, ...]
    """Such as `2src_commutative` and `associative`."""
    digest: str
    """Of those and its folder, with every macro and inline function that the folder reaches."""
    op: AluOp | None = field(compare=False)
    """Ours, or a borrowed one. `None` if it has a shape that cannot be run."""
