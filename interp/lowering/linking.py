"""Joins a target's inputs and outputs to its source's, by slot.

A variable in a slot of the source's takes that one's name, or is copied from or to its components.
Any other is a *stray*, and becomes private memory: what it reads is arbitrary, and what it writes
is lost.
"""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple

from ...ir.builder import Builder
from ...ir.clone import clone
from ...ir.errors import UnsupportedError
from ...ir.flags import Mode
from ...ir.nodes import Deref, Function, Intrinsic, Jump, Shader, Variable
from ...ir.stages import Stage, facts_of
from ...ir.textures import LARGEST_COUNT
from ...ir.types import bare
from . import to_core
from .entry import entrypoint_of
from .rewriting import unsigned
from .slots import Cell, cells_of, interpolation_of, is_placed, stable_name
from .uninterpreted import is_plain_input, twins_of

_BROADCAST, _FIRST_TARGET = "FRAG_RESULT_COLOR", "FRAG_RESULT_DATA0"


class Linked(NamedTuple):
    """A target that is ready to run."""

    core: Shader
    new_inputs: list[str]
    new_outputs: list[str]
    """Each stray, in words."""


def link(
    target: Shader,
    source: Shader,
    intrinsics: Iterable[Intrinsic] | None = None,
    largest_count: int = LARGEST_COUNT,
) -> Linked:
    """As `to_core`, for a target."""
    if facts_of(source.stage).stands_alone or target is source:
        return Linked(to_core(target, intrinsics, largest_count), [], [])
    ours, target = to_core(source), clone(target)
    inputs, outputs = (_Side(target, source, mode) for mode in (Mode.SHADER_IN, Mode.SHADER_OUT))
    if inputs.copies or outputs.copies:
        _wrap(target, inputs, outputs)
    linked = Linked(to_core(target, None, largest_count), inputs.strays, outputs.strays)
    known = {var.name for var in ours.variables}
    families = tuple(_lowered_families(target, Mode.SHADER_OUT))
    names = [var.name for var in linked.core.variables]
    may_move = outputs.is_lowered and not _spreads_colour(known, names)
    for var in linked.core.variables:
        if var.name in known or twins_of(var.name) & known:
            continue
        if var.mode == Mode.SYSTEM and is_plain_input(var.name) and inputs.is_lowered:
            linked.new_inputs.append(f"a new kind of {var.name.partition('.')[0]}")
            var.mode = Mode.SHADER_TEMP
        elif may_move and var.name.startswith(families) and var.type == unsigned(32, 4):
            linked.new_outputs.append(var.name)
            var.mode = Mode.SHADER_TEMP
    return linked


