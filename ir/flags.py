"""NIR's bit sets and enumerations, under the names that `nir_print` gives them.

Bit sets are plain integers: `enum.IntFlag` costs about a microsecond for each test, and the
interpreter makes several for each instruction.
"""

from collections.abc import Mapping
from typing import Final


class Mode:
    """Where a variable lives. A deref holds a set of these."""

    SYSTEM: Final = 1 << 0
    UNIFORM: Final = 1 << 1
    SHADER_IN: Final = 1 << 2
    SHADER_OUT: Final = 1 << 3
    IMAGE: Final = 1 << 4
    UBO: Final = 1 << 5
    PUSH_CONST: Final = 1 << 6
    SSBO: Final = 1 << 7
    CONSTANT: Final = 1 << 8
    TASK_PAYLOAD: Final = 1 << 9
    SHADER_TEMP: Final = 1 << 10
    FUNCTION_TEMP: Final = 1 << 11
    SHARED: Final = 1 << 12
    GLOBAL: Final = 1 << 13

    TEMPS: Final = SHADER_TEMP | FUNCTION_TEMP
    GENERIC: Final = TEMPS | SHARED | GLOBAL
    READ_ONLY: Final = SYSTEM | UNIFORM | SHADER_IN | UBO | CONSTANT
    OBSERVABLE: Final = SSBO | GLOBAL | IMAGE
    RESULTS: Final = OBSERVABLE | SHADER_OUT
    STAGE_IO: Final = SYSTEM | SHADER_IN | SHADER_OUT


MODE_NAMES: Final = {
    "system": Mode.SYSTEM,
    "uniform": Mode.UNIFORM,
    "shader_in": Mode.SHADER_IN,
    "shader_out": Mode.SHADER_OUT,
    "image": Mode.IMAGE,
    "ubo": Mode.UBO,
    "push_const": Mode.PUSH_CONST,
    "ssbo": Mode.SSBO,
    "constant": Mode.CONSTANT,
    "task_payload": Mode.TASK_PAYLOAD,
    "shader_temp": Mode.SHADER_TEMP,
    "function_temp": Mode.FUNCTION_TEMP,
    "shared": Mode.SHARED,
    "global": Mode.GLOBAL,
}


class Access:
    """Access flags. The values are Mesa's, because dumps print a copy's flags as a number."""

    COHERENT: Final = 1 << 0
    RESTRICT: Final = 1 << 1
    VOLATILE: Final = 1 << 2
    NON_READABLE: Final = 1 << 3
    NON_WRITEABLE: Final = 1 << 4
    NON_UNIFORM: Final = 1 << 5
    CAN_REORDER: Final = 1 << 6
    NON_TEMPORAL: Final = 1 << 7
    CAN_SPECULATE: Final = 1 << 12
    IN_BOUNDS: Final = 1 << 14
    KEEP_SCALAR: Final = 1 << 15
    SMEM_AMD: Final = 1 << 16
    SKIP_HELPERS: Final = 1 << 17
    ATOMIC: Final = 1 << 18
    ISTREAM: Final = 1 << 21
    ESTREAM: Final = 1 << 22

    NEVER_WRITTEN: Final = NON_WRITEABLE | CAN_REORDER


ACCESS_NAMES: Final = {
    "coherent": Access.COHERENT,
    "restrict": Access.RESTRICT,
    "volatile": Access.VOLATILE,
    "readonly": Access.NON_WRITEABLE,
    "writeonly": Access.NON_READABLE,
    "non-uniform": Access.NON_UNIFORM,
    "reorderable": Access.CAN_REORDER,
    "non-temporal": Access.NON_TEMPORAL,
    "speculatable": Access.CAN_SPECULATE,
    "in-bounds": Access.IN_BOUNDS,
    "keep-scalar": Access.KEEP_SCALAR,
    "smem-amd": Access.SMEM_AMD,
    "skip-helpers": Access.SKIP_HELPERS,
    "atomic": Access.ATOMIC,
    "istream-pan": Access.ISTREAM,
    "estream-pan": Access.ESTREAM,
}


