"""The SPIR-V name of each NIR value. NIR has no types, so a value is unsigned, or a boolean."""

from collections.abc import Sequence

from ...ir.nodes import Const, Deref, Instr, Undef
from .assembly import Assembly, NotExpressibleError


class Values:
    """Those of one function."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self._names: dict[Instr, str] = {}

    def type_of(self, value: Instr, kind: str = "u") -> str:
        return self.assembly.numeric(kind, value.bits, value.width)

    def get(self, value: Instr, kind: str = "u") -> str:
        if isinstance(value, Deref):
            raise NotExpressibleError("a pointer that is used as a value")
        if isinstance(value, Const):
            name = self.assembly.constant(value.bits, value.values)
        elif isinstance(value, Undef):
            name = self.assembly.declare(f"OpUndef {self.type_of(value)}")
        else:
            name = self._names[value]
        return self.as_kind(name, kind, value.bits, value.width)

    def as_kind(self, name: str, kind: str, bits: int, width: int) -> str:
        if kind != "f":
            return name
        return self.assembly.compute("Bitcast", self.assembly.numeric(kind, bits, width), name)

    def define(self, value: Instr, name: str, kind: str = "u") -> None:
        """`name` is of that kind."""
        self._names[value] = (
            self.assembly.compute("Bitcast", self.type_of(value), name) if kind == "f" else name
        )

    def parts(self, value: Instr, components: Sequence[int], kind: str = "u") -> str:
        assembly, whole, count = self.assembly, self.get(value), len(components)
        type_ = assembly.numeric("u", value.bits, count)
        if list(components) == list(range(value.width)):
            name = whole
        elif value.width == 1:
            name = assembly.compute("CompositeConstruct", type_, *[whole] * count)
        elif count == 1:
            name = assembly.compute("CompositeExtract", type_, whole, *components)
        else:
            name = assembly.compute("VectorShuffle", type_, whole, whole, *components)
        return self.as_kind(name, kind, value.bits, count)

    def gather(self, value: Instr, scalars: Sequence[str]) -> None:
        """Defines it by its components."""
        type_ = self.type_of(value)
        whole = (
            self.assembly.compute("CompositeConstruct", type_, *scalars) if scalars[1:] else None
        )
        self.define(value, whole or scalars[0])
