"""A pass that is to zero shared memory does so.

No defined run of the source reads those bytes, so refinement cannot tell. The pass runs again on
a probe: a shader with the source's sizes and options, which stores any bits that it finds set.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Final

from ....interp.policy import Policy
from ....ir.builder import Builder
from ....ir.clone import clone
from ....ir.flags import Mode, Semantics
from ....ir.nodes import Function, Shader
from ....ir.text.loader import parse
from ....ir.text.printer import print_shader
from ...model.outcome import Outcome
from ...model.pass_spec import PassCall, PassSpec
from ...model.verdict import Verdict
from ...passes.catalogue import CATALOGUE
from ..oracle import Oracle
from ..subject import Subject
from .contract import Contract, Evidence, breach

NOT_ZEROED: Final = "the pass leaves shared memory that it is to zero"
_INPUTS = 4
"""Each fills shared memory with other bits."""
_WORD = 4


class Zeroing(Contract):
    """The pass must miss no word, and wait for each. Its term `at_the_end` says when it zeroes."""

    terms = ("at_the_end",)

    def binds(self, spec: PassSpec) -> bool:
        return "zeroing" in spec.contracts

    def judge(self, evidence: Evidence) -> Outcome | None:
        if (live := evidence.live) is None or not live.settings.is_thorough:
            return None
        call, source = evidence.chain[-1], evidence.before
        if not (size := _promised_bytes(call, source)):
            return None
        probe, is_late = _empty_like(source), call.spec.contracts["zeroing"]["at_the_end"]
        if not is_late:
            _report_set_bits(probe, size)
        result = Subject(live.subject.target, probe).transform([call], live.settings.quick)
        if isinstance(result, Outcome):
            cause = f"on a shader that only reads it, {result.message}"
        else:
            if is_late:
                _wait_for_all(result := clone(result))
                _report_set_bits(result, size)
            if _reports_none(print_shader(replace(result, options={}))):
                return None
            cause = f"an invocation can see other bits in its first {size} bytes"
        return breach(f"{NOT_ZEROED}: {cause}", NOT_ZEROED)


def _promised_bytes(call: PassCall, source: Shader) -> int:
    """As the pass's call works it out. A Python pass is held to the default arguments."""
    if not call.arguments:
        call = CATALOGUE[call.spec.name].with_defaults()
    given = call.named_arguments
    limit, chunk = given["limit"], given["chunk_size"]
    assert isinstance(limit, int) and isinstance(chunk, int)
    return min(source.shared_size, limit) & -chunk


def _empty_like(source: Shader) -> Shader:
    main = Builder(Function("main", is_entrypoint=True)).function
    return Shader(
        workgroup_size=source.workgroup_size,
        num_ssbos=1,
        shared_size=source.shared_size,
        options=source.options,
        functions=[main],
    )


def _wait_for_all(shader: Shader) -> None:
    Builder(shader.functions[0]).intrinsic(
        "barrier",
        execution_scope="WORKGROUP",
        memory_scope="WORKGROUP",
        memory_semantics=Semantics.ORDERING,
        memory_modes=Mode.SHARED,
    )


def _report_set_bits(shader: Shader, size: int) -> None:
    """The first invocation stores the union of the words."""
    builder = Builder(shader.functions[0])
    zero, index = builder.const(32, 0), builder.intrinsic("load_local_invocation_index")
    with builder.inside(builder.add_if(builder.alu("ieq", index, zero)).then_body):
        union = builder.alu("mov", zero)
        for base in range(0, size, _WORD):
            word = builder.intrinsic("load_shared", zero, base=base, align_mul=_WORD)
            union = builder.alu("ior", union, word)
        builder.intrinsic("store_ssbo", union, zero, zero, align_mul=_WORD)


@lru_cache(maxsize=256)
def _reports_none(text: str) -> bool:
    """Most shaders of a campaign share their probe."""
    probe = parse(text)
    _report_set_bits(expected := _empty_like(probe), 0)
    return Oracle(expected, 0, _INPUTS).judge(probe, Policy.BIT_EXACT).verdict is Verdict.OK


CONTRACT = Zeroing()
