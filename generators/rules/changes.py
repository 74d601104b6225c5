"""Picks the rules that a change to a tree bears on."""

import re
from collections.abc import Collection, Iterable, Iterator

from .patterns import CONVERSION_SIZES
from .rule import Rule

_PARTS = re.compile(r"[#~!]*(\w*)(?:@\w+)?(?:\(([^)]*)\))?")


def changed_rules(old: Iterable[Rule], new: Iterable[Rule]) -> list[Rule]:
    """Those of `new` that are new to their pass, or differ in a side or a condition."""
    before = {rule.key for rule in old}
    return [rule for rule in new if rule.key not in before]


def _words(pattern: object, is_opcode: bool = False) -> Iterator[tuple[str, str]]:
    """Each opcode and each text in brackets. The pattern need not be one that we can read."""
    if isinstance(pattern, tuple):
        for number, part in enumerate(pattern):
            yield from _words(part, number == 0)
    elif isinstance(pattern, str) and (found := _PARTS.match(pattern)):
        yield found[1] * is_opcode, found[2] or ""


def opcodes_of(rule: Rule) -> set[str]:
    """A conversion that names no size stands for each of its sizes."""
    names = {name for side in (rule.search, rule.replace) for name, _ in _words(side) if name}
    return {f"{name}{bits}" for name in names for bits in CONVERSION_SIZES.get(name, [""])}


def predicates_of(rule: Rule) -> set[str]:
    """With the markers, such as `nsz`, and the functions that its conditions call."""
    listed = {word.strip() for _, text in _words(rule.search) for word in text.split(",")}
    return listed - {""} | set(re.findall(r"(\w+)\s*\(", f"{rule.condition} {rule.guard}"))


def rules_using(
    rules: Iterable[Rule], opcodes: Collection[str] = (), predicates: Collection[str] = ()
) -> list[Rule]:
    return [
        rule
        for rule in rules
        if (opcodes and not opcodes_of(rule).isdisjoint(opcodes))
        or (predicates and not predicates_of(rule).isdisjoint(predicates))
    ]
