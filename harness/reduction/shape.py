"""The shape of a failure: the unusual things in its shader, each as a word.

The reducer replaces all that it can by plain code, so what is left of a case hints at its cause.
A word that starts with `+` is a detail. A known-defects file need not list those.
"""

import re
from collections.abc import Iterator
from typing import Final, TypeAlias

from ...ir.cfg import Cfg
from ...ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Shader,
    Tex,
    Undef,
    blocks,
    walk,
)
from ...ir.types import Matrix, Vector
from ..check.failing import Failing
from ..model.facts import Kind
from ..model.outcome import Outcome
from ..passes.catalogue import is_made_of_rules
from ..passes.composites import RUNS

Shape: TypeAlias = frozenset[str]

PLAIN_OPS: Final = ("iadd", "ine", "ult", "mov")
"""The reducer turns every opcode that it can into one of these."""

_UNREACHABLE, _FUNCTIONS, _UNREDUCED = "+unreachable", "+functions", "+unreduced"
OLD: Final = "+old"
"""Marks a failure that the campaign's release has too."""
_OF_A_CRASH = frozenset({_UNREACHABLE, _FUNCTIONS, _UNREDUCED, OLD})
_LOSS_OF_A_FLAG = re.compile(r"a (coherent|volatile) \w+ is |the pass drops a float flag")
"""A pass that forgets a flag does so for whichever operation has it."""
_MOST_GENERAL_PARAMETERS = 8
"""A pass with more is a bundle of lowerings, each with its own switch."""
PLAIN: Final = "plain"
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


def without_details(shape: Shape) -> Shape:
    return frozenset(word for word in shape if not word.startswith("+"))


def with_hidden_branch(shape: Shape) -> Shape:
    """A loop's exit is a branch, so a reduced loop does not say whether it needs another."""
    return shape | {"+branch"} if "loop" in shape else shape


def only_moves_stage_values(shape: Shape) -> bool:
    """Reading an input and writing an output are as plain in a stage as a buffer is elsewhere."""
    return without_details(shape) <= {"function", "output"}


def goes_by_its_signature(shape: Shape) -> bool:
    return shape <= _OF_A_CRASH


def needs_unreachable_code(shape: Shape) -> bool:
    """Mesa's validator lets such code through, and many passes are not written for it."""
    return _UNREACHABLE in shape and _UNREDUCED not in shape


def shape_of(failing: Failing, is_reduced: bool) -> Shape:
    """A failure whose signature is good enough to go by has only the words for odd structure."""
    outcome, facts = failing.outcome, failing.outcome.facts
    is_of_a_value = facts and all(kind != Kind.TRIPS for kind, *_ in facts.numbers)
    is_of_rules = any(map(is_made_of_rules, (outcome.pass_name, *RUNS.get(outcome.pass_name, ()))))
    is_general = _LOSS_OF_A_FLAG.match(outcome.signature) and not is_of_rules
    if is_of_a_value or is_general:
        return frozenset()
    shader = outcome.before or failing.shader
    if outcome.witness is None:
        return _shape_of_a_crash(shader, is_reduced)
    return _shape_of_a_run(shader, is_reduced) | frozenset(_details(shader, outcome, is_reduced))


def _functions(shader: Shader) -> list[Function]:
    return [function for stage in shader.stages for function in stage.functions if function.body]


def _shape_of_a_crash(shader: Shader, is_reduced: bool) -> Shape:
    functions = _functions(shader)
    words = [_FUNCTIONS] * (len(functions) > len(shader.stages))
    return frozenset([*words, *_of_unreachable_code(shader, is_reduced)])


def _of_unreachable_code(shader: Shader, is_reduced: bool) -> Iterator[str]:
    if any(map(_has_unreachable_code, _functions(shader))):
        yield from [_UNREACHABLE] if is_reduced else [_UNREACHABLE, _UNREDUCED]


def _has_unreachable_code(function: Function) -> bool:
    """An empty block at the end of a list is no code: every list must end in a block."""
    graph = Cfg(function)
    lost = set(graph.blocks) - set(graph.reverse_postorder)
    nested = (node for node in walk(function.body) if not isinstance(node, Block))
    entries = (node.body[0] if isinstance(node, Loop) else node.then_body[0] for node in nested)
    return any(block.instrs for block in lost) or not lost.isdisjoint(entries)


def _details(shader: Shader, outcome: Outcome, is_reduced: bool) -> Iterator[str]:
    yield from _of_unreachable_code(shader, is_reduced)
    kinds = {type(node) for function in _functions(shader) for node in walk(function.body)}
    if If in kinds and not (Loop in kinds and is_reduced):
        yield "+branch"
    if outcome.witness and outcome.witness.input.aliases:
        yield "+aliased"
    for instr in shader.instructions():
        yield from ["+wide"] * (instr.width > 4)
        if isinstance(instr, Deref) and not all(isinstance(s, Const) for s in instr.srcs[1:]):
            yield "+indirect"
    spec, arguments = outcome.chain[-1].spec, outcome.chain[-1].arguments
    if len(spec.parameters) > _MOST_GENERAL_PARAMETERS:
        settings = zip(spec.parameters, arguments, spec.with_defaults().arguments, strict=True)
        yield from (f"+{name}" for name, given, default in settings if given != default)


def _shape_of_a_run(shader: Shader, is_reduced: bool) -> Shape:
    words = {word for instr in shader.instructions() for word in _words(instr)}
    if sum(bool(function.body) for function in shader.functions) > 1:
        words.add("functions")
    loops = [node for f in _functions(shader) for node in walk(f.body) if isinstance(node, Loop)]
    if loops and is_reduced:
        words -= _COUNTER_OPS
    if any(sum(map(_breaks, blocks(loop.body))) > 1 for loop in loops):
        words.add("exits")
    if not words or not is_reduced:
        words.add(PLAIN)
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
