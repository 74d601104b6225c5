"""The little of SPIR-V that is read here: entry points and specialisation constants."""

import struct
from collections.abc import Iterator, Mapping
from typing import Final

from ...ir.errors import NirfuzzError, UnsupportedError, nearest_hint
from ...ir.stages import GRAPHICS_STAGES, Stage

MAGIC: Final = b"\x03\x02\x23\x07"

_HEADER_WORDS = 5
_ENTRY_POINT, _TYPE_INT, _TYPE_FLOAT = 15, 21, 22
_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT, _DECORATE = 48, 49, 50, 71
_SPEC_ID = 1
_COMPUTE = 5
_MOST_IDS = 1 << 22
_STAGES = dict(enumerate((*GRAPHICS_STAGES, Stage.COMPUTE)))
"""By execution model."""
_FLOAT_CODES = {16: "e", 32: "f", 64: "d"}
_TRUTHS = {"true": "1", "false": "0"}


def is_spirv(data: bytes) -> bool:
    return data[:4] in (MAGIC, MAGIC[::-1])


class Module:
    """A SPIR-V module, read just far enough to pick an entry point and to specialise it."""

    def __init__(self, data: bytes) -> None:
        if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
            raise NirfuzzError("the SPIR-V is cut short: its length is not that of a module")
        order = "<" if data[:4] == MAGIC else ">"
        self._words = list(struct.unpack(f"{order}{len(data) // 4}I", data))
        if self._words[3] > _MOST_IDS:
            raise NirfuzzError(f"the SPIR-V is over the limit of {_MOST_IDS:,} IDs")
        self._starts = list(self._split())

    def _split(self) -> Iterator[int]:
        start = _HEADER_WORDS
        while start < len(self._words):
            length = self._words[start] >> 16
            if not 0 < length <= len(self._words) - start:
                raise NirfuzzError(f"the SPIR-V is cut short or damaged at byte {4 * start}")
            yield start
            start += length

    def _instructions(self, *opcodes: int, operands: int) -> Iterator[tuple[int, list[int]]]:
        """Where each starts, and its operands, if it has at least that many."""
        for start in self._starts:
            length, opcode = divmod(self._words[start], 1 << 16)
            if opcode in opcodes and length > operands:
                yield start, self._words[start + 1 : start + length]

    def __bytes__(self) -> bytes:
        return struct.pack(f"={len(self._words)}I", *self._words)

    def entry_point(self, wanted: str | None) -> tuple[str, Stage]:
        """Its name and its stage. A compute shader goes before any other."""
        stages: dict[str, int] = {}
        for _, (stage, _, *rest) in self._instructions(_ENTRY_POINT, operands=3):
            name = struct.pack(f"<{len(rest)}I", *rest).partition(b"\0")[0].decode(errors="replace")
            stages[name] = stage if stages.get(name) != _COMPUTE else _COMPUTE
        if not stages:
            raise NirfuzzError("the SPIR-V has no entry point")
        if wanted is not None and wanted not in stages:
            raise NirfuzzError(f"there is no entry point '{wanted}'{nearest_hint(wanted, stages)}")
        asked = {name: stage for name, stage in stages.items() if wanted in (None, name)}
        names = [name for name, stage in asked.items() if stage == _COMPUTE]
        if not (names := names or [name for name, stage in asked.items() if stage in _STAGES]):
            raise UnsupportedError("mesh, ray-tracing and OpenCL shaders are not imported")
        if names[1:] and "main" not in names:
            raise NirfuzzError(f"choose an entry point with `import --entry`: {', '.join(names)}")
        name = "main" if "main" in names else names[0]
        return name, _STAGES[stages[name]]

    def specialise(self, values: Mapping[int, str]) -> None:
        """Make these the defaults of the constants with those IDs."""
        decorations = self._instructions(_DECORATE, operands=3)
        ids = {result: rest[0] for _, (result, kind, *rest) in decorations if kind == _SPEC_ID}
        if unknown := sorted(values.keys() - ids.values()):
            known = ", ".join(map(str, sorted(set(ids.values())))) or "none"
            raise NirfuzzError(f"no specialisation constant has the ID {unknown[0]} (IDs: {known})")
        types = {
            operands[0]: (self._words[start] & 0xFFFF, operands[1:])
            for start, operands in self._instructions(_TYPE_INT, _TYPE_FLOAT, operands=2)
        }
        constants = self._instructions(_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT, operands=2)
        for start, (type_, result, *old) in constants:
            if (text := values.get(ids.get(result, -1))) is None:
                continue
            try:
                if not old:
                    opcode = {0: _SPEC_FALSE, 1: _SPEC_TRUE}[int(_TRUTHS.get(text, text), 0)]
                    self._words[start] = 3 << 16 | opcode
                else:
                    bits = _literal(text, *types[type_])
                    halves = [bits >> 32 * n & 0xFFFFFFFF for n in range(len(old))]
                    self._words[start + 3 : start + 3 + len(old)] = halves
            except (KeyError, ValueError, OverflowError):
                message = f"'{text}' is no value for the specialisation constant {ids[result]}"
                raise NirfuzzError(message) from None


def _literal(text: str, kind: int, details: list[int]) -> int:
    """Hex gives the bits of a float too."""
    size = details[0]
    if kind == _TYPE_FLOAT and not text.lower().startswith("0x"):
        return int.from_bytes(struct.pack("<" + _FLOAT_CODES[size], float(text)), "little")
    if size > 64 or not -(1 << size - 1) <= (value := int(text, 0)) < 1 << size:
        raise OverflowError
    is_signed = kind == _TYPE_INT and details[1:] == [1]
    return value - (value >> size - 1 << size) if is_signed and value > 0 else value
