"""Makes a new valid shader from old ones, by perturbing one or splicing in part of another.

Whatever picks an address or ends a loop is left alone, so that most mutants stay defined and keep
their promises.
"""

from collections.abc import Callable
from functools import cache

from ..ir.clone import clone, clone_instr
from ..ir.flags import AluFlag, Mode
from ..ir.nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    If,
    Instr,
    Intrinsic,
    Loop,
    Phi,
    Shader,
    Variable,
    as_deref,
    blocks,
    walk,
)
from ..ir.opcodes import ALU_OPS, AluOp
from .choices import Choices
from .edge_values import float_edges, integer_edges
from .profiles import Limits
from .statements.expressions import WRAPPING, is_freely_usable

_DATA_ROLES = ("value", "data", "compare")
_MOVABLE = ("load", "store", "atomic", "copy", "memcpy")
_SPLICED_DEPTH = 3
_NUDGED_SHARE = 0.3


def _steering(shader: Shader) -> set[Instr]:
    pending: list[Instr] = []
    for function in shader.functions:
        for loop in (node for node in walk(function.body) if isinstance(node, Loop)):
            pending += (node.condition for node in walk(loop.body) if isinstance(node, If))
    for instr in shader.instructions():
        if isinstance(instr, Deref):
            pending.append(instr)
        elif isinstance(instr, Intrinsic):
            pending += (instr.source(role) for role in instr.op.sources if role not in _DATA_ROLES)
    # Before SSA, a counter goes through a variable or a call.
    stored: dict[object, list[Instr]] = {}
    for instr in shader.instructions():
        if isinstance(instr, Call):
            pending += instr.srcs
        elif isinstance(instr, Intrinsic) and instr.op.name == "store_deref":
            stored.setdefault(_temporary(instr), []).append(instr)
    found: set[Instr] = set()
    while pending:
        if (instr := pending.pop()) not in found:
            found.add(instr)
            pending += instr.srcs
            if isinstance(instr, Intrinsic) and instr.op.name == "load_deref":
                pending += stored.pop(_temporary(instr) or instr, ())
    return found


def _temporary(access: Intrinsic) -> Variable | None:
    var = as_deref(access.srcs[0]).root().var
    return var if var and var.mode & Mode.TEMPS else None


@cache
def _alike(op: AluOp) -> list[AluOp]:
    def signature(other: AluOp) -> object:
        return [part[1:] for part in (*other.inputs, other.output)], other.sizes

    return [o for o in ALU_OPS.values() if is_freely_usable(o) and signature(o) == signature(op)]


