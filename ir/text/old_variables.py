"""What an old dump's `decl_var` lines say, for the instructions that used not to repeat it.

Until 2018 there were no deref instructions: an access named a path such as `a[2].b`, with no type.
"""

import re
from typing import NamedTuple

from ..errors import UnsupportedError
from ..flags import MODE_NAMES
from ..type_names import builtin_type, type_name
from ..types import Matrix
from .old_names import IMAGE_FORMATS, MODES, SYSTEM_VALUES

_SERIAL = re.compile(r"@(?=\d++(?:[\s\[.]|$))")
_MODE = re.compile(r"\s(\w++)\s++(?=INTERP_MODE_)")
_IMAGE = re.compile(r"\s[iu]?image[123CB]\w*+(?>(?:\[\d*+\])*)[\s)]")
_PLACE = re.compile(r"\s\(([^\s,()]++),\s*+(\d{1,10})(,\s*+\d++)?\)")
_LINK = re.compile(r"\[([^\[\]]++)\]|\.([^.\[\]]++)")


class Declaration(NamedTuple):
    """A variable's mode and type as text, and where it lies."""

    mode: str
    type: str
    location: str = ""
    driver_location: int = 0


class Link(NamedTuple):
    """One step of a path: an index or a member, and the type that it leads to."""

    subscript: str | None
    member: str | None
    type: str


def with_todays_serial(text: str) -> str:
    return _SERIAL.sub("#", text)


def is_image(text: str) -> bool:
    """Whether a declaration, or a deref's type, is that of a storage image."""
    return _IMAGE.search(text) is not None


class OldVariables:
    """Rewrites declarations, and remembers them by name."""

    def __init__(self) -> None:
        self.declared: dict[str, Declaration] = {}

    def declare(self, text: str, is_local: bool) -> str:
        text = with_todays_serial(text).replace(" stream-cache-policy ", " non-temporal ")
        text = text.replace("INTERP_QUALIFIER_", "INTERP_MODE_")
        mode = "function_temp" if is_local else "shader_temp"
        if (named := _MODE.search(text)) and MODES.get(named[1], named[1]) in MODE_NAMES:
            mode = "image" if is_image(text) else MODES.get(named[1], named[1])
            text = text[: named.start(1)] + mode + text[named.end(1) :]
        if mode == "image":
            text = re.sub(r"\w++(?=\s)", lambda word: IMAGE_FORMATS.get(word[0], word[0]), text)
        place = _PLACE.search(text)
        words = (text[: place.start()] if place else text).partition(" = ")[0].split()
        if len(words) > 2:
            location = (place[1].partition(".")[0], int(place[2])) if place else ("", 0)
            self.declared[words[-1]] = Declaration(mode, words[-2], *location)
        if place and not place[3]:
            return f"{text[: place.end() - 1]}, 0{text[place.end() - 1 :]}"
        if mode == "system" and not place and words[-1] in SYSTEM_VALUES:
            return f"{text} (SYSTEM_VALUE_{SYSTEM_VALUES[words[-1]]})"
        return text

    def location_at(self, mode: str, base: int) -> str:
        """The location of a lowered input or output that gives only its base."""
        ours = [var for var in self.declared.values() if var.mode == mode]
        places = {var.location for var in ours if var.driver_location == base}
        # A pass may move an array's offset into the base, which is then that of no variable.
        has_arrays = any("[" in var.type or "mat" in var.type for var in ours)
        is_plain = len(places) == 1 and not has_arrays and min(places)[:1].isalpha()
        return min(places) if is_plain else f"driver_location{base}"

    def follow(self, path: str, leaf: str | None) -> tuple[str, Declaration, list[Link]]:
        """The variable that `path` starts at, and its steps. `leaf` fits what is accessed."""
        path = with_todays_serial(path.strip())
        # A name may itself hold dots and brackets.
        ends = [len(path), *reversed([found.start() for found in re.finditer(r"[.\[]", path)])]
        name = next((path[:end] for end in ends[-64:] if path[:end] in self.declared), None)
        if name is None:
            raise UnsupportedError(
                f"cannot tell the mode and type of '{path[:60]}'; add its decl_var line"
            )
        links, type_ = [], self.declared[name].type
        for link in _LINK.finditer(path, len(name)):
            inner = _element(type_) if link[1] else leaf if link.end() == len(path) else None
            if inner is None:
                raise UnsupportedError(f"the dump does not give the types along '{path[:60]}'")
            links.append(Link(link[1], link[2], type_ := inner))
        return name, self.declared[name], links


def _element(type_: str) -> str | None:
    if "[" in type_:
        return re.sub(r"\[\d*+\]", "", type_, count=1)
    matrix = builtin_type(type_)
    return type_name(matrix.element) if isinstance(matrix, Matrix) else None
