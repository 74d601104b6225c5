"""Sends a refuted rule's counterexamples through the real pass."""

from dataclasses import dataclass

from ...interp.policy import Policy
from ...ir.nodes import Shader
from ..checker import Checker
from ..oracle import Oracle
from ..outcome import Outcome
from ..target import Target
from ..verdict import Verdict
from .conditions import Setting
from .instance import IllegalSizeError, Instance, Values
from .loader import Rule
from .patterns import involves_floats
from .proof import Counterexample, Proof, instances_of
from .samples import input_with
from .sizes import describe_sizes

_MOST_TRIES = 48
_SIZES_BY_INTEREST = (32, 16, 64, 8, 1)


@dataclass
class Refutation:
    verdict: Verdict
    reason: str
    sizes: str
    example: Counterexample
    shader: Shader
    predicted: Outcome | None
    """What the rule alone does to the shader, unless its replacement is not valid."""
    real: Outcome | None = None
    """The same failure, from the real pass."""


def _rarity(instance: Instance) -> list[int]:
    return sorted(map(_SIZES_BY_INTEREST.index, instance.sizes.values()), reverse=True)


def confirm(
    rule: Rule, proof: Proof, setting: Setting | None, controls: int, target: Target, policy: Policy
) -> Refutation:
    instances = instances_of(rule, controls)
    examples = sorted(
        proof.counterexamples, key=lambda e: (e.is_inexact, _rarity(instances[e.instance]))
    )
    failed = None
    for example in examples[:_MOST_TRIES]:
        refutation = _try(rule, instances[example.instance], example, setting, target, policy)
        if refutation.real:
            return refutation
        failed = failed or refutation
    assert failed
    return failed


def _predict(instance: Instance, oracle: Oracle, fixed: Values, policy: Policy) -> Outcome | None:
    try:
        return oracle.judge(instance.shader(instance.replace, fixed)[0], policy)
    except IllegalSizeError:
        return None


def _try(
    rule: Rule,
    instance: Instance,
    example: Counterexample,
    setting: Setting | None,
    target: Target,
    policy: Policy,
) -> Refutation:
    fixed = {name: parts for name, parts in example.values.items() if instance.slots[name].is_fixed}
    shader, _ = instance.shader(instance.search, fixed)
    shader.options = dict(setting.options) if setting else {}
    oracle = Oracle(shader, 0, 0, [input_with(instance, example.values, example.undef)])
    predicted = _predict(instance, oracle, fixed, policy)
    sizes = describe_sizes(instance.search, instance.sizes)
    result = Refutation(Verdict.SUSPECT, "", sizes, example, shader, predicted)
    if setting is None:
        result.reason = "no options of a compute shader were found that turn it on"
    elif rule.pass_name not in target.passes:
        result.reason = target.why_not(rule.pass_name)
    else:
        *_, real = Checker(target, oracle).check([target.passes[rule.pass_name].with_defaults()])
        result.real = real if _is_the_same_failure(real, predicted) else None
        result.verdict, result.reason = _judgement(rule, setting, real, result)
    return result


def _is_the_same_failure(real: Outcome, predicted: Outcome | None) -> bool:
    if predicted is None:
        return real.verdict in (Verdict.INVALID, Verdict.CRASH)
    return bool(real.witness and predicted.witness) and real.witness == predicted.witness


def _judgement(
    rule: Rule, setting: Setting, real: Outcome, result: Refutation
) -> tuple[Verdict, str]:
    if result.real is None:
        if real.verdict is not Verdict.OK:
            cause = real.message.splitlines()[0]
            reason = f"the real pass fails in another way: {real.verdict}: {cause}"
        elif real.after is None:
            reason = "the real pass does not match it"
        else:
            reason = "the real pass gets it right, as another rule matches first"
        return Verdict.SUSPECT, reason
    if real.verdict is Verdict.SUSPECT:
        return (
            real.verdict,
            "the real pass changes the result, in float arithmetic that need not be exact",
        )
    if real.verdict is Verdict.MISCOMPILE and setting.options and involves_floats(rule.search):
        reason = "the real pass changes the result, but only under a driver's float options"
        return Verdict.SUSPECT, reason
    return (
        real.verdict,
        "the real pass gives the same wrong result"
        if result.predicted
        else real.message.splitlines()[0],
    )
