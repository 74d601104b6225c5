"""Judges a lowering of make-available and make-visible barriers to coherent accesses.

Its result runs exactly as its source does, so comparing memory would show nothing.

A read is *covered* if it is coherent, or a make-visible barrier on its mode ran before it. A write
is covered if it is coherent, or a make-available barrier on its mode runs after it. Each access
that is covered in the source must be covered in the result.
"""

import numpy as np

from ...ir.flags import SCOPES, Access, Mode, Semantics
from ...ir.nodes import Instr, Intrinsic, Shader
from .access import Accessor
from .numpy_floats import Lanes
from .run import Run, run_target
from .state import any_lane

LOWERED = Semantics.MAKE_AVAILABLE | Semantics.MAKE_VISIBLE
_EXEMPT = Access.NEVER_WRITTEN | Access.NON_READABLE
ELIGIBLE = {
    f"{action}_{how}" for action in ("load", "store") for how in ("deref", "ssbo", "global")
}
ELIGIBLE |= {"image_deref_load", "image_deref_store"}

_Event = tuple[Intrinsic, Lanes]


class _Trace:
    def __init__(self) -> None:
        self.events: list[_Event] = []

    def start(self, accessor: Accessor) -> None:
        self.state = accessor.state

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        if instr.op.action == "barrier" or (
            instr.op.name in ELIGIBLE and instr.modes & Mode.OBSERVABLE
        ):
            self.events.append((instr, mask))

    def lasting(self) -> list[int]:
        """The positions of the events that the pass must leave in place."""
        return [n for n, (instr, _) in enumerate(self.events) if not _may_vanish(instr)]

    def covered(self) -> dict[int, Lanes]:
        """For each access, the lanes in which it is covered."""
        result = {}
        numbered = list(enumerate(self.events))
        for action, semantics, events in (
            ("load", Semantics.MAKE_VISIBLE, numbered),
            ("store", Semantics.MAKE_AVAILABLE, numbered[::-1]),
        ):
            modes = np.zeros(self.state.lanes, np.int64)
            for position, (instr, mask) in events:
                if instr.indices.get("memory_semantics", 0) & semantics:
                    modes = modes | mask * instr.indices["memory_modes"]
                elif instr.op.action == action:
                    is_coherent = instr.indices["access"] & Access.COHERENT
                    result[position] = mask if is_coherent else mask & (modes & instr.modes != 0)
        return result


def _may_vanish(instr: Intrinsic) -> bool:
    return (
        instr.op.action == "barrier"
        and not instr.indices["memory_semantics"] & Semantics.ORDERING
        and instr.indices["execution_scope"] <= SCOPES.index("INVOCATION")
    )


def _lowered_form(instr: Intrinsic) -> tuple[object, ...]:
    if instr.op.action != "barrier":
        return (instr.op,)
    return (
        *{
            **instr.indices,
            "memory_semantics": instr.indices["memory_semantics"] & ~LOWERED,
        }.items(),
    )


def _still_asks(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and bool(instr.indices.get("memory_semantics", 0) & LOWERED)


def has_obligations(shader: Shader) -> bool:
    return any(map(_still_asks, shader.instructions()))


def lost_obligation(before: Shader, after: Shader, source: Run) -> tuple[str, int | None] | None:
    """What `after` fails to do, and on which of the inputs of `source`, if that matters."""
    if has_obligations(after):
        return "a barrier still has make-available or make-visible semantics", None
    ours, theirs = _Trace(), _Trace()
    run_target(before, source, ours)
    run_target(after, source, theirs)
    owed, kept = ours.covered(), theirs.covered()
    changed = ("the accesses and ordering barriers that run are not the same", None)
    if len(ours.lasting()) != len(theirs.lasting()):
        return changed
    for old, new in zip(ours.lasting(), theirs.lasting(), strict=True):
        (instr, mask), (result, result_mask) = ours.events[old], theirs.events[new]
        if _lowered_form(instr) != _lowered_form(result) or any_lane(mask != result_mask):
            return changed
        if (
            old in owed
            and not instr.indices["access"] & _EXEMPT
            and any_lane(lost := owed[old] & ~kept[new])
        ):
            what = (
                "read after a make-visible"
                if instr.op.action == "load"
                else "write before a make-available"
            )
            return f"a {what} barrier is not coherent", int(lost.argmax()) // ours.state.invocations
    return None
