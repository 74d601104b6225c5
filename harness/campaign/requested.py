"""Which opcodes and intrinsics a campaign's shaders get, beyond those that any shader has."""

from collections.abc import Callable, Sequence

from ...generators.statements.requested import why_not_generated
from ...ir.errors import NirfuzzError, nearest_hint
from ...ir.intrinsics import INTRINSICS
from ...ir.opcodes import AFTER_26_1, ALU_OPS, is_vendor_opcode
from ..model.target import Target

_OFTEN, _SELDOM = 0.5, 0.03


def requested_of(target: Target, names: Sequence[str]) -> tuple[tuple[str, ...], float]:
    """Those to add, and their weight beside all other statements together.

    Without `names`, they are the opcodes that its tree has added and that are no vendor's.
    """
    target.lend_names()
    if names:
        return tuple(name for name in names if not why_not_generated(name)), _OFTEN
    new = (
        name
        for name, record in target.opcodes.items()
        if (op := record.op)
        and (name in AFTER_26_1 or (op.folder and not op.folder.problem))
        and not is_vendor_opcode(name)
    )
    return tuple(new), _SELDOM


def read_opcodes(listed: str, target: Target, note: Callable[[str], None]) -> tuple[str, ...]:
    """The value of `--opcode`. Raises an error if none of it can be generated."""
    target.lend_names()
    known = {*target.opcodes, *target.intrinsics} or {*ALU_OPS, *INTRINSICS}
    names = tuple(dict.fromkeys(name.strip().removeprefix("@") for name in listed.split(",")))
    for name in names:
        if name not in known:
            hint = nearest_hint(name, known)
            raise NirfuzzError(f"{target.name} has no opcode or intrinsic '{name}'{hint}")
    reasons = [
        f"{name} is not generated: {why}" for name in names if (why := why_not_generated(name))
    ]
    if len(reasons) == len(names):
        raise NirfuzzError("; ".join(reasons))
    for reason in reasons:
        note(f"note: {reason}")
    return names
