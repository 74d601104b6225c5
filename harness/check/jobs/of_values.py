"""The jobs of lowerings on arithmetic, phis, jumps and subgroup operations."""

from typing import Final

from ....interp.lowering.conversions import CONVERSION
from ....ir.nodes import Alu, Const, Instr, Jump, Phi, Undef
from .order import Demand, Forms, Order, if_asked

_DOUBLES = {
    "frcp": "drcp", "fsqrt": "dsqrt", "frsq": "drsq", "ftrunc": "dtrunc", "ffloor": "dfloor",
    "fceil": "dceil", "ffract": "dfract", "fround_even": "dround_even", "fmod": "dmod",
    "fsub": "dsub", "fdiv": "ddiv", "fmin": "dminmax", "fmax": "dminmax", "fsat": "dsat",
}  # fmt: skip
_OPTION_FOR = {
    name: option
    for option, names in {
        "lower_vote": "vote_any vote_all",
        "lower_quad_vote": "quad_vote_any quad_vote_all",
        "lower_elect": "elect",
        "lower_first_invocation_to_ballot": "first_invocation",
        "lower_read_first_invocation": "read_first_invocation",
        "lower_inverse_ballot": "inverse_ballot",
        "lower_shuffle": "shuffle",
        "lower_relative_shuffle": "shuffle_xor shuffle_up shuffle_down",
        "lower_rotate_to_shuffle": "rotate",
        "lower_reduce": "reduce inclusive_scan exclusive_scan",
        "lower_quad": "quad_broadcast quad_swap_horizontal quad_swap_vertical quad_swap_diagonal",
        "lower_subgroup_masks": " ".join(
            f"load_subgroup_{relation}_mask" for relation in ("eq", "lt", "le", "gt", "ge")
        ),
    }.items()
    for name in names.split()
}


def _opcodes(order: Order, *names: str) -> Forms:
    return ((f"a {alu.op.name}", Demand.GOES) for alu in order.every(Alu) if alu.op.name in names)


def _fractions(order: Order) -> Forms:
    return _opcodes(order, "frexp_sig", "frexp_exp")


def _angles(order: Order) -> Forms:
    return _opcodes(order, "fsin", "fcos")


def _vectors(order: Order) -> Forms:
    return _opcodes(order, *(f"vec{width}" for width in (2, 3, 4, 5, 8, 16)))


def _divisions(order: Order) -> Forms:
    for alu in order.every(Alu):
        if alu.op.name in ("udiv", "idiv", "umod", "imod", "irem"):
            yield f"a {alu.op.name} of {alu.bits} bits", if_asked(alu.bits <= 32)


def _doubles(order: Order) -> Forms:
    """Lowering one brings others, which may then be lowered too."""
    for alu in order.every(Alu):
        if option := _DOUBLES.get(alu.op.name):
            is_asked = alu.bits == 64 and order.has("options", option)
            yield f"a {alu.op.name} of {alu.bits} bits", if_asked(is_asked)


def _conversions(order: Order) -> Forms:
    is_filtered = order.arguments.get("should_lower")
    return order.named(**{CONVERSION: Demand.FREE if is_filtered else Demand.GOES})


def _undefs(order: Order) -> Forms:
    is_filtered = any(order.arguments.values())
    return (("an undef", if_asked(not is_filtered, Demand.FREE)) for _ in order.every(Undef))


def _vector_constants(order: Order) -> Forms:
    return (("a constant vector", Demand.GOES) for c in order.every(Const) if c.width > 1)


def _vector_phis(order: Order) -> Forms:
    return (("a phi of a vector", Demand.GOES) for phi in order.every(Phi) if phi.width > 1)


def _wide_phis(order: Order) -> Forms:
    return ((f"a phi of {phi.bits} bits", if_asked(phi.bits == 64)) for phi in order.every(Phi))


def _narrow_booleans(order: Order) -> Forms:
    return (("a value of 1 bit", Demand.GOES) for value in order.every(Instr) if value.bits == 1)


def _halts(order: Order) -> Forms:
    return (("a halt", Demand.GOES) for jump in order.every(Jump) if jump.kind == "halt")


def _subgroup_operations(order: Order) -> Forms:
    """Many are lowered by way of others, so none has to stay."""
    given = order.arguments.get
    for instr in () if given("filter") else order.intrinsics():
        name, sources = instr.op.name, instr.op.sources
        if instr.op.action != "subgroup":
            continue
        option = _OPTION_FOR.get(name, "")
        is_asked = given(option) and (option != "lower_reduce" or given("lower_to_scalar"))
        if is_asked or (name.startswith("ballot_") and "ballot" in sources):
            yield f"a {name}", Demand.GOES
        if given("lower_to_scalar") and "value" in sources and name != "inverse_ballot":
            is_vector = instr.source("value").width > 1 and name != "as_uniform"
            yield f"a {name} of a vector", if_asked(is_vector, Demand.FREE)


JOBS: Final = (
    _fractions, _angles, _vectors, _divisions, _doubles, _conversions, _undefs, _vector_constants,
    _vector_phis, _wide_phis, _narrow_booleans, _halts, _subgroup_operations,
)  # fmt: skip
