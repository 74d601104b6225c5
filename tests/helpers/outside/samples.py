"""The dispatch of each shader in `shaders/`. Every correct runner gives the same results."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .comparison import Tolerance, first_difference
from .dispatch import Dispatch, Place, PushedAddress, Slot
from .glslang import compile_glsl
from .sample_inputs import (
    ascending_words,
    coarse_floats,
    floats,
    image,
    permutation,
    uniform,
    words,
)

SHADERS = Path(__file__).parent / "shaders"


@dataclass(frozen=True)
class Sample:
    name: str
    workgroups: tuple[int, ...]
    recipes: list | dict
    """By place, or as a list for the bindings of set 0."""
    push_constants: bytes = b""
    specialisation: dict[int, int] = field(default_factory=dict)
    tolerances: dict[Place, Tolerance] = field(default_factory=dict)

    def dispatch(self, seed=0):
        random = np.random.default_rng([seed, *self.name.encode()])
        recipes = self.recipes
        if isinstance(recipes, list):
            recipes = {Slot(0, binding): recipe for binding, recipe in enumerate(recipes)}
        return Dispatch(
            compile_glsl((SHADERS / f"{self.name}.comp").read_text()),
            (*self.workgroups, 1, 1)[:3],
            {place: recipe(random) for place, recipe in recipes.items()},
            self.push_constants,
            self.specialisation,
        )

    def first_difference(self, dispatch, expected, actual):
        """Where two runners' results differ by more than this sample allows, or None."""
        return first_difference(dispatch, expected, actual, self.tolerances)


def _as_floats(*bindings, dtype="<f4", margin=0):
    return {Slot(0, binding): Tolerance(dtype, margin) for binding in bindings}


