"""A source as one target takes it, and the chains that it can run there."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, reduce
from itertools import takewhile

from ...ir.clone import clone
from ...ir.errors import UnsupportedError
from ...ir.loop_forms import add_continue_constructs
from ...ir.nodes import Shader
from ...ir.traits import Trait, traits_of
from ..model.outcome import Outcome
from ..model.pass_spec import Chain, PassCall, PassSpec
from ..model.step import QUICK, ChainRequest, CheckSettings, Step
from ..model.target import ChainRunner, NotAcceptedError, Target
from ..passes.catalogue import CATALOGUE, LOWERINGS
from ..passes.declaring import LATE_FORMS


def _made_by(specs: Iterable[PassSpec]) -> Trait:
    """What they leave, of the forms that only a driver's last passes take."""
    return reduce(Trait.__or__, (spec.adds for spec in specs), Trait.NONE) & LATE_FORMS


def _undoes(lowering: PassSpec, spec: PassSpec) -> bool:
    """Whether it could run only if the work of the passes right before `spec` were undone."""
    return bool(lowering.rejects & _made_by(CATALOGUE.get(n, spec) for n, _ in spec.runs_after))


@lru_cache(maxsize=1 << 14)
def _preparation(target: Target, spec: PassSpec, before: int) -> tuple[Chain, int] | str:
    """The lowerings that must come first and the traits after the pass, or why it cannot run.

    Traits are plain numbers here, as a `Flag` is slow to hash.
    """
    if spec.name not in target.passes:
        return target.why_not(spec.name)
    lowerings: Chain = ()
    while blocking := Trait(before) & spec.rejects:
        lowering = LOWERINGS.get(next(iter(blocking)))
        if lowering is None or lowering.name not in target.passes or _undoes(lowering, spec):
            return f"{spec.name} does not accept {blocking.describe()}"
        lowering = target.passes[lowering.name] if target.origin else lowering
        if isinstance(found := _preparation(target, lowering, before), str):
            return found
        lowerings, before = (*lowerings, *found[0], lowering.with_defaults()), found[1]
    return lowerings, (Trait(before) & ~spec.removes | spec.adds).value


@lru_cache(maxsize=1024)
def _prerequisites(target: Target, spec: PassSpec) -> Chain:
    """The passes that a user wants right before it, each after its own."""
    calls: list[PassCall] = []
    for name, given in spec.runs_after:
        if earlier := target.passes.get(name):
            calls += [*_prerequisites(target, earlier), earlier.with_arguments(given)]
    return tuple(calls)


def _ends_with(chain: Chain, needed: Chain) -> bool:
    """With other arguments, such as a filter, a pass may leave some of its work undone."""
    made = _made_by(call.spec for call in needed)
    harmless = (spec for spec in LOWERINGS.values() if not spec.removes & made)
    between = {spec.name for spec in (*(call.spec for call in needed), *harmless)}
    return set(needed) <= set(takewhile(lambda call: call.spec.name in between, reversed(chain)))


def _with_prerequisites(target: Target, chain: Chain) -> Iterator[PassCall]:
    """A chain that has been planned once, as that of a case file has, stays as it is."""
    for place, call in enumerate(chain):
        needed = _prerequisites(target, call.spec) if call.spec.runs_after else ()
        if needed and not _ends_with(chain[:place], needed):
            yield from needed
        yield call


def _unsuited(spec: PassSpec) -> str:
    if spec.links:
        return f"{spec.name} links two stages: give both to `nirfuzz pipeline`"
    return f"{spec.name} is only for {', '.join(sorted(spec.stages)).lower()} shaders"


class Subject:
    """Plans and runs chains on one source. It judges nothing."""

    def __init__(self, target: Target, shader: Shader) -> None:
        self.target = target
        traits = traits_of(shader)
        if Trait.PLAIN_CONTINUES in traits & target.rejects:
            add_continue_constructs(shader := clone(shader))
            traits = traits_of(shader)
        self.shader = shader
        self.traits = traits.value
        self.stages = tuple(stage.stage for stage in shader.stages)
        self._plans: dict[Chain, Chain] = {}

    @cached_property
    def runner(self) -> ChainRunner:
        return self.target.load(self.shader)

    def traits_after(self, spec: PassSpec, traits: int) -> int | None:
        """`None` if the pass cannot run on a shader that may have these."""
        if not spec.suits(self.stages):
            return None
        for earlier in _prerequisites(self.target, spec) if spec.runs_after else ():
            if isinstance(found := _preparation(self.target, earlier.spec, traits), str):
                return None
            traits = found[1]
        found = _preparation(self.target, spec, traits)
        return None if isinstance(found, str) else found[1]

    def plan(self, chain: Iterable[PassCall], looks: bool = True) -> Chain:
        """`chain`, with the lowerings that its passes require put in front of them.

        Before it refuses a pass, it `looks` at the real shader there. Chains that nirfuzz makes up
        are not worth that time.
        """
        if (planned := self._plans.get(chain := tuple(chain))) is None:
            calls: list[PassCall] = []
            traits = self.traits
            for call in _with_prerequisites(self.target, chain):
                if not call.spec.suits(self.stages):
                    raise NotAcceptedError(_unsuited(call.spec))
                if call.spec.unused and (lacked := call.lacked_effects):
                    raise NotAcceptedError(f"this Mesa's {call.spec.name} has no '{lacked[0]}'")
                found = _preparation(self.target, call.spec, traits)
                if (
                    isinstance(found, str)
                    and looks
                    and calls
                    and call.spec.name in self.target.passes
                ):
                    found = _preparation(self.target, call.spec, self._real_traits(calls, traits))
                if isinstance(found, str):
                    raise NotAcceptedError(found)
                lowerings, traits = found
                calls += lowerings
                calls.append(call)
            planned = self._plans[chain] = tuple(calls)
        return planned

    def _real_traits(self, calls: Sequence[PassCall], possible: int) -> int:
        """A pass's `adds` is only what it may add, so this runs `calls` and looks."""
        steps = self.run(calls)
        if steps and steps[-1].failure:
            # The chain ends at that failure, which a skip would hide.
            return 0
        results = [step.result for step in steps if step.result]
        try:
            return possible & traits_of(results[-1]() if results else self.shader).value
        except UnsupportedError:
            return possible

    def expect(self, requests: Iterable[ChainRequest]) -> None:
        """These are about to run. A refusal shows when one does."""
        with suppress(NotAcceptedError):
            self.runner.expect(ChainRequest(self.plan(chain), given) for chain, given in requests)

    def clock(self) -> float:
        """Seconds, in which a chain's failure passes when it is asked for, whenever it ran."""
        runner = vars(self).get("runner")
        return time.monotonic() - (runner.seconds_ahead if runner else 0)

    def run(self, planned: Sequence[PassCall], settings: CheckSettings = QUICK) -> list[Step]:
        return self.runner.run(ChainRequest(tuple(planned), settings))

    def transform(
        self, chain: Sequence[PassCall], settings: CheckSettings = QUICK
    ) -> Shader | Outcome:
        """The shader after `chain`, or the failure that stopped it."""
        planned = self.plan(chain)
        steps = self.run(planned, settings)
        if steps and (failure := steps[-1].failure):
            return Outcome.of(failure, planned[: len(steps)])
        results = [step.result for step in steps if step.result]
        return results[-1]() if results else self.shader
