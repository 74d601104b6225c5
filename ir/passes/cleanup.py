"""Dead-code elimination and copy propagation."""

from ..edit import remove_dead_code, replace_uses
from ..nodes import Alu, Deref, Function, Instr, Shader, blocks
from ..ownership import cfg_of, nir_pass


@nir_pass(keeps_control_flow=True)
def opt_dce(shader: Shader) -> bool:
    """Delete the instructions that no effect and no branch depends on."""
    return any([remove_dead_code(function) for function in shader.functions if function.body])  # noqa: C419


@nir_pass(keeps_control_flow=True)
def opt_copy_prop(shader: Shader) -> bool:
    """Make the users of a `mov` or a `vec` read from its sources, where they can."""
    return any([_propagate_copies(function) for function in shader.functions if function.body])  # noqa: C419


def _origins(instr: Instr) -> list[tuple[Instr, int]]:
    """The value and component that each component of a move comes from. Empty for any other."""
    if not isinstance(instr, Alu) or not (instr.op.name == "mov" or instr.op.name[:3] == "vec"):
        return []
    pairs = zip(instr.srcs, instr.swizzles, strict=True)
    return [(src, component) for src, swizzle in pairs for component in swizzle]


def _propagate_copies(function: Function) -> bool:
    progress = False
    plain_copies: dict[Instr, Instr] = {}
    for block in cfg_of(function).reverse_postorder:
        for alu in block.instrs:
            if not isinstance(alu, Alu):
                continue
            for position, src in enumerate(alu.srcs):
                origins = _origins(src)
                read = [origins[component] for component in alu.swizzles[position] if origins]
                if len({value for value, _ in read}) == 1:
                    alu.srcs[position] = read[0][0]
                    alu.swizzles[position] = tuple(component for _, component in read)
                    progress = True
            whole = alu.srcs[0]
            if _origins(alu) == [(whole, n) for n in range(whole.width)] and not isinstance(
                whole, Deref
            ):
                plain_copies[alu] = whole
    replace_uses(function, plain_copies)
    for block in blocks(function.body):
        block.instrs = [instr for instr in block.instrs if instr not in plain_copies]
    return progress or bool(plain_copies)
