"""The search sides of a tree's rules, as expressions for the generator."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial

from ...interp.concrete.inputs import Inputs
from ...interp.interface import Interface
from ...ir.errors import UnsupportedError
from ...ir.nodes import Instr, Shader
from ..choices import Choices
from .conditions import Setting, enabling_setting, is_met
from .instance import Instance, instances_of
from .near_misses import near_miss
from .patterns import Operation, parts_of
from .rule import Rule
from .samples import sample_operands, values_in

_TRIES = 6
_NEAR_SHARE = 0.6
_LOGIC = ("iand", "ior", "ixor", "inot", "ieq", "ine", "bcsel")


def _counts_with_booleans(instance: Instance) -> bool:
    """Whether it has 1-bit integers, which the generator leaves to `nirfuzz rules`."""
    return any(
        instance.sizes[source] == 1 and operand.kind != "b" and part.name not in _LOGIC
        for part in parts_of(instance.search)
        if isinstance(part, Operation)
        for source, operand in zip(part.sources, part.op().inputs, strict=True)
    )


@lru_cache(maxsize=128)
def _instances(rule: Rule, controls: int = 0, with_vectors: bool = False) -> list[Instance]:
    try:
        instances = instances_of(rule, controls, with_vectors)
        return [instance for instance in instances if not _counts_with_booleans(instance)]
    except UnsupportedError:
        return []


@lru_cache(maxsize=32)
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

    @cached_property
    def by_key(self) -> Mapping[str, Rule]:
        return {rule.key: rule for rules in self._by_pass.values() for rule in rules}

    def aimed(
        self, keys: Sequence[str], pass_name: str, choices: Choices
    ) -> Callable[[Choices, Shader], Instr | None]:
        """For one shader, which is given the options that turn on one of these rules."""
        rules = [self.by_key[key] for key in keys if key in self.by_key]
        rules = [rule for rule in rules if rule.pass_name == pass_name] or rules
        return partial(self._near, choices.pick(rules)) if rules else partial(self.draw, pass_name)

    def _near(self, rule: Rule, choices: Choices, shader: Shader) -> Instr | None:
        is_on = is_met(rule.condition, Setting(shader.options, shader.float_controls), self._flags)
        if not is_on and (setting := enabling_setting(rule.condition, self._flags)):
            shader.options, shader.float_controls = dict(setting.options), setting.float_controls
        instances = _instances(rule, shader.float_controls, True) or _instances(rule)
        return _near_expression(choices.pick(instances), rule, choices) if instances else None


def _near_expression(instance: Instance, rule: Rule, choices: Choices) -> Instr:
    """Often one constant, or the use of the result, is just what the rule must not match."""
    samples = _matching_operands(instance, rule.has_floats)
    values = samples and values_in(instance, samples.lane(choices.choose(samples.count)))
    fixed = {
        name: values[name] if values else [choices.choose(slot.bits)] * slot.width
        for name, slot in instance.slots.items()
        if not slot.is_undef
        and (slot.is_constant or choices.chance(0.5 if slot.facts or instance.unread else 0.05))
    }
    if fixed and choices.chance(_NEAR_SHARE):
        slot = instance.slots[name := choices.pick(list(fixed))]
        fixed[name] = near_miss(fixed[name], slot.bits, "f" in slot.kinds, choices)
    also_used = choices.chance(0.3) << choices.choose(instance.sizes[instance.search])
    return instance.expression(fixed, also_used)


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
