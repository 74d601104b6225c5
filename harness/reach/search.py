"""Finds the reach of one reduced failure."""

import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Final

from ...ir.errors import NirfuzzError
from ...ir.nodes import Shader
from ...ir.stages import Stage
from ...ir.validator import validate
from ..check.checker import Checker
from ..check.failing import Failing
from ..check.oracle import Oracle
from ..check.pipelines import chain_of_those_that_run, steps_in_a_driver
from ..check.replay import REPLAY_INPUTS
from ..check.subject import Subject
from ..importing.reader import ImportOptions, import_spirv
from ..importing.whole_pipelines import completed, require_usual_limits
from ..model.driver import StageSource, Trace
from ..model.outcome import Outcome
from ..model.pass_spec import PassCall
from ..model.reach import Reach, Reached
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.front_end import WAYS_IN, needs_raw_import
from ..passes.lists import saved_chain
from ..support.spirv_tools import as_vulkan_glsl, assemble, require_programs, require_valid
from ..targets.registry import drivers_beside, open_target
from .hardening import hardened
from .spelling import as_assembly

USUAL_SECONDS: Final = 6

_Modules = Sequence[StageSource]
_REFUSALS = NirfuzzError, NotAcceptedError


def _is_the_same(outcome: Outcome, failing: Failing) -> bool:
    """A driver's frames differ from the bridge's, so only the start of a signature counts."""
    own = failing.outcome
    if (outcome.pass_name, outcome.verdict) != (own.pass_name, own.verdict):
        return False
    ends = (each.signature.partition(" in ")[0] for each in (outcome, own))
    return own.verdict is Verdict.MISCOMPILE or len(set(ends)) == 1


def _showing(modules: _Modules, reached: Reached) -> Reached:
    spirv = {each.stage.lower(): b64encode(each.spirv).decode() for each in modules}
    with suppress(NirfuzzError):
        glsl = {each.stage.lower(): as_vulkan_glsl(each.spirv) for each in modules}
        reached = replace(reached, glsl=glsl)
    return replace(reached, spirv=spirv)


class ReachFinder:
    """For the failures of one target. It holds that target's drivers open."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._resources = ExitStack()
        self._deadline = 0.0

    @cached_property
    def _drivers(self) -> list[Target]:
        names = drivers_beside(self._target)
        return [self._resources.enter_context(open_target(name)) for name in names]

    @property
    def _in_time(self) -> bool:
        return time.monotonic() < self._deadline

    def find(self, failing: Failing, seconds: float = USUAL_SECONDS) -> Reached:
        """After `seconds`, each driver gets just one attempt, and no chain is tried."""
        self._deadline = time.monotonic() + seconds
        try:
            require_programs("spirv-as", "spirv-val", "spirv-cross")
            return self._search(failing)
        except (NirfuzzError, OSError) as error:
            return Reached(obstacle=str(error), settles=[])

    def _search(self, failing: Failing) -> Reached:
        try:
            versions = self._versions(failing)
        except _REFUSALS as refusal:
            return Reached(obstacle=str(refusal))
        traces: list[Trace] = []
        shown = {
            driver.driver.name: modules
            for driver in self._drivers
            if driver.driver and (modules := self._inside(driver, versions, failing, traces))
        }
        if own := self._target.driver:
            shown = {own.name: failing.outcome.sources} | shown
        if shown:
            return _showing(next(iter(shown.values())), Reached(Reach.DRIVER, sorted(shown)))
        settles = [Reach.DRIVER] * bool(self._drivers and self._in_time) + [Reach.FRONT_END]
        for modules in versions:
            with suppress(*_REFUSALS):
                if reached := self._through_a_chain(modules, failing, traces[:1]):
                    return _showing(modules, replace(reached, settles=[*settles]))
        if not self._in_time:
            return Reached(obstacle="time ran out", settles=[])
        return Reached(obstacle="its SPIR-V does not fail", settles=[*settles])

    def _versions(self, failing: Failing) -> list[_Modules]:
        def still_fails(shader: Shader) -> bool:
            with suppress(*_REFUSALS):
                validate(shader)
                return self._in_time and self._recurs(failing.oracle(shader), failing)
            return False

        # Most cases that SPIR-V cannot say end here, before any work.
        as_assembly(failing.shader)
        shaders = [failing.shader] if self._target.driver else hardened(failing.shader, still_fails)
        versions, refusals = list[_Modules](), []
        for shader in shaders:
            try:
                texts = as_assembly(shader).items()
                modules = [StageSource(Stage(stage), assemble(text)) for stage, text in texts]
                for module in modules:
                    require_valid(module.spirv)
            except NirfuzzError as refusal:
                refusals.append(refusal)
            else:
                versions.append(modules)
        if not versions:
            raise refusals[-1]
        return versions

    def _recurs(self, oracle: Oracle, failing: Failing) -> bool:
        *_, last = Checker(self._target, oracle).check(failing.outcome.chain)
        return _is_the_same(last, failing)

    def _inside(
        self, driver: Target, versions: Sequence[_Modules], failing: Failing, traces: list[Trace]
    ) -> _Modules | None:
        assert driver.driver
        name = failing.outcome.pass_name
        # Its order of passes is of use even if it never calls this one.
        for modules in versions if name in driver.passes else versions[: not traces]:
            with suppress(*_REFUSALS):
                traces.append(trace := driver.compile(whole := completed(modules, driver.driver)))
                require_usual_limits(trace)
                if any(_is_the_same(o, failing) for o in steps_in_a_driver(driver, trace, {name})):
                    return whole
            if not self._in_time:
                break
        return None

    def _through_a_chain(
        self, modules: _Modules, failing: Failing, traces: Sequence[Trace]
    ) -> Reached | None:
        own = failing.outcome.chain
        importing = ImportOptions(is_raw=needs_raw_import(",".join(map(str, own))))
        stages = [import_spirv(each.spirv, self._target, importing) for each in modules]
        for producer, consumer in pairwise(stages):
            producer.consumer = consumer
        for stage in stages:
            stage.options = stage.options | failing.shader.options
        subject = Subject(self._target, stages[0])
        for way in self._ways_in(subject, own[-1].spec.name, traces):
            if not self._in_time:
                break
            with suppress(*_REFUSALS):
                steps = subject.run(planned := subject.plan(way)) if way else []
                if any(step.failure for step in steps):
                    continue
                results = [step.result for step in steps if step.result]
                state = results[-1]() if results else stages[0]
                if self._recurs(Oracle(state, 0, REPLAY_INPUTS), failing):
                    passes = ",".join(map(str, (*(planned if way else ()), *own)))
                    return Reached(Reach.FRONT_END, passes=passes, options=failing.shader.options)
        return None

    def _ways_in(
        self, subject: Subject, goal: str, traces: Sequence[Trace]
    ) -> Iterator[Sequence[PassCall]]:
        """A few short chains, and then a driver's own, up to its first call of the pass."""
        for text in WAYS_IN:
            with suppress(NirfuzzError):
                yield saved_chain(text, self._target) if text else ()
        for names in (trace.passes for trace in traces):
            earlier = names[: names.index(goal)] if goal in names else names
            yield chain_of_those_that_run(dict.fromkeys(earlier), subject)

    def close(self) -> None:
        self._resources.close()
