"""Writes what comes before a shader's instructions: its header, types and variables."""

from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.nodes import Shader, Variable
from ....ir.stages import Stage
from ....ir.types import Array, Image, Matrix, Struct, Type, Vector, without_arrays
from .source_file import SourceFile, enumerator
from .stages import header_lines, slot_fields
from .text import INDENT, braced, identifier, number, string

_LONG_STANDING_OPTIONS = ("max_unroll_iterations", "max_unroll_iterations_aggressive")


def option_lines(file: SourceFile, shader: Shader) -> list[str]:
    """The statements that set the fixture's `options` to the shader's."""
    lines = []
    for name, value in shader.options.items():
        if name == "force_indirect_unrolling":
            lines.append(f"options.{name} = {file.bit_set('mode', value)};")
        elif name in _LONG_STANDING_OPTIONS:
            lines.append(f"options.{name} = {value};")
        elif value:
            lines.append(f"{file.helper('SET_IF_PRESENT')}(options, {name}, {number(value)});")
    return lines


class Declarations:
    """Declares a shader's header, types and variables in `lines`, and gives each a C++ name."""

    def __init__(self, file: SourceFile, lines: list[str]) -> None:
        self.file = file
        self.lines = lines
        self.variables: dict[Variable, str] = {}
        self._structs: dict[Struct, str] = {}
        self._taken: set[str] = set()
        self._stage: Stage | str = Stage.COMPUTE

    def new_name(self, text: str, prefix: str) -> str:
        name = stem = identifier(text[:40], prefix)
        while name in self._taken:
            name = f"{stem}_{len(self._taken)}" if name == stem else f"{name}x"
        self._taken.add(name)
        return name

    def header(self, shader: Shader) -> None:
        self._stage = shader.stage
        self.lines += header_lines(shader)
        fields = {
            f"info.workgroup_size[{axis}]": size
            for axis, size in enumerate(shader.workgroup_size)
            if size != 1
        }
        for name in ("num_ubos", "num_ssbos", "num_images", "shared_size", "scratch_size"):
            if value := getattr(shader, name):
                fields[name if name == "scratch_size" else f"info.{name}"] = value
        self.lines += [f"b->shader->{name} = {value};" for name, value in fields.items()]
        if (size := shader.subgroup_size) == shader.least_subgroup_size:
            self.lines.append(
                f"{self.file.helper('set_subgroup_size')}(b->shader->info, {size}, 0);"
            )
        if shader.float_controls:
            controls = self.file.bit_set("float_controls", shader.float_controls)
            self.lines.append(f"b->shader->info.float_controls_execution_mode = {controls};")
        if shader.constant_data:
            self.lines += self.file.render("constant_data", data=shader.constant_data)

    def type(self, t: Type) -> str:
        """An expression. A struct is declared first, if this is its first use."""
        match t:
            case Vector(stride=0, explicit_align=0, width=1):
                return f"glsl_{t.base}_type()"
            case Vector(stride=0, explicit_align=0):
                return f"glsl_vector_type({enumerator('scalar', t.base)}, {t.width})"
            case Vector():
                return _explicit_type(t, f"{t.width}, 1", False)
            case Matrix():
                return _explicit_type(t, f"{t.rows}, {t.columns}", t.row_major)
            case Array():
                return f"glsl_array_type({self.type(t.element)}, {t.length}, {t.stride})"
            case Image():
                dim, base = enumerator("image_dim", t.dim), enumerator("scalar", t.base)
                return f"glsl_image_type({dim}, {_truth(t.arrayed)}, {base})"
            case Struct():
                return self._structs.get(t) or self._declare_struct(t)
        raise UnsupportedError(f"cannot write the type {t.name} in C++")

    def _declare_struct(self, struct: Struct) -> str:
        fields = [
            f"{INDENT}{self.file.helper('field')}({self.type(field.type)}, {string(field.name)}"
            + ("" if field.offset is None else f", {field.offset}")
            + "),"
            for field in struct.fields
        ]
        name = self._structs[struct] = self.new_name(struct.name, "type")
        array = self.new_name(struct.name, "fields") if fields else "NULL"
        if fields:
            self.lines += [f"const glsl_struct_field {array}[] = {{", *fields, "};"]
        head, label = f"{array}, {len(fields)}", string(struct.name)
        if struct.interface:
            call = f"glsl_interface_type({head}, GLSL_INTERFACE_PACKING_STD430, false, {label})"
        elif struct.explicit_align:
            layout = f"{_truth(struct.packed)}, {struct.explicit_align}"
            call = f"glsl_struct_type_with_explicit_alignment({head}, {label}, {layout})"
        else:
            call = f"glsl_struct_type({head}, {label}, {_truth(struct.packed)})"
        self.lines.append(f"const glsl_type *{name} = {call};")
        return name

    def variable(self, var: Variable, is_used: bool) -> None:
        name = self.variables[var] = self.new_name(var.name, "var")
        tail = f"{self.type(var.type)}, {string(var.name)}"
        if var.mode == Mode.FUNCTION_TEMP:
            call = f"nir_local_variable_create(b->impl, {tail})"
        else:
            call = f"nir_variable_create(b->shader, {self.file.bit_set('mode', var.mode)}, {tail})"
        if var.initializer is not None:
            scalars = braced(number(value) for leaf in var.initializer for value in leaf)
            call = f"{self.file.helper('with_initializer')}(b, {call}, {scalars})"
        block = without_arrays(var.type)
        fields = {
            "data.access": var.access and self.file.bit_set("access", var.access),
            "data.descriptor_set": var.descriptor_set,
            "data.binding": var.binding,
            "data.driver_location": var.driver_location,
            "data.image.format": var.format != "none" and enumerator("format", var.format),
            "interface_type": isinstance(block, Struct) and block.interface and self.type(block),
            **slot_fields(var, self._stage),
        }
        settings = [f"{name}->{field} = {value};" for field, value in fields.items() if value]
        self.lines.append(f"nir_variable *{name} = {call};" if is_used or settings else f"{call};")
        self.lines += settings


def _truth(value: bool) -> str:
    return "true" if value else "false"


def _explicit_type(t: Vector | Matrix, shape: str, row_major: bool) -> str:
    layout = f"{t.stride}, {_truth(row_major)}, {t.explicit_align}"
    return f"glsl_simple_explicit_type({enumerator('scalar', t.base)}, {shape}, {layout})"
