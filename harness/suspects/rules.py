"""Finds the algebraic rules that a reduced case may have set off."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ...generators.rules.conditions import Setting, is_met
from ...generators.rules.patterns import parse_pattern
from ...generators.rules.rule import Rule
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Shader
from ..rules.precedence import may_match


def matching_rules(
    rules: Sequence[Rule], flags: Mapping[str, int], shader: Shader
) -> Iterator[Rule]:
    """The largest patterns first: the reducer has left nothing that the guilty one can spare."""
    setting, roots = Setting(shader.options, shader.float_controls), shader.every(Alu)
    for rule in sorted(rules, key=lambda rule: -str(rule.search).count("(")):
        with suppress(UnsupportedError):
            pattern = parse_pattern(rule.search)
            is_found = any(may_match(pattern, root) for root in roots)
            if is_found and is_met(rule.condition, setting, flags):
                yield rule
