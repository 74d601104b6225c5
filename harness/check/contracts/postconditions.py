"""A lowering leaves none of what it was asked to remove, and removes nothing that it was not."""

from collections import Counter
from collections.abc import Mapping

from ....ir.nodes import Shader
from ....ir.traits import traits_of
from ...model.outcome import Outcome
from ...model.pass_spec import PassCall, PassSpec
from ...passes.catalogue import CATALOGUE
from ..jobs import JOBS
from ..jobs.order import Demand, Form, Order
from .contract import Contract, Evidence, breach


class Postconditions(Contract):
    """Its term `jobs` names those of `JOBS` that the pass has. Runs cannot show either fault.

    With its default arguments, it must also leave none of the traits that it `removes`.
    """

    terms = ("jobs",)

    def binds(self, spec: PassSpec) -> bool:
        return "postconditions" in spec.contracts or bool(spec.removes)

    def judge(self, evidence: Evidence) -> Outcome | None:
        # Reading a result costs as much as all its other checks.
        if evidence.live is None or not evidence.live.settings.is_thorough:
            return None
        call, options = evidence.chain[-1], evidence.oracle.shader.options
        # A Python pass that has the name of one of Mesa's lacks the arguments that say what to do.
        if CATALOGUE.get(call.spec.name, call.spec).parameters and not call.spec.parameters:
            return None
        is_plain = call == call.spec.with_defaults()
        if (
            is_plain
            and call.spec.removes
            and (left := call.spec.removes & traits_of(evidence.after))
        ):
            return breach(f"the pass leaves {left.describe()}, which it is to lower")
        if "postconditions" not in call.spec.contracts:
            return None
        sides = evidence.before, evidence.after
        before, after = (_forms(side, evidence.before, call, options) for side in sides)
        for name, demand in sorted(after):
            if demand is Demand.GOES:
                return breach(f"the pass leaves {name}, which it is to lower")
        for name, demand in sorted(before - after):
            if demand is Demand.STAYS:
                return breach(f"the pass lowers {name}, which it is to leave")
        return None


def _forms(
    shader: Shader, source: Shader, call: PassCall, options: Mapping[str, int]
) -> Counter[Form]:
    names = call.spec.contracts["postconditions"]["jobs"]
    assert isinstance(names, frozenset)
    return Counter(
        form
        for stage in shader.stages
        if stage.stage in call.spec.stages
        for name in names
        for form in JOBS[name](Order(stage, call.named_arguments, options, call.has_effect, source))
    )


CONTRACT = Postconditions()
