"""Collects the lines of one module of SPIR-V assembly, and declares its types and constants."""

from collections.abc import Sequence
from itertools import count
from typing import Final

from ...ir.errors import UnsupportedError
from ...ir.types import FLOAT_SCALARS, Array, Matrix, Struct, Type, Vector, without_arrays

WIDEST: Final = 4
_EXTENSIONS = {"DemoteToHelperInvocation": "SPV_EXT_demote_to_helper_invocation"}


class NotExpressibleError(UnsupportedError):
    """A shader holds something that is not written as SPIR-V here."""

    def __init__(self, what: str) -> None:
        super().__init__(f"cannot write {what} as SPIR-V")


def kind_of(leaf: Vector) -> str:
    """`f`, `u` or `b`. SPIR-V's operations say what is signed, so no type does."""
    return "f" if leaf.base in FLOAT_SCALARS else "b" if leaf.bits == 1 else "u"


class Assembly:
    """One module. Its methods give the names of what they have declared or computed."""

    def __init__(self) -> None:
        self.capabilities = {"Shader"}
        self.extensions: set[str] = set()
        self.modes: set[str] = set()
        self.body: list[str] = []
        self._numbers = count(1)
        self._decorations: list[str] = []
        self._globals: list[str] = []
        self._locals: list[str] = []
        self._interface: list[str] = []
        self._declared: dict[object, str] = {}

    def name(self) -> str:
        return f"%{next(self._numbers)}"

    def declare(self, text: str, key: object = None) -> str:
        """Once for each text, or for each `key`."""
        if (key := key or text) not in self._declared:
            self._declared[key] = name = self.name()
            self._globals.append(f"{name} = {text}")
        return self._declared[key]

    def decorate(self, name: str, *decorations: str) -> None:
        self._decorations += (f"OpDecorate {name} {each}" for each in decorations)

    def do(self, op: str, *operands: object) -> None:
        self.body.append(" ".join([f"Op{op}", *map(str, operands)]))

    def compute(self, op: str, type_: str, *operands: object) -> str:
        name = self.name()
        self.body.append(" ".join([f"{name} = Op{op} {type_}", *map(str, operands)]))
        return name

    def extended(self, op: str, type_: str, *operands: str) -> str:
        return self.compute("ExtInst", type_, "%glsl", op, *operands)

    def label(self, name: str) -> None:
        self.body.append(f"{name} = OpLabel")

    def numeric(self, kind: str, bits: int, width: int = 1) -> str:
        if width > WIDEST:
            raise NotExpressibleError(f"a vector of {width} components")
        if width > 1:
            return self.declare(f"OpTypeVector {self.numeric(kind, bits)} {width}")
        if bits == 1:
            return self.declare("OpTypeBool")
        family = "Float" if kind == "f" else "Int"
        self.capabilities |= {f"{family}{bits}"} - {f"{family}32"}
        return self.declare(f"OpType{family} {bits}{' 0' * (kind != 'f')}")

    def constant(self, bits: int, values: Sequence[int]) -> str:
        """Unsigned, or of booleans."""
        type_ = self.numeric("u", bits, len(values))
        if values[1:]:
            parts = " ".join(self.constant(bits, [value]) for value in values)
            return self.declare(f"OpConstantComposite {type_} {parts}")
        if bits == 1:
            return self.declare(f"OpConstant{bool(values[0])} {type_}")
        return self.declare(f"OpConstant {type_} {values[0]}")

    def word(self, value: int) -> str:
        return self.constant(32, [value])

    def type_of(self, type_: Type, is_laid_out: bool = False) -> str:
        """Only a buffer's types may have a layout."""
        if isinstance(type_, Vector):
            if is_laid_out and type_.bits == 1:
                raise NotExpressibleError("a boolean in a buffer")
            return self.numeric(kind_of(type_), type_.bits, type_.width)
        if isinstance(type_, Matrix):
            column = self.type_of(Vector(type_.base, type_.rows))
            return self.declare(f"OpTypeMatrix {column} {type_.columns}")
        if not isinstance(type_, Array | Struct):
            raise NotExpressibleError("a variable of an image or a sampler")
        if (key := (type_, is_laid_out)) not in self._declared:
            name = self.declare(self._aggregate(type_, is_laid_out), key)
            if is_laid_out:
                self._lay_out(name, type_)
        return self._declared[key]

    def _aggregate(self, type_: Array | Struct, is_laid_out: bool) -> str:
        if isinstance(type_, Struct):
            members = (self.type_of(field.type, is_laid_out) for field in type_.fields)
            return f"OpTypeStruct {' '.join(members)}"
        element = self.type_of(type_.element, is_laid_out)
        if type_.length:
            return f"OpTypeArray {element} {self.word(type_.length)}"
        return f"OpTypeRuntimeArray {element}"

    def _lay_out(self, name: str, type_: Array | Struct) -> None:
        if isinstance(type_, Array):
            self.decorate(name, f"ArrayStride {type_.step}")
            return
        self.decorate(name, *["Block"] * type_.interface)
        for number, (field, offset) in enumerate(zip(type_.fields, type_.offsets, strict=True)):
            facts = [f"Offset {offset}"]
            if isinstance(matrix := without_arrays(field.type), Matrix):
                order = "RowMajor" if matrix.row_major else "ColMajor"
                facts += (order, f"MatrixStride {matrix.stride}")
            self._decorations += (f"OpMemberDecorate {name} {number} {fact}" for fact in facts)

    def pointer(self, storage: str, pointee: str) -> str:
        return self.declare(f"OpTypePointer {storage} {pointee}")

    def variable(self, storage: str, pointee: str, initializer: str = "") -> str:
        pointer, name = self.pointer(storage, pointee), self.name()
        line = f"{name} = OpVariable {pointer} {storage} {initializer}".rstrip()
        (self._locals if storage == "Function" else self._globals).append(line)
        self._interface += [name] * (storage != "Function")
        return name

    def text(self, model: str) -> str:
        void = self.declare("OpTypeVoid")
        signature = self.declare(f"OpTypeFunction {void}")
        extensions = {_EXTENSIONS[name] for name in self.capabilities if name in _EXTENSIONS}
        lines = [
            *(f"OpCapability {name}" for name in sorted(self.capabilities)),
            *(f'OpExtension "{name}"' for name in sorted(extensions | self.extensions)),
            '%glsl = OpExtInstImport "GLSL.std.450"',
            "OpMemoryModel Logical GLSL450",
            " ".join([f'OpEntryPoint {model} %main "main"', *self._interface]),
            *(f"OpExecutionMode %main {mode}" for mode in sorted(self.modes)),
            *self._decorations,
            *self._globals,
            f"%main = OpFunction {void} None {signature}",
            "%start = OpLabel",
            *self._locals,
            *self.body,
            "OpFunctionEnd",
        ]
        return "".join(f"{line}\n" for line in lines)
