"""A real driver of a built Mesa tree, as a target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ....generators.spirv.assembly import NotExpressibleError
from ....generators.spirv.writer import write_spirv
from ....ir.nodes import Shader
from ....ir.stages import Stage
from ...model.driver import FRONT_END, UNTRACED, WHOLE_DRIVER, StageSource, Trace, with_driver
from ...model.pass_spec import PassSpec
from ...model.step import ChainRequest, Step
from ...model.target import ChainRunner, NotAcceptedError, Target
from ...passes.catalogue import BY_ANY_NAME
from ...passes.declaring import undeclared_pass
from ...support.spirv_tools import RejectedError, assemble
from ..mesa.target import MesaTarget
from .home import load_driver
from .host import Host


def _spec_for(name: str) -> PassSpec:
    """The driver gives the arguments, and sees to the preconditions."""
    spec = BY_ANY_NAME.get(name) or undeclared_pass(name, name, in_default_set=False)
    return PassSpec(name, calls=spec.calls, in_default_set=name == WHOLE_DRIVER)


class _Pipeline(ChainRunner):
    """One shader, as SPIR-V."""

    def __init__(self, target: Target, shader: Shader) -> None:
        self._target = target
        try:
            self._sources = [
                StageSource(Stage(stage.stage), assemble(write_spirv(stage)))
                for stage in shader.stages
            ]
        except (NotExpressibleError, RejectedError) as error:
            advice = "a file of GLSL or SPIR-V goes to a driver with `nirfuzz pipeline`"
            raise NotAcceptedError(f"{error}; {advice}") from error
        self.words = b"".join(source.spirv for source in self._sources)

    def run(self, request: ChainRequest) -> list[Step]:
        raise NotAcceptedError(f"{self._target.name} runs its own passes, and no others")

    def sources(self) -> Sequence[StageSource]:
        return self._sources

    @cached_property
    def _trace(self) -> Trace:
        return self._target.compile(self._sources)

    def trace(self) -> Trace:
        return self._trace


class DriverTarget(Target):
    """Its passes are all that the driver's code calls, and three names that stand for more."""

    can_inherit_damage = True

    def __init__(self, tree: str, driver: str) -> None:
        self._tree, self._built = MesaTarget(tree), load_driver(tree, driver)
        self.name, self.driver = with_driver(tree, driver), self._built.driver
        self.description = f"{driver} of {self._tree.description}"
        self.origin = self._tree.origin and replace(self._tree.origin, extra_passes={})
        self.honours_preserve_flags = self._tree.honours_preserve_flags
        names = (WHOLE_DRIVER, FRONT_END, UNTRACED, *self._built.passes)
        self.passes, self.unavailable = {name: _spec_for(name) for name in names}, {}
        options = self._tree.manifest.options
        self._host = Host(tree, self._built, self._tree.client.dialect, options)

    @property
    def build(self) -> str:
        return self._built.build

    @property
    def release(self) -> str:
        return with_driver(self._tree.release, self._built.driver.name)

    @property
    def target_seconds(self) -> float:
        return self._host.process.busy_seconds

    def knows(self, name: str) -> bool:
        return self._tree.knows(name)

    def lend_names(self) -> None:
        self._tree.lend_names()

    def why_not(self, pass_name: str) -> str:
        return f"{self.name} never calls {pass_name}"

    def load(self, shader: Shader) -> ChainRunner:
        return _Pipeline(self, shader)

    def compile(self, sources: Sequence[StageSource]) -> Trace:
        return self._host.compile(sources, self.passes)

    def close(self) -> None:
        self._host.process.close()
        self._tree.close()
