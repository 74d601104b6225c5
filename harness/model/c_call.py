"""How a pass is called from C, as a tree that the bridge and the C++ export each write out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Final, TypeAlias


@dataclass(frozen=True)
class TheShader:
    """The `nir_shader *` that the pass works on."""


SHADER: Final = TheShader()
NEXT_STAGE: Final = "next_stage"
"""The `nir_shader *` of the consumer, for a pass that links two stages."""


@dataclass(frozen=True)
class Arg:
    """The value of one of the pass's parameters."""

    name: str


@dataclass(frozen=True)
class AddressOf:
    """A pointer to a parameter's value as a `uint32_t`, such as a callback's data."""

    name: str


@dataclass(frozen=True)
class Helper:
    """A C function of ours, which a header of its name among the passes defines."""

    name: str


@dataclass(frozen=True)
class Call:
    """A call of one of Mesa's functions, or of a helper."""

    function: str | Helper
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Options:
    """A pointer to a struct, or the struct. The fields that are not given are zero."""

    c_type: str
    fields: Mapping[str, "Expression"]
    is_by_value: bool = False


@dataclass(frozen=True)
class Seeded:
    """A callback whose answers follow from a parameter's value. For zero it is a null pointer."""

    parameter: str
    function: str
    definition: str
    """Of the function and of its variable `FUNCTION_seed`, as both C and C++."""
    helpers: tuple[str, ...]
    """The headers among the passes that the definition uses."""


@dataclass(frozen=True)
class When:
    """One of two values."""

    condition: "Expression"
    then: "Expression"
    otherwise: "Expression"


@dataclass(frozen=True)
class Equals:
    """Whether a parameter has this value."""

    argument: Arg
    value: int


@dataclass(frozen=True)
class Union:
    """Several enumerators of one type, as a set of flags."""

    c_type: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class InTurn:
    """Two passes, one after the other. There is progress if either makes some."""

    first: Call
    second: Call


Expression: TypeAlias = (
    TheShader
    | Arg
    | AddressOf
    | Helper
    | Call
    | Options
    | Seeded
    | When
    | Equals
    | Union
    | InTurn
    | str
    | int
    | None
)
"""A string is one of Mesa's own names, such as an enumerator. `None` is a null pointer."""


def call(function: str | Helper, *arguments: Expression) -> Call:
    """A call that takes the shader first, as every pass does."""
    return Call(function, (SHADER, *arguments))


def options(c_type: str, **fields: Expression) -> Options:
    return Options(c_type, fields)


def parts_of(expression: Expression) -> Iterator[Expression]:
    """It, and all that it is made of. A call's function is one of its parts."""
    yield expression
    inner: tuple[Expression, ...] = ()
    match expression:
        case Call(function, arguments):
            inner = (function, *arguments)
        case Options(_, fields):
            inner = tuple(fields.values())
        case When(condition, then, otherwise):
            inner = (condition, then, otherwise)
        case Equals(argument, _):
            inner = (argument,)
        case Seeded(parameter):
            inner = (Arg(parameter),)
        case InTurn(first, second):
            inner = (first, second)
    for part in inner:
        yield from parts_of(part)


class CallWriter(ABC):
    """Turns an expression into source text. Subclasses say where its values come from."""

    shader = "shader"

    @abstractmethod
    def argument(self, name: str) -> str: ...

    @abstractmethod
    def address_of(self, name: str) -> str: ...

    @abstractmethod
    def options(self, struct: Options) -> str: ...

    def helper(self, name: str) -> str:
        return name

    def seeded(self, callback: Seeded) -> str:
        name = callback.function
        return f"(({name}_seed = {self.argument(callback.parameter)}) ? {name} : NULL)"

    def choice(self, when: When) -> str:
        condition, then, otherwise = map(self.write, (when.condition, when.then, when.otherwise))
        return f"({condition} ? {then} : {otherwise})"

    def write(self, expression: Expression) -> str:
        match expression:
            case TheShader():
                return self.shader
            case Arg(name):
                return self.argument(name)
            case AddressOf(name):
                return self.address_of(name)
            case Helper(name):
                return self.helper(name)
            case Call(function, arguments):
                return f"{self.write(function)}({', '.join(map(self.write, arguments))})"
            case Options():
                return self.options(expression)
            case Seeded():
                return self.seeded(expression)
            case When():
                return self.choice(expression)
            case Equals(argument, value):
                return f"{self.write(argument)} == {value}"
            case Union(c_type, names):
                return f"({c_type})({' | '.join(names)})"
            case InTurn(first, second):
                later = self.write(second)
                return f"({self.write(first)} ? ({later}, true) : {later})"
            case None:
                return "NULL"
            case bool():
                return str(expression).lower()
        return str(expression)
