"""Sets up what a folder's C expects, runs it, and makes a `Definition` of what it leaves."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Final

from ....ir.flags import FloatControl
from ....ir.opcodes import AluOp, Operand
from ...terms import FALSE, TRUE, Term, any_of
from ..ieee import NEAREST, TOWARD_ZERO, Floats, infinity_bits, magnitude
from ..table import DEFINITIONS, Definition, Result
from .numbers import (
    BOOL,
    UNSIGNED,
    Arithmetic,
    Number,
    Scalar,
    UntranslatableError,
    integer,
    truth,
    widened,
)
from .objects import Composite, Object, as_number, blank
from .statements import Execution
from .syntax import parse

COMPILED_FOLDERS: Final[dict[str, Callable[..., Any]]] = {}
"""By digest: what asks the tree's compiled folder, for an opcode that has no translation."""

_MEMBERS = "xyzwefghijklmnop"
_EVERY_SIZE = 0b111
_Operands = Term | list[Term]


def _c_type(operand: Operand, size: int) -> Scalar:
    """A folder computes on 1-bit integers as bytes, and on halves as singles."""
    bits = operand.bits or size
    if operand.kind == "b":
        return BOOL
    return Scalar(operand.kind, max(bits, 32 if operand.kind == "f" else 8))


def _parts(given: _Operands) -> list[Term]:
    return given if isinstance(given, list) else [given]


def _size_of(op: AluOp, operands: Iterable[_Operands]) -> int:
    return 0 if op.sized_by is None else _parts(list(operands)[op.sized_by])[0].bits


def _source(operand: Operand, size: int, given: _Operands) -> Object:
    type_ = _c_type(operand, size)
    numbers = [
        Number(type_, term if type_.kind == "f" else term.resize(type_.bits, type_.kind == "i"))
        for term in _parts(given)
    ]
    return Composite(dict(zip(_MEMBERS, numbers, strict=False))) if operand.width else numbers[0]


def _reached(outputs: Iterable[Term]) -> set[Term]:
    seen: set[Term] = set()
    pending = list(outputs)
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += (*term.args, *getattr(term, "operands", ()))
    return seen


def _run(op: AluOp, floats: Floats, operands: tuple[_Operands, ...]) -> Result:
    assert op.folder
    size, bodies, helpers = _size_of(op, operands), dict(op.folder.bodies), dict(op.folder.helpers)
    if (text := bodies.get(size) or bodies.get(0)) is None:
        raise UntranslatableError("C that the preprocessor did not give")
    # Hardware rounds as the shader asks, though a folder that never asks for the mode cannot.
    is_pinned = "rounding_mode" in text or re.search(r"_rt[nez]+(_|$)", op.name)
    run = Execution(c := Arithmetic(floats, NEAREST if is_pinned else ""), helpers)
    # A minimum of floats that are typed as integers commutes only up to NaNs and signs of zeros.
    c.hides_ties = op.commutative and all(part.kind in "iu" for part in (*op.inputs, op.output))
    for number, (operand, given) in enumerate(zip(op.inputs, operands, strict=True)):
        run.allocate(_source(operand, size, given), f"src{number}")
    unset = blank(_c_type(op.output, size))
    dst = run.allocate(
        Composite(dict.fromkeys(_MEMBERS, unset)) if op.output.width else unset, "dst"
    )
    flags = [run.allocate(integer(0, BOOL), "poison"), run.allocate(integer(0), "poison_mask")]
    run.allocate(integer(size or 32, UNSIGNED), "bit_size")
    run.allocate(integer(0, UNSIGNED), "execution_mode")
    run.execute(parse(text, helpers).body)

    bits = op.output.bits or size
    places = [dst.to(member) for member in _MEMBERS[: op.output.width]] or [dst]
    values = [as_number(run.load(place)).term for place in places]
    if op.output.kind == "f":
        values = [widened(c.narrowed(value, bits, ""), bits) for value in values]
    elif op.output.kind != "b":
        values = [value.resize(bits) for value in values]
    poison = c.poison | any_of(truth(as_number(run.load(flag))) for flag in flags)
    used = _reached(values)
    floats.steps[:] = [step for step in floats.steps if step in used]
    floats.approximations[:] = [step for step in floats.approximations if step in used]
    # Lowerings of a scaling may flush, or overflow, on the way.
    fragile = TRUE if any(term.op == "ldexp" for term in used) else FALSE
    # Toward zero, a step stops at the largest float where C's gives Inf.
    capped = (step for step in floats.steps if step.detail == TOWARD_ZERO and not is_pinned)
    fragile |= any_of(magnitude(step).eq(infinity_bits(step.bits) - 1) for step in capped)
    return Result(values, poison, c.unspecified, fragile=fragile)


def _translate(op: AluOp, floats: Floats, *operands: _Operands) -> Result:
    try:
        result = _run(op, floats, operands)
    except (AttributeError, LookupError, ValueError, RecursionError) as error:
        raise UntranslatableError(f"C of an unforeseen form ({error!r})") from error
    assert op.folder
    if op.float_flags or not any("execution_mode" in text for _, text in op.folder.bodies):
        return result
    # An integer opcode is not told the float controls, so a result that they change is open.
    controls = (FloatControl.FLUSH_DENORMALS | FloatControl.ROUND_TO_ZERO) * _EVERY_SIZE
    pairs = zip(
        _parts(result.value), _parts(_run(op, Floats(controls), operands).value), strict=True
    )
    return Result(
        result.value, result.poison, result.unspecified | any_of(a.ne(b) for a, b in pairs)
    )


@cache
def translated(op: AluOp) -> Definition:
    """Raises `UntranslatableError`. One that rounds is compound, as hardware need not match C."""
    rounds = False
    for size in op.sizes:
        parts = [
            [Term("input", 1 if x.kind == "b" else x.bits or size)] * (x.width or 1)
            for x in op.inputs
        ]
        _translate(op, floats := Floats(0), *parts)
        rounds |= bool(floats.steps or floats.approximations)
    return Definition(partial(_translate, op), True, rounds and bool(op.float_flags))


def _ask_the_folder(op: AluOp, floats: Floats, *operands: _Operands) -> Result:
    assert op.folder
    size, args = _size_of(op, operands), [term for given in operands for term in _parts(given)]
    bits = 1 if op.output.kind == "b" else op.output.bits or size
    values = [
        Term("folded", bits, *args, detail=f"{op.folder.digest} {size} {floats.controls} {lane}")
        for lane in range(op.output.width or 1)
    ]
    return Result(values, fragile=TRUE)


def definition_of(op: AluOp) -> Definition:
    if op.folder is None:
        return DEFINITIONS[op.name]
    return (
        Definition(partial(_ask_the_folder, op), True, True)
        if op.folder.problem
        else translated(op)
    )
