"""A quick way to tell whether a pass changed a shader."""

from dataclasses import fields
from operator import attrgetter

from .nodes import Block, Function, If, Instr, Loop, Shader, Variable, walk

_PARTS = {
    kind: attrgetter(
        *(field.name for field in fields(kind) if field.name not in ("owned", "cached_cfg"))
    )
    for kind in (Shader, Function, Variable, Block, Loop, *Instr.__subclasses__())
} | {If: attrgetter("condition", "then_body", "else_body", "hint")}


def fingerprint(shader: Shader) -> list[object]:
    """Equal before and after a pass only if the pass touched nothing.

    It holds the shader's objects by identity, so a pass that replaces one by its equal changes it.
    """
    parts: list[object] = []
    for stage in shader.stages:
        parts += (stage, *stage.all_variables(), *stage.functions)
    for function in (each for stage in shader.stages for each in stage.functions):
        for node in walk(function.body):
            parts += (node, *node.instrs) if isinstance(node, Block) else (node,)
    return [
        value.copy() if type(value) in (list, dict) else value
        for part in parts
        for value in _PARTS[type(part)](part)
    ]
