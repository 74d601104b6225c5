"""Tells whether an earlier rule of a pass would take an expression from a later one.

It stands in for a pass that we cannot run, and errs towards saying that one would.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TypeAlias

from ...generators.rules.conditions import Setting, is_met, possible_setting
from ...generators.rules.patterns import (
    CONVERSION_SIZES,
    Literal,
    Operation,
    Pattern,
    Variable,
    parse_pattern,
)
from ...generators.rules.predicates import fact_of
from ...generators.rules.rule import Rule
from ...generators.rules.samples import is_true
from ...generators.rules.sizes import literal_bits
from ...interp.terms import const
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Const, Instr

_Bound: TypeAlias = Mapping[str, Instr]


def earlier_rule(
    rule: Rule, root: Instr, setting: Setting, flags: Mapping[str, int]
) -> Rule | None:
    for other in takewhile(lambda sibling: sibling is not rule, rule.siblings):
        with suppress(UnsupportedError):
            matches = _matches(parse_pattern(other.search), root, "u", {})
            if next(matches, None) is not None and _may_be_on(other, setting, flags):
                return other
    return None


def _may_be_on(rule: Rule, setting: Setting, flags: Mapping[str, int]) -> bool:
    if is_met(rule.condition, setting, flags):
        return True
    possible = possible_setting(rule.condition, flags)
    return possible is None or bool(possible.guessed)


def _is_same(first: Instr, second: Instr) -> bool:
    if isinstance(first, Const) and isinstance(second, Const):
        return (first.bits, first.values) == (second.bits, second.values)
    return first is second


def _suits(variable: Variable, value: Instr, kind: str) -> bool:
    fact = fact_of(variable.predicate, isinstance(value, Const))
    if not isinstance(value, Const):
        return not variable.is_constant and not fact
    if fact:
        return is_true(fact([const(part, value.bits) for part in value.values], kind))
    return variable.predicate != "is_not_const"


def _matches(pattern: Pattern, value: Instr, kind: str, bound: _Bound) -> Iterator[_Bound]:
    if isinstance(pattern, Literal):
        can_hold = value.bits >= 16 or not isinstance(pattern.value, float)
        if isinstance(value, Const) and can_hold:
            yield from [bound] * ({*value.values} == {literal_bits(pattern.value, value.bits)})
    elif pattern.bits not in (0, value.bits):
        return
    elif isinstance(pattern, Variable):
        if _is_same(bound.get(pattern.name, value), value) and _suits(pattern, value, kind):
            yield {**bound, pattern.name: value}
    elif isinstance(value, Alu) and not value.flags & pattern.lacks:
        size = str(value.bits) * (pattern.name in CONVERSION_SIZES)
        if pattern.name + size == value.op.name:
            yield from _all_match(pattern, value.srcs, bound)
            if value.op.commutative:
                yield from _all_match(pattern, [*value.srcs[1::-1], *value.srcs[2:]], bound)


def _all_match(pattern: Operation, values: Sequence[Instr], bound: _Bound) -> list[_Bound]:
    ways = [bound]
    for source, value, operand in zip(pattern.sources, values, pattern.op().inputs, strict=True):
        ways = [way for so_far in ways for way in _matches(source, value, operand.kind, so_far)]
    return ways
