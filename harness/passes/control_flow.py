"""Passes that reshape ifs, loops, phis and calls."""

from typing import Final

from ...ir.traits import Trait
from ..model.c_call import Arg, call, options
from ..model.parameters import Flags, Number, Switch
from ..model.pass_spec import Footprint
from .declaring import CONSTRUCTS, REGISTERS, declare, lowers

_STEERS = Footprint.ONLY_STEERS | Footprint.BRANCHES
_PEEPHOLE = {name: Arg(name) for name in ("limit", "indirect_load_ok", "expensive_alu_ok")}

PASSES: Final = (
    declare(
        "opt_if",
        "peeling",
        takes={
            "options": Flags.of(
                "nir_opt_if_{}",
                "optimize_phi_true_false avoid_64bit_phis",
                on=False,
                c_type="nir_opt_if_options",
            )
        },
        rejects=CONSTRUCTS,
        footprint=_STEERS,
        is_repeated=True,
    ),
    declare("opt_loop", "loops", rejects=CONSTRUCTS, footprint=_STEERS, is_repeated=True),
    declare("opt_loop_unroll", "loops", rejects=CONSTRUCTS, footprint=_STEERS, is_repeated=True),
    declare(
        "opt_dead_cf",
        "control",
        rejects=CONSTRUCTS,
        footprint=Footprint.ONLY_MOVES,
        is_repeated=True,
    ),
    declare(
        "opt_remove_phis",
        "control",
        footprint=Footprint.ONLY_MOVES | Footprint.DUPLICATES,
        is_repeated=True,
    ),
    declare("opt_phi_to_bool", "phis", footprint=Footprint.INTEGER_CODE, is_repeated=True),
    declare(
        "opt_phi_precision",
        "phis",
        rewrites_floats=True,
        footprint=Footprint.ONLY_COMPUTES,
        is_repeated=True,
    ),
    declare(
        "opt_peephole_select",
        "flattening",
        call("nir_opt_peephole_select", options("nir_opt_peephole_select_options", **_PEEPHOLE)),
        call("nir_opt_peephole_select", *_PEEPHOLE.values()),
        takes={
            "limit": Number((8, 0, 1, 64, 0xFFFFFFFF)),
            "indirect_load_ok": Switch(True),
            "expensive_alu_ok": Switch(True),
        },
        footprint=_STEERS,
        is_repeated=True,
    ),
    declare(
        "convert_to_lcssa",
        "control",
        takes={"skip_invariants": Switch(), "skip_bool_invariants": Switch()},
        rejects=CONSTRUCTS,
        adds=Trait.POINTER_VALUES,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare(
        "lower_continue_constructs",
        "control",
        removes=CONSTRUCTS,
        accepts=REGISTERS,
        footprint=_STEERS | Footprint.VARIABLES,
    ),
    declare(
        "lower_returns",
        "control",
        rejects=CONSTRUCTS,
        removes=Trait.RETURNS,
        footprint=_STEERS | Footprint.VARIABLES,
    ),
    declare(
        "inline_functions",
        "control",
        rejects=Trait.RETURNS | Trait.INITIALIZERS,
        removes=Trait.CALLS,
        footprint=_STEERS | Footprint.VARIABLES,
    ),
    declare(
        "lower_halt_to_return",
        "control",
        # In any other function, the two differ.
        rejects=Trait.CALLS,
        removes=Trait.HALTS,
        adds=Trait.RETURNS,
        contracts=lowers("halts"),
        footprint=_STEERS,
    ),
    declare(
        "remove_non_entrypoints",
        "control",
        rejects=Trait.CALLS,
        was_void=True,
        footprint=Footprint.ONLY_MOVES,
    ),
    declare("repair_ssa", "control", rejects=CONSTRUCTS),
    declare(
        "lower_goto_ifs",
        "control",
        removes=Trait.GOTOS,
        adds=Trait.RETURNS,
        footprint=Footprint.BRANCHES | Footprint.VARIABLES | Footprint.INTEGER_CODE,
    ),
)
