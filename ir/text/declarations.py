"""Parses the lines that come before code: header fields and variables."""

from typing import Any

from ..flags import ACCESS_NAMES, MODE_NAMES, Mode
from ..limits import MAX_MEMORY_BYTES
from ..nodes import Initializer, Shader, Variable
from ..slots import VARIABLE_FLAGS, Interpolation, Precision, Slot
from ..stages import GRAPHICS_STAGES, HEADER_PREFIX, PRIMITIVES, StageInfo, stage_named
from ..types import FLOAT_SCALARS, Image, leaves, without_arrays
from .decimals import DECIMAL, Decimal, Rounded
from .scanner import Line
from .syntax import COUNT_FIELDS
from .type_parser import TypeParser

_QUALIFIERS = (
    "bindless|centroid|sample|patch|invariant|per_\\w+|ray_query|fb_fetch_output|always_active"
)
_MAX_BINDINGS = 255
_SUBGROUP_KEYS = ("subgroup_size", "api_subgroup_size", "min_subgroup_size", "max_subgroup_size")
_LARGEST_SUBGROUP = 128
_LARGEST_INFO = 0xFFFF


class HeaderParser:
    """Fills in a shader from its `key: value` lines. Keys that mean nothing here are ignored."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self._old_float_controls = False
        self._subgroup_sizes = dict.fromkeys(_SUBGROUP_KEYS, 0)

    def parse(self, key: str, line: Line) -> None:
        shader = self.shader
        if key == "shader":
            shader.stage = stage_named(line.expect(rf"{HEADER_PREFIX}(\w+)", "a stage")[1])
        elif key == "name":
            shader.name = line.expect("(.*)", "a name")[1]
        elif key == "workgroup_size":
            x, y, z = (self._dimension(line, last=axis == 2) for axis in range(3))
            shader.workgroup_size = (x, y, z)
            if line.take(r"\(variable\)"):
                raise line.unsupported("a variable workgroup size")
        elif key in COUNT_FIELDS:
            count = line.integer()
            limit = _MAX_BINDINGS if key.startswith("num_") else MAX_MEMORY_BYTES
            if count > limit:
                raise line.error(f"{key} is over the limit of {limit:,}")
            setattr(shader, COUNT_FIELDS[key], count)
        elif key == "float_controls_execution_mode":
            shader.float_controls = line.integer()
        elif key == "options":
            while option := line.take(r"(\w+)\s*="):
                shader.options[option[1]] = line.integer()
                line.take(",")
        elif key == "constant_data":
            shader.constant_data = bytes.fromhex(line.expect(r"((?>(?:[0-9a-f]{2})+))", "hex")[1])
        elif key in _SUBGROUP_KEYS:
            self._old_float_controls |= key == "subgroup_size"
            self._subgroup_sizes[key] = size = line.integer()
            if size > _LARGEST_SUBGROUP or (size.bit_count() > 1 and key != "subgroup_size"):
                raise line.error(f"no subgroup has the size {size}")
        elif key in StageInfo._fields and shader.stage in GRAPHICS_STAGES:
            self._parse_info(key, line)
        else:
            return
        line.end()

    def _parse_info(self, key: str, line: Line) -> None:
        info = self.shader.info
        value: Any
        if key == "io_lowered":
            value = line.expect("(true|false)", "true or false")[1] == "true"
        elif isinstance(getattr(info, key), str):
            value = line.expect(r"(\w+)", "a primitive")[1]
            value = value if value in PRIMITIVES else getattr(info, key)
        elif (value := line.integer()) > _LARGEST_INFO:
            raise line.error(f"{key} is over the limit of {_LARGEST_INFO:,}")
        self.shader.info = info._replace(**{key: value})

    @staticmethod
    def _dimension(line: Line, last: bool) -> int:
        size = line.integer("a size", bits=16)
        if not last:
            line.symbol(",")
        return size

    def finish(self) -> None:
        required, api, least, most = self._subgroup_sizes.values()
        # Below 4, the older key only says how the size may vary.
        fixed = api or (required if required >= 4 else 0)
        usual = min(max(self.shader.subgroup_size, least), most or _LARGEST_SUBGROUP)
        self.shader.subgroup_size = fixed or usual
        self.shader.least_subgroup_size = fixed or least or 1
        # Until Mesa moved them to instructions, nine zero, Inf and NaN bits came first. Such
        # releases are known by their `subgroup_size` line.
        if self._old_float_controls or self.shader.float_controls >> 12:
            self.shader.float_controls >>= 9


def parse_variable(
    line: Line, types: TypeParser, default_mode: int, decimals: list[Rounded]
) -> Variable:
    """Read a declaration from just after `decl_var`. `decimals` learns what it leaves inexact."""
    words = set()
    while word := line.take(rf"({_QUALIFIERS})\s"):
        words.add(word[1])
    mode = default_mode
    if named := line.take(r"([a-z_]+)\s+(?=INTERP_MODE_)"):
        mode = line.flags([named[1]], MODE_NAMES, "mode")
    interpolation = line.expect(r"INTERP_MODE_(\w+)", "a mode or INTERP_MODE_NONE")[1]
    access = 0
    if not line.take(r"none\s"):
        while flag := line.take(rf"({'|'.join(ACCESS_NAMES)})\s"):
            access |= ACCESS_NAMES[flag[1]]
    precision = r"(?:high|medium|low)p\s+"
    image = "(?:image[123CB]|subpassInput)"
    image_format = line.take(rf"(?!{precision})(\w+)\s+(?=(?:{precision})?\w*{image}\S*\s)")
    qualifier = line.take(f"({precision})")
    var = Variable("", mode, types.parse(line), access)
    if mode & Mode.STAGE_IO:
        var.slot = Slot(
            interpolation=Interpolation.__members__.get(interpolation, Interpolation.NONE),
            precision=Precision(qualifier[1].rstrip() if qualifier else ""),
            sampling=max(words & {"centroid", "sample"}, default=""),
            flags=frozenset(words).intersection(VARIABLE_FLAGS),
        )
    # The name may be empty, or look like the location after it: `split_array_vars` makes `(v[0])`.
    var.name = line.expect(
        r"(.*?)\s*(?=(?<=\s)(?:\([^\s\[]+(?:,\s*\d+,\s*\d+)?\)(?:\s|$)|=)|$)", "a name"
    )[1]
    if image_format and isinstance(without_arrays(var.type), Image):
        var.format = image_format[1]
    if place := line.take(r"\(([^\s,()=]+)(?:,\s*(\d{1,10}),\s*(\d{1,10}))?\)"):
        location, *numbers = place.groups()
        var.driver_location, var.binding = (int(number or 0) % 2**32 for number in numbers)
        # Where the members of a struct are a guess, so are their slots.
        if (
            mode & Mode.STAGE_IO
            and location[0].isalpha()
            and not types.recovered_struct_in(var.type)
        ):
            var.slot = var.slot.at(location)
    if line.take(r"compact\b") and mode & Mode.STAGE_IO:
        var.slot = var.slot._replace(flags=var.slot.flags | {"compact"})
    if line.take(r"\(index=1\)"):
        var.slot = var.slot._replace(halves=("dualsrc",))
    if stream := line.take(r"\(stream=([0-3])\)"):
        var.slot = var.slot._replace(stream=int(stream[1]))
    if descriptor_set := line.take(r"\(set=(\d{1,9})\)"):
        var.descriptor_set = int(descriptor_set[1])
    if line.take("="):
        var.initializer = _parse_initializer(line, var, types, decimals)
    line.end()
    return var


def _parse_initializer(
    line: Line, var: Variable, types: TypeParser, decimals: list[Rounded]
) -> Initializer:
    type_ = var.type
    if line.take("null"):
        return tuple((0,) * leaf.width for _, leaf in leaves(type_))
    if line.take("&"):
        raise line.unsupported("a pointer as an initialiser")
    if struct := types.recovered_struct_in(type_):
        raise line.unsupported(f"an initialiser of the undeclared struct '{struct}'")
    initializer: list[tuple[int, ...]] = []
    for _, leaf in leaves(type_):
        values = []
        for component in range(leaf.width):
            closed = "}" in line.expect(r"([{},\s]*)", "a value")[1]
            if closed and component and leaf.bits == 64:
                raise line.unsupported("a 64-bit vector initialiser that lacks components")
            if leaf.base in FLOAT_SCALARS and (printed := line.take(f"({DECIMAL})")):
                decimal = Decimal(printed[1], leaf.bits)
                if not decimal.is_exact:
                    decimals.append(Rounded(var, len(initializer), component, decimal))
                values.append(decimal.nearest)
            else:
                values.append(parse_literal(line, leaf.bits))
        initializer.append(tuple(values))
    line.expect(r"\}[}\s]*", "the end of the initialiser")
    return tuple(initializer)


def parse_literal(line: Line, bits: int) -> int:
    if boolean := line.take(r"(true|false)\b"):
        return (1 << bits) - 1 if boolean[1] == "true" else 0
    value = line.integer("a hexadecimal constant", bits)
    if line.take(r"\."):
        raise line.error("a constant is given by its bits in hex, not as a decimal fraction")
    return value