_CONTROL_FLOW = [
    Sample("collatz", (2,), [words(128, below=500), words(256)]),
    Sample("prime_factors", (2,), [words(128, below=2000), words(256)]),
    Sample("stack_machine", (2,), [words(64 * 24), words(64)]),
    Sample("binary_search", (2,), [ascending_words(90, 300), words(100, below=310), words(256)]),
    Sample("insertion_sort", (2,), [words(64 * 14)]),
    Sample(
        "sparse_multiply",
        (2,),
        [ascending_words(101, 400), words(400, below=50), words(400), words(50), words(100)],
    ),
    Sample("scatter", (2,), [permutation(128), words(128, below=9), words(256)]),
]
_WORKGROUPS = [
    Sample("system_values", (2, 3, 2), [words(12 * 24 * 4)]),
    Sample("buffer_atomics", (3,), [words(192), words(8)]),
    Sample("atomic_results", (2,), [words(128), words(512)]),
    Sample("reduction", (3,), [words(3 * 512), words(3)]),
    Sample("prefix_sum", (2,), [words(2048)]),
    Sample("bitonic_sort", (2,), [words(256)]),
    Sample("histogram", (2,), [words(1300), words(64, below=10)]),
    Sample("compaction", (2,), [words(256), words(2 * 129)]),
    Sample(
        "tiled_multiply",
        (2, 2),
        [coarse_floats(32 * 48), coarse_floats(48 * 32), floats(32 * 32)],
        struct.pack("<2I", 48, 32),
        tolerances=_as_floats(2),
    ),
    Sample("transpose", (3, 2), [words(32 * 48), words(48 * 32)]),
    Sample("game_of_life", (2,), [words(512, below=2)]),
    Sample("buffer_exchange", (2,), [words(128)]),
    Sample("subgroup_reduction", (3,), [words(96), words(3, below=1000)]),
    Sample("subgroup_ballot", (3,), [words(96), words(3)]),
    Sample("subgroup_scan", (2,), [words(128)]),
]
_IMAGES = [
    Sample("image_rgba8_blur", (2, 2), [image("rgba8", 27, 19), image("rgba8", 27, 19)]),
    Sample("image_snorm_normals", (2, 1), [image("rgba8_snorm", 16, 8)]),
    Sample(
        "image_half_downsample",
        (2, 1),
        [image("rgba16f", 32, 16), image("rgba16f", 16, 8), image("rg16f", 16, 8)],
        tolerances=_as_floats(1, 2, dtype="<f2"),
    ),
    Sample(
        "image_3d_gradient",
        (3, 2, 1),
        [image("r32f", 12, 8, 4), image("rgba32f", 12, 8, 4)],
        tolerances=_as_floats(1),
    ),
    Sample("image_array_layers", (2, 1), [image("rgba8ui", 16, 8, 3, arrayed=True)]),
    Sample(
        "image_1d_palette",
        (1, 3),
        [
            image("r32i", 32, 3, arrayed=True),
            image("rg16f", 16),
            image("rgba32f", 32, 3, arrayed=True),
        ],
    ),
    Sample(
        "image_atomics",
        (3,),
        [words(192), image("r32ui", 7, 5), image("r32i", 7, 5), image("r32ui", 64, 3)],
    ),
    Sample(
        "image_r11f_g11f_b10f", (2, 1), [image("r11f_g11f_b10f", 16, 8), image("rgba32f", 16, 8)]
    ),
    Sample("image_rgb10_a2", (2, 1), [image("rgb10_a2", 16, 8), words(512)]),
]
_INTERFACES = [
    Sample("structs_std140", (2,), [uniform(words(4 + 4 * 24 + 4)), words(32 * 24)]),
    Sample("structs_std430", (2,), [words(4 + 50 * 28)]),
    Sample("scalar_layout", (2,), [words(64 * 9)]),
    Sample(
        "matrix_skinning",
        (2,),
        [uniform(coarse_floats(16 + 64 + 12)), coarse_floats(512)],
        tolerances=_as_floats(1),
    ),
    Sample(
        "matrix_row_major",
        (2,),
        [coarse_floats(32 * 16), floats(32 * 12)],
        tolerances=_as_floats(0, 1),
    ),
    Sample(
        "descriptor_sets",
        (2,),
        {
            Slot(0, 3): uniform(words(4)),
            Slot(1, 0): words(128),
            Slot(1, 3): words(37),
            Slot(3, 0): words(128),
        },
    ),
    Sample(
        "descriptor_arrays",
        (2,),
        {Slot(0, 0, i): words(count) for i, count in enumerate((32, 7, 20))}
        | {Slot(0, 1, i): uniform(words(4)) for i in range(2)}
        | {Slot(0, 2, i): image("r32ui", 32, 2) for i in range(2)},
    ),
    Sample(
        "push_constants",
        (2,),
        [words(128, below=1000)],
        struct.pack("<If2i4iI", 100, 0.75, -2000, 900, 3, -2, 5, -1, 1),
    ),
    Sample(
        "specialisation",
        (2,),
        [words(96, below=1000)],
        specialisation={0: 48, 1: 2, 2: 1, 5: int(np.float32(2.5).view("u4"))},
    ),
    Sample(
        "device_addresses",
        (2,),
        {PushedAddress(0): words(512), PushedAddress(16): words(129)},
        struct.pack("<8xI12x", 41),
    ),
    Sample(
        "pointer_arithmetic",
        (2,),
        {PushedAddress(0): words(200), Slot(0, 0): words(64)},
        struct.pack("<8xI", 100),
    ),
]
_ARITHMETIC = [
    Sample("int8_quantised", (2,), [words(128), words(32)]),
    Sample("int16_audio", (2,), [words(128), words(64)]),
    Sample("int64_hash", (2,), [words(256), words(4)]),
    Sample(
        "doubles", (2,), [floats(256, "<f8"), words(512)], tolerances=_as_floats(0, dtype="<f8")
    ),
    Sample(
        "half_floats",
        (2,),
        [coarse_floats(512, "<f2"), floats(128)],
        tolerances=_as_floats(0, dtype="<f2"),
    ),
    Sample("bit_operations", (2,), [words(256), words(128 * 16)]),
    Sample("packing", (2,), [words(128), words(128 * 8)]),
    Sample("constant_tables", (2,), [words(128)]),
    Sample(
        "float_rounding", (2,), [coarse_floats(512), floats(128 * 12)], tolerances=_as_floats(1)
    ),
    # Vulkan allows a sine or a cosine an error of 2**-11, and one result is their product.
    Sample("lighting", (2,), [floats(512), floats(512)], tolerances=_as_floats(1, margin=2**-10)),
]

SAMPLES = {
    sample.name: sample
    for sample in (*_CONTROL_FLOW, *_WORKGROUPS, *_IMAGES, *_INTERFACES, *_ARITHMETIC)
}
