"""Fits the declared call of a known pass to the signature that one tree gives its function."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....model.c_call import (
    AddressOf,
    Arg,
    Call,
    Equals,
    Expression,
    Helper,
    InTurn,
    Options,
    Seeded,
    Union,
    When,
    parts_of,
)
from ....model.parameters import Flags, Number, OneOf, Switch
from ....model.pass_spec import PassSpec
from ....passes.released import PARAMETER_NAMES
from . import values
from .c_types import CType, Kind, Signature
from .callbacks import CannotDrawError
from .drawing import Drawer
from .sources import Source


def fitted(
    spec: PassSpec,
    functions: Mapping[str, Signature],
    sources: Mapping[str, Source],
    misfits: dict[str, str] | None = None,
) -> Iterator[tuple[PassSpec, list[str]]]:
    """The pass with each of its calls that can be fitted, closest first, and notes on each.

    Why a call cannot be fitted goes into `misfits`, under the pass's name.
    """
    fits = []
    for form in spec.calls:
        called = [p.function for p in parts_of(form) if isinstance(p, Call)]
        names = [name for name in called if isinstance(name, str)]
        if not all(name in functions for name in names):
            continue
        source = sources.get(names[-1], Source()) if names else Source()
        fit = _Fit(spec, functions, Drawer(spec.name, source.code, spec.parameters, spec.undrawn))
        try:
            fits.append((fit.expression(form), fit, source))
        except CannotDrawError as reason:
            if misfits is not None:
                misfits[spec.name] = str(reason)
    for form, fit, source in sorted(fits, key=lambda pair: pair[1].distance):
        parameters = fit.drawer.parameters
        used = {part.name for part in parts_of(form) if isinstance(part, Arg | AddressOf)}
        unused = [name for name in spec.parameters if name not in used]
        notes = [f"this Mesa has no use for '{name}'" for name in unused]
        changed = replace(
            spec,
            parameters=parameters,
            calls=(form,),
            added=frozenset(parameters.keys() - spec.parameters.keys()),
            unused=frozenset(unused),
            c_names=frozenset(fit.drawer.c_names),
            c_arguments=frozenset(fit.new_arguments),
            source_file=source.name,
            is_as_declared=fit.distance == 0,
        )
        yield changed, fit.drawer.notes + notes


def with_defaults_in(form: Expression, spec: PassSpec) -> Expression:
    """A call of `spec` that needs no parameters, as each is replaced by its default."""
    match form:
        case Arg(name):
            default, parameter = spec.parameters[name].default, spec.parameters[name]
            if isinstance(parameter, Flags):
                return sum(parameter.values[flag] for flag in parameter.default)
            assert isinstance(default, int)
            return default
        case Call(function, arguments):
            return Call(function, tuple(with_defaults_in(each, spec) for each in arguments))
        case Options(_, fields):
            return replace(form, fields={n: with_defaults_in(v, spec) for n, v in fields.items()})
        case When(Arg(), _, otherwise):
            return otherwise
    return None if isinstance(form, Seeded) else form


class _Fit:
    def __init__(self, spec: PassSpec, functions: Mapping[str, Signature], drawer: Drawer) -> None:
        self._spec, self._functions, self.drawer = spec, functions, drawer
        self.new_arguments: list[str] = []
        self.distance = 0
        """How far the tree is from what the call was written for. A lost value counts most."""

    def expression(self, form: Expression) -> Expression:
        match form:
            case When(condition, then, otherwise):
                return When(condition, self.expression(then), self.expression(otherwise))
            case InTurn(first, second):
                return InTurn(self._call(first), self._call(second))
            case Call():
                return self._call(form)
        return form

    def _call(self, call: Call) -> Call:
        if isinstance(call.function, Helper):
            return call
        signature = self._functions[call.function]
        shader, *given = call.arguments
        placed, left = self._places(_named(call.function, given), signature.parameters)
        self.distance += [placed[n] for n in signature.parameters if n in placed] != given
        # An argument may have become a field of new options, or a field an argument.
        for old in [value for value in left.values() if isinstance(value, Options)]:
            left |= old.fields
        arguments: list[Expression] = []
        for name, c_type in signature.parameters.items():
            struct = c_type.points_to(Kind.STRUCT)
            self.distance += name not in placed
            if name in placed:
                arguments.append(self._argument(name, c_type, placed[name]))
            elif name in left and self._suits(left[name], c_type):
                arguments.append(self._argument(name, c_type, left.pop(name)))
            elif struct and (moved := {n: left.pop(n) for n in struct.members if n in left}):
                arguments.append(self._argument(name, c_type, Options(struct.spelling, moved)))
            else:
                self.new_arguments.append(name)
                arguments.append(self.drawer.value(name, c_type))
        self.distance += 4 * len(left)
        return Call(call.function, (shader, *arguments))

    def _places(
        self, given: dict[str, Expression], taken: Mapping[str, CType]
    ) -> tuple[dict[str, Expression], dict[str, Expression]]:
        """By name, and then in order by type. Also gives the values that found no place."""
        placed = {n: v for n, v in given.items() if n in taken and self._suits(v, taken[n])}
        left = {name: value for name, value in given.items() if name not in placed}
        structs = filter(None, (c_type.points_to(Kind.STRUCT) for c_type in taken.values()))
        fields = {field for struct in structs for field in struct.members}
        for old_name in [name for name in left if name not in fields]:
            free = (n for n in taken if n not in placed and self._suits(left[old_name], taken[n]))
            if (name := next(free, None)) is not None:
                placed[name] = left.pop(old_name)
        return placed, left

    def _argument(self, name: str, c_type: CType, given: Expression) -> Expression:
        if given is None and name not in self._spec.undrawn:
            return self.drawer.value(name, c_type, may_be_zero=True)
        if isinstance(given, Options):
            struct = c_type.points_to(Kind.STRUCT) or c_type
            kept = {
                field: self._argument(field, struct.members[field], value)
                for field, value in given.fields.items()
                if field in struct.members and self._suits(value, struct.members[field])
            }
            tables = (field for field in given.fields if "[" in field)
            kept |= {f: given.fields[f] for f in tables if f.partition("[")[0] in struct.members}
            self.distance += 4 * (len(given.fields) - len(kept)) + (struct.name != given.c_type)
            return Options(struct.spelling, self.drawer.fields(struct, kept), struct is c_type)
        if isinstance(given, Arg) and c_type.kind is Kind.ENUM:
            self._add_flags(given.name, c_type)
        return given

    def _add_flags(self, name: str, c_type: CType) -> None:
        """Not for variable modes, of which a declaration lists those that the pass is made for."""
        known = self.drawer.parameters[name]
        if not isinstance(known, Flags) or c_type.name == "nir_variable_mode":
            return
        found = values.enumeration("flags", c_type, starts_off=True)
        if isinstance(found, OneOf):
            return
        short, full = next(iter(known.enumerators.items()))
        new = {
            other.removeprefix(full.removesuffix(short)).lower(): flag
            for flag, other in found.enumerators.items()
            if other not in known.enumerators.values()
        }
        self.drawer.parameters[name] = replace(
            known,
            enumerators={**known.enumerators, **{n: found.enumerators[f] for n, f in new.items()}},
            values={n: found.values[flag] for n, flag in new.items()},
            undrawn=frozenset(n for n in new if n in self._spec.undrawn or values.is_promise(n)),
        )

    def _suits(self, value: Expression, c_type: CType) -> bool:
        """C would take a number for a switch without a word, so the compiler cannot be asked."""
        match value:
            case Arg(name):
                parameter = self._spec.parameters[name]
                if isinstance(parameter, Flags):
                    members = c_type.enumerators.keys() & parameter.enumerators.values()
                    return bool(members) or c_type.kind is Kind.INTEGER
                assert isinstance(parameter, Switch | Number)
                return c_type.kind is (Kind.BOOL if isinstance(parameter, Switch) else Kind.INTEGER)
            case bool() | Equals():
                return c_type.kind is Kind.BOOL
            case int():
                return c_type.kind in (Kind.INTEGER, Kind.ENUM)
            case str():
                return value in c_type.enumerators or bool(c_type.points_to(Kind.FUNCTION))
            case Union(c_name, _):
                return c_type.name == c_name
            case Helper():
                return bool(c_type.points_to(Kind.FUNCTION))
            case AddressOf():
                return bool(c_type.points_to(Kind.VOID))
            case Options(_, fields):
                struct = c_type.points_to(Kind.STRUCT) or c_type
                return struct.kind is Kind.STRUCT and bool(struct.members.keys() & fields.keys())
            case When(_, then, _):
                return self._suits(then, c_type)
            case None:
                return c_type.kind is Kind.POINTER
        return c_type.kind is Kind.INTEGER


def _named(function: str, arguments: Sequence[Expression]) -> dict[str, Expression]:
    """Under the names that the releases which the call was written for give them."""
    for names in PARAMETER_NAMES.get(function, ()):
        if len(names.split()) == len(arguments):
            return dict(zip(names.split(), arguments, strict=True))
    return {
        value.name if isinstance(value, Arg) else f"#{place}": value
        for place, value in enumerate(arguments)
    }
