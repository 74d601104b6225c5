"""All that the expansion of one instruction may depend on, besides the instruction."""

from functools import cached_property
from typing import NamedTuple

from ....ir.builder import Builder
from ....ir.flags import Mode
from ....ir.nodes import Instr, Variable
from ....ir.stages import Stage
from .code import Code, Count
from .windows import State, Window

FRAME_PREFIX = "frame "


class Setting(NamedTuple):
    """One stage's place in its pipeline, and the shapes of its windows."""

    stage: Stage | str
    number: int
    lanes: int
    """How many invocations of it run."""
    consumer: Stage | str | None = None
    vertices: int = 1
    """How many it can read."""
    input_rows: int = 1
    input_streams: int = 0
    """Of a geometry shader that feeds it."""
    streams: int = 0
    most_emitted: int = 0
    makes_points: bool = False

    @property
    def emitted_rows(self) -> int:
        """The first is read back from. Then each vertex has one for each stream, with a spare."""
        return 1 + (self.most_emitted + 1) * self.streams

    @property
    def passed_rows(self) -> int:
        return self.emitted_rows if self.streams else self.lanes

    @property
    def shares_outputs(self) -> bool:
        return self.stage == Stage.TESS_CTRL


def frame_modes(count: int) -> list[int]:
    """Those of the frame's own variables for so many stages: the state, then the windows."""
    return [Mode.SHADER_TEMP] * 2 + [Mode.SHARED, Mode.SHADER_TEMP] * count


class Site:
    """Where an expansion is written, with the windows of its stage."""

    def __init__(self, builder: Builder, setting: Setting, variables: list[Variable]) -> None:
        """`variables` are the frame's own."""
        self.code, self.builder, self.setting = Code(builder), builder, setting
        own = 2 + 2 * setting.number
        self.state = State(self.code, Window(variables[0]))
        self.inputs = Window(variables[own - 2 if setting.number else 1], setting.input_rows)
        self.passed = Window(variables[own], setting.passed_rows)
        """What the next stage reads."""
        self.published = Window(variables[own + 1], setting.emitted_rows)
        """What goes beyond the shaders. Each invocation has its own, but for those of a patch."""
        if setting.shares_outputs:
            self.published = self.passed

    @cached_property
    def lane(self) -> Count:
        """Ask for it first outside any branch."""
        return self.builder.intrinsic("load_local_invocation_index")

    def row_of(self, vertex: Count) -> Count:
        """In the window of inputs."""
        streams = self.setting.input_streams
        return self.code.sum(1, vertex, streams) if streams else vertex

    def truth(self, word: Instr, bits: int) -> Instr:
        """A word that is all zeros or all ones, as a boolean of this size."""
        return self.code("ine", word, 0) if bits == 1 else word
