"""Judges a runner by one of piglit's compute tests, whose files carry their expected results."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from .dispatch import CannotRunError, change_nothing
from .glslang import CompileError, compile_glsl
from .piglit_commands import Player, ProbeError, parse_command
from .piglit_glsl import NotAdaptableError, adapt


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_ADAPTABLE = "not adaptable"
    CANNOT_RUN = "cannot run"
    """The runner raised `CannotRunError`."""


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    reason: str = ""


def play(path, run):
    """Plays one file of `piglit_files.compute_tests()` to its end, or to the first wrong probe."""
    try:
        program, commands = _adapted(path.read_text(errors="replace"))
        # Some tests only count failures, and so would accept a shader that never ran.
        witnessed = _accepts_idleness(program, commands)
        spirv = compile_glsl(program.witnessed_glsl() if witnessed else program.glsl)
        Player(program, spirv, run, witnessed).play(commands)
    except NotAdaptableError as error:
        return Result(Outcome.NOT_ADAPTABLE, str(error))
    except CompileError as error:
        return Result(Outcome.NOT_ADAPTABLE, f"glslang rejects it: {error}")
    except CannotRunError as error:
        return Result(Outcome.CANNOT_RUN, str(error))
    except ProbeError as error:
        return Result(Outcome.FAILED, str(error))
    return Result(Outcome.PASSED)


def _adapted(text):
    sections = sections_of(text)
    lines = (line.partition("#")[0].split() for line in "".join(sections["test"]).splitlines())
    commands = [" ".join(words) for words in lines if words]
    if "link error" in commands:
        raise NotAdaptableError("a test of a link error")
    if any(name.endswith(" shader") and name != "compute shader" for name in sections):
        raise NotAdaptableError("a graphics stage")
    for needed in ("probe ", "compute "):
        if not any(command.startswith(needed) for command in commands):
            raise NotAdaptableError(f"a test with no {needed}command")
    formats = re.findall(r"^image texture \d+ GL_(\w+)", "\n".join(commands), re.MULTILINE)
    program = adapt(sections["compute shader"], {format.lower() for format in formats})
    for command in commands:
        parse_command(command)
    return program, commands


def sections_of(text):
    parts = re.split(r"^\[([a-z ]+)\].*\n", text, flags=re.MULTILINE)
    sections = defaultdict(list)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        sections[name].append(body)
    return sections


def _accepts_idleness(program, commands):
    try:
        Player(program, b"", change_nothing).play(commands)
    except ProbeError:
        return False
    return True
