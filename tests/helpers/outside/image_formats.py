"""The formats of storage images, by the name of their GLSL layout qualifier."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Format:
    vulkan_name: str
    """Without `VK_FORMAT_`."""
    word: np.dtype
    """The type of a channel, or of the whole texel if the format is packed."""
    words: int

    @property
    def texel_bytes(self):
        return self.word.itemsize * self.words


_ENCODINGS = {
    "": ("UNORM", "u", (8, 16)),
    "_snorm": ("SNORM", "i", (8, 16)),
    "ui": ("UINT", "u", (8, 16, 32)),
    "i": ("SINT", "i", (8, 16, 32)),
    "f": ("SFLOAT", "f", (16, 32)),
}

FORMATS = {
    f"{channels}{bits}{suffix}": Format(
        "".join(f"{channel}{bits}" for channel in channels.upper()) + f"_{encoding}",
        np.dtype(f"<{kind}{bits // 8}"),
        len(channels),
    )
    for channels in ("r", "rg", "rgba")
    for suffix, (encoding, kind, widths) in _ENCODINGS.items()
    for bits in widths
} | {
    "r11f_g11f_b10f": Format("B10G11R11_UFLOAT_PACK32", np.dtype("<u4"), 1),
    "rgb10_a2": Format("A2B10G10R10_UNORM_PACK32", np.dtype("<u4"), 1),
    "rgb10_a2ui": Format("A2B10G10R10_UINT_PACK32", np.dtype("<u4"), 1),
}
