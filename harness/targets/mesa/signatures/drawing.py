"""Makes the arguments of one call from their types: the parameters, and the C that passes them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from ....model.c_call import SHADER, Arg, Call, Expression, Options, When
from ....model.parameters import Flags, Number, Parameter, Switch
from ....passes.declaring import EVERY_MODE, NATURAL_LAYOUT
from . import values
from .c_types import CType, Kind
from .callbacks import CannotDrawError, seeded_callback

_SEEDS = (1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 7, 8)
_SEEDS_OR_NULL = (0, 0, 0, 0, 0, 0, 0, 0, *_SEEDS[4:])
_RESERVED = ("shader", "args", "it")
"""The names of the generated code's own variables."""
_MOST_SEPARATE_ELEMENTS = 4
_MOST_ELEMENTS = 64


class Drawer:
    """Collects the parameters of one pass.

    With `extends`, they join those of a known pass. Each then starts off, so that a call that does
    not name it means what it did.
    """

    def __init__(
        self,
        pass_name: str,
        source: str,
        extends: Mapping[str, Parameter] | None = None,
        undrawn: Collection[str] = (),
        nulls: Collection[str] = (),
    ) -> None:
        """`source` is the pass's C file. `nulls` are the pointers that the user wants null."""
        self.parameters: dict[str, Parameter] = dict(extends or {})
        self.c_names: set[str] = set()
        """Of all the arguments and fields that it has met."""
        self.notes: list[str] = []
        """What will not be drawn, and why."""
        self._pass_name, self._source = pass_name, source
        self._starts_off = extends is not None
        self._undrawn, self._nulls = undrawn, nulls

    def value(
        self, c_name: str, c_type: CType, outer: str = "", may_be_zero: bool = False
    ) -> Expression:
        """Raises `CannotDrawError`, unless zero is known to do."""
        self.c_names.add(c_name)
        if c_name in self._nulls and c_type.kind is Kind.POINTER:
            return None
        may_be_zero |= c_type.kind is Kind.POINTER and self._is_optional(c_name)
        try:
            return self._value(c_name, c_type, outer, may_be_zero)
        except CannotDrawError as reason:
            if not may_be_zero:
                raise
            self.notes.append(f"{reason}, so that stays zero")
            return None if c_type.kind is Kind.POINTER else 0

    def fields(
        self, struct: CType, given: Mapping[str, Expression], outer: str = ""
    ) -> dict[str, Expression]:
        """By designator, such as `limits.max` or `sizes[1]`."""
        fields: dict[str, Expression] = {}
        lengths, named = _lengths(struct.members), {field.partition("[")[0] for field in given}
        for name, c_type in struct.members.items():
            if name not in named and name not in lengths:
                fields |= self._field(name, c_type, outer)
        return {**given, **fields} | {
            n: int(p in fields) for n, p in lengths.items() if n not in given
        }

    def arguments(self, parameters: Mapping[str, CType]) -> list[Expression]:
        lengths = _lengths(parameters)
        drawn = {n: self.value(n, c_type) for n, c_type in parameters.items() if n not in lengths}
        drawn |= {name: int(drawn[pointer] is not None) for name, pointer in lengths.items()}
        return [drawn[name] for name in parameters]

    def _field(self, name: str, c_type: CType, outer: str) -> dict[str, Expression]:
        if c_type.kind is Kind.STRUCT:
            self.c_names.add(name)
            inner = self.fields(c_type, {}, f"{outer}{name}_")
            return {f"{name}.{designator}": value for designator, value in inner.items()}
        element = c_type.target if c_type.kind is Kind.ARRAY else None
        if element and name in self._undrawn:
            return {}
        if element and element.is_scalar and 0 < c_type.size <= _MOST_ELEMENTS:
            self.c_names.add(name)
            is_short = c_type.size <= _MOST_SEPARATE_ELEMENTS
            names = [f"{name}_{n}" for n in range(c_type.size)] if is_short else [name]
            drawn = [self.value(each, element, outer, self._starts_off) for each in names]
            return {f"{name}[{n}]": drawn[n % len(drawn)] for n in range(c_type.size)}
        # A null pointer may be followed, whereas a field that is left out is only zero.
        may_be_zero = self._starts_off or not (c_type.is_scalar or c_type.kind is Kind.POINTER)
        value = self.value(name, c_type, outer, may_be_zero)
        return {} if value in (None, 0) else {name: value}

    def _value(self, c_name: str, c_type: CType, outer: str, may_be_zero: bool) -> Expression:
        if c_type.is_scalar:
            return Arg(self._add(c_name, outer, self._scalar(c_name, c_type, may_be_zero)))
        if c_type.kind is Kind.STRUCT and c_type.spelling:
            return Options(c_type.spelling, self.fields(c_type, {}, outer), is_by_value=True)
        if c_type.points_to(Kind.VOID):
            return None
        if function := c_type.points_to(Kind.FUNCTION):
            return self._callback(c_name, c_type, function, outer, may_be_zero)
        if (
            struct := c_type.points_to(Kind.STRUCT)
        ) and struct.name != "nir_shader_compiler_options":
            earlier = len(self.parameters)
            options = Options(struct.spelling, self.fields(struct, {}, outer))
            added = list(self.parameters)[earlier:]
            is_null_by_default = self._starts_off and may_be_zero and len(added) == 1
            if is_null_by_default and not isinstance(self.parameters[added[0]], Flags):
                return When(Arg(added[0]), options, None)
            return options
        if (opaque := c_type.points_to(Kind.OPAQUE)) and opaque.name == "nir_function_impl":
            return Call("nir_shader_get_entrypoint", (SHADER,))
        what = c_type.spelling or f"an unnamed {c_type.kind}"
        raise CannotDrawError(f"'{c_name}' is {what}, which cannot be drawn")

    def _scalar(self, c_name: str, c_type: CType, may_be_zero: bool) -> Parameter:
        parameter: Parameter
        if c_type.kind is Kind.BOOL:
            parameter = Switch(is_drawn=not values.is_promise(c_name))
            if not parameter.is_drawn and c_name not in self._undrawn:
                self.notes.append(
                    f"'{c_name}' sounds like leave to change results, so it stays off"
                )
        elif c_type.kind is not Kind.ENUM:
            parameter = values.number(c_name, c_type, self._source, may_be_zero)
        elif c_type.name == EVERY_MODE.c_type:
            parameter = values.variable_modes(c_name, c_type, self._source, self._starts_off)
        elif c_type.enumerators:
            parameter = values.enumeration(c_name, c_type, self._starts_off)
            self.notes += [
                f"'{flag}' sounds like leave to change results, so it stays off"
                for flag in sorted(parameter.undrawn)
            ]
        else:
            raise CannotDrawError(f"'{c_name}' is {c_type.spelling}, which has too many values")
        return parameter

    def _callback(
        self, c_name: str, c_type: CType, function: CType, outer: str, may_be_null: bool
    ) -> Expression:
        if c_type.name == "glsl_type_size_align_func":
            return NATURAL_LAYOUT
        callback = seeded_callback(self._pass_name, self._free(c_name, outer), c_type, function)
        seeds = _SEEDS_OR_NULL if may_be_null else _SEEDS
        self._add(c_name, outer, Number(seeds))
        return callback

    def _is_optional(self, c_name: str) -> bool:
        """Whether the pass's source tests this pointer, or one that is kept under its name."""
        path = rf"(?:\w+(?:->|\.))*{re.escape(c_name)}"
        tests = (
            rf"!{path}\b(?!\s*(?:\(|->|\.|\[))",
            rf"\b{path}\s*(?:&&|\|\||\?|[!=]=\s*NULL)",
            rf"(?:\bif\s*\(|&&\s*){path}\s*\)",
        )
        source = re.sub(r"\bassert\s*\([^;]*;", "", self._source)
        return re.search("|".join(tests), source) is not None

    def _free(self, c_name: str, outer: str) -> str:
        name = outer + (c_name.lstrip("_") or "arg")
        while name in self.parameters or name in _RESERVED:
            name += "_"
        return name

    def _add(self, c_name: str, outer: str, parameter: Parameter) -> str:
        if c_name in self._undrawn:
            parameter = _held_at_default(parameter)
        self.parameters[name := self._free(c_name, outer)] = parameter
        return name


def _lengths(members: Mapping[str, CType]) -> dict[str, str]:
    """The numbers that say how many elements a pointer has, with that pointer. It gets one."""
    return {
        name: pointer
        for pointer, c_type in members.items()
        if c_type.kind is Kind.POINTER
        for name in (f"num_{pointer}", f"n_{pointer}", f"{pointer}_count", f"{pointer}_len")
        if name in members and members[name].kind is Kind.INTEGER
    }


def _held_at_default(parameter: Parameter) -> Parameter:
    if isinstance(parameter, Switch):
        return replace(parameter, is_drawn=False)
    if isinstance(parameter, Number):
        return replace(parameter, choices=parameter.choices[:1])
    return replace(parameter, undrawn=frozenset(parameter.enumerators) - parameter.default)
