"""Writes the calls of passes as C++, with the arguments of a finding filled in."""

import re
from collections.abc import Sequence

from ....ir.errors import UnsupportedError
from ...model.c_call import NEXT_STAGE, Arg, CallWriter, Expression, Options, Seeded, When, parts_of
from ...model.parameters import Flags
from ...model.pass_spec import PassCall
from ...model.target import Target
from ...passes.catalogue import CATALOGUE
from ...passes.declaring import HELPERS
from ...wire.dialect import dialect_of
from .source_file import SourceFile
from .text import number, string

_INCLUDE = re.compile(r'^#include "(\w+)\.h"\n', re.MULTILINE)
_FEATURE = re.compile(r"\bHAVE_(?!PAIRED_SHUFFLES)(\w+)")
"""With that one, a test would no longer compile against older releases."""
_NOT_FOR_A_TEST = re.compile(r"^#(include|pragma) .*\n", re.MULTILINE)
_ZEROS = ("0", "NULL", "false")


class PassCalls:
    """Gives the statements that run a pass and validate its result, in one test's file."""

    def __init__(self, file: SourceFile, target: Target, stages: Sequence[str] = ()) -> None:
        """`stages` are those of the test's shader."""
        self._stages = stages
        self.file = file
        self.target = target
        self.extra_files: set[str] = set()
        """Those of the user's that define a pass which has been called."""
        self._locals = 0

    def run(self, call: PassCall, shader: str = "b->shader") -> list[str]:
        if self._stages[1:]:
            return self._run_linked(call, shader)
        return self._run_alone(call, shader)

    def _run_alone(self, call: PassCall, shader: str) -> list[str]:
        setup, expression = self._code(call, shader)
        return [*setup, f"{expression};", _validation(call, shader)]

    def _run_linked(self, call: PassCall, shader: str) -> list[str]:
        """The later stage goes first, as in the bridge."""
        later = f"{self.file.helper('later_stage')}({shader})"
        if call.spec.links:
            return [*self._run_alone(call, shader), _validation(call, later)]
        pairs = zip(reversed(self._stages), (later, shader), strict=True)
        suited = (name for stage, name in pairs if stage in call.spec.stages)
        return [line for name in suited for line in self._run_alone(call, name)]

    def run_for_progress(self, call: PassCall, assignment: str) -> list[str]:
        if self._stages[1:] and not call.spec.links:
            raise UnsupportedError("cannot write the progress of a pass on two stages in C++")
        setup, progress = self._code(call, "b->shader")
        if call.spec.was_void:
            progress = f"{self.file.helper('progress_of')}([&] {{ return {progress}; }})"
        return [*setup, f"{assignment} {progress};", _validation(call, "b->shader")]

    def new_local(self, stem: str) -> str:
        self._locals += 1
        return f"{stem}{self._locals}"

    def _plainest(self, call: PassCall) -> PassCall:
        """The catalogue's calls suit several releases, so they serve wherever they say enough."""
        if (spec := self.target.passes.get(call.spec.name)) is None:
            return call
        given = (call := spec.with_arguments(call.named_arguments)).named_arguments
        if not spec.is_as_declared or (declared := CATALOGUE.get(spec.name)) is None:
            return call
        for name, parameter in spec.parameters.items():
            value = given[name]
            has_new_flag = isinstance(parameter, Flags) and any(
                flag in parameter.values for flag in (value if isinstance(value, frozenset) else ())
            )
            if has_new_flag or (value and name not in declared.parameters):
                return call
        return declared.with_arguments(given)

    def _code(self, call: PassCall, shader: str) -> tuple[list[str], str]:
        """The statements that must come first, and the expression."""
        call, origin = self._plainest(call), self.target.origin
        if origin and call.spec.name in origin.extra_passes:
            self.extra_files.add(origin.extra_passes[call.spec.name])
        self.file.declare(*call.spec.declarations)
        if call.spec.is_analysis:
            self.file.helper("claimed")
        writer, forms = _FromArguments(self, call), call.spec.calls
        writer.shader = "it"
        texts = list(dict.fromkeys(map(writer.write, forms)))
        if not texts[1:]:
            # The first has declared its locals already.
            writer = _FromArguments(self, call)
            writer.shader = shader
            return writer.setup, writer.write(forms[0])
        tried = ", ".join(f"FORM({text})" for text in texts)
        return writer.setup, f"{self.file.helper('first_that_compiles')}({shader}, {tried})"


