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


def may_match(pattern: Pattern, root: Instr) -> bool:
    """Whatever the pattern asks of a value that is no constant is taken to hold."""
    return next(_matches(pattern, root, "u", {}, True), None) is not None


def _may_be_on(rule: Rule, setting: Setting, flags: Mapping[str, int]) -> bool:
    if is_met(rule.condition, setting, flags):
        return True
    possible = possible_setting(rule.condition, flags)
    return possible is None or bool(possible.guessed)


def _is_same(first: Instr, second: Instr) -> bool:
    if isinstance(first, Const) and isinstance(second, Const):
        return (first.bits, first.values) == (second.bits, second.values)
    return first is second


def _suits(variable: Variable, value: Instr, kind: str, is_lenient: bool) -> bool:
    fact = fact_of(variable.predicate, isinstance(value, Const))
    if not isinstance(value, Const):
        return not variable.is_constant and (is_lenient or not fact)
    if fact:
        return is_true(fact([const(part, value.bits) for part in value.values], kind))
    return variable.predicate != "is_not_const"


def _matches(
    pattern: Pattern, value: Instr, kind: str, bound: _Bound, is_lenient: bool = False
) -> Iterator[_Bound]:
    if isinstance(pattern, Literal):
        can_hold = value.bits >= 16 or not isinstance(pattern.value, float)
        if isinstance(value, Const) and can_hold:
            yield from [bound] * ({*value.values} == {literal_bits(pattern.value, value.bits)})
    elif pattern.bits not in (0, value.bits):
        return
    elif isinstance(pattern, Variable):
        is_same = _is_same(bound.get(pattern.name, value), value)
        if is_same and _suits(pattern, value, kind, is_lenient):
            yield {**bound, pattern.name: value}
    elif isinstance(value, Alu) and not value.flags & pattern.lacks:
        size = str(value.bits) * (pattern.name in CONVERSION_SIZES)
        if pattern.name + size == value.op.name:
            yield from _all_match(pattern, value.srcs, bound, is_lenient)
            if value.op.commutative:
                yield from _all_match(
                    pattern, [*value.srcs[1::-1], *value.srcs[2:]], bound, is_lenient
                )


def _all_match(
    pattern: Operation, values: Sequence[Instr], bound: _Bound, is_lenient: bool
) -> list[_Bound]:
    ways = [bound]
    for source, value, operand in zip(pattern.sources, values, pattern.op().inputs, strict=True):
        ways = [
            way
            for so_far in ways
            for way in _matches(source, value, operand.kind, so_far, is_lenient)
        ]
    return ways
