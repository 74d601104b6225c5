"""What a shader owns, and the analyses that it caches from one pass to the next."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeAlias

from .cfg import Cfg
from .nodes import Block, Function, If, Owned, Shader, walk

Pass: TypeAlias = Callable[[Shader], bool | None]
"""Changes a valid shader in place, and returns whether it changed anything."""


def reachable(shader: Shader) -> Iterator[Owned]:
    yield from shader.variables
    for function in shader.functions:
        yield from (function, function.end_block, *function.locals)
        for node in walk(function.body):
            yield node
            if isinstance(node, Block):
                yield from node.instrs
            elif isinstance(node, If):
                yield node.use


def adopt(shader: Shader) -> None:
    """Make the shader own all that is in it now."""
    shader.owned.update(dict.fromkeys(reachable(shader)))


def cfg_of(function: Function) -> Cfg:
    """The function's control-flow graph, computed only if no earlier pass has left it."""
    if function.cached_cfg is None:
        function.cached_cfg = Cfg(function)
    return function.cached_cfg


def nir_pass(
    *, keeps_control_flow: bool = False, keeps_barriers: bool = False
) -> Callable[[Pass], Pass]:
    """Declare a pass. The shader keeps what the pass unlinks, until a sweep.

    With `keeps_control_flow`, the pass promises to add, remove and relink no block, so that cached
    control-flow graphs stay valid. With `keeps_barriers`, it promises that the same barriers run.
    The harness checks both promises.
    """

    def declare(function: Pass) -> Pass:
        @wraps(function)
        def run(shader: Shader) -> bool | None:
            adopt(shader)
            progress = function(shader)
            if not keeps_control_flow:
                for changed in shader.functions:
                    changed.cached_cfg = None
            return progress

        vars(run).update(is_nir_pass=True, keeps_barriers=keeps_barriers)
        return run

    return declare