class _FromArguments(CallWriter):
    """Each parameter is a literal. What C++ cannot write in place becomes a local, in `setup`."""

    def __init__(self, calls: PassCalls, call: PassCall) -> None:
        self.setup: list[str] = []
        self._calls = calls
        self._file = calls.file
        self._call = call
        self._locals: dict[str, str] = {}

    def write(self, expression: Expression) -> str:
        if expression == NEXT_STAGE:
            return f"{self._file.helper('later_stage')}({self.shader})"
        return super().write(expression)

    def argument(self, name: str) -> str:
        value, parameter = self._call.named_arguments[name], self._call.spec.parameters[name]
        if not isinstance(value, frozenset):
            return self.write(value) if isinstance(value, bool) else number(value)
        dialect = dialect_of(self._calls.target)
        assert dialect and isinstance(parameter, Flags)
        known = {
            flag: c_name
            for flag, c_name in parameter.enumerators.items()
            if c_name in dialect.constants or flag in parameter.values
        }
        c_type = parameter.c_type or f"decltype({next(iter(known.values()), 0)})"
        return self._file.flags(c_type, (c_name for flag, c_name in known.items() if flag in value))

    def address_of(self, name: str) -> str:
        if name not in self._locals:
            self._locals[name] = self._calls.new_local(name)
            self.setup.append(f"uint32_t {self._locals[name]} = {self.argument(name)};")
        return f"&{self._locals[name]}"

    def helper(self, name: str) -> str:
        text = (HELPERS / f"{name}.h").read_text()
        for header in _INCLUDE.findall(text):
            if (HELPERS / f"{header}.h").exists():
                self.helper(header)
            else:
                self._file.include(f"{header}.h")
        for feature in _FEATURE.findall(text):
            has_it = self._calls.target.origin and feature in self._calls.target.origin.features
            self._file.define(f"HAVE_{feature}", f"#define HAVE_{feature} {int(bool(has_it))}")
        return self._file.define(name, _NOT_FOR_A_TEST.sub("", text).replace("static inline ", ""))

    def seeded(self, callback: Seeded) -> str:
        if not (seed := self._call.named_arguments[callback.parameter]):
            return "NULL"
        for name in callback.helpers:
            self.helper(name)
        self.setup.append(f"{callback.function}_seed = {seed};")
        return self._file.define(callback.function, callback.definition)

    def choice(self, when: When) -> str:
        if isinstance(when.condition, Arg):
            is_on = self._call.named_arguments[when.condition.name]
            return self.write(when.then if is_on else when.otherwise)
        return super().choice(when)

    def options(self, struct: Options) -> str:
        """C++ has no compound literals. All forms of a call share one local."""
        if not self._call.spec.calls[1:]:
            return self._declare(struct)
        if struct.c_type not in self._locals:
            self._locals[struct.c_type] = self._declare(struct)
        return self._locals[struct.c_type]

    def _declare(self, struct: Options) -> str:
        forms, name = self._call.spec.calls, self._calls.new_local("pass_options")
        versions = [part for form in forms for part in parts_of(form) if isinstance(part, Options)]
        values = {field: self.write(value) for field, value in struct.fields.items()}
        given = {field: value for field, value in values.items() if value not in _ZEROS}
        if len(versions) < len(forms):
            # Not every release has the type, so the test must not name it.
            settings = "".join(f" o.{field} = {value};" for field, value in given.items())
            helper = self._file.helper("pass_options")
            self.setup.append(f"{helper} {name}{{[]([[maybe_unused]] auto &o) {{{settings} }}}};")
            return name
        self.setup.append(f"{struct.c_type} {name} = {{}};")
        for field, value in given.items():
            if not forms[1:] or all(field in version.fields for version in versions):
                self.setup.append(f"{name}.{field} = {value};")
            else:
                self.setup.append(
                    f"{self._file.helper('SET_IF_PRESENT')}({name}, {field}, {value});"
                )
        return name if struct.is_by_value else f"&{name}"


def _validation(call: PassCall, shader: str) -> str:
    return f"nir_validate_shader({shader}, {string(f'after nir_{call.spec.name}')});"