def _spreads_colour(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Only the driver knows how many render targets one colour stands for."""
    return any(name.startswith(_BROADCAST) for name in ours) and _FIRST_TARGET in theirs


def _lowered_families(shader: Shader, mode: int) -> set[str]:
    action = "output" if mode == Mode.SHADER_OUT else "function"
    ops = (i.op for i in shader.instructions() if isinstance(i, Intrinsic))
    return {op.io.slot.location.family for op in ops if op.action == action and op.io.slot.location}


def _used(shader: Shader, mode: int) -> list[Variable]:
    """Passes that split or lower a variable leave the old one declared."""
    operands = (s for i in shader.instructions() if not isinstance(i, Deref) for s in i.srcs)
    roots = {src.root().var for src in operands if isinstance(src, Deref)}
    return [v for v in shader.variables if v.mode == mode and (v in roots or v.initializer)]


class _Side:
    """Rewrites the declarations of a target's inputs, or of its outputs."""

    def __init__(self, target: Shader, source: Shader, mode: int) -> None:
        self._target, self._source, self._mode = target, source, mode
        self._is_interpolated = mode == Mode.SHADER_IN and source.stage == Stage.FRAGMENT
        self._declared: dict[Variable, Variable] = {}
        """What each variable of the source is in the target."""
        self.strays: list[str] = []
        self.copies: list[tuple[Variable, Cell, Variable, Cell]] = []
        """Each has a component of the target's own variable, and then one of the source's."""
        self._used, needed = _used(source, mode), _used(target, mode)
        self._has_lowered = bool(_lowered_families(source, mode))
        self.is_lowered = self._has_lowered and not self._used
        """Whether the source has only intrinsics for this side."""
        self._everything = [var for var in source.variables if var.mode == mode]
        spare = [var for var in target.variables if var.mode == mode and var not in needed]
        rest = self._pair(needed, self._used)
        rest = self._pair([var for var in rest if not self._split(var)], self._everything)
        for var in rest:
            self._stray(var, needed)
        for var in self._pair(spare, self._everything):
            var.mode = Mode.SHADER_TEMP
        # Linking may drop an output, but one that has gone while another has come has moved.
        for var in self._used if self.strays else ():
            self._declare(var)

    def _how(self, var: Variable) -> str:
        return interpolation_of(var) if self._is_interpolated else ""

    def _fits(self, ours: Variable, theirs: Variable) -> bool:
        if not (is_placed(ours) and is_placed(theirs)):
            return stable_name(ours, self._source) == stable_name(theirs, self._target)
        first, second = (
            (var.slot.location, var.slot.component, self._how(var), bare(var.type))
            for var in (ours, theirs)
        )
        return first == second

    def _pair(self, variables: list[Variable], candidates: list[Variable]) -> list[Variable]:
        """Gives those that fit none. A dump omits a blend index, so there the name must tell."""
        names: dict[Variable, str] = {}
        for by_name in (True, False):
            for theirs in variables:
                for ours in candidates:
                    is_free = theirs not in names and ours not in self._declared
                    if (
                        is_free
                        and (ours.name == theirs.name or not by_name)
                        and self._fits(ours, theirs)
                    ):
                        self._declared[ours] = theirs
                        names[theirs] = stable_name(ours, self._source)
        for var, name in names.items():
            var.name = name
        return [var for var in variables if var not in names]

    def _declare(self, ours: Variable) -> Variable:
        if ours not in self._declared:
            self._declared[ours] = twin = copy(ours)
            twin.name, twin.initializer = stable_name(ours, self._source), None
            self._target.variables.append(twin)
        return self._declared[ours]

    def _split(self, var: Variable) -> bool:
        """Whether some of its components are the source's."""
        found = [
            (cell, ours, other)
            for place, cell in cells_of(var).items()
            for ours in self._used
            if self._how(ours) == self._how(var) and (other := cells_of(ours).get(place))
        ]
        if len({cell for cell, _, _ in found}) < len(found):
            raise _unclear(var)
        self.copies += [(var, cell, self._declare(ours), other) for cell, ours, other in found]
        if found:
            self._hide(var)
        return bool(found)

    def _hide(self, var: Variable) -> None:
        # An `interp_deref` goes by the name, and must not pass for one of the source's.
        var.mode, var.name = Mode.SHADER_TEMP, f"{var.name} of the result"

    def _stray(self, var: Variable, needed: list[Variable]) -> None:
        missing = [ours for ours in self._used if ours not in self._declared]
        is_plain = all(map(cells_of, [var, *missing]))
        has_moved = any(is_placed(ours) and bare(ours.type) == bare(var.type) for ours in missing)
        places = ([str(v.slot.location) for v in group] for group in (missing, needed))
        if (
            not is_placed(var)
            or self._has_lowered
            or not (is_plain or has_moved)
            or _spreads_colour(*places)
        ):
            raise _unclear(var)
        how = self._how(var)
        self.strays.append(f"'{var.name}' at {var.slot.place}" + f", {how}" * bool(how))
        self._hide(var)


def _unclear(var: Variable) -> UnsupportedError:
    return UnsupportedError(
        f"the source has no input or output like '{var.name}'; "
        "passes that lower them or change their types are not checked"
    )


def _pointer(builder: Builder, var: Variable, cell: Cell) -> Deref:
    pointer = builder.deref_var(var)
    for index in cell.indices:
        pointer = builder.deref_array(pointer, builder.const(32, index))
    return pointer


def _wrap(target: Shader, inputs: _Side, outputs: _Side) -> None:
    """A new entry point makes the copies, around a call of the old one."""
    if any(isinstance(i, Jump) and i.kind == "halt" for i in target.instructions()):
        raise UnsupportedError("no semantics for a halt, where inputs or outputs are split")
    main, builder = entrypoint_of(target), Builder(Function("copying", is_entrypoint=True))

    def move(goal: Deref, origin: Deref) -> None:
        builder.intrinsic("store_deref", goal, builder.intrinsic("load_deref", origin))

    for var, cell, ours, other in inputs.copies:
        move(_pointer(builder, var, cell), _pointer(builder, ours, other))
    builder.call(main)
    for var, cell, ours, other in outputs.copies:
        move(_pointer(builder, ours, other), _pointer(builder, var, cell))
    main.is_entrypoint = False
    target.functions.append(builder.function)
