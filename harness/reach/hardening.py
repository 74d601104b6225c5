"""Makes a reduced case survive the passes that a driver runs before the guilty one.

Reduction leaves constants that would be folded, and code that would be removed as dead.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.flags import Mode
from ...ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    If,
    Instr,
    Intrinsic,
    Phi,
    Shader,
    Undef,
    block_at,
    blocks,
    walk,
)
from ...ir.types import Array
from ..reduction.tidy import Edit, dead_ends, defined

_SLOT_BYTES = 32
_DATA_ROLES = ("value", "data", "compare")


class _Scratchpad:
    """A buffer that the case did not have. Each use gets a slot of its own."""

    def __init__(self, shader: Shader) -> None:
        bound = (v.binding + 1 for s in shader.stages for v in s.variables if v.mode == Mode.SSBO)
        self._binding = max(*(stage.num_ssbos for stage in shader.stages), *bound, 0)
        self._slots = 0

    def _place(self, stage: Shader, builder: Builder) -> tuple[Instr, Instr]:
        stage.num_ssbos, self._slots = self._binding + 1, self._slots + 1
        return builder.const(32, self._binding), builder.const(32, _SLOT_BYTES * (self._slots - 1))

    def disguised(self, stage: Shader, builder: Builder, value: Instr) -> Instr:
        """Equal to the constant while the buffer holds zeros, which no pass can know."""
        bits = 32 if value.bits == 1 else value.bits
        place, shape = self._place(stage, builder), {"bits": bits, "width": value.width}
        loaded: Instr = builder.intrinsic("load_ssbo", *place, align_mul=_SLOT_BYTES, **shape)
        if value.bits == 1:
            loaded = builder.alu("ine", loaded, builder.const(32, *[0] * value.width))
        if isinstance(value, Const) and any(value.values):
            return builder.alu("ixor", loaded, builder.const(value.bits, *value.values))
        return loaded

    def store(self, stage: Shader, builder: Builder, value: Instr) -> None:
        value = builder.alu("b2i32", value) if value.bits == 1 else value
        builder.intrinsic("store_ssbo", value, *self._place(stage, builder), align_mul=_SLOT_BYTES)


def _is_data(user: Instr, position: int) -> bool:
    """Any other source of an intrinsic is an address, which must stay in bounds."""
    if isinstance(user, Intrinsic):
        return any(user.op.sources.get(role) == position for role in _DATA_ROLES)
    return isinstance(user, Alu | Phi)


def _hide_constants(stage: Shader, pad: _Scratchpad) -> Iterator[Edit]:
    def hidden(entry: Block, value: Instr, most: int | None = None) -> Instr:
        result = pad.disguised(stage, builder := Builder.detached(), value)
        if most is not None:
            result = builder.alu("umin", result, builder.const(value.bits, most))
        entry.instrs[:0] = builder.block.instrs
        return result

    def hide_source(entry: Block, user: Instr, position: int, most: int | None) -> None:
        user.srcs[position] = hidden(entry, user.srcs[position], most)

    def hide_condition(entry: Block, node: If) -> None:
        node.condition = hidden(entry, node.condition)

    for function in defined(stage):
        entry = block_at(function.body, 0)
        for node in walk(function.body):
            if isinstance(node, If) and isinstance(node.condition, Const | Undef):
                yield partial(hide_condition, entry, node)
            for user in node.instrs if isinstance(node, Block) else ():
                for position, src in enumerate(user.srcs):
                    most = _last_index(user) if position else None
                    is_free = most is not None or _is_data(user, position)
                    if is_free and isinstance(src, Const | Undef):
                        yield partial(hide_source, entry, user, position, most)


def _last_index(instr: Instr) -> int | None:
    if isinstance(instr, Deref) and instr.kind == "array":
        whole = instr.path()[-2].type
        return whole.length - 1 if isinstance(whole, Array) and whole.length > 1 else None
    return None


def _append(block: Block, builder: Builder) -> None:
    end = len(block.instrs) - bool(block.jump)
    block.instrs[end:end] = builder.block.instrs


def _store_unused(stage: Shader, pad: _Scratchpad) -> Iterator[Edit]:
    def store(block: Block, value: Instr) -> None:
        pad.store(stage, builder := Builder.detached(), value)
        _append(block, builder)

    unused = dead_ends(stage)
    for block in (block for function in defined(stage) for block in blocks(function.body)):
        for instr in block.instrs:
            if instr.width and instr in unused and not isinstance(instr, Const | Deref):
                yield partial(store, block, instr)


def _fill_empty_blocks(stage: Shader, pad: _Scratchpad) -> Iterator[Edit]:
    def fill(block: Block) -> None:
        pad.store(stage, builder := Builder.detached(), builder.const(32, 1))
        _append(block, builder)

    for function in defined(stage):
        inner = [b for node in function.body if not isinstance(node, Block) for b in blocks([node])]
        yield from (partial(fill, b) for b in inner if len(b.instrs) == bool(b.jump))


def hardened(shader: Shader, still_fails: Callable[[Shader], bool]) -> list[Shader]:
    """The hardest first, and last the shader itself. Each edit is kept only if it `still_fails`."""
    pad, versions = _Scratchpad(shader), [shader]
    for edits in (_store_unused, _hide_constants, _fill_empty_blocks):
        best, refused = versions[0], 0
        # An edit that is kept leaves the list. One on the scratchpad's own code is never tried.
        for _ in range(sum(1 for stage in best.stages for _ in edits(stage, pad))):
            candidate = clone(best)
            every = [edit for stage in candidate.stages for edit in edits(stage, pad)]
            for edit in islice(reversed(every), refused, refused + 1):
                edit()
            if still_fails(candidate):
                best = candidate
            else:
                refused += 1
        versions[:0] = [best] * (best is not versions[0])
    return versions
