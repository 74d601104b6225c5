"""The compiled VM, as a Python object. It holds one source at a time."""

import ctypes
from collections import Counter
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ....interp.concrete.inputs import Inputs
from ....interp.concrete.numpy_floats import Lanes
from ....interp.lowering.graphics.frame import Frame
from ....interp.policy import Policy
from ....ir.errors import UnsupportedError
from ...model.target import Target
from ...wire import stream
from ...wire.dialect import Dialect, dialect_of
from ..rules_in_force import BarrierRule
from .build import build_vm
from .programs import program_for
from .protocol import MAX_KEY_WORDS, Answer
from .routines import Routines
from .tables import kernel_opcodes

_WORDS = (c_char_p, c_size_t)
_SIGNATURES = {
    "vm_load": (*_WORDS, *_WORDS, *[c_char_p] * 4),
    "vm_judge": (*_WORDS, c_int, c_int, *_WORDS),
    "vm_take_tally": (*_WORDS, c_int),
    "vm_compare_tallies": (c_char_p, c_char_p, c_int),
    "vm_judge_liberties": (*_WORDS, c_int, c_uint),
    "vm_is_lowered": _WORDS,
    "vm_run": (*_WORDS, c_int, *[c_void_p] * 6),
    "vm_add_kernel": _WORDS,
    "vm_add_routine": (*_WORDS, c_uint),
}
_ANSWERS = tuple(Answer)


class DeclinedError(Exception):
    """The VM leaves this to the interpreter. The text names what it met."""


class NativeRun(NamedTuple):
    """As the interpreter's `Run`."""

    memory: Lanes
    marks: Lanes
    details: Lanes
    stops: list[str | None]
    inexact_path: Lanes
    work: int


class _WantedRoutine(ctypes.Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("stream_words", c_uint64),
        ("key", c_uint64),
        ("stage", c_uint32),
        ("instr", c_uint32),
    )


@cache
def _library(path: Path) -> ctypes.PyDLL:
    """Its state is static, so its calls keep the interpreter's lock."""
    library = ctypes.PyDLL(str(path))
    for name, arguments in _SIGNATURES.items():
        getattr(library, name).argtypes = arguments
    library.vm_decline_reason.restype = c_char_p
    library.vm_wanted_routine.restype = ctypes.POINTER(_WantedRoutine)
    return library


_holders: dict[Path, object] = {}
"""Targets of one release share a library, and so its one source."""


