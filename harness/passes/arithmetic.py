"""Passes that rewrite ALU instructions: folding, algebraic rules, and changes of size and width."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import AddressOf, Arg, Equals, Helper, InTurn, When, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Footprint, PassSpec
from .declaring import DIVERGENT, LATE_FORMS, REMOVES_DEAD_CODE, WIDENING, declare, lowers

_WIDTH = Helper("width_from_data"), AddressOf("width")


def _rules(name: str, *, adds: Trait = Trait.NONE, is_repeated: bool = False) -> PassSpec:
    """A pass that Mesa generates from algebraic rules."""
    return declare(
        name,
        "rules",
        adds=adds,
        footprint=Footprint.ONLY_COMPUTES,
        rewrites_floats=True,
        is_repeated=is_repeated,
    )


_HEURISTICS = Flags.of("nir_reassociate_{}", "cse_heuristic scalar_math")

PASSES: Final = (
    declare(
        "opt_constant_folding",
        "constants",
        accepts=LATE_FORMS,
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    _rules("opt_algebraic", is_repeated=True),
    _rules("opt_algebraic_late", adds=Trait.REPLICATED_DOT_PRODUCTS, is_repeated=True),
    _rules("opt_algebraic_before_ffma", is_repeated=True),
    _rules("opt_algebraic_before_lower_int64"),
    _rules("opt_algebraic_distribute_src_mods"),
    _rules("opt_algebraic_integer_promotion"),
    _rules("opt_reassociate_matrix_mul"),
    declare(
        "opt_reassociate",
        "floats",
        takes={"heuristics": _HEURISTICS},
        rejects=DIVERGENT,
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
    ),
    declare(
        "opt_reassociate_loop",
        "floats",
        takes={"opts": _HEURISTICS},
        rejects=DIVERGENT,
        rewrites_floats=True,
        contracts=REMOVES_DEAD_CODE,
        footprint=Footprint.INTEGER_CODE | Footprint.FLOAT_CODE,
    ),
    declare("opt_fp_math_ctrl", "floats", rewrites_floats=True),
    declare("opt_generate_bfi", "idioms", footprint=Footprint.ONLY_COMPUTES, is_repeated=True),
    declare(
        "opt_reassociate_bfi",
        "idioms",
        footprint=Footprint.ONLY_COMPUTES | Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare("opt_mqsad", "idioms", footprint=Footprint.INTEGER_CODE),
    declare(
        "lower_idiv",
        "integers",
        call("nir_lower_idiv", options("nir_lower_idiv_options", allow_fp16=Arg("allow_fp16"))),
        takes={"allow_fp16": Switch()},
        contracts=lowers("divisions"),
        footprint=Footprint.ONLY_COMPUTES,
    ),
    declare(
        "lower_int64",
        "wide",
        rewrites_floats=True,
        footprint=Footprint.BRANCHES | Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare("lower_int64_float_conversions", "wide", rewrites_floats=True),
    declare(
        "lower_alu",
        "expansions",
        rejects=Trait.ODD_SIZED_REVERSALS,
        rewrites_floats=True,
        enabled_by=(
            "lower_bitfield_reverse",
            "lower_bit_count",
            "lower_mul_high",
            "lower_fminmax_signed_zero",
        ),
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "lower_bit_size",
        "narrow",
        call("nir_lower_bit_size", WIDENING, AddressOf("bits")),
        takes={"bits": Number((32, 16), closed=True)},
        # A reduction of halves then rounds only once.
        rewrites_floats=True,
        footprint=Footprint.INTEGER_CODE | Footprint.FLOAT_CODE,
        is_repeated=True,
    ),
    declare(
        "lower_alu_width",
        "alu",
        call("nir_lower_alu_width", *_WIDTH),
        takes={"width": Number((2, 1, 4), closed=True)},
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "lower_alu_vec8_16_srcs",
        "alu",
        # It has room for results of 4 components, so drivers narrow them first.
        InTurn(call("nir_lower_alu_width", *_WIDTH), call("nir_lower_alu_vec8_16_srcs")),
        takes={"width": Number((4,), closed=True)},
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
    ),
    declare("opt_undef", "undefs", is_repeated=True),
    declare("lower_undef_to_zero", "undefs", contracts=lowers("undefs"), is_repeated=True),
    declare(
        "opt_idiv_const",
        "integers",
        takes={"min_bit_size": Number((8, 16, 32, 64), closed=True)},
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "opt_uub",
        "ranges",
        call("nir_opt_uub", options("nir_opt_uub_options", opt_imul=Arg("opt_imul"))),
        takes={"opt_imul": Switch()},
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "lower_alu_to_scalar",
        "alu",
        call("nir_lower_alu_to_scalar", None, None),
        rejects=Trait.REPLICATED_DOT_PRODUCTS,
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "opt_vectorize",
        "lanes",
        call("nir_opt_vectorize", *_WIDTH),
        takes={"width": Number((4, 2), closed=True)},
        is_repeated=True,
    ),
    declare(
        "lower_phis_to_scalar",
        "control",
        call(
            "nir_lower_phis_to_scalar",
            When(Arg("width"), Helper("width_from_data"), None),
            AddressOf("width"),
        ),
        call("nir_lower_phis_to_scalar", Equals(Arg("width"), 1)),
        takes={"width": Number((0, 1, 2), closed=True)},
        is_repeated=True,
    ),
    declare("lower_all_phis_to_scalar", "control", contracts=lowers("vector_phis")),
    declare(
        "lower_load_const_to_scalar",
        "constants",
        contracts=lowers("vector_constants"),
        footprint=Footprint.ONLY_COMPUTES,
    ),
    declare(
        "lower_64bit_phis",
        "control",
        contracts=lowers("wide_phis"),
        footprint=Footprint.INTEGER_CODE,
        is_repeated=True,
    ),
    declare("lower_pack", "integers", footprint=Footprint.ONLY_COMPUTES, is_repeated=True),
    declare("opt_shrink_vectors", "alu", takes={"shrink_start": Switch()}, is_repeated=True),
    declare(
        "lower_bool_to_int32",
        "alu",
        adds=Trait.WIDE_BOOLEANS,
        contracts=lowers("narrow_booleans"),
        footprint=Footprint.INTEGER_CODE | Footprint.FLOAT_CODE,
    ),
)
