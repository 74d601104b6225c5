"""Writes the C that joins the bridge to one tree: its passes' calls, options and constants."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ...model.c_call import CallWriter, Expression, Options, Seeded, parts_of
from ...model.pass_spec import PassSpec
from ...passes.declaring import HELPERS
from .home import BRIDGE_SOURCES

_PARAMETERS = "(nir_shader *shader, const uint32_t *args)"


class _FromLocals(CallWriter):
    """Each parameter is a local of its name."""

    def argument(self, name: str) -> str:
        return name

    def address_of(self, name: str) -> str:
        return f"&{name}"

    def options(self, struct: Options) -> str:
        fields = (f".{name} = {self.write(value)}" for name, value in struct.fields.items())
        return f"{'&' * (not struct.is_by_value)}({struct.c_type}){{ {', '.join(fields) or 0} }}"


def header(helpers: Iterable[str] | None = None) -> str:
    """What must come before a body, after `probed.h`. By default it has every helper."""
    names = sorted(path.stem for path in HELPERS.glob("*.h")) if helpers is None else helpers
    guarded = (_unless_lost([name], _includes(HELPERS / f"{name}.h")) for name in names)
    return _includes(BRIDGE_SOURCES / "pass_support.h") + "".join(guarded)


def header_with(file: Path, prelude: str, specs: Sequence[PassSpec]) -> str:
    """The same for the passes of a user's file, whose types only that file has."""
    helpers = sorted({name for callback in _callbacks(specs) for name in callback.helpers})
    return _includes(file) + prelude + header(helpers) + callbacks(specs)


def _unless_lost(helpers: Collection[str], code: str) -> str:
    return (
        "".join(f"#ifndef WITHOUT_{name}\n" for name in helpers) + code + "#endif\n" * len(helpers)
    )


def _includes(*files: Path) -> str:
    return _lines(*(f'#include "{path}"' for path in files))


def _callbacks(specs: Iterable[PassSpec]) -> Iterable[Seeded]:
    parts = (part for spec in specs for part in parts_of(spec.calls[0]))
    return {part.function: part for part in parts if isinstance(part, Seeded)}.values()


def callbacks_using(helper: str, specs: Iterable[PassSpec]) -> list[str]:
    return [callback.function for callback in _callbacks(specs) if helper in callback.helpers]


def callbacks(specs: Iterable[PassSpec]) -> str:
    return "".join(_unless_lost(c.helpers, f"{c.definition}\n") for c in _callbacks(specs))


def body(call: Expression, parameters: Iterable[str]) -> str:
    arguments = (f"uint32_t {name} = args[{place}]; " for place, name in enumerate(parameters))
    return f"{''.join(arguments)}return PROGRESS_OF({_FromLocals().write(call)});"


def body_of(spec: PassSpec) -> str:
    return body(spec.calls[0], spec.parameters)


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


def front_end(preparation: Sequence[Expression], before_export: Sequence[Expression]) -> str:
    """A step that the tree lacks is left out. The bridge then reads no SPIR-V."""
    lines = []
    for name, steps in {"prepare_import": preparation, "finish_import": before_export}.items():
        calls = (f"   {_FromLocals().write(step)};" for step in steps if step)
        lines += [f"void {name}(nir_shader *shader) {{", *calls, "}"]
    return _lines(*lines)


def pass_functions(specs: Iterable[PassSpec]) -> str:
    return _lines(*(f"int probe_{s.name}{_PARAMETERS} {{ {body_of(s)} }}" for s in specs))


def pass_table(names: Sequence[str]) -> str:
    return _lines(
        *(f"int probe_{name}{_PARAMETERS};" for name in names),
        f"int (*const passes[]){_PARAMETERS} = {{",
        *(f"   probe_{name}," for name in names),
        "};",
    )


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)
