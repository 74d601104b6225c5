"""Shrinks a failing case while it stays valid and fails in the same way."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ..interp.inputs import Input
from ..ir.cfg import Cfg
from ..ir.clone import clone
from ..ir.edit import has_effect, join_blocks, remove_dead_code, replace_uses
from ..ir.errors import NirfuzzError
from ..ir.nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Jump,
    Loop,
    Node,
    Shader,
    block_at,
    blocks,
    bodies,
    walk,
)
from ..ir.validator import validate
from .checker import Checker
from .oracle import Oracle
from .outcome import Outcome
from .pass_spec import PassCall
from .target import Target

_INPUTS = 32

_Edit = Callable[[], None]
_Edits = Callable[[Shader], Iterator[_Edit]]
"""Lists the edits of one kind that a shader allows. One of them is then applied to it."""


class Reducer:
    def __init__(self, target: Target, shader: Shader, failure: Outcome, seconds: float) -> None:
        self.target = target
        self.shader = shader
        self.failure = failure
        self._deadline = time.monotonic() + seconds

    def reduce(self) -> None:
        """Afterwards `shader` and `failure` are the smallest that were found in time."""
        while self._in_time():
            kinds = (_flatten_nodes, _drop_effects, _bypass_values, _drop_details)
            shrank = [self._shorten_chain(), *map(self._apply_all, kinds)]
            if not any(shrank):
                return

    def _in_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _try(self, shader: Shader, chain: Sequence[PassCall]) -> bool:
        wanted = self.failure
        given: list[Input] = [wanted.witness.input] if wanted.witness else []
        try:
            validate(shader)
            *_, last = Checker(self.target, Oracle(shader, 0, _INPUTS, given)).check(chain)
        except NirfuzzError:
            return False
        same = (last.verdict, last.pass_name, last.signature) == (
            wanted.verdict,
            wanted.pass_name,
            wanted.signature,
        )
        if not same or (shader is self.shader and len(last.chain) >= len(wanted.chain)):
            return False
        self.shader, self.failure = shader, last
        return True

    def _shorten_chain(self) -> bool:
        chain = self.failure.chain
        if any(self._try(self.shader, chain[:n] + chain[n + 1 :]) for n in range(len(chain) - 1)):
            return True
        before = self.failure.before
        return len(chain) > 1 and before is not None and self._try(clone(before), chain[-1:])

    def _apply_all(self, edits: _Edits) -> bool:
        shrank, position = False, 0
        while self._in_time():
            candidate = clone(self.shader)
            listed = list(edits(candidate))
            if position >= len(listed):
                break
            listed[position]()
            _tidy(candidate)
            if self._try(candidate, self.failure.chain):
                shrank = True
            else:
                position += 1
        return shrank


def _structured(shader: Shader) -> list[Function]:
    return [function for function in shader.functions if function.body and function.structured]


def _flatten_nodes(shader: Shader) -> Iterator[_Edit]:
    for function in _structured(shader):
        nested = (
            body
            for node in walk(function.body)
            if not isinstance(node, Block)
            for body in bodies(node)
        )
        for body in (function.body, *nested):
            for position, node in enumerate(body):
                if isinstance(node, If | Loop):
                    for kept in bodies(node) if isinstance(node, If) else ([], node.body):
                        yield partial(_replace_node, function, body, position, kept)


def _replace_node(function: Function, body: list[Node], position: int, kept: list[Node]) -> None:
    before, after = block_at(body, position - 1), block_at(body, position + 1)
    replacements: dict[Instr, Instr] = {}
    entries = (
        [(after, block_at(kept, -1)), (block_at(kept, 0), before)] if kept else [(after, None)]
    )
    for block, pred in entries:
        for phi in block.phis:
            block.instrs.remove(phi)
            if pred in phi.preds and pred:
                replacements[phi] = phi.srcs[phi.preds.index(pred)]
    renamed: dict[Block, Block] = {}
    body[:] = join_blocks(body[:position] + kept + body[position + 1 :], renamed)
    for block in blocks(function.body):
        jumps = [n for n, instr in enumerate(block.instrs) if isinstance(instr, Jump)]
        del block.instrs[jumps[0] + 1 if jumps else len(block.instrs) :]
        for phi in block.phis:
            phi.preds = [renamed.get(pred, pred) for pred in phi.preds]
    replace_uses(
        function, {phi: src for phi, src in replacements.items() if src not in replacements}
    )


def _drop_effects(shader: Shader) -> Iterator[_Edit]:
    effects = [
        (b, i)
        for f in _structured(shader)
        for b in blocks(f.body)
        for i in b.instrs
        if has_effect(i)
    ]

    def drop(chosen: list[tuple[Block, Instr]]) -> None:
        for block, instr in chosen:
            block.instrs.remove(instr)

    for size in (8, 3, 1):
        for start in range(0, len(effects) if len(effects) >= size else 0, size):
            yield partial(drop, effects[start : start + size])


def _bypass_values(shader: Shader) -> Iterator[_Edit]:
    """Replace a value by one of its own operands, or by a constant."""
    for function in _structured(shader):
        for block in reversed(blocks(function.body)):
            for instr in reversed(block.instrs):
                if not instr.width or isinstance(instr, Const | Deref) or has_effect(instr):
                    continue
                shape = (instr.bits, instr.width)
                others = [s for s in instr.srcs if (s.bits, s.width) == shape and s is not instr]
                others += [Const(*shape, [], (value,) * instr.width) for value in (0, 1)]
                for other in dict.fromkeys(others):
                    yield partial(_bypass, function, instr, other)


def _bypass(function: Function, instr: Instr, other: Instr) -> None:
    if other not in instr.srcs:
        block_at(function.body, 0).instrs.insert(0, other)
    replace_uses(function, {instr: other})


def _drop_details(shader: Shader) -> Iterator[_Edit]:
    if shader.float_controls:
        yield partial(setattr, shader, "float_controls", 0)
    yield from (partial(_remove_key, shader.options, option) for option in shader.options)
    for var in shader.all_variables():
        if var.initializer is not None:
            yield partial(setattr, var, "initializer", None)
    for instr in shader.instructions():
        if isinstance(instr, Alu) and instr.flags and not instr.op.float_flags:
            yield partial(setattr, instr, "flags", 0)


def _remove_key(table: dict[str, int], key: str) -> None:
    del table[key]


def _tidy(shader: Shader) -> None:
    """Mend what an edit broke, where that is easy, and delete what it left unused."""
    for function in _structured(shader):
        _mend(function)
        remove_dead_code(function)
    used = {i.callee for i in shader.instructions() if isinstance(i, Call)}
    shader.functions = [f for f in shader.functions if f in used or f is shader.entrypoint]
    variables = {i.var for i in shader.instructions() if isinstance(i, Deref)}
    shader.variables = [var for var in shader.variables if var in variables]
    for function in shader.functions:
        function.locals = [var for var in function.locals if var in variables]


def _mend(function: Function) -> None:
    cfg = Cfg(function)
    present = {instr for block in cfg.blocks for instr in block.instrs}
    zeros: list[Instr] = []

    def zero(like: Instr) -> Instr:
        zeros.append(Const(like.bits, like.width, [], (0,) * like.width))
        return zeros[-1]

    for node in walk(function.body):
        if isinstance(node, If) and node.condition not in present:
            node.condition = zero(node.condition)
        elif isinstance(node, Block):
            for phi in node.phis:
                sources = dict(zip(phi.preds, phi.srcs, strict=True))
                phi.preds = list(cfg.predecessors[node])
                phi.srcs = [sources.get(pred, phi) for pred in phi.preds]
            for instr in node.instrs:
                instr.srcs = [src if src in present else zero(src) for src in instr.srcs]
    cfg.blocks[0].instrs[:0] = zeros
