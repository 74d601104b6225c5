"""A hash set of instructions, in which two are equal if either can stand for the other."""

from collections.abc import Hashable

from ..flags import Access, AluFlag, Mode
from ..nodes import Alu, Block, Const, Deref, Instr, Intrinsic, Phi, Tex


class InstrSet:
    """An instruction's sources must not change while it is in the set."""

    def __init__(self) -> None:
        self._members: dict[object, Instr] = {}
        self._keys: dict[Instr, object] = {}

    def can_take_part(self, instr: Instr) -> bool:
        if isinstance(instr, Intrinsic):
            return instr.op.eliminable and self.can_reorder(instr)
        return isinstance(instr, Alu | Const | Deref | Phi | Tex)

    def can_reorder(self, instr: Intrinsic) -> bool:
        access = instr.indices.get("access", 0)
        if access & Access.VOLATILE:
            return False
        is_constant_load = instr.op.name == "load_deref" and not instr.modes & ~Mode.READ_ONLY
        return instr.op.reorderable or is_constant_load or bool(access & Access.CAN_REORDER)

    def add_or_rewrite(self, instr: Instr, block: Block) -> Instr | None:
        """Add `instr`, or else return its equal, which from now on also has its float flags."""
        key = (type(instr), self.shape_key(instr), self._key(instr, block))
        survivor = self._members.setdefault(key, instr)
        if survivor is instr:
            self._keys[instr] = key
            return None
        if isinstance(survivor, Alu) and isinstance(instr, Alu):
            survivor.flags |= instr.flags & AluFlag.FLOAT
        return survivor

    def remove(self, instr: Instr) -> None:
        if instr in self._keys:
            del self._members[self._keys.pop(instr)]

    def _key(self, instr: Instr, block: Block) -> Hashable:
        match instr:
            case Alu():
                return self.opcode_key(instr), self.operands_key(instr)
            case Const():
                return self.constant_key(instr)
            case Deref():
                return self.deref_key(instr)
            case Intrinsic():
                return self.intrinsic_key(instr)
            case Phi():
                return self.phi_key(instr, block)
        assert isinstance(instr, Tex)
        return self.texture_key(instr)

    def shape_key(self, instr: Instr) -> Hashable:
        return instr.bits, instr.width

    def opcode_key(self, alu: Alu) -> Hashable:
        return alu.op, alu.flags & AluFlag.NO_WRAP

    def operands(self, alu: Alu) -> list[Hashable]:
        return list(zip(alu.srcs, alu.swizzles, strict=True))

    def commutes(self, alu: Alu) -> bool:
        return alu.op.commutative

    def operands_key(self, alu: Alu) -> Hashable:
        operands = self.operands(alu)
        # A set, unlike a mix of two hashes by XOR, does not give every op(x, x) the same hash.
        return (frozenset(operands[:2]), *operands[2:]) if self.commutes(alu) else tuple(operands)

    def constant_key(self, constant: Const) -> Hashable:
        return constant.values

    def deref_key(self, deref: Deref) -> Hashable:
        link = (deref.kind, deref.modes, deref.type, deref.var, deref.field, deref.in_bounds)
        return *link, deref.ptr_stride, deref.align_mul, deref.align_offset, *deref.srcs

    def intrinsic_key(self, instr: Intrinsic) -> Hashable:
        return instr.op, tuple(instr.srcs), frozenset(instr.indices.items())

    def phi_key(self, phi: Phi, block: Block) -> Hashable:
        return block, frozenset(zip(phi.preds, phi.srcs, strict=True))

    def texture_key(self, tex: Tex) -> Hashable:
        return tex.params, tuple(zip(tex.kinds, tex.srcs, strict=True))
