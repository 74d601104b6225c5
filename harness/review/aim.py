"""Works out where a campaign must go to exercise a change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ...generators.options import DRAWN_OPTIONS
from ...generators.vocabulary import Vocabulary
from ..targets.mesa.tracing import Block
from .c_source import Definition
from .changed_code import ChangedCode, Place

LINES_BEFORE, LINES_AFTER = 12, 4
_FAR_STEPS = 4
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-fA-F]+|\d+\.\d*|\d+)[uUlLfF]*(?![\w.])")
_CONDITIONAL = re.compile(r"\s*#\s*(?:if|el|endif)")
OPTION = re.compile(r"options\s*->\s*(\w+)")
_ON_A_CHANGED_LINE, _IN_A_CHANGED_FUNCTION, _ON_THE_WAY = 8.0, 1.0, 0.2


@dataclass(frozen=True)
class Aim:
    """All that a worker needs to steer toward a change."""

    priors: Mapping[str, float]
    """The passes to run, each with how likely it seems to reach the change."""
    slots: tuple[int, ...] = ()
    """Those of the blocks that lead to the change."""
    weights: tuple[float, ...] = ()
    """For each of them, how much it matters."""
    lines: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each changed line, the positions in `slots` of the blocks that run it."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    options: tuple[str, ...] = ()
    """Compiler options that the changed code asks about."""
    rules: tuple[str, ...] = ()
    """The rules whose search sides are wanted."""
    operations: tuple[str, ...] = ()
    """Opcodes and intrinsics that are new or changed."""


def blocks_to_watch(
    code: ChangedCode, blocks: Sequence[Block]
) -> tuple[tuple[int, ...], tuple[float, ...], dict[str, tuple[int, ...]]]:
    """The `slots`, `weights` and `lines` of an aim."""
    on_the_way = {definition.name for definition in code.steps}
    changed = {function.name for function in code.functions}
    kept = [block for block in blocks if block.function in on_the_way]
    at: dict[tuple[str, int], list[int]] = defaultdict(list)
    for position, block in enumerate(kept):
        for place in block.lines:
            at[place].append(position)
    lines = {
        line.key: tuple({n for p in line.places for n in _blocks_of(p, code, at)})
        for line in code.lines
    }
    weights = [_IN_A_CHANGED_FUNCTION if b.function in changed else _ON_THE_WAY for b in kept]
    for position in (n for positions in lines.values() for n in positions):
        weights[position] = _ON_A_CHANGED_LINE
    return tuple(block.slot for block in kept), tuple(weights), lines


def _blocks_of(
    place: Place, code: ChangedCode, at: Mapping[tuple[str, int], list[int]]
) -> list[int]:
    """A line without code of its own goes with the rest of its statement, or with the next."""
    function, number = place
    lines = code.graph.files[function.path].lines
    above = next((line.strip() for line in lines[number - 1 :: -1] if line.strip()), ";")
    # Code that an #if leaves out must not borrow the blocks outside it.
    up, down = (
        takewhile(lambda n: n == number or not _CONDITIONAL.match(lines[n]), numbers)
        for numbers in (range(number, function.first - 1, -1), range(number, function.last + 1))
    )
    order = (*down, *up) if above.endswith((";", "{", "}", ":")) else (*up, *down)
    return next((at[function.path, n] for n in order if (function.path, n) in at), [])


def _nearby_text(code: ChangedCode) -> str:
    numbers: dict[Definition, set[int]] = defaultdict(set)
    for line in code.lines:
        numbers[line.definition] |= {*range(line.number - LINES_BEFORE, line.number + LINES_AFTER)}
    return "\n".join(
        code.graph.files[definition.path].lines[number]
        for definition, near in numbers.items()
        for number in sorted(near)
        if definition.first <= number <= definition.last
    )


def opcodes_in(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(re.findall(r"\bnir_op_(\w+)", text))))


def numbers_in(text: str) -> tuple[float, ...]:
    return tuple(sorted({int(n, 16) if "x" in n else float(n) for n in _NUMBER.findall(text)}))


def vocabulary_of(code: ChangedCode, opcodes: Iterable[str]) -> Vocabulary:
    changed = "\n".join(code.graph.files[n.definition.path].lines[n.number] for n in code.lines)
    near = _nearby_text(code)
    far = "\n".join(d.text for d, steps in code.steps.items() if steps <= _FAR_STEPS)
    own = (*opcodes, *opcodes_in(changed))
    return Vocabulary((*own, *own, *opcodes_in(near)), opcodes_in(far), numbers_in(near))


def options_of(code: ChangedCode, is_new: Iterable[str]) -> tuple[str, ...]:
    """One that may let a pass change exact floats is only set if the change is right beside it."""
    around = {name for function in code.functions for name in OPTION.findall(function.text)}
    wanted = {*is_new, *OPTION.findall(_nearby_text(code)), *(around & DRAWN_OPTIONS)}
    return tuple(sorted(wanted))
