"""The image formats that have a meaning here, under the names that `nir_print` gives them."""

from typing import Final, NamedTuple


class ImageFormat(NamedTuple):
    """The channels of a texel, and the kind of number that each holds."""

    sizes: tuple[int, ...]
    """The bits of each channel, from red on and from the lowest bit up."""
    kind: str

    @property
    def is_plain(self) -> bool:
        """Whether a shader's values are stored as they are."""
        return self.sizes[0] >= 32


def _format(kind: str, *sizes: int) -> tuple[str, ImageFormat]:
    channels = "".join(f"{channel}{size}" for channel, size in zip("rgba", sizes, strict=False))
    return f"{channels}_{kind}", ImageFormat(sizes, kind)


_KINDS = {32: "uint sint float", 16: "uint sint float unorm snorm", 8: "uint sint unorm snorm"}

IMAGE_FORMATS: Final = dict(
    [
        ("none", ImageFormat((32,) * 4, "uint")),
        *(
            _format(kind, *[size] * count)
            for size, kinds in _KINDS.items()
            for count in (1, 2, 4)
            for kind in kinds.split()
        ),
        _format("uint", 64),
        _format("sint", 64),
        _format("unorm", 10, 10, 10, 2),
        _format("uint", 10, 10, 10, 2),
        _format("float", 11, 11, 10),
    ]
)