class Machine:
    """Calls into the VM, and compiles each kernel when the VM first asks for it."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._path = path
        self._library = _library(path)
        self._dialect = dialect
        self._opcodes = kernel_opcodes(dialect)
        self._shape = (0, 0)
        self._routines: Routines | None = None
        self._tally, self._tally_size = c_void_p(), 0

    def holds(self, token: object) -> bool:
        return _holders.get(self._path) is token

    def load(
        self,
        words: bytes,
        inputs: Inputs,
        fuel: int,
        token: object = None,
        frame: Frame | None = None,
    ) -> None:
        """`frame` is that of a graphics shader."""
        _holders[self._path] = None
        interface, self._shape = inputs.interface, inputs.data.shape
        numbers = [inputs.count, interface.size, fuel, len(interface.resources)]
        for resource in interface.resources:
            numbers += (*resource.key[:3], resource.size, resource.home, resource.access)
            numbers += ("offset" in resource.styles, *(resource.sides or (0, 0, 0, 0)))
            numbers += stream.text(resource.key.variable.encode())
        self._routines = Routines(frame, self._dialect) if frame else None
        described = stream.pack(numbers + (self._routines.frame_words() if self._routines else [0]))
        arrays = (a.tobytes() for a in (inputs.data, inputs.starts, inputs.undef, inputs.workgroup))
        self._call(self._library.vm_load, words, len(words), described, len(described), *arrays)
        _holders[self._path] = token
        self._tally_size = self._library.vm_latest_tally(ctypes.byref(self._tally))

    def judge(self, after: bytes, policy: Policy, rule: BarrierRule, before: bytes) -> Answer:
        arguments = after, len(after), policy.value, rule, before, len(before)
        return self._call(self._library.vm_judge, *arguments)

    def wrong_input(self) -> int:
        """Of the latest judgement, if that was `WRONG`."""
        return int(self._library.vm_wrong_input())

    def survives_liberties(self, after: bytes, policy: Policy, liberties: int) -> bool:
        judge = self._library.vm_judge_liberties
        return self._call(judge, after, len(after), policy.value, liberties) is Answer.PASSES

    def latest_tally(self) -> bytes:
        """What the latest target's run showed of its qualifiers."""
        return ctypes.string_at(self._tally, self._tally_size)

    def tally(self, words: bytes, policy: Policy) -> bytes:
        self._call(self._library.vm_take_tally, words, len(words), policy.value)
        return self.latest_tally()

    def compare_tallies(self, before: bytes, after: bytes, is_thorough: bool) -> Answer:
        """`WRONG` if their runs had different inputs."""
        return self._call(self._library.vm_compare_tallies, before, after, is_thorough)

    def has_obligations(self, words: bytes) -> bool:
        return self._call(self._library.vm_is_lowered, words, len(words)) is Answer.DIFFERS

    def run(self, policy: Policy, target: bytes | None = None) -> NativeRun:
        """Of the source, or of a target on the inputs that the source finishes."""
        count = self._shape[0]
        memory, marks, details = np.zeros((3, *self._shape), np.uint8)
        stops, inexact_path, work = (c_char_p * count)(), np.zeros(count, bool), c_uint64()
        planes = (plane.ctypes.data for plane in (memory, marks, details))
        outputs = *planes, stops, inexact_path.ctypes.data
        size = len(target or b"")
        self._call(self._library.vm_run, target, size, policy.value, *outputs, ctypes.byref(work))
        reasons = [stop.decode() if stop else None for stop in stops]
        return NativeRun(memory, marks, details, reasons, inexact_path, work.value)

    def source_runs(self) -> dict[Policy, Counter[str]]:
        """For each policy that the source has run under, how many inputs stopped, by reason."""
        drops, count = (c_char_p * self._shape[0])(), c_uint()
        return {
            policy: Counter(reason.decode() for reason in drops[: count.value] if reason)
            for policy in Policy
            if self._library.vm_count_runs(policy.value, drops, ctypes.byref(count))
        }

    def _call(self, function: Callable[..., int], *arguments: object) -> Answer:
        while (answer := _ANSWERS[function(*arguments)]) >= Answer.DECLINED:
            if answer is Answer.DECLINED:
                raise DeclinedError(self._library.vm_decline_reason().decode())
            if answer is Answer.LACKS_KERNEL:
                self._add_kernel()
            else:
                self._add_routine()
        return answer

    def _add_kernel(self) -> None:
        key = (c_uint32 * MAX_KEY_WORDS)()
        length = self._library.vm_wanted_key(key)
        try:
            program = program_for(key[:length], self._opcodes, self._dialect)
        except UnsupportedError as error:
            raise DeclinedError("an unknown texture op") from error
        self._call(self._library.vm_add_kernel, program, len(program))

    def _add_routine(self) -> None:
        assert self._routines
        wanted = self._library.vm_wanted_routine().contents
        words = ctypes.string_at(wanted.stream, 4 * wanted.stream_words)
        try:
            routine = self._routines.routine(words, wanted.stage, wanted.instr)
        except UnsupportedError as error:
            raise DeclinedError("a shader that cannot be read") from error
        self._call(self._library.vm_add_routine, routine.words, len(routine.words), routine.output)


MACHINES: Final = WeakKeyDictionary[Target, Machine]()


def machine_of(target: Target) -> Machine | None:
    """The VM for a target whose shaders are word streams. It is compiled if it has to be."""
    if target not in MACHINES and (dialect := dialect_of(target)):
        MACHINES[target] = Machine(build_vm(dialect), dialect)
    return MACHINES.get(target)
