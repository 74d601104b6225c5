"""Finds inputs on which a real shader has a defined run.

Random bits make its lengths and indices run out of range. So each member of its buffers gets a
*style* of values. The search starts from tame styles, and loosens them while the run stays defined.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np

from ...interp.concrete.inputs import Inputs
from ...interp.concrete.lane_masks import OUT_OF_FUEL
from ...interp.concrete.numpy_floats import Lanes
from ...interp.concrete.run import Run, run_source
from ...interp.interface import Interface
from ...interp.lowering import lanes_in_a_run
from ...interp.policy import Policy
from ...ir.nodes import Shader
from ..choices import SeededChoices
from ..edge_values import tame_floats
from .drawn import draw_inputs
from .members import Member, inner_workgroup, members_of, roomy_sizes

SCALES = (1, 8)
"""Of `roomy_sizes`, to try after the sizes that the shader suggests."""

_LANES_IN_A_TRIAL = 8192
_LEAST_TRIALS, _MOST_TRIALS = 12, 48
_ROUNDS = 3
_RETRIES = 2
_TRIAL_FUEL = 256
"""A run that ends within this is cheap to repeat. More is allowed only if none does."""
_ENOUGH = 0.75
_ADDRESSES = 4


class _Style(IntEnum):
    """From the tamest to the wildest."""

    ZEROS = 0
    ONES = 1
    UNDER_2 = 2
    UNDER_8 = 3
    COUNTING = 4
    """Distinct, as scattered stores need. At 64 bits they are addresses."""
    UNDER_64 = 5
    UNDER_1024 = 6
    TAME_FLOATS = 7
    DRAWN = 8


_LIMITS = {_Style.UNDER_2: 2, _Style.UNDER_8: 8, _Style.UNDER_64: 64, _Style.UNDER_1024: 1024}
_FLOAT_STYLES = (_Style.ZEROS, _Style.TAME_FLOATS, _Style.TAME_FLOATS, _Style.DRAWN)

_Styles: TypeAlias = tuple[_Style, ...]
"""One for each member."""


def _values(style: _Style, member: Member, number: int, noise: Lanes) -> Lanes:
    if style is _Style.TAME_FLOATS:
        floats = np.array(tame_floats(max(16, member.bits)), np.uint64)
        return np.asarray(floats[noise % len(floats)])
    if style is _Style.COUNTING:
        counts = np.arange(len(noise), dtype=np.uint64)
        return (counts % _ADDRESSES + (number + 1)) << 32 if member.bits == 64 else counts
    return noise % _LIMITS[style] if style in _LIMITS else np.full_like(noise, style)


@dataclass(frozen=True)
class Fit:
    """What gave defined runs. It also suits a variation of the shader."""

    interface: Interface
    members: list[Member]
    styles: Sequence[_Styles]
    first_workgroup: Sequence[int] = (0, 0, 0)

    def on(self, interface: Interface) -> "Fit":
        """For the same resources at other sizes."""
        if interface is self.interface:
            return self
        return replace(self, interface=interface, members=members_of(interface))

    def draw(self, shader: Shader, count: int, seed: int, rival: Shader | None = None) -> Inputs:
        inputs = draw_inputs(shader, self.interface, count, seed, rival)
        inputs.workgroup += np.array(self.first_workgroup)[:, None]
        raw = np.random.PCG64([seed, count]).random_raw
        for lane in range(count):
            styles = zip(self.members, self.styles[(seed + lane) % len(self.styles)], strict=True)
            for number, (member, style) in enumerate(styles):
                if style is not _Style.DRAWN:
                    values = _values(style, member, number, raw(len(member.offsets)) >> 8)
                    data = values.astype(f"<u{member.bits // 8}").view(np.uint8)
                    start = inputs.starts[self.interface.numbers[member.resource.key], lane]
                    places = (start + member.offsets)[:, None] + np.arange(member.bits // 8)
                    inputs.data[lane, places.ravel()] = data
        return inputs


class _Start(NamedTuple):
    fit: Fit
    scores: dict[_Styles, int]
    share: float
    """Of the guesses, how many gave a defined run."""
    is_idle: bool
    """Whether it has images, and stored nothing, as when a test of their bounds always fails."""


class _Search:
    def __init__(self, shader: Shader, fuel: int) -> None:
        self._shader = shader
        self._fuel = fuel
        self._choices = SeededChoices(0, "styles")
        self._count = min(
            _MOST_TRIALS, max(_LEAST_TRIALS, _LANES_IN_A_TRIAL // lanes_in_a_run(shader))
        )
        self.ran_out_of_fuel = False
        self.always_runs_long = False
        """Whether no ordinary input ends within the fuel, as when a loop has a constant bound."""

    def _run(self, inputs: Inputs) -> Run:
        run = run_source(self._shader, inputs, Policy.BIT_EXACT, self._fuel)
        self.ran_out_of_fuel |= any(reason == OUT_OF_FUEL for _, reason in run.stops)
        return run

    def is_needless(self) -> bool:
        run = self._run(draw_inputs(self._shader, Interface(self._shader), self._count, 0))
        self.always_runs_long = all(
            run.stop_reason(lane) == OUT_OF_FUEL for lane in range(self._count)
        )
        is_idle = not run.written()[run.finished].any()
        return not self.ran_out_of_fuel and not is_idle and bool(run.finished.mean() >= _ENOUGH)

    def _any_style(self, member: Member) -> _Style:
        return self._choices.pick(_FLOAT_STYLES if member.is_float else list(_Style))

    def _first_guesses(self, members: list[Member]) -> list[_Styles]:
        def tame(member: Member, style: _Style) -> _Style:
            if member.is_float:
                return _Style.TAME_FLOATS
            return _Style.COUNTING if member.bits == 64 else style

        guesses = [tuple(tame(member, style) for member in members) for style in _Style]
        while len(guesses) < self._count:
            styles = (self._choices.pick(list(_Style)[: _Style.UNDER_1024]) for _ in members)
            guesses.append(tuple(map(tame, members, styles)))
        return guesses

    def _variation(self, members: list[Member], styles: _Styles) -> _Styles:
        changed = list(styles)
        for _ in range(self._choices.between(1, 1 + len(members) // 3)):
            number = self._choices.between(0, len(members) - 1)
            changed[number] = max(self._any_style(members[number]) for _ in range(2))
        return tuple(changed)

    def _scores(self, fit: Fit) -> dict[_Styles, int]:
        """Of the styles that gave a defined run. One that stores something beats all others."""
        return self._scores_of(fit, self._run(fit.draw(self._shader, len(fit.styles), 0)))

    @staticmethod
    def _scores_of(fit: Fit, run: Run) -> dict[_Styles, int]:
        stores = np.asarray(run.written().any(axis=1))
        return {
            styles: sum(styles) + len(styles) * len(_Style) * int(stores[lane])
            for lane, styles in enumerate(fit.styles)
            if run.finished[lane]
        }

    def _start(self) -> tuple[Fit, dict[_Styles, int]]:
        """At the sizes that let the most guesses through, and the smallest of those.

        A kernel that looks around its own ID is defined, or stores, only away from the edge. Away
        from it is the last choice, as a fault may lie at the edge.
        """
        shader, usual = self._shader, Interface(self._shader)
        corner, inner = (0, 0, 0), inner_workgroup(shader, usual)
        places = [(0, corner), *((scale, first) for first in (corner, inner) for scale in SCALES)]
        starts: list[_Start] = []
        for scale, first in places:
            # With no image, it is worth the time only if all else has failed.
            if first is inner and not usual.images and any(start.share for start in starts):
                break
            interface = usual.with_sizes(roomy_sizes(shader, scale, first)) if scale else usual
            members = members_of(interface)
            fit = Fit(interface, members, self._first_guesses(members), first)
            run = self._run(fit.draw(shader, len(fit.styles), 0))
            scores = self._scores_of(fit, run)
            # One style may fail for the workgroup that an input picks, and not for its values.
            share = min(len(scores) / len(set(fit.styles)), float(run.finished.mean()))
            is_idle = bool(usual.images) and not run.written()[run.finished].any()
            starts.append(_Start(fit, scores, share, is_idle))
            if share >= _ENOUGH and not is_idle:
                break
        starts = [start for start in starts if not start.is_idle] or starts
        most = max(start.share for start in starts)
        return next(start[:2] for start in starts if start.share >= _ENOUGH * most)

    def run(self) -> Fit | None:
        fit, scores = self._start()
        if not scores:
            return None
        for _ in range(_ROUNDS if fit.members else 0):
            parents = _better_half(scores)
            trials = [
                self._variation(fit.members, self._choices.pick(parents))
                for _ in range(self._count)
            ]
            scores |= self._scores(replace(fit, styles=trials))
        # Wild floats are often all that the best have gained, and the float tiers need tame ones.
        best = _better_half(scores)
        tamed = [
            tuple(
                _Style.TAME_FLOATS if m.is_float else s for m, s in zip(fit.members, b, strict=True)
            )
            for b in best
        ]
        mixed = [styles for pair in zip(tamed, best, strict=True) for styles in pair]
        return self._without_flukes(replace(fit, styles=mixed + list(scores)[: len(best) // 2]))

    def _without_flukes(self, fit: Fit) -> Fit:
        """Drawn values are sometimes all small, which passes once and then no more."""
        for seed in range(1, 1 + _RETRIES):
            run = self._run(fit.draw(self._shader, len(fit.styles), seed * len(fit.styles)))
            kept = list(compress(fit.styles, run.finished)) or list(fit.styles)
            # An input's recipe goes by its place, so each takes another.
            fit = replace(fit, styles=kept[5:] + kept[:5])
        return fit


def _better_half(scores: dict[_Styles, int]) -> list[_Styles]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[: 1 + len(scores) // 2]


def fit_inputs(shader: Shader, fuel: int) -> Fit | None:
    """`None` if ordinary inputs mostly do, or if none that it tries does."""
    search = _Search(shader, min(fuel, _TRIAL_FUEL))
    if search.is_needless():
        return None
    patient = _Search(shader, fuel) if fuel > _TRIAL_FUEL else None
    if patient and search.always_runs_long and patient.is_needless():
        return None
    if (fit := search.run()) is None and patient and search.ran_out_of_fuel:
        return patient.run()
    return fit
