"""The words of graphics stages: their header, their variables' slots and their intrinsics.

`bridge/stage_io.c` is the other end. Bit-fields move between releases, so both pack their own.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

from ...ir.borrowed import IntrinsicRecord
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.foreign import stage_op
from ...ir.intrinsics import IntrinsicOp
from ...ir.locations import locations_of
from ...ir.nodes import Variable
from ...ir.slots import (
    HALVES,
    SEMANTICS_FLAGS,
    VARIABLE_FLAGS,
    Capture,
    Interpolation,
    IoIndices,
    Location,
    Precision,
    Slot,
)
from ...ir.stages import Stage, StageInfo
from ...ir.types import Matrix, Vector, without_arrays
from ..model.target import NotAcceptedError
from . import stream
from .dialect import Dialect, Numbering

INFO_WORDS: Final = len(StageInfo._fields)
SLOT_WORDS: Final = 6

_PRECISIONS = tuple(Precision)
_VARIABLE_BITS = (*VARIABLE_FLAGS, "centroid", "sample", "dualsrc")
_SEMANTICS_BITS = (*HALVES, "mediump", *SEMANTICS_FLAGS)
_CAPTURES_IN_A_WORD = 2


def _bits(names: Sequence[str], given: Sequence[str]) -> int:
    return sum(1 << bit for bit, name in enumerate(names) if name in given)


def _names(names: Sequence[str], word: int) -> list[str]:
    return [name for bit, name in enumerate(names) if word >> bit & 1]


def _locations(dialect: Dialect, stage: Stage | str, mode: int) -> Numbering[str]:
    return dialect.locations[locations_of(stage, mode)]


def info_words(info: StageInfo, dialect: Dialect) -> list[int]:
    primitives = dialect.enums["primitive"].to_mesa
    return [primitives[field] if isinstance(field, str) else int(field) for field in info]


def read_info(words: Sequence[int], dialect: Dialect) -> StageInfo:
    primitives = dialect.enums["primitive"].from_mesa
    fields: list[Any] = [
        primitives[word] if isinstance(usual, str) else bool(word) if usual is False else word
        for usual, word in zip(StageInfo(), words, strict=True)
    ]
    return StageInfo(*fields)


def slot_words(var: Variable, stage: Stage | str, dialect: Dialect) -> list[int]:
    slot, locations = var.slot, _locations(dialect, stage, var.mode).to_mesa
    if str(slot.location) not in locations:
        raise NotAcceptedError(f"the bridge needs a location that it knows for '{var.name}'")
    return [
        locations[str(slot.location)],
        slot.component,
        dialect.enums["interpolation"].to_mesa[slot.interpolation],
        _PRECISIONS.index(slot.precision),
        slot.stream,
        _bits(_VARIABLE_BITS, [*slot.flags, slot.sampling, *slot.halves]),
    ]


def read_slot(words: Sequence[int], var: Variable, stage: Stage | str, dialect: Dialect) -> Slot:
    location, component, interpolation, precision, stream_, bits = words
    names, leaf = _names(_VARIABLE_BITS, bits), without_arrays(var.type)
    leaf = leaf.element if isinstance(leaf, Matrix) else leaf
    # Until a program is linked, its variables have no locations.
    name = _locations(dialect, stage, var.mode).from_mesa.get(location)
    if stream_ > 3:
        # It is packed, with two bits for each component. An unwritten one has stream 0.
        stream_, *others = {stream_ >> 2 * lane & 3 for lane in range(4)} - {0} or {0}
        if others:
            raise UnsupportedError("no semantics for a variable whose components differ in stream")
    return Slot(
        Location.named(name) if name else None,
        component,
        leaf.width if isinstance(leaf, Vector) and var.mode != Mode.SYSTEM else int(component > 0),
        Interpolation(dialect.enums["interpolation"].from_mesa[interpolation]),
        _PRECISIONS[precision],
        ("dualsrc",) * ("dualsrc" in names),
        max({"centroid", "sample"}.intersection(names), default=""),
        frozenset(names).intersection(VARIABLE_FLAGS),
        stream_,
    )


def index_word_count(record: IntrinsicRecord) -> int:
    return sum(index.words if index.name == "io_xfb" else 1 for index in record.indices)


def _side(name: str) -> int:
    return Mode.SHADER_OUT if name.endswith("_output") else Mode.SHADER_IN


def _semantics_word(op: IntrinsicOp, stage: Stage | str, dialect: Dialect) -> int:
    io, slot = op.io, op.io.slot
    locations = _locations(dialect, stage, _side(op.name)).to_mesa
    if str(slot.location) not in locations or not 0 <= (io.slot_count or 0) < 64:
        raise NotAcceptedError(f"the bridge cannot build {op.name} ({op.index_text})")
    flags = _bits(_SEMANTICS_BITS, [*slot.halves, slot.precision, *slot.flags])
    return (
        locations[str(slot.location)] | (io.slot_count or 1) << 7 | io.streams << 13 | flags << 21
    )


@lru_cache(maxsize=4096)
def index_words(op: IntrinsicOp, stage: Stage | str, dialect: Dialect) -> list[int]:
    """Of one of `STAGE_INTRINSICS`, in the tree's order."""
    io, words = op.io, []
    captures = sum(
        (c.width | c.buffer << 4 | c.offset // 4 % 256 << 8) << 16 * c.component
        for c in io.captures
    )
    for index in dialect.records[op.name].indices:
        if index.name == "io_semantics":
            words.append(_semantics_word(op, stage, dialect))
        elif index.name.startswith("io_xfb"):
            for _ in range(index.words):
                words.append(captures & stream.WORD)
                captures >>= 32
        elif index.name.endswith("_type"):
            words.append(dialect.enums["io type"].to_mesa[io.type])
        elif index.name == "interp_mode":
            words.append(dialect.enums["interpolation"].to_mesa[io.slot.interpolation])
        else:
            plain = {"base": io.base, "range": io.range, "component": io.slot.component}
            plain |= {"write_mask": io.write_mask or 0, "stream_id": io.streams}
            words.append(plain.get(index.name, 0) & stream.WORD)
    return words


def _with_semantics(io: IoIndices, word: int, locations: Numbering[str]) -> IoIndices:
    names = _names(_SEMANTICS_BITS, word >> 21)
    slot = io.slot._replace(
        location=Location.named(locations.from_mesa[word & 127]),
        precision=Precision.MEDIUM if "mediump" in names else Precision.NONE,
        halves=tuple(name for name in names if name in HALVES),
        flags=frozenset(names).intersection(SEMANTICS_FLAGS),
    )
    return io._replace(slot=slot, slot_count=word >> 7 & 63, streams=word >> 13 & 255)


@lru_cache(maxsize=4096)
def read_op(name: str, words: tuple[int, ...], stage: Stage | str, dialect: Dialect) -> IntrinsicOp:
    """The reverse of `index_words`."""
    io, get, halves = IoIndices(), iter(words).__next__, list[int]()
    for index in dialect.records[name].indices:
        if index.name.startswith("io_xfb"):
            for word in [get() for _ in range(index.words)]:
                halves += (word >> 16 * half & 0xFFFF for half in range(_CAPTURES_IN_A_WORD))
            continue
        word = get()
        if index.name == "io_semantics":
            io = _with_semantics(io, word, _locations(dialect, stage, _side(name)))
        elif index.name.endswith("_type"):
            io = io._replace(type=dialect.enums["io type"].from_mesa[word])
        elif index.name == "interp_mode":
            mode = Interpolation(dialect.enums["interpolation"].from_mesa[word])
            io = io._replace(slot=io.slot._replace(interpolation=mode))
        elif index.name == "component":
            io = io._replace(slot=io.slot._replace(component=word))
        elif field := _PLAIN_FIELDS.get(index.name):
            signed: Any = word - (word >> 31 << 32)
            io = io._replace(**{field: signed})
        elif word:
            raise UnsupportedError(f"no semantics for the index '{index.name}' of {name}")
    captures = tuple(
        Capture(first, half & 15, half >> 4 & 15, 4 * (half >> 8))
        for first, half in enumerate(halves)
        if half & 15
    )
    return stage_op(name, io._replace(captures=captures))


_PLAIN_FIELDS = {
    "base": "base",
    "range": "range",
    "write_mask": "write_mask",
    "stream_id": "streams",
}
