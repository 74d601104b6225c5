"""Finds out whether Mesa's constant folder, which the evaluator calls, is right for one run."""

from ....interp.concrete.access import Accessor
from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.pointers import Pointer, as_bits
from ....interp.policy import Policy
from ....ir.builder import Builder
from ....ir.nodes import Alu, Function, Intrinsic, Shader
from ...check.oracle import Oracle
from ...check.subject import Subject
from ...passes.catalogue import CATALOGUE
from ...targets.mesa.target import MesaTarget

_Operands = tuple[tuple[int, ...], ...]
_MOST_SAMPLES = 400
_SLOT_BYTES = 128


class OperandLog:
    """Observes a run. It samples the operands of ALU instructions at each intrinsic."""

    def __init__(self, shader: Shader) -> None:
        self._alus = [instr for instr in shader.instructions() if isinstance(instr, Alu)]
        self.float_controls = shader.float_controls
        self.samples: dict[tuple[Alu, _Operands], None] = {}

    def start(self, accessor: Accessor) -> None:
        self._state = accessor.state

    def see(self, instr: Intrinsic, mask: Lanes) -> None:
        values = self._state.values
        for alu in self._alus:
            if alu not in values or len(self.samples) > _MOST_SAMPLES + len(self._alus):
                continue
            if any(isinstance(values[src][0], Pointer) for src in alu.srcs):
                continue
            for lane in range(self._state.lanes):
                operands = (tuple(int(as_bits(p)[lane]) for p in values[s]) for s in alu.srcs)
                self.samples[alu, tuple(operands)] = None


def folds_rightly(target: MesaTarget, log: OperandLog, policy: Policy) -> bool:
    main = Function("main", is_entrypoint=True)
    builder = Builder(main)
    for slot, (alu, operands) in enumerate(log.samples):
        srcs = [builder.const(s.bits, *given) for s, given in zip(alu.srcs, operands, strict=True)]
        builder.add(result := Alu(alu.bits, alu.width, [*srcs], alu.op, alu.swizzles, alu.flags))
        stored = builder.alu("b2i32", result) if result.bits == 1 else result
        place = builder.const(32, 0), builder.const(32, slot * _SLOT_BYTES)
        builder.intrinsic("store_ssbo", stored, *place, align_mul=8)
    probe = Shader(num_ssbos=1, float_controls=log.float_controls, functions=[main])
    folded = Subject(target, probe).transform([CATALOGUE["opt_constant_folding"].with_defaults()])
    return isinstance(folded, Shader) and not Oracle(probe, 0, 1).judge(folded, policy).signature
