"""Inputs: the first contents of a shader's external memory, and how its buffers overlap."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

import numpy as np

from ..interface import Interface
from ..sampling import scramble
from .numpy_floats import Lanes

UNDEF_ZEROS: Final = 0
UNDEF_ONES: Final = 1
JUNK_ROWS: Final = 61


@dataclass
class Input:
    """One input, by resource name. What it does not mention is zero."""

    words: dict[str, dict[int, int]] = field(default_factory=dict)
    """The 32-bit word at each byte offset."""
    aliases: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Where each moved resource starts: an offset from the usual place of another."""
    undef: int = UNDEF_ZEROS
    """What a target's undefined values become: zeros, ones, or bits drawn from this seed."""
    workgroup: tuple[int, ...] = (0, 0, 0)
    """Which one of the dispatch runs."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Those that differ from what the shader suggests. See `Interface`."""


@dataclass
class Inputs:
    """Many inputs, one for each lane."""

    interface: Interface
    data: Lanes
    """Bytes, with a row for each lane."""
    starts: Lanes
    """Where each resource starts in the row, with a row for each resource."""
    undef: Lanes
    workgroup: Lanes
    """With a row for each axis."""

    @property
    def count(self) -> int:
        return len(self.undef)

    @cached_property
    def junk(self) -> Lanes:
        """Rows of 64-bit values for a target's undefined ones. A lane's follow from its `undef`."""
        salts = np.arange(1, 2 * JUNK_ROWS, 2, dtype=np.uint64)[:, None]
        rows: Lanes = scramble(self.undef * salts) | -(self.undef == UNDEF_ONES).astype(np.uint64)
        return rows

    @classmethod
    def zeros(cls, interface: Interface, count: int) -> "Inputs":
        homes = np.array([resource.home for resource in interface.resources], np.int64)
        data = np.zeros((count, interface.size), np.uint8)
        return cls(
            interface,
            data,
            homes[:, None].repeat(count, 1),
            np.zeros(count, np.uint64),
            np.zeros((3, count), np.int64),
        )

    @classmethod
    def of(cls, interface: Interface, inputs: Sequence[Input]) -> "Inputs":
        """Parts that the interface has no place for are left out: no run could see them."""
        result = cls.zeros(interface, len(inputs))
        by_name = {resource.name: resource for resource in interface.resources}
        for lane, given in enumerate(inputs):
            result.undef[lane], result.workgroup[:, lane] = given.undef, given.workgroup
            for number, resource in enumerate(interface.resources):
                under, offset = given.aliases.get(resource.name, ("", 0))
                if under in by_name and by_name[under].alias_class == resource.alias_class != "":
                    latest = interface.class_end(resource) - resource.padded_size
                    result.starts[number, lane] = min(by_name[under].home + offset, latest)
                start = result.starts[number, lane]
                for at, word in given.words.get(resource.name, {}).items():
                    if at < resource.size:
                        result.data[lane, start + at : start + at + 4].view("<u4")[0] = word
        return result

    @classmethod
    def joined(cls, batches: Sequence["Inputs"]) -> "Inputs":
        """They must share one interface."""
        if len(batches) == 1:
            return batches[0]
        return cls(
            batches[0].interface,
            np.concatenate([batch.data for batch in batches]),
            np.concatenate([batch.starts for batch in batches], axis=1),
            np.concatenate([batch.undef for batch in batches]),
            np.concatenate([batch.workgroup for batch in batches], axis=1),
        )

    def lane(self, lane: int) -> Input:
        result = Input(
            sizes=dict(self.interface.resized),
            undef=int(self.undef[lane]),
            workgroup=tuple(self.workgroup[:, lane].tolist()),
        )
        resources = self.interface.resources
        starts = dict(zip(resources, self.starts[:, lane].tolist(), strict=True))
        for resource, start in starts.items():
            if start != resource.home:
                under = next(other for other in reversed(resources) if other.home <= start)
                if starts[under] != under.home:
                    # It has moved too. Counting from one place shows how far apart they are.
                    under = next(r for r in resources if r.alias_class == resource.alias_class)
                result.aliases[resource.name] = (under.name, start - under.home)
            words = self.data[lane, start : start + -(-resource.size // 4) * 4].view("<u4")
            if used := np.flatnonzero(words).tolist():
                result.words[resource.name] = {4 * at: int(words[at]) for at in used}
        return result

    def take(self, lanes: Sequence[int]) -> "Inputs":
        """A copy with these lanes, which may repeat."""
        picked = list(lanes)
        return Inputs(
            self.interface,
            self.data[picked],
            self.starts[:, picked],
            self.undef[picked],
            self.workgroup[:, picked],
        )
