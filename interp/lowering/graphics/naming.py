"""Places the variables that a dump does not, by their names.

A dump leaves out a variable's blend index and its descriptor set, and before linking its location.
"""

from collections import Counter
from typing import NamedTuple

from ....ir.builder import Builder
from ....ir.errors import UnsupportedError
from ....ir.flags import Mode
from ....ir.locations import locations_of, slot_count, type_of_one_vertex
from ....ir.nodes import Intrinsic, Shader, Tex, Variable, block_at
from ....ir.slots import Location
from ....ir.stages import Stage
from ....ir.types import Opaque, Type, Vector, bare, without_arrays
from ..entry import entrypoint_of
from ..slots import stable_name
from .expansions import stage_variable
from .usage import used_variables
from .varyings import is_interpolated
from .windows import NAMED

_SIDES = Mode.SHADER_IN | Mode.SHADER_OUT
_MOST_SLOTS = 256


class _Known(NamedTuple):
    location: Location | None
    component: int
    type: Type


def unclear(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"the source has no input or output like {what}; "
        "passes that change their sizes, or lower them before they have a location, are not checked"
    )


def _samplers(variables: list[Variable]) -> list[Variable]:
    return [var for var in variables if isinstance(without_arrays(var.type), Opaque)]


def _has_location(var: Variable, stage: Stage | str) -> bool:
    return str(var.slot.location) in locations_of(stage, var.mode)


class Naming:
    """Where the variables of one stage of a source lie, for it and for its targets."""

    def __init__(self, source: Shader) -> None:
        used = used_variables(source)
        ours = [var for var in source.variables if var.mode & _SIDES]
        sharers = Counter((v.mode, v.slot.location, v.slot.component, v.slot.halves) for v in used)
        self._known: dict[tuple[int, str], _Known] = {}
        self._by_name_alone = 0
        """The modes in which a used variable goes by its name."""
        free = 0
        for var in ours:
            location, first = var.slot.location, var.slot.component
            is_shared = sharers[var.mode, location, first, var.slot.halves] > 1
            if is_shared or not _has_location(var, source.stage):
                location, first = Location(NAMED, str(free)), 0
                free += slot_count(var.type)
                self._by_name_alone |= var.mode * (var in used)
            self._known[var.mode, stable_name(var, source)] = _Known(
                location, first, bare(var.type)
            )
        types = (type_of_one_vertex(var, source.stage) for var in used if var.mode & _SIDES)
        if max([free, *map(slot_count, types)]) > _MOST_SLOTS:
            raise UnsupportedError(
                f"no semantics for over {_MOST_SLOTS} slots of inputs or outputs"
            )
        self._bindings = self._number_samplers(_samplers(used), source)
        self.is_needed = bool(self._by_name_alone or self._bindings)

    @staticmethod
    def _number_samplers(samplers: list[Variable], source: Shader) -> dict[str, int]:
        """Empty if their own bindings tell them apart."""
        taken = [v.binding + n for v in samplers for n in range(v.type.size // Opaque.size)]
        bindings, count = {}, 0
        if len(set(taken)) < len(taken) or max(taken, default=0) >= _MOST_SLOTS:
            for var in samplers:
                bindings[stable_name(var, source)] = count
                count += var.type.size // Opaque.size
        return bindings

    def apply(self, shader: Shader) -> None:
        """To a copy of the source's stage, or of a target's."""
        used = used_variables(shader)
        names = {var: stable_name(var, shader) for var in used}
        for var in (var for var in used if var.mode & _SIDES):
            var.name = names[var]
            self._place(var, shader.stage)
        for var in _samplers(used) if self._bindings else ():
            if names[var] not in self._bindings:
                raise UnsupportedError(f"the source has no texture like '{var.name}'")
            var.binding = self._bindings[names[var]]
        for instr in shader.own_instructions() if self.is_needed else ():
            if isinstance(instr, Intrinsic) and instr.op.io.slot.location:
                mode = Mode.SHADER_IN if instr.op.action == "function" else Mode.SHADER_OUT
                if mode & self._by_name_alone:
                    raise unclear(f"'{instr.op.io.slot.location}'")
            elif isinstance(instr, Tex) and self._bindings and "texture_deref" not in instr.kinds:
                raise UnsupportedError("cannot tell which texture of the source has that index")

    def _place(self, var: Variable, stage: Stage | str) -> None:
        known = self._known.get((var.mode, var.name))
        is_named = known and known.location and known.location.family == NAMED
        if not is_named and _has_location(var, stage):
            if var.mode & self._by_name_alone and not known:
                raise unclear(f"'{var.name}'")
            return
        if not known or known.type != bare(var.type):
            raise unclear(f"'{var.name}'")
        flags = var.slot.flags | ({"patch"} if "PATCH" in str(var.slot.location) else set())
        var.slot = var.slot._replace(
            location=known.location, component=known.component, flags=flags
        )


def store_initialisers(shader: Shader) -> None:
    """Of its outputs, at its start."""
    main, builder = entrypoint_of(shader), Builder.detached()
    for var in shader.variables:
        if var.mode == Mode.SHADER_OUT and var.initializer is not None:
            value = Variable(var.name, Mode.FUNCTION_TEMP, var.type, initializer=var.initializer)
            value.radii, var.initializer = var.radii, None
            main.locals.append(value)
            builder.intrinsic("copy_deref", builder.deref_var(var), builder.deref_var(value))
    block_at(main.body, 0).instrs[:0] = builder.block.instrs


def declared_interpolation(shader: Shader) -> dict[tuple[str, int], Variable]:
    """By location and component, the variables that say how a plain `load_input` interpolates.

    `nir_lower_io` makes those for a driver that has not asked for barycentric coordinates.
    """
    instrs = [instr for instr in shader.own_instructions() if isinstance(instr, Intrinsic)]
    if (
        shader.stage != Stage.FRAGMENT
        or shader.info.io_lowered
        or any(
            "barycentric" in instr.op.sources or any(map(stage_variable, instr.srcs))
            for instr in instrs
        )
    ):
        return {}
    return {
        (str(var.slot.location), var.slot.component + lane): var
        for var in shader.variables
        if var.mode == Mode.SHADER_IN
        and isinstance(leaf := without_arrays(var.type), Vector)
        and is_interpolated(var, leaf)
        for lane in range(leaf.width)
    }
