"""Sends a refuted rule's counterexamples through the real pass, or else the interpreter."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...generators.rules.conditions import Setting
from ...generators.rules.instance import IllegalSizeError, Instance, instances_of
from ...generators.rules.rule import Rule
from ...generators.rules.samples import input_with
from ...interp.concrete.inputs import Input, Inputs
from ...interp.concrete.numpy_floats import FLOAT, UNSIGNED, Lanes
from ...interp.concrete.refinement import stored_by, weigh
from ...interp.concrete.run import run_source, run_target
from ...interp.interface import Interface
from ...interp.policy import Policy
from ...ir.nodes import Shader
from ..check.checker import Checker
from ..check.oracle import Oracle
from ..model.outcome import Outcome
from ..model.target import Target
from ..model.verdict import Verdict
from .backend import excuse_for, rarity
from .proof import Counterexample, Proof
from .trial import without_flags

_MOST_TRIES = 48
_FAR = 1 / 64


@dataclass
class Refutation:
    """A rule's counterexample, and what the real pass made of it."""

    verdict: Verdict
    reason: str
    sizes: str
    example: Counterexample
    shader: Shader
    given: Input
    replaced: Shader | None = None
    predicted: Outcome | None = None
    """What the rule alone does to the shader, unless its replacement is not valid."""
    real: Outcome | None = None
    """The same failure, from the real pass."""
    is_interpreted: bool = False
    """Whether there was no real pass to ask."""

    @property
    def is_confirmed(self) -> bool:
        return self.is_interpreted or self.real is not None


class Confirmer:
    """Tries one refuted rule on the real pass, which alone makes it a defect where there is one."""

    def __init__(
        self,
        target: Target | None,
        policy: Policy,
        rule: Rule,
        setting: Setting | None,
        flags: Mapping[str, int],
    ) -> None:
        """`setting` turns the rule on."""
        self.target = target
        self.policy = policy
        self.rule = rule
        self.setting = setting
        self.flags = flags

    def confirm(self, proof: Proof, controls: int) -> Refutation | None:
        """The first defect or, failing that, the first that the real pass shows at all.

        Only the real pass can show a rule wrong that has a predicate which we cannot read.
        """
        is_in_doubt = proof.verdict is Verdict.UNSUPPORTED
        if is_in_doubt and self.target is None:
            return None
        instances = instances_of(self.rule, controls)
        examples = sorted(
            proof.counterexamples, key=lambda e: (not e.is_gross, rarity(instances[e.instance]))
        )
        tried = []
        for example in examples[:_MOST_TRIES]:
            tried.append(refutation := self._try(instances, example))
            if refutation.verdict.is_defect:
                return refutation
        best = min(tried, key=lambda refutation: not refutation.is_confirmed)
        return None if is_in_doubt and not best.is_confirmed else best

    def _try(self, instances: Sequence[Instance], example: Counterexample) -> Refutation:
        target, name, instance = self.target, self.rule.pass_name, instances[example.instance]
        fixed = {n: parts for n, parts in example.values.items() if instance.slots[n].is_fixed}
        shader, _ = instance.shader(instance.search, fixed)
        shader.options = dict(self.setting.options) if self.setting else {}
        given = input_with(instance, example.values, example.undef)
        oracle, replaced = Oracle(shader, 0, 0, [given]), None
        sizes = instance.describe()
        result = Refutation(Verdict.SUSPECT, "", sizes, example, shader, given)
        with suppress(IllegalSizeError):
            replaced, _ = instance.shader(instance.replace, fixed)
            result.replaced, result.predicted = replaced, oracle.judge(replaced, self.policy)
        if target is None:
            return self._without_the_pass(result, instances)
        if self.setting is None:
            return replace(
                result, reason="no options were found that turn it on in a compute shader"
            )
        *_, real = Checker(target, oracle).check([target.passes[name].with_defaults()])
        if not _is_the_same_failure(real, result.predicted, replaced, given, example.is_gross):
            return replace(result, reason=_why_unconfirmed(real))
        if excuse := self._excuse(real, oracle, instance, example):
            return replace(result, real=real, reason=f"the real pass changes the result, {excuse}")
        reason = "gives the same wrong result" if result.predicted else f"fails: {_headline(real)}"
        return replace(result, real=real, verdict=real.verdict, reason=f"the real pass {reason}")

    def _without_the_pass(self, result: Refutation, instances: Sequence[Instance]) -> Refutation:
        verdict = result.predicted.verdict if result.predicted else Verdict.INVALID
        fault = "the two sides differ" if result.predicted else "the replacement is not valid NIR"
        if result.predicted and not result.predicted.witness:
            return replace(result, reason="the interpreter does not show the difference")
        excuse = excuse_for(self.rule, instances, result.example, self.setting, self.flags)
        if excuse or not verdict.is_defect:
            verdict, fault = Verdict.SUSPECT, f"{fault}, {excuse or 'in inexact arithmetic'}"
        elif result.predicted:
            fault += " in the interpreter; the pass itself was not run"
        return replace(result, verdict=verdict, reason=fault, is_interpreted=True)

    def _excuse(
        self, real: Outcome, oracle: Oracle, instance: Instance, example: Counterexample
    ) -> str:
        if real.verdict is Verdict.SUSPECT:
            return "in float arithmetic that need not be exact"
        if real.verdict is not Verdict.MISCOMPILE or not self.rule.has_floats:
            return ""
        assert real.after
        floats = _changed_floats(oracle, real.after, instance)
        # Some options ask for a cheap formula, which may err more than Vulkan allows.
        is_gross = example.is_gross and (floats is None or _are_far_apart(floats))
        if self.setting and self.setting.options and not is_gross:
            return "but only under a driver's float options"
        if floats is not None and np.isnan(floats).all():
            return "but only from one NaN to another"
        return ""


