"""Values of which only some bits are ever read, so that a pass may change the others."""

from ...ir.nodes import Instr
from ..scope import Scope

_SIZES = (8, 16, 32, 64)
_EXTRACTS = ("extract_u8", "extract_i8", "extract_u16", "extract_i16")
_SHIFTS = ("ishl", "ishr", "ushr")
_FIELD_EDGES = (0, 1, 7, 8, 9, 15, 16, 17, 24, 31)


class PartialReads:
    """Adds a value, and uses of it that read only some of its bits."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder

    def add(self) -> None:
        """An extended value, perhaps some arithmetic on it, and a chain of readers."""
        scope, choices = self.scope, self.choices
        bits = choices.pick((32, 32, 32, 16, 64))
        value = self._extended(bits)
        if choices.chance(0.5):
            name = choices.pick(("iadd", "imul", "iand", "ior", "ixor", "umin"))
            value = self.builder.alu(name, value, scope.value(bits, safe=True))
        for _ in range(choices.pick((1, 1, 2))):
            part = value
            for _ in range(choices.between(1, 3)):
                part = self._read(part)
            scope.add(part)

    def _extended(self, bits: int) -> Instr:
        choices, source = self.choices, self.scope.value(bits, safe=True, constant=0)
        if choices.chance(0.5):
            return self._extract(source, 0)
        narrow = self.builder.alu(choices.pick(("u2u8", "i2i8", "u2u16", "i2i16")), source)
        return self.builder.alu(choices.pick(("u2u", "i2i")) + str(bits), narrow)

    def _extract(self, value: Instr, lane: int) -> Instr:
        name = self.choices.pick(_EXTRACTS[: 2 if value.bits == 8 else 4])
        lanes = value.bits // (8 if name.endswith("8") else 16)
        return self.builder.alu(name, value, self.scope.constant(lane % lanes, value.bits))

    def _edge(self) -> Instr:
        return self.scope.constant(self.choices.pick(_FIELD_EDGES))

    def _read(self, value: Instr) -> Instr:
        scope, choices, alu, bits = self.scope, self.choices, self.builder.alu, value.bits
        form = choices.choose(9 if bits == 32 else 6)
        if form == 0:
            return alu(choices.pick(("u2u", "i2i")) + str(choices.pick(_SIZES)), value)
        if form == 1:
            return self._extract(value, choices.choose(4))
        if form == 2:
            return alu(choices.pick(_SHIFTS), value, self._edge())
        if form in (3, 4):
            mask = (1 << choices.pick(_FIELD_EDGES[1:])) - 1
            name, mask = choices.pick((("iand", mask), ("ior", ~mask)))
            return alu(name, *(value, scope.constant(mask, bits))[:: choices.pick((1, -1))])
        if form == 5:
            arms = (value, scope.value(bits, safe=True))[:: choices.pick((1, -1))]
            return alu("bcsel", scope.value(1, safe=True), *arms)
        other = scope.value(32, safe=True)
        if form == 6:
            return alu(choices.pick((*_SHIFTS, "imul24", "umul24")), other, value)
        operands = [choices.pick((other, self._edge(), self._edge())) for _ in range(2)]
        operands.insert(choices.pick((0, 0, 0, 1, 2)), value)
        return alu(choices.pick(("ubfe", "ibfe")), *operands)
