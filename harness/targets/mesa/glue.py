"""Writes the C that joins the bridge to one tree: its passes' calls, options and constants."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...model.c_call import CallWriter, Expression, Options, parts_of
from ...passes.declaring import HELPERS
from .home import BRIDGE_SOURCES

_PARAMETERS = "(nir_shader *shader, const uint32_t *args)"


class Form(NamedTuple):
    """One way to call a pass, and the body of a function that does."""

    call: Expression
    body: str

    def uses_any_of(self, symbols: Collection[str]) -> bool:
        return any(part in symbols for part in parts_of(self.call))


class _FromLocals(CallWriter):
    """Each parameter is a local of its name."""

    def argument(self, name: str) -> str:
        return name

    def address_of(self, name: str) -> str:
        return f"&{name}"

    def options(self, struct: Options) -> str:
        fields = (f".{name} = {self.write(value)}" for name, value in struct.fields.items())
        return f"&({struct.c_type}){{ {', '.join(fields)} }}"


def header(extra_functions: Iterable[str]) -> str:
    """What must come before a body."""
    includes = f'#include "{BRIDGE_SOURCES}/pass_support.h"\n' + "".join(
        f'#ifndef WITHOUT_{path.stem}\n#include "{path}"\n#endif\n'
        for path in sorted(HELPERS.glob("*.h"))
    )
    return includes + "".join(f"bool {function}(nir_shader *);\n" for function in extra_functions)


def body(call: Expression, parameters: Iterable[str]) -> str:
    arguments = (f"uint32_t {name} = args[{place}]; " for place, name in enumerate(parameters))
    return f"{''.join(arguments)}return PROGRESS_OF({_FromLocals().write(call)});"


def set_option(options: str, name: str, value: str) -> str:
    return f"((nir_shader_compiler_options *){options})->{name} = {value};"


def tables(enumerators: Sequence[str], options: Sequence[str]) -> str:
    return _lines(
        "const struct constant constants[] = {",
        *(f'   {{ "{name}", {name} }},' for name in enumerators),
        "   { NULL, 0 },",
        "};",
        "void set_option(nir_shader_compiler_options *all, unsigned number, uint32_t value) {",
        *(
            f"   if (number == {number}) {set_option('all', name, 'value')}"
            for number, name in enumerate(options)
        ),
        "}",
    )


def front_end(preparation: Sequence[Form | None], before_export: Sequence[Form | None]) -> str:
    """A step that the tree lacks is left out. The bridge then reads no SPIR-V."""
    lines = []
    for name, steps in {"prepare_import": preparation, "finish_import": before_export}.items():
        calls = (f"   {_FromLocals().write(step.call)};" for step in steps if step)
        lines += [f"void {name}(nir_shader *shader) {{", *calls, "}"]
    return _lines(*lines)


def pass_table(passes: Mapping[str, Form]) -> str:
    return _lines(
        *(f"static int probe_{name}{_PARAMETERS} {{ {f.body} }}" for name, f in passes.items()),
        f"int (*const passes[]){_PARAMETERS} = {{",
        *(f"   probe_{name}," for name in passes),
        "};",
    )


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)
