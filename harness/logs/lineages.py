"""Decides which earlier dump a new one follows, in a log of several shaders.

A header names a shader's source, and not one compilation of it. The same source may be compiled
again with other constants, or cloned for a variant, and some shaders have no name at all.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from .framing import Dump
from .sketch import Sketch, is_constant
from .versions import Version

_MOST_LINEAGES = 64
_MOST_CHARACTERS = 64 << 20
_MOST_PARSED = 8
_HISTORY = 128
_NO_HASH = re.compile(r"[{}\s,0x]*")


def has_hash(dump: Dump) -> bool:
    digest = dump.header.get("source_blake3") or dump.header.get("source_sha1", "")
    return not _NO_HASH.fullmatch(digest)


def pass_of(dump: Dump) -> str | None:
    return dump.name and dump.name.text


class Kinship(Enum):
    """What the later dump probably is to the earlier one."""

    SAME = auto()
    RESTART = auto()
    """Its source, compiled anew."""
    VARIANT = auto()
    STRANGER = auto()
    """An unrelated shader with the same header."""


@dataclass(eq=False)
class Lineage:
    """The dumps of one shader so far."""

    number: int
    latest: Version
    first_pass: str | None
    first_sketch: Sketch
    first_digest: int
    earlier: deque[Sketch] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    """Those before `latest`."""
    shapes: dict[tuple[str | None, int], int] = field(default_factory=dict)
    """A digest of the constants that came with each pass and shape."""
    last_step_passed: bool | None = None
    has_variants: bool = False
    """Whether the source has been seen to give shaders that behave differently."""
    is_mixed: bool = False
    """Whether such variants take turns in the log."""

    def advance(self, version: Version) -> None:
        if version.sketch != self.latest.sketch:
            self.earlier.append(self.latest.sketch)
        self.latest = version
        self.note_shape(version)

    def note_shape(self, version: Version) -> None:
        shape, constants = version.sketch.digests()
        self.shapes[pass_of(version.dump), shape] = constants
        if len(self.shapes) > _HISTORY:
            del self.shapes[next(iter(self.shapes))]

    def has_twin_of(self, version: Version) -> bool:
        """Whether the same pass has made the same dump before, but for its constants."""
        shape, constants = version.sketch.digests()
        return self.shapes.get((pass_of(version.dump), shape), constants) != constants

    def starts_again(self, version: Version) -> bool:
        """Whether it is the very dump that this shader began with."""
        is_first = version.digest == self.first_digest != self.latest.digest
        return is_first and pass_of(version.dump) == self.first_pass

    def resembles_its_start(self, version: Version) -> bool:
        sketch = version.sketch
        return pass_of(version.dump) == self.first_pass and (
            sketch.distance(self.first_sketch) < sketch.distance(self.latest.sketch)
            or self.has_twin_of(version)
        )

    def gains_a_constant_of(self, version: Version, others: Iterable[Sketch]) -> bool:
        new = version.sketch.parts.keys() - self.latest.sketch.parts.keys()
        return any(is_constant(part) for other in others for part in new & other.parts.keys())

    def goes_back(self, version: Version) -> bool:
        """Whether it regains what earlier passes removed, as the clone of an earlier state would.

        One pass may undo the one before it, so the dump before `latest` counts only among variants.
        """
        sketch, latest = version.sketch, self.latest.sketch
        gained = sketch.parts - latest.parts
        if self.has_variants and self.gains_a_constant_of(version, self.earlier):
            return True
        distance, states = sketch.distance(latest), list(self.earlier)
        return gained.total() > 1 and any(
            2 * sketch.distance(old) < distance
            for old in (states if self.has_variants else states[:-1])
        )


class Lineages:
    """Only the shaders that were seen last are remembered, so memory does not grow with the log."""

    def __init__(self) -> None:
        self.count = 0
        self._recent: list[Lineage] = []

    def candidates(self, version: Version) -> list[Lineage]:
        """The latest with this header. A far more similar one, if there is any, comes before it."""
        key = identity_of(version.dump)
        namesakes = [known for known in self._recent if identity_of(known.latest.dump) == key]
        if not namesakes:
            # The start of a log may have lost a header.
            is_headless = self.count == 1 and not self._recent[0].latest.dump.header
            return self._recent[:1] if is_headless else []
        *others, latest = namesakes
        if not others:
            return [latest]
        distances = {known: version.sketch.distance(known.latest.sketch) for known in namesakes}
        nearest = min(reversed(others), key=distances.__getitem__)
        return [nearest, latest] if 2 * distances[nearest] < distances[latest] else [latest]

    def is_latest(self, lineage: Lineage) -> bool:
        return self._recent[-1] is lineage

    def start(self, version: Version, instead_of: Lineage | None = None) -> Lineage:
        if instead_of:
            self._recent.remove(instead_of)
        self.count += 1
        lineage = Lineage(
            self.count, version, pass_of(version.dump), version.sketch, version.digest
        )
        lineage.note_shape(version)
        self._recent.append(lineage)
        self._trim()
        return lineage

    def follow(self, lineage: Lineage, version: Version, kinship: Kinship) -> Lineage:
        """Record the dump that came after the latest of `lineage`, and give the one it is of."""
        if kinship is Kinship.STRANGER:
            return self.start(version)
        if kinship is Kinship.RESTART:
            variant = self.start(version, lineage)
            variant.earlier, variant.has_variants = lineage.earlier, True
            variant.earlier.append(lineage.latest.sketch)
            variant.shapes, variant.is_mixed = lineage.shapes, lineage.is_mixed
            return variant
        if kinship is Kinship.VARIANT:
            lineage.is_mixed, lineage.has_variants = lineage.has_variants, True
        lineage.advance(version)
        self._recent.remove(lineage)
        self._recent.append(lineage)
        self._trim()
        return lineage

    def _trim(self) -> None:
        recent = self._recent
        while len(recent) > _MOST_LINEAGES or (
            len(recent) > 1 and sum(known.latest.dump.size for known in recent) > _MOST_CHARACTERS
        ):
            recent.pop(0)
        if len(recent) > _MOST_PARSED:
            recent[-_MOST_PARSED - 1].latest.forget_shader()


def identity_of(dump: Dump) -> tuple[tuple[str, str], ...]:
    """What all dumps of one shader have in common."""
    return tuple(item for item in dump.header.items() if item[0] != "max_subgroup_size")
