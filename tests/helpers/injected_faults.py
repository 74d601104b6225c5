"""Our passes, each with one piece made wrong. `FAULTS` maps a name to the pass and its new body."""

from nirfuzz.ir import Const, Intrinsic, Phi, nir_pass
from nirfuzz.ir.flags import Access, Mode, Semantics
from nirfuzz.ir.nodes import as_deref
from nirfuzz.ir.passes.cse import Cse
from nirfuzz.ir.passes.instr_set import InstrSet
from nirfuzz.ir.passes.memcpy import MemcpyOptimizer
from nirfuzz.ir.passes.memory_model import MemoryModelLowering
from nirfuzz.ir.passes.peel import Peeler, source_from
from nirfuzz.ir.passes.sweeper import Sweeper
from nirfuzz.ir.textures import NO_GATHER_OFFSETS
from nirfuzz.ir.types import Vector

FAULTS = {}
_PASS_OF = {
    Cse: "opt_cse",
    Peeler: "opt_if",
    MemcpyOptimizer: "opt_memcpy",
    MemoryModelLowering: "lower_memory_model",
    Sweeper: "sweep",
}


def fault(name, base, **pieces):
    faulty = type(name, (base,), pieces)
    if base is InstrSet:
        fault(name, Cse, new_set=lambda self: faulty())
    else:
        FAULTS[name] = _PASS_OF[base], nir_pass()(lambda shader: faulty().run(shader))


def without_tex(**blank):
    return lambda self, tex: (tex.params._replace(**blank), tuple(tex.srcs))


def also_merges(wanted):
    return lambda self, instr: wanted(instr) or InstrSet.can_reorder(self, instr)


fault("cse ignores swizzles", InstrSet, operands=lambda self, alu: list(alu.srcs))
fault("cse ignores no-wrap flags", InstrSet, opcode_key=lambda self, alu: alu.op)
fault("cse ignores signedness", InstrSet, opcode_key=lambda self, alu: (alu.op.name[1:], alu.flags))
fault("cse commutes everything", InstrSet, commutes=lambda self, alu: True)
fault(
    "cse ignores a third operand",
    InstrSet,
    operands=lambda self, alu: InstrSet.operands(self, alu)[:2],
)
fault("cse ignores the width", InstrSet, shape_key=lambda self, instr: instr.bits)
fault("cse reads one component of a constant", InstrSet, constant_key=lambda self, c: c.values[0])
fault(
    "cse reads 32 bits of a constant",
    InstrSet,
    constant_key=lambda self, c: tuple(v % 2**32 for v in c.values),
)
fault("cse ignores an intrinsic's indices", InstrSet, intrinsic_key=lambda self, i: (i.op, *i.srcs))
fault(
    "cse ignores an intrinsic's sources",
    InstrSet,
    intrinsic_key=lambda self, i: (i.op, *i.indices.values()),
)
fault(
    "cse ignores a deref's index",
    InstrSet,
    deref_key=lambda self, d: (d.kind, d.type, d.var, d.field, *d.srcs[:1]),
)
fault(
    "cse ignores a deref's field",
    InstrSet,
    deref_key=lambda self, d: (d.kind, d.type, d.var, *d.srcs),
)
fault(
    "cse ignores where a phi's sources come from",
    InstrSet,
    phi_key=lambda self, phi, block: frozenset(phi.srcs),
)
fault(
    "cse ignores a texture offset",
    InstrSet,
    texture_key=lambda self, t: (
        t.params,
        *(s for k, s in zip(t.kinds, t.srcs, strict=True) if k != "offset"),
    ),
)
fault("cse ignores the sampler", InstrSet, texture_key=without_tex(sampler=0))
fault("cse ignores the gathered component", InstrSet, texture_key=without_tex(component=0))
fault(
    "cse ignores gather offsets",
    InstrSet,
    texture_key=without_tex(gather_offsets=NO_GATHER_OFFSETS),
)
fault(
    "cse merges loads across a store",
    InstrSet,
    can_reorder=also_merges(lambda i: i.op.name == "load_ssbo"),
)
fault(
    "cse merges image loads", InstrSet, can_reorder=also_merges(lambda i: i.op.mode == Mode.IMAGE)
)
fault("cse merges across sibling branches", Cse, leave=lambda self, block, available: None)
fault("cse hides its progress", Cse, run=lambda self, shader: Cse.run(self, shader) and False)