def _changed_floats(oracle: Oracle, after: Shader, instance: Instance) -> Lanes | None:
    """A row of the search's results and one of the pass's, if the rule gives a float."""
    if not instance.gives_a_float:
        return None
    bits = instance.sizes[instance.search]
    source = run_source(oracle.shader, oracle.batches[0], Policy.BIT_EXACT)
    before, now = (run.memory.view(UNSIGNED[bits]) for run in (source, run_target(after, source)))
    return np.array([before, now]).view(FLOAT[bits])[:, before != now]


def _are_far_apart(floats: Lanes) -> bool:
    with np.errstate(all="ignore"):
        ours, theirs = floats.astype(np.float64)
        return not (abs(ours - theirs) <= _FAR * (abs(ours) + 1)).all()


def _is_the_same_failure(
    real: Outcome, predicted: Outcome | None, replaced: Shader | None, given: Input, is_gross: bool
) -> bool:
    if predicted is None or replaced is None:
        return real.verdict in (Verdict.INVALID, Verdict.CRASH)
    if real.witness is None or real.after is None or real.verdict is not predicted.verdict:
        return False
    if real.witness == predicted.witness or not is_gross:
        return real.witness == predicted.witness
    # Later rules may have rounded the replacement otherwise.
    source = run_source(
        without_flags(replaced), Inputs.of(Interface(replaced), [given]), Policy.BY_FLAGS
    )
    levels = weigh(source, real.after, run_target(real.after, source)).levels
    return not stored_by(source).left_open and not levels.any()


def _headline(outcome: Outcome) -> str:
    return outcome.message.partition("\n")[0]


def _why_unconfirmed(real: Outcome) -> str:
    if real.verdict is not Verdict.OK:
        return f"the real pass fails in another way: {real.verdict}: {_headline(real)}"
    if real.after is None:
        return "the real pass does not match it"
    return "the real pass rewrites it rightly, by other rules"
