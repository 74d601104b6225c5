"""Judges the interpreter by one of piglit's graphics tests, which carry their expected colours."""

import re

import numpy as np

from nirfuzz.ir import NirfuzzError, UnsupportedError

from ..dispatch import CannotRunError
from ..glslang import CompileError
from ..piglit import Outcome, Result, sections_of
from ..piglit_glsl import NotAdaptableError
from .glsl import PASSTHROUGH, PROJECTION, SUFFIXES, adapt
from .pipeline import WINDOW, Draw, colours_at, triangles_of
from .stage import stage_of

_TOLERANCE = 0.01
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_MOST_PROBES = 96
_SCALARS = {"i64": "<i8", "int64": "<i8", "u64": "<u8", "uint64": "<u8", "d": "<f8", "i": "<i4"}
_SCALARS |= {"u": "<u4", "b": "<u4", "": "<f4"}


def stages_in(text):
    """The adapted GLSL of each stage, by its suffix."""
    sections = sections_of(text)
    if "vertex shader passthrough" in sections:
        sections["vertex shader"] = [PASSTHROUGH]
    return {
        suffix: adapt(sections[name], suffix)
        for name, suffix in SUFFIXES.items()
        if name in sections
    }


def _numbers(kind, words):
    scalar = np.dtype(next(v for prefix, v in _SCALARS.items() if kind.startswith(prefix)))
    if scalar.kind != "f":
        return np.array([int(word, 0) % 2**64 for word in words], np.uint64).astype(scalar)
    bits = np.dtype(f"<u{scalar.itemsize}")
    return np.array(
        [np.array(int(w, 16), bits).view(scalar) if "0x" in w else float(w) for w in words], scalar
    )


def _orthographic(left=0, right=WINDOW, bottom=0, top=WINDOW):
    matrix = np.diag([2 / (right - left), 2 / (top - bottom), -1, 1])
    matrix[3, :2] = -(right + left) / (right - left), -(top + bottom) / (top - bottom)
    return matrix.astype("<f4").reshape(-1)


class _Script:
    """The draws of a test, and what each probed pixel should be after which of them."""

    def __init__(self, lines):
        self.draws, self.probes, self.expected = [], [], []
        self._uniforms = {PROJECTION: np.eye(4, dtype="<f4").reshape(-1)}
        self._shown, self._clear_colour, self._background = [], [0] * 4, None
        for line in lines:
            words = re.sub(r"[(),;]", " ", line.partition("#")[0]).split()
            if words[:1] == ["uniform"]:
                self._uniforms = {**self._uniforms, words[2]: _numbers(words[1], words[3:])}
            elif words:
                command = " ".join(word for word in words if not _NUMBER.fullmatch(word))
                self._play(command, [float(word) for word in words if _NUMBER.fullmatch(word)])

    def _play(self, command, numbers):
        if command == "clear color":
            self._clear_colour = numbers
        elif command == "clear":
            self._shown, self._background = [], self._clear_colour
        elif command == "ortho":
            self._uniforms = {**self._uniforms, PROJECTION: _orthographic(*numbers)}
        elif re.fullmatch(r"draw rect( ortho)?( patch)?", command):
            x, y, width, height = np.array(numbers) * (2 / WINDOW if "ortho" in command else 1)
            x, y = (x - 1, y - 1) if "ortho" in command else (x, y)
            corners = [(x + a * width, y + b * height, 0, 1) for b in (0, 1) for a in (0, 1)]
            self.draws.append(Draw(self._uniforms, list(np.array(corners, "<f4"))))
            self._shown = [*self._shown, self.draws[-1]]
        elif probe := re.fullmatch(r"(relative )?probe( all| rect)? (rgba?)", command):
            self._probe(probe[1], probe[2], len(probe[3]), numbers)
        elif command != "link success":
            raise NotAdaptableError(f"the command '{' '.join(command.split()[:2])}'")

    def _probe(self, is_relative, extent, channels, numbers):
        count = {None: 2, " rect": 4, " all": 0}[extent]
        place = [number * (WINDOW if is_relative else 1) for number in numbers[:count]]
        x, y, width, height = (*place, 1, 1)[:4] if place else (0, 0, WINDOW, WINDOW)
        # One pixel in each half of a rectangle, away from the diagonal that its triangles share.
        shares = ((0.2, 0.3), (0.8, 0.7)) if extent else ((0, 0),)
        for a, b in shares:
            pixel = (min(int(x + a * width), WINDOW - 1), min(int(y + b * height), WINDOW - 1))
            self.probes.append((pixel, self._shown))
            self.expected.append((numbers[count:][:channels], self._background))


def _play(text, target):
    sections = sections_of(text)
    known = {*SUFFIXES, "require", "test", "vertex shader passthrough"}
    if others := sorted(sections.keys() - known):
        raise NotAdaptableError(f"a section of {others[0]}")
    if re.search(r"^SIZE", "".join(sections["require"]), re.MULTILINE):
        raise NotAdaptableError("another size of window")
    script, sources = _Script("".join(sections["test"]).splitlines()), stages_in(text)
    if not script.draws or not script.probes or not {"vert", "frag"} <= sources.keys():
        raise NotAdaptableError("no draw, no probe, or a fixed-function stage")
    stages = {suffix: stage_of(target, glsl, suffix) for suffix, glsl in sources.items()}
    step = len(script.probes) // _MOST_PROBES * 2 + 1
    probes, expected = script.probes[::step], script.expected[::step]
    colours = colours_at(stages["frag"], triangles_of(stages, script.draws), probes)
    for (pixel, _), colour, (wanted, background) in zip(probes, colours, expected, strict=True):
        if (seen := background if colour is None else colour) is None:
            raise NotAdaptableError("a probe of a pixel that nothing has written")
        if not all(abs(a - b) <= _TOLERANCE for a, b in zip(seen, wanted, strict=False)):
            return Result(Outcome.FAILED, f"at {pixel}: saw {list(map(float, seen))}, not {wanted}")
    if all(colour is None for colour in colours):
        raise NotAdaptableError("a test that expects nothing to be drawn")
    return Result(Outcome.PASSED, " ".join(sources))


def play_drawing(path, target):
    """The reason of one that passes lists its stages."""
    try:
        return _play(path.read_text(errors="replace"), target)
    except NotAdaptableError as error:
        return Result(Outcome.NOT_ADAPTABLE, str(error))
    except CompileError:
        return Result(Outcome.NOT_ADAPTABLE, "glslang rejects it for Vulkan")
    except UnsupportedError as error:
        return Result(Outcome.CANNOT_RUN, f"unsupported: {error}")
    except (CannotRunError, NirfuzzError) as error:
        return Result(Outcome.CANNOT_RUN, str(error))