class _Mutator:
    def __init__(self, choices: Choices, shader: Shader, donor: Shader, limits: Limits) -> None:
        self.choices = choices
        self.shader = shader
        self.donor = donor
        self.limits = limits
        self.steering = _steering(shader)

    def _site(self, wanted: Callable[[Instr], bool]) -> tuple[Block, Instr] | None:
        sites = [
            (block, instr)
            for function in self.shader.functions
            for block in blocks(function.body)
            for instr in block.instrs
            if instr not in self.steering and wanted(instr)
        ]
        return self.choices.pick(sites) if sites else None

    @staticmethod
    def _insert(block: Block, before: Instr, new: Instr) -> Instr:
        block.instrs.insert(block.instrs.index(before), new)
        return new

    def _value_before(self, block: Block, user: Instr, like: Instr) -> Instr:
        """One from earlier in the block, or else a constant."""
        choices, shape = self.choices, (like.bits, like.width)
        earlier = [
            instr
            for instr in block.instrs[: block.instrs.index(user)]
            if (instr.bits, instr.width) == shape and _is_number(instr)
        ]
        if earlier and choices.chance(0.75):
            return choices.pick(earlier)
        pools = [
            edges(like.bits) for edges in (integer_edges, float_edges)[: 1 + (like.bits >= 16)]
        ]
        values = tuple(choices.pick(choices.pick(pools)) for _ in range(like.width))
        return self._insert(block, user, Const(*shape, [], values))

    def change_opcode(self) -> None:
        if site := self._site(_is_free_alu):
            alu = site[1]
            assert isinstance(alu, Alu)
            op = self.choices.pick(_alike(alu.op))
            if self.limits.knows(op.name):
                flags = op.float_flags or AluFlag.NO_WRAP * (op.name in WRAPPING)
                alu.op, alu.flags = op, flags * self.choices.chance(0.6 if op.float_flags else 0.1)

    def change_operand(self, make: Callable[[Block, Instr, Instr], Instr] | None = None) -> None:
        if site := self._site(lambda instr: bool(_free_sources(instr))):
            block, user = site
            position = self.choices.pick(_free_sources(user))
            user.srcs[position] = (make or self._value_before)(block, user, user.srcs[position])

    def nudge_constants(self) -> None:
        """Code that tests a number goes wrong just beside it, or on bits that it cuts off."""
        choices = self.choices
        for block in (b for function in self.shader.functions for b in blocks(function.body)):
            for user in [instr for instr in block.instrs if instr not in self.steering]:
                for position, old in _integer_constants(user):
                    if not choices.chance(_NUDGED_SHARE):
                        continue
                    half, top = 1 << old.bits // 2, 1 << old.bits - 1
                    times, plus = choices.pick(
                        ((1, 1), (1, -1), (1, 1), (1, -1), (2, 0), (-1, 0), (1, half), (1, top))
                    )
                    values = tuple((n * times + plus) % (2 * top) or n for n in old.values)
                    user.srcs[position] = self._insert(
                        block, user, Const(old.bits, old.width, [], values)
                    )

    def splice(self) -> None:
        self.change_operand(self._spliced)

    def _spliced(self, block: Block, user: Instr, old: Instr) -> Instr:
        """An expression of the donor's, on values of this shader."""

        def copy(instr: Instr, depth: int) -> Instr:
            if not isinstance(instr, Const) and not (depth and _is_free_alu(instr)):
                is_alike = (instr.bits, instr.width) == (old.bits, old.width)
                keeps_old = is_alike and self.choices.chance(0.5)
                return old if keeps_old else self._value_before(block, user, instr)
            twin = clone_instr(instr)
            twin.srcs = [copy(src, depth - 1) for src in instr.srcs]
            return self._insert(block, user, twin)

        roots = [
            instr
            for instr in self.donor.instructions()
            if _is_free_alu(instr) and (instr.bits, instr.width) == (old.bits, old.width)
        ]
        return copy(self.choices.pick(roots), _SPLICED_DEPTH) if roots else old

    def repeat_access(self) -> None:
        """Later in its block, in place of the original or besides it."""
        choices = self.choices
        site = self._site(lambda i: isinstance(i, Intrinsic) and i.op.action in _MOVABLE)
        # Between other barriers it could race.
        if site is None or self.shader.workgroup_size != (1, 1, 1):
            return
        block, access = site
        twin, place = clone_instr(access), block.instrs.index(access)
        assert isinstance(twin, Intrinsic)
        block.instrs.insert(choices.between(place + 1, len(block.instrs) - bool(block.jump)), twin)
        if "write_mask" in twin.indices:
            twin.indices["write_mask"] = choices.between(1, (1 << twin.components) - 1)
        for later in block.instrs[block.instrs.index(twin) + 1 :]:
            later.srcs = [twin if src is access else src for src in later.srcs]
        if not access.width and choices.chance(0.3):
            block.instrs.remove(access)


def _is_number(instr: Instr) -> bool:
    """As opposed to a pointer or a register's handle."""
    if isinstance(instr, Intrinsic):
        return instr.op.action not in ("decl_reg", "param", "descriptor")
    carries_pointer = isinstance(instr, Alu | Phi) and any(isinstance(s, Deref) for s in instr.srcs)
    return not isinstance(instr, Deref) and not carries_pointer


def _is_free_alu(instr: Instr) -> bool:
    return (
        isinstance(instr, Alu)
        and is_freely_usable(instr.op)
        and _is_number(instr)
        and instr.operand_bits != 1
    )


def _free_sources(instr: Instr) -> list[int]:
    if isinstance(instr, Intrinsic):
        return [
            instr.op.sources[role]
            for role in _DATA_ROLES
            if role in instr.op.sources and instr.op.action != "subgroup"
        ]
    return list(range(len(instr.srcs))) if _is_free_alu(instr) else []


def _integer_constants(instr: Instr) -> list[tuple[int, Const]]:
    if not isinstance(instr, Alu) or not _is_free_alu(instr):
        return []
    operands = enumerate(zip(instr.srcs, instr.op.inputs, strict=True))
    return [(n, src) for n, (src, part) in operands if isinstance(src, Const) and part.kind in "iu"]


def mutate(choices: Choices, shader: Shader, donor: Shader, limits: Limits) -> Shader:
    """Neither `shader` nor `donor` changes."""
    mutator = _Mutator(choices, clone(shader), donor, limits)
    edits = (
        mutator.change_operand,
        mutator.change_opcode,
        mutator.nudge_constants,
        mutator.splice,
        mutator.repeat_access,
    )
    for _ in range(choices.between(1, 6)):
        choices.pick(edits)()
    return mutator.shader
