"""The passes with the defects of their first published versions.

Each replaces small pieces of the correct pass. Mesa merged all of these but the one in `sweep`,
which review caught, and which is a model: NIR has since lost the operands that it concerned.
"""

from ..nodes import Block, Deref, If, Intrinsic, Jump, Shader, as_deref
from ..ownership import nir_pass
from ..types import Type, Vector
from .memcpy import MemcpyOptimizer
from .memory_model import MemoryModelLowering, Walk
from .peel import Peeler
from .sweeper import Sweeper


class _KeepsBothJumps(Peeler):
    def keep_jump(self, jump: Jump, last: Block) -> None:
        last.instrs.append(jump)


class _FirstMemcpyOptimizer(MemcpyOptimizer):
    def destination(self, memcpy: Intrinsic) -> Deref:
        return as_deref(memcpy.source("src"))

    def is_one_value(self, type_: Type, size: int) -> bool:
        return isinstance(type_, Vector) and type_.size == size

    def cast_adds_nothing(self, cast: Deref, parent: Deref, size: int | None) -> bool:
        is_byte = cast.type in (Vector("uint8_t"), Vector("int8_t"))
        return is_byte or (size is not None and size >= parent.type.size)


class _DropsProgress(MemoryModelLowering):
    def visit_block(self, block: Block, walk: Walk) -> bool:
        super().visit_block(block, walk)
        return False


class _SkipsConditions(Sweeper):
    def mark_condition(self, node: If) -> None:
        pass


@nir_pass()
def opt_if(shader: Shader) -> bool:
    return _KeepsBothJumps().run(shader)


@nir_pass(keeps_control_flow=True)
def opt_memcpy(shader: Shader) -> bool:
    return _FirstMemcpyOptimizer().run(shader)


@nir_pass(keeps_control_flow=True)
def lower_memory_model(shader: Shader) -> bool:
    return _DropsProgress().run(shader)


@nir_pass()
def sweep(shader: Shader) -> None:
    _SkipsConditions().run(shader)
