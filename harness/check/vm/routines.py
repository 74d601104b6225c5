"""Writes a source's frame for the VM, and the routines that stand for instructions of its stages.

A routine is what the interpreter expands an instruction to, with the operands as parameters.
`native/routines.c` passes them in the same order.
"""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from ....interp.lowering.graphics.expansions import expand
from ....interp.lowering.graphics.frame import Frame
from ....interp.lowering.graphics.setting import Site
from ....interp.lowering.graphics.usage import Usage
from ....ir.builder import Builder
from ....ir.clone import clone_instr
from ....ir.edit import remove_dead_code
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.nodes import Deref, Function, Instr, Intrinsic, Shader
from ...model.target import NotAcceptedError
from ...wire import stream
from ...wire.decode import decode
from ...wire.dialect import Dialect
from ...wire.encode import encode
from .protocol import FRAME_SLOT_WORDS

_HANDLES = Mode.STAGE_IO | Mode.UNIFORM


class Routine(NamedTuple):
    """As `vm_add_routine` takes it."""

    words: bytes = b""
    """Empty for an instruction that has none."""
    output: int = 0
    """One more than the first output slot that it writes."""


def _argument(builder: Builder, like: Instr) -> Instr:
    params = builder.function.params
    params.append((like.bits, like.width))
    return builder.intrinsic(
        "load_param", bits=like.bits, width=like.width, param_idx=len(params) - 1
    )


def _from_arguments(builder: Builder, src: Instr) -> Instr:
    if not isinstance(src, Deref):
        return _argument(builder, src)
    if src.var and src.var.mode & _HANDLES:
        return builder.deref_var(src.var)
    if src.kind in ("var", "cast"):
        return builder.deref_cast(_argument(builder, src), src.modes, src.type, src.ptr_stride)
    link = clone_instr(src)
    link.srcs = [_from_arguments(builder, part) for part in src.srcs]
    builder.add(link)
    return link


class Routines:
    """For one source."""

    def __init__(self, frame: Frame, dialect: Dialect) -> None:
        self._frame, self._dialect = frame, dialect
        self._own = frame.own_variables()
        self._words = b""
        self._instrs: list[Instr] = []

    def frame_words(self) -> list[int]:
        frame, words = self._frame, [len(self._frame.settings)]
        for number, setting in enumerate(frame.settings):
            words += stream.unpack(hashlib.sha256(repr(setting).encode()).digest()[:8])
            written = frame.usages[number].outputs.slots
            slots = range(32 * FRAME_SLOT_WORDS)
            free = sum(1 << n for n in slots if n in written or not frame.is_compared(number, n))
            words += stream.unpack(free.to_bytes(4 * FRAME_SLOT_WORDS, "little"))
        stages = [Function("stage") for _ in frame.settings]
        around = frame.around(stages, self._own)
        around.functions[:0] = stages
        return words + stream.unpack(encode(around, self._dialect))

    def routine(self, words: bytes, stage: int, number: int) -> Routine:
        """For the instruction with this number in the shader of `words`.

        Raises `UnsupportedError` if that shader cannot be read.
        """
        if words != self._words:
            self._instrs = list(decode(words, self._dialect, {}).instructions())
            self._words = words
        with suppress(UnsupportedError, NotAcceptedError):
            return self._written(self._instrs[number], stage)
        return Routine()

    def _written(self, instr: Instr, stage: int) -> Routine:
        setting, main = self._frame.settings[stage], Function("routine", is_entrypoint=True)
        builder, twin = Builder(main), clone_instr(instr)
        twin.srcs = [_from_arguments(builder, src) for src in instr.srcs]
        if (result := expand(Site(builder, setting, self._own), twin)) is None:
            if not (isinstance(twin, Intrinsic) and twin.op.action == "subgroup"):
                return Routine()
            builder.add(result := twin)
        last = [builder.alu("mov", result)] if instr.width else []
        remove_dead_code(main, last)
        usage = Usage(Shader(stage=setting.stage))
        usage.add(twin)
        whole = Shader(variables=self._own, functions=[main])
        if any(deref.var and deref.var not in self._own for deref in whole.every(Deref)):
            return Routine()
        words = encode(whole, self._dialect)
        return Routine(words, min(usage.outputs.slots, default=-1) + 1)
