"""Checks a tree's compiled folder of one opcode: against our definition, and against the algebraic
properties that the tree declares for it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...interp.alu.evaluation import Evaluation, KernelKey
from ...interp.concrete.inputs import Input
from ...interp.concrete.numpy_floats import Lanes
from ...interp.policy import Policy
from ...ir.builder import Builder
from ...ir.errors import UnsupportedError
from ...ir.nodes import Function, Instr, Shader
from ...ir.opcodes import AluOp
from ..model.outcome import Outcome
from ..model.pass_spec import PassSpec
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.catalogue import CONSTANT_FOLDER, RELIES_ON
from ..targets.folding import (
    CONTROLS,
    Comparison,
    Expected,
    FolderDiedError,
    add_operation,
    compare,
    fold,
    samples,
)
from .checker import Checker
from .failing import Failing
from .oracle import Oracle

_SAMPLES = 1024
_CANDIDATES = 3
_COMMUTATIVE, _ASSOCIATIVE = "2src_commutative", "associative"
_USUAL_SIZES = (32, 16, 64, 8, 1, 0)
_Operands = Sequence[Lanes]


@dataclass
class FolderReport:
    """What a check of one folder found."""

    failures: list[Failing] = field(default_factory=list)
    """At most one of each kind. Each replays as a case, unless a note says otherwise."""
    compared: int = 0
    """How many of the folder's values were set beside something that does not come from it."""
    notes: list[str] = field(default_factory=list)


def check_folder(
    target: Target, name: str, seed: int = 0, base: Target | None = None
) -> FolderReport:
    """At every size and under each float control. What `base` gets just as wrong is left out."""
    if (record := target.opcodes.get(name)) is None or record.op is None:
        return FolderReport(notes=[f"not checked: {name}, which has a shape that cannot be run"])
    check = _Check(target, record.op, record.properties, base)
    by_size = sorted(samples(record.op, seed, _SAMPLES), key=lambda s: _USUAL_SIZES.index(s[0]))
    for size, controls, operands in by_size:
        try:
            check.run(size, controls, operands)
        except (NotAcceptedError, UnsupportedError, FolderDiedError) as error:
            check.note(f"not checked: {name} at {size or 'its'} bits: {error}")
    if record.op.folder:
        check.note(f"not checked: the values of {name}, which has no definition but its folder")
    return check.report


def _at(operands: _Operands, columns: Lanes | slice) -> list[Lanes]:
    return [values[:, columns] for values in operands]


def _plainest(operands: _Operands, is_wanted: Lanes) -> list[list[Lanes]]:
    weights = sum(np.bitwise_count(values.astype(np.uint64)).sum(axis=0) for values in operands)
    order = (n for n in np.argsort(weights, kind="stable") if is_wanted[n])
    return [_at(operands, slice(n, n + 1)) for n in order][:_CANDIDATES]


def _words(values: Lanes) -> str:
    return " ".join(f"{int(value):#x}" for value in values.ravel())


