"""Subgroup operations. A workgroup fills its subgroups in the order of its local index.

The active invocations are those that run an instruction in step.
"""

import operator
from collections.abc import Callable

import numpy as np

from ...ir.nodes import Intrinsic
from ...ir.opcodes import ALU_OPS
from ..alu.ieee import MANTISSA_BITS, float_bits, infinity_bits
from ..policy import BY_BIT, INDETERMINATE, LOOSE
from .arithmetic import Arithmetic
from .numpy_floats import UNSIGNED, Lanes
from .pointers import as_bits
from .state import Marks, State, steered

_READ_LANES: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "read_first_invocation": lambda own, first: first,
    "as_uniform": lambda own, first: first,
    "read_invocation": lambda own, lane: lane,
    "shuffle": lambda own, lane: lane,
    "shuffle_xor": operator.xor,
    "shuffle_up": operator.sub,
    "shuffle_down": operator.add,
    "quad_broadcast": lambda own, lane: np.where(lane < 4, own & ~3 | lane, -1),
    "quad_swap_horizontal": lambda own, _: own ^ 1,
    "quad_swap_vertical": lambda own, _: own ^ 2,
    "quad_swap_diagonal": lambda own, _: own ^ 3,
}
"""Whom an invocation reads from, given its operand or else the first active invocation."""
_FLOAT_IDENTITIES = {"fadd": -0.0, "fmul": 1.0, "fmin": np.inf, "fmax": -np.inf}


def _identity(op: str, bits: int) -> int:
    ones = (1 << bits) - 1
    known = {"imul": 1, "umin": ones, "iand": ones, "imin": ones >> 1, "imax": 1 << bits - 1}
    if op in _FLOAT_IDENTITIES:
        return float_bits(_FLOAT_IDENTITIES[op], bits)
    return known.get(op, 0)


