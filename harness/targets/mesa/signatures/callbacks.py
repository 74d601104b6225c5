"""Writes a callback of any signature, whose answer follows from a seed and what it is asked."""

import re

from ....model.c_call import Seeded
from ....passes.declaring import CONTENT_HASH, WIDENING
from .c_types import CType, Kind
from .values import numbers_for

_HASH_OF = {
    "nir_instr": "nirfuzz_mix_instr(hash, {0})",
    "nir_def": "nirfuzz_mix_def(hash, {0})",
    "nir_src": "nirfuzz_mix_def(hash, {0} ? {0}->ssa : NULL)",
    "nir_variable": "nirfuzz_mix_variable(hash, {0})",
}
_ANY_INSTR = re.compile(r"nir_\w+_instr")


class CannotDrawError(Exception):
    """Says which argument cannot be made up, and why."""


def seeded_callback(pass_name: str, parameter: str, c_type: CType, function: CType) -> Seeded:
    """Seed 1 always gives the first answer, and 2 the last: for a filter, yes and no."""
    returns = function.target
    assert returns
    if not returns.is_scalar or not returns.spelling:
        raise CannotDrawError(
            f"its callback '{parameter}' returns {returns.spelling or 'a struct'}"
        )
    for taken in function.members.values():
        written = taken.points_to(Kind.BOOL, Kind.INTEGER, Kind.FLOAT, Kind.ENUM)
        if not taken.spelling or (written and not written.is_const):
            raise CannotDrawError(f"its callback '{parameter}' must fill in an argument")
    name = f"{pass_name}_{parameter}_by_seed"
    # A typedef's name often says more than the parameter's, which may be just `cb`.
    purpose = f"{c_type.spelling} {parameter}"
    answer, helpers = f"({returns.spelling})answers[pick]", [CONTENT_HASH.name]
    answers = _answers(purpose, returns)
    instr = next(filter(None, (_as_instr(n, t) for n, t in function.members.items())), None)
    if returns.kind is Kind.INTEGER and re.search(r"bit_?size", purpose) and instr:
        # Any size would not do: it must be a wider one, which the opcode has.
        answers = ["32", "16", "0"]
        answer = f"{WIDENING.name}({instr}, (void *)&answers[pick])"
        helpers.append(WIDENING.name)
    hashes = filter(None, (_hash(n, t) for n, t in function.members.items()))
    taken_text = ", ".join(
        f"{t.spelling} {n}".replace("* ", "*") for n, t in function.members.items()
    )
    lines = [
        f"static uint32_t {name}_seed;",
        "",
        f"static {returns.spelling}",
        f"{name}({taken_text or 'void'})",
        "{",
        f"   static const uint32_t answers[] = {{ {', '.join(answers)} }};",
        f"   uint32_t hash = {name}_seed;",
        *(f"   hash = {step};" for step in hashes),
        f"   unsigned pick = nirfuzz_pick({name}_seed, hash, {len(answers)});",
        f"   return {answer};",
        "}",
    ]
    return Seeded(parameter, name, "\n".join(lines), tuple(helpers))


def _answers(purpose: str, returns: CType) -> list[str]:
    if returns.kind is Kind.BOOL:
        return ["true", "true", "false"]
    if returns.kind is Kind.ENUM:
        if not returns.enumerators:
            raise CannotDrawError(f"a callback must choose a {returns.spelling}")
        return [str(value & 0xFFFFFFFF) for value in returns.enumerators.values()]
    if "vectorize_cb" in purpose:
        # Mesa defines zero as "leave it alone".
        return ["4", "2", "1", "0"]
    is_width = returns.spelling == "uint8_t"
    return list(map(str, numbers_for("width" if is_width else purpose, returns.size)))


def _as_instr(name: str, c_type: CType) -> str | None:
    pointee = target.name if (target := c_type.points_to(Kind.OPAQUE)) else ""
    if _ANY_INSTR.fullmatch(pointee):
        return f"({name} ? &{name}->instr : NULL)"
    return name if pointee == "nir_instr" else None


def _hash(name: str, c_type: CType) -> str | None:
    if c_type.is_scalar and c_type.kind is not Kind.FLOAT:
        return f"nirfuzz_mix(hash, (uint32_t){name})"
    if instr := _as_instr(name, c_type):
        return _HASH_OF["nir_instr"].format(instr)
    pattern = _HASH_OF.get(target.name) if (target := c_type.points_to(Kind.OPAQUE)) else None
    return pattern and pattern.format(name)
