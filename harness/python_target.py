"""Passes written in Python as a target."""

from collections.abc import Callable, Mapping
from typing import Final

from ..ir.nodes import Shader
from .catalogue import CATALOGUE
from .target import ChainRunner, Target

PythonPass = Callable[[Shader], bool | None]

PYTHON_TARGETS: Final[dict[str, Mapping[str, PythonPass]]] = {"builtin": {}}


class PythonTarget(Target):
    def __init__(self, name: str, functions: Mapping[str, PythonPass]) -> None:
        self.name = self.description = name
        self.passes = {name: CATALOGUE[name] for name in functions}
        self.unavailable = {}

    def knows(self, name: str) -> bool:
        return True

    def load(self, shader: Shader) -> ChainRunner:
        raise NotImplementedError
