"""Turns the catalogue's C calls into C++, with the arguments of a finding filled in."""

import re
from typing import NamedTuple

from ....ir.errors import UnsupportedError
from ...model.pass_spec import Flags, PassCall
from ...passes.catalogue import CATALOGUE
from ...targets.mesa.home import BRIDGE_SOURCES
from ...targets.mesa.target import MesaTarget
from .source_file import SourceFile
from .text import number, string

_FLAG_TYPES = {
    "nir_var_": "nir_variable_mode",
    "nir_move_": "nir_move_options",
    "nir_opt_if_": "nir_opt_if_options",
}
_ONCE_VOID = ("sweep", "opt_group_loads")
_LITERAL = re.compile(r"&\((\w+)\)\{(.*)\}")
_SUPPORT_FUNCTION = re.compile(r"^(?:/\*.*\*/\n)?static inline .*\n(\w+)\((?s:.*?)^}$", re.M)


class PassCode(NamedTuple):
    setup: list[str]
    call: str
    """An expression, which is `void` in releases where the pass reports nothing."""
    name: str


class PassCalls:
    def __init__(self, file: SourceFile, target: MesaTarget) -> None:
        self.file = file
        self.target = target
        self._locals = 0
        support = (BRIDGE_SOURCES / "pass_support.h").read_text()
        self._support = {found[1]: found[0] for found in _SUPPORT_FUNCTION.finditer(support)}

    def run(self, call: PassCall, shader: str = "b->shader") -> list[str]:
        code = self._code(call, shader)
        return [*code.setup, f"{code.call};", _validation(code, shader)]

    def run_for_progress(self, call: PassCall, assignment: str) -> list[str]:
        code = self._code(call, "b->shader")
        progress = code.call
        if call.spec.name in _ONCE_VOID or call.spec.name not in CATALOGUE:
            progress = f"{self.file.helper('progress_of')}([&] {{ return {progress}; }})"
        return [*code.setup, f"{assignment} {progress};", _validation(code, "b->shader")]

    def _code(self, call: PassCall, shader: str) -> PassCode:
        name = call.spec.name
        if name in self.target.manifest.extra_passes:
            raise UnsupportedError(f"{name} comes from --extra-pass, so Mesa's tree lacks it")
        forms = list(call.spec.calls if name in CATALOGUE else [f"nir_{name}(shader)"])
        setup: list[str] = []
        forms = [self._with_arguments(form, call, setup) for form in forms]
        forms = self._with_options(forms, setup)
        for function, text in self._support.items():
            if any(re.search(rf"\b{function}\b", line) for line in [*forms, *setup]):
                self.file.define(function, text.replace("static inline ", "", 1))
        if len(forms) == 1:
            return PassCode(setup, re.sub(r"\bshader\b", shader, forms[0]), name)
        tried = ", ".join(f"FORM({re.sub(r'(?<=[(])shader', 'it', form)})" for form in forms)
        return PassCode(
            setup, f"{self.file.helper('first_that_compiles')}({shader}, {tried})", name
        )

    def _local(self, stem: str) -> str:
        self._locals += 1
        return f"{stem}{self._locals}"

    def _with_arguments(self, form: str, call: PassCall, setup: list[str]) -> str:
        values = {}
        for (name, parameter), value in zip(
            call.spec.parameters.items(), call.arguments, strict=True
        ):
            if isinstance(value, frozenset):
                assert isinstance(parameter, Flags)
                values[name] = self._flags(parameter, value)
            elif isinstance(value, bool):
                form = re.sub(rf"\b{name} \? (\w+) : (\w+)", r"\1" if value else r"\2", form)
                values[name] = str(value).lower()
            elif f"&{name}" in form:
                values[name] = self._local(name)
                setup.append(f"uint32_t {values[name]} = {value};")
            else:
                values[name] = number(value)
        return re.sub(r"(?<![.\w])\w+", lambda word: values.get(word[0], word[0]), form)

    def _flags(self, parameter: Flags, chosen: frozenset[str]) -> str:
        known = {
            flag: name
            for flag, name in parameter.enumerators.items()
            if name in self.target.dialect.constants
        }
        first = next(iter(known.values()), "0")
        types = (type_ for prefix, type_ in _FLAG_TYPES.items() if first.startswith(prefix))
        type_name = next(types, f"decltype({first})")
        return self.file.flags(type_name, (name for flag, name in known.items() if flag in chosen))

    def _with_options(self, forms: list[str], setup: list[str]) -> list[str]:
        """C++ has no compound literals, so a struct of options becomes a local."""
        literals = [found for form in forms if (found := _LITERAL.search(form))]
        if not literals:
            return forms
        name = self._local("pass_options")
        fields = [dict(re.findall(r"\.(\w+) = ([^,]*[^,\s])", found[2])) for found in literals]
        given = {f: value for f, value in fields[0].items() if value not in ("0", "NULL", "false")}
        if len(literals) < len(forms):
            settings = "".join(f" o.{field} = {value};" for field, value in given.items())
            helper = self.file.helper("pass_options")
            setup.append(f"{helper} {name}{{[]([[maybe_unused]] auto &o) {{{settings} }}}};")
            return [_LITERAL.sub(name, form) for form in forms]
        setup.append(f"{literals[0][1]} {name} = {{}};")
        for field, value in given.items():
            if all(field in others for others in fields):
                setup.append(f"{name}.{field} = {value};")
            else:
                setup.append(f"{self.file.helper('SET_IF_PRESENT')}({name}, {field}, {value});")
        return list(dict.fromkeys(_LITERAL.sub(f"&{name}", form) for form in forms))


def _validation(code: PassCode, shader: str) -> str:
    return f"nir_validate_shader({shader}, {string(f'after nir_{code.name}')});"