class _Case:
    """Builds a shader that stores what the opcode makes of one sample."""

    def __init__(self, op: AluOp, size: int, controls: int) -> None:
        self._builder = Builder(Function("main", is_entrypoint=True))
        self.shader = Shader(functions=[self._builder.function], float_controls=controls)
        self.shader.num_ssbos = 2
        self.input = Input()
        self._op, self._size, self._offset = op, size, 0

    def constant(self, values: Lanes) -> Instr:
        bits = 1 if values.dtype == bool else 8 * values.itemsize
        return self._builder.const(bits, *map(int, values.ravel()))

    def loaded(self, values: Lanes) -> Instr:
        """Of a scalar, and only once."""
        builder, value, zero = self._builder, int(values[0, 0]), self._builder.const(32, 0)
        self.input.words["ssbo0"] = {0: value & 0xFFFFFFFF} | (
            {4: value >> 32} if value >> 32 else {}
        )
        bits = 32 if values.dtype == bool else 8 * values.itemsize
        word = builder.intrinsic("load_ssbo", zero, zero, bits=bits, align_mul=bits // 8)
        return builder.alu("ine", word, zero) if values.dtype == bool else word

    def apply(self, *srcs: Instr) -> Instr:
        return add_operation(self._builder, self._op, self._size, srcs)

    def store(self, value: Instr) -> "_Case":
        builder = self._builder
        value = builder.alu("b2i32", value) if value.bits == 1 else value
        place = builder.const(32, 1), builder.const(32, self._offset)
        builder.intrinsic("store_ssbo", value, *place, align_mul=value.bits // 8)
        self._offset += value.bits // 8 * value.width
        return self


class _Check:
    def __init__(
        self, target: Target, op: AluOp, properties: Sequence[str], base: Target | None
    ) -> None:
        self.report = FolderReport()
        self._target, self._op, self._properties = target, op, properties
        self._found: set[str] = set()
        self._size = self._controls = 0
        old = base.opcodes.get(op.name) if base else None
        new = target.opcodes[op.name]
        is_alike = old and (old.inputs, old.output) == (new.inputs, new.output)
        self._base = base if is_alike else None
        self._old_properties = old.properties if old else ()

    def note(self, text: str) -> None:
        if text not in self.report.notes:
            self.report.notes.append(text)

    def _fold(self, target: Target, operands: _Operands) -> Lanes:
        op = target.opcodes[self._op.name].op or self._op
        return fold(target.load, op, self._size, self._controls, operands)

    def _case(self) -> _Case:
        return _Case(self._op, self._size, self._controls)

    def _folding(self, operands: _Operands) -> _Case:
        case = self._case()
        return case.store(case.apply(*map(case.constant, operands)))

    def _confirm(self, kind: str, spec: PassSpec, cases: Iterator[_Case], claim: str = "") -> None:
        """The real pass must fail on one of them, as the oracle judges it."""
        for case in cases if kind not in self._found else ():
            oracle = Oracle(case.shader, 0, 0, [case.input])
            *_, last = Checker(self._target, oracle).check([spec.with_defaults()])
            if last.verdict.is_defect or (claim and last.verdict is Verdict.SUSPECT):
                last.notes += [claim] * bool(claim)
                self.report.failures.append(Failing(case.shader, last))
                self._found.add(kind)
                return

    def run(self, size: int, controls: int, operands: list[Lanes]) -> None:
        self._size, self._controls = size, controls
        if self._dies(self._target, operands):
            self._report_death(operands)
        found = compare(self._target.load, self._op, size, controls, operands)
        if not found.is_defined.any():
            return
        self._values(found)
        operands = _at(found.operands, found.is_defined & ~found.differing)
        if operands[0].size and _COMMUTATIVE in self._properties:
            self._commutes(operands)
        if operands[0].size and _ASSOCIATIVE in self._properties and self._claims_exactness():
            self._associates(operands)

    def _dies(self, target: Target, operands: _Operands) -> bool:
        try:
            self._fold(target, operands)
        except FolderDiedError:
            return True
        return False

    def _report_death(self, operands: list[Lanes]) -> None:
        while "death" not in self._found and (half := operands[0].shape[1] // 2):
            first = _at(operands, slice(half))
            operands = (
                first if self._dies(self._target, first) else _at(operands, slice(half, None))
            )
        if not (self._base and self._dies(self._base, operands)):
            self._confirm("death", CONSTANT_FOLDER, iter([self._folding(operands)]))

    def _values(self, found: Comparison) -> None:
        op, is_new = self._op, np.ones_like(found.differing)
        old: Lanes | None = None
        with suppress(FolderDiedError, NotAcceptedError):
            old = self._fold(self._base, found.operands) if self._base else None
        if old is not None:
            is_new = (old != found.folded).any(axis=0)
        if old is not None or not op.folder:
            self.report.compared += int(found.is_defined.sum())
        if not op.folder:
            wrong = _plainest(found.operands, found.differing & is_new)
            self._confirm("value", CONSTANT_FOLDER, map(self._folding, wrong))
            if wrong and "value" not in self._found:
                self.note(f"{op.name} folds otherwise than we define, within what a pass may do")
        elif old is not None and "change" not in self._found:
            for sample in _plainest(found.operands, is_new & found.is_defined)[:1]:
                assert self._base
                was, now = (_words(self._fold(t, sample)) for t in (self._base, self._target))
                given = ", ".join(map(_words, sample))
                self.note(f"{op.name}({given}) was {was} and is now {now}, at {found.where}")
                self._found.add("change")

    def _expected(self, operands: _Operands) -> Expected:
        return Expected.of(self._op, self._size, self._controls, operands)

    def _violations(self, name: str, find: Callable[[Target], Lanes]) -> Lanes:
        """None, if the base declares the property too and also lacks it."""
        broken = find(self._target)
        if broken.any() and self._base and name in self._old_properties and find(self._base).any():
            return broken & False
        return broken

    def _commutes(self, operands: list[Lanes]) -> None:
        swapped = [*operands[1::-1], *operands[2:]]
        if operands[0].shape != swapped[0].shape or operands[0].dtype != swapped[0].dtype:
            return
        mirrored = self._expected(swapped)
        if not (kept := mirrored.is_defined & ~mirrored.is_poison).any():
            return
        operands, swapped = _at(operands, kept), _at(swapped, kept)
        expected = self._expected(operands)
        self.report.compared += int(kept.sum())

        def find(target: Target) -> Lanes:
            # What only the folder gets wrong is no fault of the property.
            is_asymmetric = expected.refuses(mirrored.values[:, kept])
            differs = (self._fold(target, operands) != self._fold(target, swapped)).any(axis=0)
            return is_asymmetric & differs  # type: ignore[no-any-return]

        def both_ways(sample: list[Lanes]) -> _Case:
            a, b, *rest = map((case := self._case()).constant, sample)
            return case.store(case.apply(a, b, *rest)).store(case.apply(b, a, *rest))

        wrong = _plainest(operands, self._violations(_COMMUTATIVE, find))
        self._refute(_COMMUTATIVE, wrong, map(both_ways, wrong))

    def _claims_exactness(self) -> bool:
        """Older trees call a sum of floats associative, having no weaker word."""
        op, records = self._op, self._target.opcodes.values()
        if op.output[1:] != op.inputs[0][1:] or op.inputs[0] != op.inputs[1] or op.output.width:
            return False
        rounds = Evaluation(KernelKey(op, self._size, 0, False, 0, Policy.TARGET)).floats.steps
        return not rounds or any(f"inexact_{_ASSOCIATIVE}" in r.properties for r in records)

    def _associates(self, operands: list[Lanes]) -> None:
        a, b = operands
        c = np.roll(a, 1, axis=1)
        left, right = self._expected([a, b]), self._expected([b, c])
        whole, other = self._expected([left.values, c]), self._expected([a, right.values])
        kept = np.all([part.is_defined for part in (left, right, whole, other)], axis=0)
        self.report.compared += int(kept.sum())
        if not (kept := kept & whole.refuses(other.values)).any():
            return
        a, b, c = triple = _at([a, b, c], kept)

        def find(target: Target) -> Lanes:
            of = partial(self._fold, target)
            return (of([of([a, b]), c]) != of([a, of([b, c])])).any(axis=0)  # type: ignore[no-any-return]

        def nested(sample: list[Lanes]) -> _Case:
            case = self._case()
            inner = case.apply(case.loaded(sample[0]), case.constant(sample[1]))
            return case.store(case.apply(inner, case.constant(sample[2])))

        wrong = _plainest(triple, self._violations(_ASSOCIATIVE, find))
        self._refute(_ASSOCIATIVE, wrong, map(nested, wrong))

    def _refute(self, name: str, wrong: list[list[Lanes]], cases: Iterator[_Case]) -> None:
        """A false property is a defect even if the pass that relies on it does not show that."""
        if not wrong or name in self._found:
            return
        claim = f"{self._op.name} is declared {re.sub('^2src_', '', name)}, and is not"
        where = f" at {self._size} bits" * bool(self._size) + CONTROLS[self._controls]
        message = f"{claim} on {', '.join(map(_words, wrong[0]))}{where}"
        listed = list(cases)
        self._confirm(name, RELIES_ON[name], iter(listed), message)
        if name not in self._found:
            outcome = Outcome(Verdict.CONTRACT, message, claim)
            outcome.chain = (RELIES_ON[name].with_defaults(),)
            outcome.notes += ["the pass relies on that, though it does no harm to this case"]
            self.report.failures.append(Failing(listed[0].shader, outcome))
            self._found.add(name)
