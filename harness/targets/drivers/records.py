"""Reads the hook's records. `native/hook.h` says what each holds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from ....ir.errors import UnsupportedError
from ....ir.nodes import USUAL_SUBGROUP_SIZE, Shader
from ...model.driver import UNTRACED, DriverStep, State, Trace
from ...model.target import NotAcceptedError
from ...wire.decode import decode_from_a_driver
from ...wire.dialect import MODE_OPTIONS, Dialect

_STATE, _PASS, _UNTRACED, _VALIDATING, _OPTIONS, _REFUSED = range(6)
_AFTER_THE_TREE = re.compile(r"^(\.\./)*(src/)+")


def _records(reply: bytes) -> Iterator[tuple[int, memoryview]]:
    words, position = memoryview(reply).cast("I"), 0
    while position < len(words):
        kind, count = words[position : position + 2]
        yield kind, words[position + 2 : (position := position + 2 + count)]


def _text(words: memoryview) -> tuple[str, memoryview]:
    """With the words that follow it."""
    return bytes(words[1:])[: words[0]].decode(errors="replace"), words[2 + words[0] // 4 :]


def pass_in(when: str) -> tuple[str, str]:
    """The name and the place that Mesa's text gives. The name may be any C expression."""
    name, _, place = when.removeprefix("after ").partition(" in ")
    last = re.findall(r"\w+", name)[-1:] or [UNTRACED]
    return last[0].removeprefix("nir_"), _AFTER_THE_TREE.sub("src/", place)


def _shader(words: bytes, dialect: Dialect, names: list[str], least: int, most: int) -> Shader:
    shader = decode_from_a_driver(words, dialect, names)
    shader.least_subgroup_size = least or 1
    shader.subgroup_size = min(max(USUAL_SUBGROUP_SIZE, least), most or USUAL_SUBGROUP_SIZE)
    return shader


def _state(words: memoryview, dialect: Dialect) -> State:
    number, least, most = words[:3]
    names, rest = [], words[3:]
    while rest[0]:
        name, rest = _text(rest[1:])
        names.append(name)
    shader = rest[1:]
    stage = dialect.enums["stage"].from_mesa.get(shader[1 + shader[0]], "")
    fetch = cache(partial(_shader, bytes(shader), dialect, names, least, most))
    return State(number, stage, bytes(words[1:]), fetch)


def _our_modes(theirs: int, dialect: Dialect) -> int:
    """A driver may ask for all, of which some have no name here."""
    modes = 0
    for bit in range(32):
        with suppress(UnsupportedError):
            modes |= dialect.bit_sets["mode"].from_mesa[theirs & 1 << bit]
    return modes


def read_trace(reply: bytes, dialect: Dialect, option_names: Sequence[str]) -> tuple[Trace, str]:
    """With the pass that Mesa last began to validate. Raises `NotAcceptedError` for a refusal."""
    trace, validating = Trace(), ""
    held: dict[int, State] = {}
    changed: list[State] = []
    options: dict[int, dict[str, int]] = {}
    for kind, words in _records(reply):
        if kind == _OPTIONS:
            options[words[0]] = {n: v for n, v in zip(option_names, words[1:], strict=True) if v}
            for name in options[words[0]].keys() & MODE_OPTIONS:
                options[words[0]][name] = _our_modes(options[words[0]][name], dialect)
        elif kind == _STATE:
            if (state := _state(words, dialect)).number in held:
                changed.append(state)
            else:
                trace.firsts.append(held.setdefault(state.number, state))
                trace.options.setdefault(state.stage, options.get(state.number, {}))
        elif kind == _REFUSED:
            reason = " ".join(_text(words[1:])[0].split())
            raise NotAcceptedError(f"the driver makes no pipeline of it: {reason}")
        elif kind == _VALIDATING:
            validating = pass_in(_text(words[1:])[0])[0]
        else:
            name, place = pass_in(_text(words[1:])[0])
            trace.passes += [name] * (kind == _PASS)
            if changed:
                progress = bool(words[0]) if kind == _PASS else None
                trace.steps.append(DriverStep(name, place, [*held.values()], changed, progress))
                held, changed = held | {state.number: state for state in changed}, []
    return trace, validating
