"""The search sides of a tree's rules, as expressions for the generator."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ...interp.concrete.inputs import Inputs
from ...interp.interface import Interface
from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr, Shader
from ..choices import Choices
from .conditions import Setting, is_met
from .instance import Instance, instances_of
from .patterns import Operation, parts_of
from .rule import Rule
from .samples import sample_operands, values_in

_TRIES = 6
_LOGIC = ("iand", "ior", "ixor", "inot", "ieq", "ine", "bcsel")


def _counts_with_booleans(instance: Instance) -> bool:
    """Whether it has 1-bit integers, which the generator leaves to `nirfuzz rules`."""
    return any(
        instance.sizes[source] == 1 and operand.kind != "b" and part.name not in _LOGIC
        for part in parts_of(instance.search)
        if isinstance(part, Operation)
        for source, operand in zip(part.sources, part.op().inputs, strict=True)
    )


@lru_cache(maxsize=512)
def _instances(rule: Rule) -> list[Instance]:
    try:
        return [i for i in instances_of(rule, 0) if not _counts_with_booleans(i)]
    except UnsupportedError:
        return []


@lru_cache(maxsize=4096)
def _matching_operands(instance: Instance, has_floats: bool) -> Inputs | None:
    samples = sample_operands(instance, Interface(instance.shader(instance.search)[0]), has_floats)
    return samples and samples.take(range(min(samples.count, 64)))


class Templates:
    """Draws expressions that a tree's rules look for, so that the rules fire."""

    def __init__(self, rules: Sequence[Rule], flags: Mapping[str, int], main_pass: str) -> None:
        """A pass without rules of its own gets those of `main_pass`."""
        self._main_pass = main_pass
        self._flags = flags
        self._by_pass: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._by_pass[rule.pass_name].append(rule)

    def draw(self, pass_name: str, choices: Choices, shader: Shader) -> Instr | None:
        """One that the shader's options turn on. What it loads stands for any value."""
        rules = self._by_pass.get(pass_name) or self._by_pass[self._main_pass]
        setting = Setting(shader.options, shader.float_controls)
        for _ in range(_TRIES * bool(rules)):
            rule = choices.pick(rules)
            if is_met(rule.condition, setting, self._flags) and (instances := _instances(rule)):
                return _expression(choices.pick(instances), rule, choices)
        return None


def _expression(instance: Instance, rule: Rule, choices: Choices) -> Instr:
    fixed = {}
    if any(slot.is_fixed for slot in instance.slots.values()) and (
        samples := _matching_operands(instance, rule.has_floats)
    ):
        values = values_in(instance, samples.lane(choices.choose(samples.count)))
        for name, parts in values.items():
            slot = instance.slots[name]
            if slot.is_constant or (slot.facts and choices.chance(0.5)):
                # A flipped bit may break a predicate, and then the rule must not fire.
                flip = choices.chance(0.2) << choices.choose(slot.bits)
                fixed[name] = [part ^ flip for part in parts]
    return instance.expression(fixed)