fault(
    "peel swaps the arms",
    Peeler,
    arms=lambda self, node, first, later: Peeler.arms(self, node, later, first),
)
fault(
    "peel takes a flag that never changes",
    Peeler,
    arms=lambda self, node, first, later: Peeler.arms(self, node, first, not first),
)
fault(
    "peel keeps two jumps in a row",
    Peeler,
    keep_jump=lambda self, jump, last: last.instrs.append(jump),
)
fault("peel lets the entry arm jump", Peeler, jumps_out=lambda self, arm: False)
fault(
    "peel takes one of several back edges",
    Peeler,
    only_back_edge=lambda self, edges: edges[-1] if edges else None,
)
fault(
    "peel restarts the phis",
    Peeler,
    later_value=lambda self, phi, found: source_from(phi, found.before),
)
fault(
    "peel enters with zeros",
    Peeler,
    entry_value=lambda self, phi, found: next(
        (
            i
            for i in found.before.instrs
            if isinstance(i, Const) and (i.bits, i.width) == (phi.bits, phi.width)
        ),
        source_from(phi, found.before),
    ),
)
fault(
    "peel leaves the header's stores out of the first iteration",
    Peeler,
    copy_for_entry=lambda self, code, names: [
        i for i in Peeler.copy_for_entry(self, code, names) if i.width
    ],
)
fault(
    "peel gives a break in the later arm stale values",
    Peeler,
    exit_versions=lambda self, found, in_rest, in_later: Peeler.exit_versions(
        self, found, in_rest, in_rest
    ),
)

fault(
    "memcpy stores to its source",
    MemcpyOptimizer,
    destination=lambda self, memcpy: as_deref(memcpy.srcs[1]),
)
fault(
    "memcpy drops copies within one mode",
    MemcpyOptimizer,
    does_nothing=lambda self, dst, src, size: dst.modes == src.modes,
)
fault(
    "memcpy takes an unknown size for zero",
    MemcpyOptimizer,
    does_nothing=lambda self, dst, src, size: dst is src or not size,
)
fault(
    "memcpy ignores a vector's size",
    MemcpyOptimizer,
    is_one_value=lambda self, t, size: isinstance(t, Vector) and t.size in (size, 2 * size),
)
fault(
    "memcpy copies whole what it copied in part",
    MemcpyOptimizer,
    is_whole_copy=lambda self, dst, src, size: dst == src and self.is_tightly_packed(dst),
)
fault(
    "memcpy ignores the source's type",
    MemcpyOptimizer,
    is_whole_copy=lambda self, dst, src, size: MemcpyOptimizer.is_whole_copy(self, dst, dst, size),
)
fault(
    "memcpy copies backwards",
    MemcpyOptimizer,
    copy=lambda self, builder, memcpy: builder.intrinsic("copy_deref", *memcpy.srcs[1::-1]),
)
fault(
    "memcpy calls its load reorderable",
    MemcpyOptimizer,
    load=lambda self, builder, memcpy: MemcpyOptimizer.load(
        self, builder, Intrinsic(0, 0, memcpy.srcs, memcpy.op, {"src_access": Access.CAN_REORDER})
    ),
)


def skipping(unwanted):
    return lambda self, instr, walk: (
        not unwanted(instr, walk) and MemoryModelLowering.visit_instr(self, instr, walk)
    )


def forget_else(self, node, walk):
    other = type(walk)(walk.semantics, walk.action, walk.modes)
    return self.visit_list(node.then_body, walk) | self.visit_list(node.else_body, other)


def clear_ordering(self, instr, walk):
    progress = MemoryModelLowering.visit_instr(self, instr, walk)
    if progress and instr.op.name == "barrier":
        instr.indices["memory_semantics"] &= ~Semantics.ACQUIRE
    return progress


fault(
    "model walks a loop once",
    MemoryModelLowering,
    visit_loop=lambda self, body, walk: self.visit_list(body, walk),
)
fault("model forgets the else arm", MemoryModelLowering, visit_if=forget_else)
fault(
    "model skips images",
    MemoryModelLowering,
    visit_instr=skipping(lambda i, walk: isinstance(i, Intrinsic) and i.op.mode == Mode.IMAGE),
)
fault(
    "model skips availability",
    MemoryModelLowering,
    visit_instr=skipping(lambda i, walk: walk.action == "store"),
)
fault("model also clears acquire", MemoryModelLowering, visit_instr=clear_ordering)

fault(
    "sweep skips phis",
    Sweeper,
    mark=lambda self, *parts: Sweeper.mark(self, *(p for p in parts if not isinstance(p, Phi))),
)