class Subgroups:
    """Executes one subgroup instruction.

    Its tables have a row for each lane, and a column for each of its peers.
    """

    def __init__(self, state: State, arithmetic: Arithmetic, instr: Intrinsic, mask: Lanes) -> None:
        self.state = state
        self.arithmetic = arithmetic
        self.instr = instr
        self.size = state.shader.subgroup_size
        self.columns = np.arange(min(state.invocations, self.size))
        lanes = np.arange(state.lanes)
        self.subgroup, self.own = np.divmod(lanes % state.invocations, self.size)
        exists = self.subgroup[:, None] * self.size + self.columns < state.invocations
        self._peers = (lanes - self.own)[:, None] + self.columns * exists
        self.active = self._table(mask) & exists

    def _table(self, lanes: Lanes) -> Lanes:
        return np.asarray(lanes[self._peers])

    def execute(self) -> None:
        """A result is undefined if any operand of any active invocation is."""
        state, instr = self.state, self.instr
        operands = [list(map(as_bits, state.values[src])) for src in instr.srcs]
        if "reduction_op" in instr.indices and instr.named("reduction_op") in _FLOAT_IDENTITIES:
            pairs = map(self._combine_floats, operands[0], state.marks_of(instr.srcs[0]))
            totals, their_marks = zip(*pairs, strict=True)
            state.define(instr, list(totals), list(their_marks))
            return
        values, is_missing = self._compute(instr.op.name, *operands)
        values = [np.broadcast_to(v, state.lanes).astype(UNSIGNED[instr.bits]) for v in values]
        marks: Marks = []
        if state.is_source:
            mark = state.unmarked | is_missing
            for given in (m for src in instr.srcs for m in state.marks_of(src) if m is not None):
                seen = np.bitwise_or.reduce(self._table(given) * self.active, axis=1)
                mark = mark | steered(seen)
            marks = [mark] * instr.width
            if instr.op.name in _READ_LANES and instr.op.name.startswith("quad_"):
                marks = self._brought_marks(mark, is_missing, *operands[1:])
        elif is_missing is not False:
            values = list(np.where(is_missing, state.junk(instr, instr.bits, instr.width), values))
        state.define(instr, values, marks)

    def _brought_marks(self, blurred: Lanes, is_missing: Lanes | bool, *lane: list[Lanes]) -> Marks:
        """Those of the invocation that is read, so that a derivative keeps its error bound."""
        state, (value, *others) = self.state, self.instr.srcs
        is_open = np.zeros(state.lanes, bool) | is_missing
        for src, flag in ((value, BY_BIT), *((other, LOOSE) for other in others)):
            for given in (mark for mark in state.marks_of(src) if mark is not None):
                is_open |= (self._table(given & (INDETERMINATE | flag) != 0) & self.active).any(1)
        own = [state.unmarked if mark is None else mark for mark in state.marks_of(value)]
        read, _ = self._compute(self.instr.op.name, own, *lane)
        return [np.where(is_open, blurred, mark) for mark in read]

    def _compute(self, name: str, *operands: list[Lanes]) -> tuple[list[Lanes], Lanes | bool]:
        """The components, and where they come from an invocation that is not active."""
        if name in _READ_LANES:
            lane = operands[1][0].astype(np.int64) if operands[1:] else self.active.argmax(axis=1)
            values, is_absent = self._read(operands[0], _READ_LANES[name](self.own, lane))
            if name == "as_uniform":
                is_absent = ~np.asarray(self._scalar("vote_ieq", *operands))
            return values, is_absent
        if name == "rotate":
            last = min(self.instr.indices["cluster_size"] or self.size, self.size) - 1
            turned = self.own + operands[1][0].astype(np.int64) & last
            return self._read(operands[0], self.own & ~last | turned)
        if name == "vote_feq":
            return self._vote_on_floats(operands[0])
        if name.endswith("_intel"):
            return self._read_from_pair(name == "shuffle_up_intel", *operands)
        if "reduction_op" in self.instr.indices:
            return [self._combine(part) for part in operands[0]], False
        if name in ("ballot", "ballot_relaxed") or name.endswith("_mask"):
            is_open = name == "ballot_relaxed" and self.state.is_source
            return self._bit_set(name, *operands), is_open and self.active.sum(1) < self.size
        is_missing: Lanes | bool = False
        if name.startswith(("ballot_find", "ballot_bitfield")):
            result, is_missing = self._look_in_ballot(name, *operands)
        else:
            result = np.asarray(self._scalar(name, *operands))
        if result.dtype == bool:
            result = result * np.uint64((1 << self.instr.bits) - 1)
        return [result], is_missing

    def _members(self, ballot: list[Lanes]) -> Lanes:
        """Whether each place of the subgroup is in the ballot."""
        bits = 8 * ballot[0].itemsize
        shifts = np.arange(bits, dtype=ballot[0].dtype)
        members = np.concatenate([word[:, None] >> shifts & 1 == 1 for word in ballot], axis=1)
        return np.pad(members, ((0, 0), (0, self.size)))[:, : self.size]

    def _look_in_ballot(
        self, name: str, ballot: list[Lanes], *lane: list[Lanes]
    ) -> tuple[Lanes, Lanes]:
        places, members = np.arange(self.size), self._members(ballot)
        if lane:
            is_set = (members & (places == lane[0][0][:, None])).any(axis=1)
            return np.asarray(is_set), lane[0][0] >= self.size
        found = members.argmax(axis=1) if name.endswith("lsb") else (members * places).max(axis=1)
        return found, ~np.asarray(members.any(axis=1))

    def _read(self, value: list[Lanes], lane: Lanes) -> tuple[list[Lanes], Lanes]:
        chosen = self.columns == lane[:, None]
        place = np.arange(self.state.lanes), chosen.argmax(axis=1)
        is_missing = ~np.asarray((chosen & self.active).any(axis=1))
        return [self._table(part)[place] for part in value], is_missing

    def _read_from_pair(
        self, is_up: bool, first: list[Lanes], second: list[Lanes], distance: list[Lanes]
    ) -> tuple[list[Lanes], Lanes]:
        """The values lie end to end. Going up starts from the second, and down from the first."""
        steps = distance[0].astype(np.int64)
        lane = self.own + (self.size - steps if is_up else steps)
        (low, lacks_low), (high, lacks_high) = (
            self._read(first, lane),
            self._read(second, lane - self.size),
        )
        return list(np.where(lacks_low, high, low)), lacks_low & lacks_high

    def _vote_on_floats(self, value: list[Lanes]) -> tuple[list[Lanes], Lanes | bool]:
        """It is open if any is a NaN, or a denormal."""
        bits = self.instr.srcs[0].bits
        sizes = [part & (1 << bits - 1) - 1 for part in value]
        unsigned = [np.where(size, part, 0) for size, part in zip(sizes, value, strict=True)]
        odd = [(s > infinity_bits(bits)) | (s > 0) & (s < 1 << MANTISSA_BITS[bits]) for s in sizes]
        is_open = (self._table(np.any(odd, axis=0)) & self.active).any(axis=1)
        agree = np.asarray(self._scalar("vote_ieq", unsigned))
        return [agree * np.uint64((1 << self.instr.bits) - 1)], self.state.is_source and is_open

    def _taking_part(self) -> Lanes:
        name, own = self.instr.op.name, self.own[:, None]
        cluster = self.instr.indices.get("cluster_size") or self.size
        takes_part = self.active & (self.columns // cluster == own // cluster)
        if name != "reduce":
            takes_part &= self.columns < own + (name == "inclusive_scan")
        return np.asarray(takes_part)

    def _combine_floats(self, part: Lanes, mark: Lanes | None) -> tuple[Lanes, Lanes | None]:
        """As operations with no float flags, whose balls hold the results of every order."""
        state, op, takes_part = self.state, self.instr.named("reduction_op"), self._taking_part()
        total, table = np.full_like(part, _identity(op, self.instr.bits)), self._table(part)
        marks = self._table(state.unmarked if mark is None else mark)
        # Releases differ in the sign of the empty sum.
        total_mark, has_begun = state.unmarked | LOOSE * (op == "fadd"), ~state.everyone
        for column in self.columns:
            given, given_mark = table[:, column].copy(), marks[:, column].copy()
            (value,), (new,) = self.arithmetic.apply(
                ALU_OPS[op], 0, [total, given], [total_mark, given_mark]
            )
            # Alone, a value may be moved or computed on, which changes a NaN or a denormal.
            (alone,), (alone_mark,) = self.arithmetic.apply(
                ALU_OPS["fcanonicalize"], 0, [given], [given_mark]
            )
            new, alone_mark = (state.unmarked if m is None else m for m in (new, alone_mark))
            new = np.where(has_begun, new, alone_mark)
            total = np.where(takes_part[:, column], np.where(has_begun, value, alone), total)
            total_mark = np.where(takes_part[:, column], new, total_mark)
            has_begun = has_begun | takes_part[:, column]
        # With no float flags, even an operand that an exclusive scan leaves out must be finite.
        is_odd = part & infinity_bits(self.instr.bits) == infinity_bits(self.instr.bits)
        if op == "fadd" and self.instr.op.name == "exclusive_scan":
            total_mark = np.where(is_odd, state.unmarked | INDETERMINATE, total_mark)
        return total, total_mark if state.is_source else None

    def _combine(self, part: Lanes) -> Lanes:
        op, takes_part = self.instr.named("reduction_op"), self._taking_part()
        total, table = np.full_like(part, _identity(op, self.instr.bits)), self._table(part)
        for column in self.columns:
            operands = [total, table[:, column].copy()]
            (combined,), _ = self.arithmetic.apply(ALU_OPS[op], 0, operands, [None, None])
            total = np.where(takes_part[:, column], combined, total)
        return total

    def _bit_set(self, name: str, *operands: list[Lanes]) -> list[Lanes]:
        places = np.arange(self.size)
        if operands:
            members = self.active & (self._table(operands[0][0]) != 0)
            if name == "ballot_relaxed":
                # The bits of the others are undefined, and ones do the most harm.
                members = np.pad(
                    members | ~self.active, ((0, 0), (0, self.size)), constant_values=1
                )
                members = members[:, : self.size]
        else:
            members = getattr(operator, name.split("_")[2])(places, self.own[:, None])
        bits = self.instr.bits
        words = (members[:, n * bits : (n + 1) * bits] for n in range(self.instr.width))
        shifts = np.arange(bits, dtype=np.uint64)
        return [(word << shifts[: word.shape[1]]).sum(axis=1) for word in words]

    def _scalar(self, name: str, *operands: list[Lanes]) -> Lanes | int:
        active, own = self.active, self.own
        if name.startswith("quad_"):
            active = active & (self.columns // 4 == own[:, None] // 4)
        if (name := name.removeprefix("quad_")).startswith("vote_"):
            tables = [(self._table(part), part[:, None]) for part in operands[0]]
            agree = np.all([t == mine if name == "vote_ieq" else t != 0 for t, mine in tables], 0)
            votes = (agree & active).any(1) if name == "vote_any" else (agree | ~active).all(1)
            return np.asarray(votes)
        if operands:
            members, places = self._members(operands[0]), np.arange(self.size)
            if name == "inverse_ballot":
                return np.asarray((members & (places == own[:, None])).any(axis=1))
            end = (
                self.size if name.endswith("reduce") else own[:, None] + name.endswith("inclusive")
            )
            return np.asarray((members & (places < end)).sum(axis=1))
        plain: dict[str, Lanes | int] = {
            "elect": active.argmax(axis=1) == own,
            "first_invocation": active.argmax(axis=1),
            "last_invocation": (active * self.columns).max(axis=1),
            "load_subgroup_invocation": own,
            "load_subgroup_size": self.size,
            "load_subgroup_id": self.subgroup,
            "load_num_subgroups": -(-self.state.invocations // self.size),
        }
        return plain[name]