class AluFlag:
    """An ALU instruction's float controls and no-wrap promises."""

    PRESERVE_SIGNED_ZERO: Final = 1 << 0
    PRESERVE_INF: Final = 1 << 1
    PRESERVE_NAN: Final = 1 << 2
    NO_CONTRACT: Final = 1 << 3
    NO_REASSOC: Final = 1 << 4
    NO_TRANSFORM: Final = 1 << 5
    NO_SIGNED_WRAP: Final = 1 << 6
    NO_UNSIGNED_WRAP: Final = 1 << 7

    PRESERVE: Final = PRESERVE_SIGNED_ZERO | PRESERVE_INF | PRESERVE_NAN
    EXACT: Final = NO_CONTRACT | NO_REASSOC | NO_TRANSFORM
    FLOAT: Final = PRESERVE | EXACT
    NO_WRAP: Final = NO_SIGNED_WRAP | NO_UNSIGNED_WRAP


PRESERVE_NAMES: Final = {
    "sz": AluFlag.PRESERVE_SIGNED_ZERO,
    "inf": AluFlag.PRESERVE_INF,
    "nan": AluFlag.PRESERVE_NAN,
}
EXACTNESS_NAMES: Final = {
    "exact": AluFlag.EXACT,
    "no-contract": AluFlag.NO_CONTRACT | AluFlag.NO_TRANSFORM,
    "no-reassoc": AluFlag.NO_REASSOC | AluFlag.NO_TRANSFORM,
    "no-transform": AluFlag.NO_TRANSFORM,
}


class Semantics:
    """A barrier's memory semantics."""

    ACQUIRE: Final = 1 << 0
    RELEASE: Final = 1 << 1
    MAKE_AVAILABLE: Final = 1 << 2
    MAKE_VISIBLE: Final = 1 << 3

    ORDERING: Final = ACQUIRE | RELEASE


SEMANTICS_NAMES: Final = {
    "ACQ": Semantics.ACQUIRE,
    "REL": Semantics.RELEASE,
    "AVAILABLE": Semantics.MAKE_AVAILABLE,
    "VISIBLE": Semantics.MAKE_VISIBLE,
}


class FloatControl:
    """Shader-wide float behaviour, numbered as in Mesa 26.1. Each has a bit for each size."""

    KEEP_DENORMALS: Final = 1 << 0
    FLUSH_DENORMALS: Final = 1 << 3
    ROUND_TO_EVEN: Final = 1 << 6
    ROUND_TO_ZERO: Final = 1 << 9

    @staticmethod
    def at(control: int, bits: int) -> int:
        """The bit of `control` for floats of 16, 32 or 64 bits."""
        return control << (bits // 32)


SCOPES: Final = (
    "NONE", "INVOCATION", "SUBGROUP", "SHADER_CALL", "WORKGROUP", "QUEUE_FAMILY", "DEVICE",
)  # fmt: skip
SUBGROUP_SCOPE: Final = SCOPES.index("SUBGROUP")
WORKGROUP_SCOPE: Final = SCOPES.index("WORKGROUP")
ATOMIC_OPS: Final = (
    "iadd", "isub", "imin", "umin", "imax", "umax", "iand", "ior", "ixor", "xchg",
    "fadd", "fmin", "fmax", "cmpxchg", "fcmpxchg", "inc_wrap", "dec_wrap",
)  # fmt: skip
IMAGE_DIMS: Final = ("1D", "2D", "3D", "Cube", "Rect", "Buf", "2D-MSAA")
DATA_TYPES: Final = (
    "invalid",
    *(base + bits for base in ("int", "uint", "float") for bits in ("", "16", "32", "64")),
)
IF_HINTS: Final = ("", "flatten", "don't flatten", "divergent always taken")
LOOP_HINTS: Final = ("", "unroll", "don't unroll")


def flag_names(value: int, names: Mapping[str, int]) -> list[str]:
    """The names of the bits set in `value`, in the table's order."""
    return [name for name, bit in names.items() if value & bit]
