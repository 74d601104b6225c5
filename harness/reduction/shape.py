"""The shape of a wrong result: the unusual things in its shader, each as a word.

The reducer replaces all that it can by plain code, so what is left of a case hints at its cause.
"""

import re
from collections.abc import Iterator
from typing import Final, TypeAlias

from ...ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Tex,
    Undef,
    blocks,
    walk,
)
from ...ir.types import Matrix, Vector
from ..check.failing import Failing
from ..model.facts import Kind

Shape: TypeAlias = frozenset[str]

PLAIN_OPS: Final = ("iadd", "ine", "ult", "mov")
"""The reducer turns every opcode that it can into one of these."""

_PLAIN = "plain"
"""Stands for the lack of other words, so that a bare shape does not explain every other."""
_GLUE = re.compile(r"mov|vec\d+|b2[ifb]\d+")
_COUNTER_OPS = frozenset({"ilt", "ige", "uge", "ieq", "isub"})
_FAMILIES = (
    (re.compile(r"[iu]2[iu]\d+"), "i2i"),
    (re.compile(r"([fiu]2[fiu])\d+(.*)"), r"\1\2"),
    (re.compile(r"(fdot|b\d*(?:all|any)_[a-z]+)\d+(.*)"), r"\1\2"),
)
"""Opcodes that differ only in a size or a width."""


def explains(known: Shape, other: Shape) -> bool:
    """Whether a case of the `other` shape may be the `known` defect, with more around it."""
    return known <= other


def shape_of(failing: Failing, is_reduced: bool) -> Shape:
    """Empty for a failure that has a signature good enough to go by."""
    facts = failing.outcome.facts
    is_of_a_value = facts and all(kind != Kind.TRIPS for kind, *_ in facts.numbers)
    if failing.outcome.witness is None or is_of_a_value:
        return frozenset()
    shader = failing.outcome.before or failing.shader
    words = {word for instr in shader.instructions() for word in _words(instr)}
    if sum(bool(function.body) for function in shader.functions) > 1:
        words.add("functions")
    functions = (function for stage in shader.stages for function in stage.functions)
    loops = [node for f in functions for node in walk(f.body) if isinstance(node, Loop)]
    if loops and is_reduced:
        words -= _COUNTER_OPS
    if any(sum(map(_breaks, blocks(loop.body))) > 1 for loop in loops):
        words.add("exits")
    if not words or not is_reduced:
        words.add(_PLAIN)
    if loops and any(map(_is_near_a_wrap, shader.every(Const))):
        words.add("large")
    return frozenset(words | {"loop"} if loops else words)


def _is_near_a_wrap(constant: Const) -> bool:
    return constant.bits > 1 and max(constant.values) >> constant.bits - 2 > 0


def _breaks(block: Block) -> bool:
    return block.jump is not None and block.jump.kind == "break"


def _words(instr: Instr) -> Iterator[str]:
    if isinstance(instr, Alu):
        if (name := instr.op.name) not in PLAIN_OPS and not _GLUE.fullmatch(name):
            matches = ((pattern.fullmatch(name), family) for pattern, family in _FAMILIES)
            yield next((found.expand(family) for found, family in matches if found), name)
    elif isinstance(instr, Intrinsic):
        if instr.op.action == "subgroup":
            yield instr.op.name
        elif instr.op.action not in ("load", "store"):
            yield instr.op.action
    elif isinstance(instr, Deref):
        if instr.kind in ("cast", "ptr_as_array"):
            yield "cast"
        elif instr.srcs and isinstance(parent := instr.srcs[0], Deref):
            yield from {Vector: ["element"], Matrix: ["column"]}.get(type(parent.type), [])
    elif isinstance(instr, Jump) and instr.kind != "break":
        yield instr.kind
    elif isinstance(instr, Tex | Undef):
        yield type(instr).__name__.lower()
