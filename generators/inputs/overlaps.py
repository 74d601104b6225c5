"""Lays buffers over buffers, and images over images, where they may alias."""

from itertools import pairwise

import numpy as np

from ...interp.concrete.inputs import Inputs
from ...interp.concrete.numpy_floats import Lanes
from ...interp.interface import Resource
from ...ir.nodes import Const, Deref
from ...ir.types import Indexable, Struct

_WORD = 4
_DISTANCES = (0, 0, 0, 0, 0, 0, 0, 0, 4, -4, 8, -8, 16, -16, 32, -32)
_MOST_PLACES = 16


def _end_of(deref: Deref) -> int:
    """Where its object ends in its variable, if each index that is not constant is 0."""
    end = deref.type.size
    for whole, link in pairwise(deref.path()):
        if link.kind == "struct" and isinstance(whole.type, Struct):
            end += whole.type.offsets[link.field]
        elif link.kind == "array" and isinstance(whole.type, Indexable):
            index = link.srcs[1]
            end += whole.type.step * index.values[0] if isinstance(index, Const) else 0
    return end


def _last_words(resource: Resource) -> list[int]:
    """The offset of the last word of some of its accesses."""
    places = resource.places[:: 1 + len(resource.places) // _MOST_PLACES]
    ends = (_end_of(place) if isinstance(place, Deref) else place for place in places)
    return [(end - 1) & -_WORD for end in ends if 0 < end <= resource.size] or [0]


def overlap(inputs: Inputs, noise: Lanes) -> None:
    """In about a sixth of the inputs, a resource meets an earlier one of its alias class.

    Either may start first. For buffers, half of the distances make two of their accesses meet.
    Images mostly start together, as one that is bound twice does. `noise` has a row for each.
    """
    resources = inputs.interface.resources
    first, last_words = 0, dict[int, list[int]]()
    for number, (previous, resource) in enumerate(pairwise(resources), 1):
        if not resource.alias_class or resource.alias_class != previous.alias_class:
            first = number
            continue
        lanes = np.flatnonzero((noise[number] & 3 == 0) & (np.arange(inputs.count) % 3 != 0))
        for lane, draw in zip(lanes.tolist(), (noise[number, lanes] >> 2).tolist(), strict=True):
            earlier = first + (draw >> 8 & 0xFFF) % (number - first)
            under, distance = resources[earlier], _DISTANCES[draw & 15]
            if draw & 16 and resource.shapes:
                distance = 0
            elif draw & 16:
                for n in {number, earlier} - last_words.keys():
                    last_words[n] = _last_words(resources[n])
                ours, theirs = last_words[number], last_words[earlier]
                distance = theirs[(draw >> 20) % len(theirs)] - ours[(draw >> 40) % len(ours)]
            # These bounds keep both inside the stretch of their class.
            inputs.starts[number, lane] = under.home + min(max(distance, 0), under.padded_size)
            inputs.starts[earlier, lane] = under.home + min(max(-distance, 0), resource.padded_size)
