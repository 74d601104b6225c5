"""Writes derefs, loads, stores, copies, atomics and barriers."""

from ...ir.flags import Access, Mode, Semantics
from ...ir.nodes import Const, Deref, Instr, Intrinsic, as_deref
from ...ir.types import Vector
from .assembly import NotExpressibleError, kind_of
from .values import Values
from .variables import Pointer, Variables

ATOMICS = {
    "iadd": "IAdd", "isub": "ISub", "imin": "SMin", "umin": "UMin", "imax": "SMax", "umax": "UMax",
    "iand": "And", "ior": "Or", "ixor": "Xor", "xchg": "Exchange", "cmpxchg": "CompareExchange",
}  # fmt: skip
_SCOPES = {"DEVICE": 1, "QUEUE_FAMILY": 1, "WORKGROUP": 2, "SUBGROUP": 3}
_ORDERS = {Semantics.ACQUIRE: 0x2, Semantics.RELEASE: 0x4, Semantics.ORDERING: 0x8}
_KINDS_OF_MEMORY = {Mode.SSBO | Mode.GLOBAL: 0x40, Mode.SHARED: 0x100, Mode.IMAGE: 0x800}


class Memory:
    """Of one function."""

    def __init__(self, values: Values, variables: Variables) -> None:
        self._values, self._assembly, self._variables = values, values.assembly, variables

    def _part(self, whole: Pointer, pointee: str, *indices: str) -> Pointer:
        type_ = self._assembly.pointer(whole.storage, pointee)
        return whole._replace(
            name=self._assembly.compute("AccessChain", type_, whole.name, *indices)
        )

    def pointer_of(self, deref: Deref) -> Pointer:
        """Each access has a chain of its own, as glslang's do."""
        root, *links = deref.path()
        if not root.var or any(link.kind not in ("array", "struct") for link in links):
            raise NotExpressibleError("a cast or a wildcard")
        whole = self._variables.pointer_to(root.var)
        indices = [
            self._values.get(link.srcs[1])
            if link.kind == "array"
            else self._assembly.word(link.field)
            for link in links
        ]
        pointee = self._assembly.type_of(deref.type, whole.is_laid_out)
        return self._part(whole, pointee, *indices) if links else whole

    def _scalars(self, access: Intrinsic, data: Instr) -> list[Pointer]:
        """One for each component of an access by offset."""
        assembly, op = self._assembly, access.op
        block = access.source("block") if "block" in op.sources else Const(32, 1, [], (0,))
        if not isinstance(block, Const) or access.indices.get("offset_shift"):
            raise NotExpressibleError(f"such a {op.name}")
        word, scalar = assembly.numeric("u", 32), assembly.numeric("u", data.bits)
        view, size = self._variables.view(op.mode, block.values[0], data.bits), data.bits // 8

        def by(name: str, value: str, number: int) -> str:
            return assembly.compute(name, word, value, assembly.word(number))

        first = by(
            "ShiftRightLogical", self._values.get(access.source("offset")), size.bit_length() - 1
        )
        pointers = []
        for component in range(data.width):
            later = access.indices.get("base", 0) // size + component
            steps = [by("IAdd", first, later) if later else first]
            if op.mode == Mode.UBO:
                steps = [by("ShiftRightLogical", steps[0], 2), by("BitwiseAnd", steps[0], 3)]
            pointers.append(
                self._part(view, scalar, *[assembly.word(0)] * view.is_laid_out, *steps)
            )
        return pointers

    def load(self, load: Intrinsic) -> None:
        values, assembly, hint = self._values, self._assembly, _hint(load)
        if "deref" not in load.op.sources:
            scalar = assembly.numeric("u", load.bits)
            places = self._scalars(load, load)
            values.gather(load, [assembly.compute("Load", scalar, p.name, *hint) for p in places])
            return
        deref = as_deref(load.source("deref"))
        type_, kind = assembly.type_of(deref.type), _kind(deref)
        values.define(
            load, assembly.compute("Load", type_, self.pointer_of(deref).name, *hint), kind
        )

    def store(self, store: Intrinsic) -> None:
        values, assembly, value = self._values, self._assembly, store.source("value")
        written = [n for n in range(value.width) if store.indices["write_mask"] >> n & 1]
        if "deref" not in store.op.sources:
            places, kind = self._scalars(store, value), "u"
        else:
            whole, kind = self.pointer_of(deref := as_deref(store.source("deref"))), _kind(deref)
            if len(written) == value.width:
                assembly.do("Store", whole.name, values.get(value, kind), *_hint(store))
                return
            scalar = assembly.numeric(kind, value.bits)
            places = [self._part(whole, scalar, assembly.word(n)) for n in range(value.width)]
        for n in written:
            assembly.do("Store", places[n].name, values.parts(value, [n], kind), *_hint(store))

    def copy(self, copy: Intrinsic) -> None:
        assembly, ends = self._assembly, [as_deref(src) for src in copy.srcs]
        goal, origin = pointers = list(map(self.pointer_of, ends))
        new, old = (
            assembly.type_of(e.type, p.is_laid_out) for e, p in zip(ends, pointers, strict=True)
        )
        value = assembly.compute("Load", old, origin.name)
        value = value if old == new else assembly.compute("CopyLogical", new, value)
        assembly.do("Store", goal.name, value)

    def atomic(self, atomic: Intrinsic) -> None:
        values, assembly, op = self._values, self._assembly, atomic.op
        if (name := atomic.named("atomic_op")) not in ATOMICS:
            raise NotExpressibleError(f"an atomic {name}")
        if "deref" in op.sources:
            pointer = self.pointer_of(as_deref(atomic.source("deref")))
        else:
            (pointer,) = self._scalars(atomic, atomic)
        assembly.capabilities |= {"Int64Atomics"} if atomic.bits == 64 else set()
        scope = assembly.word(_SCOPES["WORKGROUP" if pointer.mode == Mode.SHARED else "DEVICE"])
        data = [
            values.get(atomic.source(role)) for role in ("data", "compare") if role in op.sources
        ]
        orders = [assembly.word(0)] * len(data)
        operands = pointer.name, scope, *orders, *data
        values.define(
            atomic, assembly.compute(f"Atomic{ATOMICS[name]}", values.type_of(atomic), *operands)
        )

    def size(self, query: Intrinsic) -> None:
        assembly, block = self._assembly, query.srcs[0]
        if query.op.mode != Mode.SSBO or not isinstance(block, Const):
            raise NotExpressibleError(f"such a {query.op.name}")
        view, word = self._variables.view(Mode.SSBO, block.values[0], 32), assembly.numeric("u", 32)
        length = assembly.compute("ArrayLength", word, view.name, 0)
        self._values.define(query, assembly.compute("IMul", word, length, assembly.word(4)))

    def barrier(self, barrier: Intrinsic) -> None:
        word, indices = self._assembly.word, barrier.indices
        kinds = sum(
            bit for modes, bit in _KINDS_OF_MEMORY.items() if indices["memory_modes"] & modes
        )
        order = _ORDERS.get(indices["memory_semantics"] & Semantics.ORDERING, 0)
        semantics = kinds | order if kinds and order else 0
        memory = word(_SCOPES.get(barrier.named("memory_scope"), _SCOPES["WORKGROUP"]))
        if (meeting := barrier.named("execution_scope")) in _SCOPES:
            self._assembly.do("ControlBarrier", word(_SCOPES[meeting]), memory, word(semantics))
        elif semantics:
            self._assembly.do("MemoryBarrier", memory, word(semantics))


def _kind(deref: Deref) -> str:
    assert isinstance(deref.type, Vector)
    return kind_of(deref.type)


def _hint(access: Intrinsic) -> list[str]:
    return ["Volatile"] * bool(access.indices.get("access", 0) & Access.VOLATILE)
