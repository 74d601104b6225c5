"""The two sides of a rule, parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, TypeAlias

from ...ir.errors import UnsupportedError
from ...ir.flags import AluFlag
from ...ir.opcodes import ALU_OPS, AluOp

_INTEGER_SIZES, _FLOAT_SIZES = (8, 16, 32, 64), (16, 32, 64)
CONVERSION_SIZES: Final = {
    **dict.fromkeys(("i2f", "u2f", "f2f", "b2f"), _FLOAT_SIZES),
    **dict.fromkeys(("f2u", "f2i", "u2u", "i2i", "b2i"), _INTEGER_SIZES),
}
"""The result sizes that a conversion stands for when it names none."""

_LICENCES = {
    "nsz": AluFlag.PRESERVE_SIGNED_ZERO,
    "ninf": AluFlag.PRESERVE_INF,
    "nnan": AluFlag.PRESERVE_NAN,
    "contract": AluFlag.NO_CONTRACT,
}
_INHERITED = AluFlag.EXACT
_IDLE_MARKERS = {"many-comm-expr", "preserve_sz", "preserve_nan_inf", "preserve_nan_inf_sz"}
_C_TYPES = ("uint", "int", "float", "bool")
_WIDTHS = {f"vec{width}": width for width in (1, 2, 3, 4, 5, 8, 16)}
_TAIL = r"(?:@(\d+))?(?:\(([^)]+)\))?(?:\.([a-pw-z]+))?"
_OPERATION = re.compile(r"(~?)!?(\w+)" + _TAIL, re.ASCII)
_VARIABLE = re.compile(r"(#?)([A-Za-z]\w*)" + _TAIL, re.ASCII)


@dataclass(eq=False)
class Literal:
    """A constant in a pattern."""

    value: bool | int | float


@dataclass(eq=False)
class Variable:
    """One mention of a pattern's variable, with the constraints written there."""

    name: str
    bits: int
    is_constant: bool
    predicate: str
    swizzle: tuple[int, ...]
    c_type: str = ""
    """How a guard reads this constant, if the pattern says."""


@dataclass(eq=False)
class Operation:
    """An opcode in a pattern, applied to its sources."""

    name: str
    bits: int
    sources: list[Pattern]
    lane: int | None
    """The one component of its result that is used."""
    predicates: list[str]
    lacks: int
    """The float flags that an instruction must lack to match."""
    width: int = 0
    """How many components a replacement builds, if it says."""

    def op(self, bits: int = 32) -> AluOp:
        """The opcode, for a result of this size."""
        return ALU_OPS[f"{self.name}{bits}" if self.name in CONVERSION_SIZES else self.name]


Pattern: TypeAlias = Literal | Variable | Operation


def _components(letters: str | None) -> tuple[int, ...]:
    return tuple("xyzw".index(c) if c in "xyzw" else ord(c) - ord("a") for c in letters or "")


def _listed(text: str | None) -> list[str]:
    return [word.strip() for word in text.split(",")] if text else []


def parse_pattern(raw: object, lacks: int = 0) -> Pattern:
    if isinstance(raw, bool | int | float):
        return Literal(raw)
    if isinstance(raw, str) and (found := _VARIABLE.fullmatch(raw.replace("@bool", "@1"))):
        sharp, name, bits, listed, swizzle = found.groups()
        words = _listed(listed)
        predicate = ",".join(word for word in words if word not in _C_TYPES)
        c_type = next((word for word in words if word in _C_TYPES), "")
        return Variable(name, int(bits or 0), bool(sharp), predicate, _components(swizzle), c_type)
    if not (isinstance(raw, tuple) and raw and (found := _OPERATION.fullmatch(str(raw[0])))):
        raise UnsupportedError(f"cannot read the pattern {raw!r}")
    tilde, name, bits, listed, lane = found.groups()
    if name not in ALU_OPS and name not in CONVERSION_SIZES:
        raise UnsupportedError(f"no semantics for the opcode {name}")
    markers = _listed(listed)
    lacks |= AluFlag.EXACT * bool(tilde) | sum(_LICENCES.get(marker, 0) for marker in {*markers})
    operation = Operation(
        name,
        int(bits or 0),
        [parse_pattern(source, lacks & _INHERITED) for source in raw[1:]],
        _components(lane)[0] if lane else None,
        [marker for marker in markers if marker not in {*_LICENCES, *_IDLE_MARKERS, *_WIDTHS}],
        lacks,
        max((_WIDTHS.get(marker, 0) for marker in markers), default=0),
    )
    if len(operation.sources) != (count := len(operation.op().inputs)):
        raise UnsupportedError(f"{name} takes {count} sources, not {len(operation.sources)}")
    return operation


def parts_of(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    for source in pattern.sources if isinstance(pattern, Operation) else ():
        yield from parts_of(source)


def involves_floats(raw: object) -> bool:
    """Also for a pattern that cannot be parsed. An unknown opcode counts by its first letter."""
    if not isinstance(raw, tuple) or not raw:
        return False
    name = re.sub(r"^\W*(\w*).*", r"\1", str(raw[0]))
    op = ALU_OPS.get(f"{name}32" if name in CONVERSION_SIZES else name)
    return bool(op.float_flags if op else name[:1] == "f") or any(map(involves_floats, raw[1:]))
