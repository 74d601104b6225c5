"""What a proof does not reach, though the shader or its check has it."""

from collections.abc import Iterable
from dataclasses import replace

from ....ir.nodes import Intrinsic, Shader
from ...model.outcome import Outcome
from ...model.verdict import Verdict
from .strategy import holds

_NOT_CHECKED = "not checked:"
_BASES = {"load_base_workgroup_id", "load_base_global_invocation_id"}
_FOLLOW_THE_SIZE = {
    "load_local_invocation_index",
    "load_local_invocation_id",
    "load_global_invocation_id",
    "load_workgroup_size",
    "barrier",
}


def limits_on(shader: Shader) -> list[str]:
    """Notes on the inputs that a proof about this source, in core NIR, does not range over."""
    names = {instr.op.name for instr in shader.instructions() if isinstance(instr, Intrinsic)}
    notes = []
    if not all(shader.workgroup_size) and names & _FOLLOW_THE_SIZE:
        notes.append(f"{_NOT_CHECKED} workgroups of over one invocation, as the header has no size")
    if names & _BASES:
        notes.append("assumed: the dispatch has no base workgroup")
    return notes


def with_notes(proof: Outcome, notes: Iterable[str]) -> Outcome:
    """If any of them tells of something that went unchecked, there is no proof."""
    proof = replace(proof, notes=list(dict.fromkeys([*proof.notes, *notes])))
    gap = next((note for note in proof.notes if note.startswith(_NOT_CHECKED)), None)
    if gap is None or not holds(proof):
        return proof
    message = f"the values agree, but this was left open: {gap.removeprefix(_NOT_CHECKED).strip()}"
    return replace(proof, verdict=Verdict.UNKNOWN, message=message, basis=None)
