"""Explains a death of the bridge from its exit status and its last words."""

import re
import shutil
import signal
import subprocess
from functools import lru_cache
from pathlib import Path

from ...model.step import (
    LOST_IN_CLONING,
    LOST_IN_SERIALISING,
    NEEDS_NO_METADATA,
    NO_RETURN,
    STALE_METADATA,
    UNDECLARED_METADATA,
    Failure,
)
from ...model.verdict import Verdict
from ...wire import stream
from .process import BridgeDiedError

ASSERTION = re.compile(r"(?<![\w.+-])([\w.+-]+):(\d+): (\w+): Assertion [`'](.*)' failed")
_VALIDATION = re.compile(r"\berror: (.*) \((?:.*/)?([\w.]+:\d+)\)$", re.MULTILINE)
_CONSEQUENCE = "state->nr_tagged_srcs == 0"
"""It follows from many other errors, and Mesa prints it before or after them by their addresses."""
_BRIDGE_FRAMES = (
    "print_backtrace_and_die",
    "run_pass",
    "run_step",
    "run_chain",
    "serve",
    "main",
    "_start",
    "??",
)
_FRAMES_SHOWN = 4
_SANITIZER = re.compile(r"AddressSanitizer: ([\w-]+)|(?<![\w.])[\w.]+:\d+:\d+: runtime error: (.*)")
_HEAP_DAMAGE = re.compile(
    r"^(\w*alloc|free|\w+_chunk|malloc_consolidate)\(\): |^double free|^corrupted |: sysmalloc\b"
    r"|\(sysmalloc\)|info->canary == CANARY",
    re.MULTILINE,
)
_DEATH_IN_THE_ALLOCATOR = re.compile(r"killed by \w+ in (rz?alloc_size|unsafe_free|add_child)")
_SHARED_CODE = re.compile(r"_?(nir|glsl|exec|list|ralloc|gc|mesa|util)_")
"""Functions that many passes call, and that so say little of which defect a crash is."""
_METADATA_RULE = re.compile(r"->index ==|num_blocks|_ip\b|dom_|_dom\b|live_(in|out)|loop_info|md->")
_BROKEN_PROMISES = {
    stream.STAGE_CLONE: LOST_IN_CLONING,
    stream.STAGE_SERIALISE: LOST_IN_SERIALISING,
    stream.STAGE_PASS_WITH_METADATA: NEEDS_NO_METADATA,
    stream.STAGE_KEPT_METADATA: STALE_METADATA,
}


def explain(death: BridgeDiedError, executable: Path) -> Failure:
    if report := _SANITIZER.search(_telling_lines(death.log)) and _SANITIZER.search(death.log):
        frames = _own(
            re.findall(r"^ +#\d+ 0x\w+ in (\w+)", death.log[report.end() :].split("\n\n")[0], re.M)
        )
        kind = report[1] or re.sub(r"0x\w+|-?\b\d[\d.e+]*", "N", report[2])
        message = f"{report[0].strip()}\nin {' < '.join(frames)}"
        return Failure(Verdict.CRASH, message, " in ".join([kind, *frames[:1]]))
    if death.stage == stream.STAGE_METADATA:
        message = "the pass made progress without declaring which metadata it kept"
        return Failure(Verdict.CONTRACT, message, UNDECLARED_METADATA)
    failure = _cause(death, executable)
    if _HEAP_DAMAGE.search(death.log) or _DEATH_IN_THE_ALLOCATOR.fullmatch(failure.signature):
        # Where the damage is noticed says nothing of where it was done.
        return Failure(Verdict.CRASH, f"the heap is corrupted: {failure.message}", "corrupted heap")
    is_stale = death.stage == stream.STAGE_VALIDATE and _METADATA_RULE.search(failure.signature)
    if broken := _BROKEN_PROMISES.get(stream.STAGE_KEPT_METADATA if is_stale else death.stage):
        # The frame of a signal is one of the check's, and not of the pass's.
        signature = re.sub(r"^(killed by \w+) in .*", r"\1", failure.signature)
        return Failure(Verdict.CONTRACT, f"{broken}: {failure.message}", f"{broken}: {signature}")
    return failure


def may_be_inherited(death: BridgeDiedError) -> bool:
    """Whether an earlier request may have caused it, by corrupting the heap."""
    return not death.was_fresh and death.returncode < 0 and death.returncode != -signal.SIGPROF


@lru_cache(maxsize=1)
def _telling_lines(log: str) -> str:
    """Most of a log is a printed shader, which the patterns would be slow to search."""
    lines = log.splitlines()
    return "\n".join(
        line for line in lines if "error: " in line or "Assertion" in line or "Sanitizer: " in line
    )


def _cause(death: BridgeDiedError, executable: Path) -> Failure:
    frames = _own(frames_of(death.log, executable))
    trace = f"\nin {' < '.join(frames)}" if frames else ""
    if death.returncode == -signal.SIGPROF:
        return Failure(Verdict.HANG, f"the pass did not return in time{trace}", NO_RETURN)
    verdict = Verdict.CRASH if death.stage == stream.STAGE_PASS else Verdict.INVALID
    if errors := list(dict.fromkeys(_VALIDATION.findall(_telling_lines(death.log)))):
        errors.sort(key=lambda error: error[0] == _CONSEQUENCE)
        lines = [f"{rule} ({place})" for rule, place in errors[:3]]
        return Failure(verdict, "Mesa's validation failed: " + "\n".join(lines), errors[0][0])
    if assertion := ASSERTION.search(_telling_lines(death.log)):
        file, line, function, condition = assertion.groups()
        message = f"{file}:{line}: {function}: Assertion `{condition}' failed{trace}"
        is_vague = death.stage == stream.STAGE_PASS and _SHARED_CODE.match(function)
        callers = _telling(frames) if is_vague else []
        return Failure(verdict, message, " in ".join([f"{function}: {condition}", *callers]))
    if death.returncode < 0:
        cause = f"killed by {signal.Signals(-death.returncode).name}"
    else:
        cause = f"exited with status {death.returncode}"
    said = [line for line in death.log.splitlines() if line and not re.search(r"\[0x\w+\]$", line)]
    last_words = f": {said[-1][:300]}" if said else ""
    return Failure(
        verdict, cause + last_words + trace, " in ".join([cause, *(_telling(frames) or frames[:1])])
    )


def _telling(frames: list[str]) -> list[str]:
    """The top frame of the pass's own code, if there is one."""
    return [name for name in frames if not _SHARED_CODE.match(name)][:1]


def frames_of(log: str, executable: Path) -> list[str]:
    """The functions of one file in a backtrace, from the innermost."""
    offsets = re.findall(rf"{re.escape(executable.name)}\(\+(0x[0-9a-f]+)\)", log)
    return _symbolise(executable, tuple(offsets))


def _own(names: list[str]) -> list[str]:
    own = [
        name
        for name in names
        if name not in _BRIDGE_FRAMES and not name.startswith(("probe_", "__"))
    ]
    # A pass from a user's file may be inlined into the function that calls it.
    inlined = [name.removeprefix("probe_") for name in names if name.startswith("probe_")]
    return own[:_FRAMES_SHOWN] or inlined[:1]


@lru_cache(maxsize=256)
def _symbolise(executable: Path, offsets: tuple[str, ...]) -> list[str]:
    if not offsets or not (tool := shutil.which("addr2line")):
        return []
    # A return address can lie just past the end of a function whose last call does not return.
    inside = [hex(int(offset, 16) - 1) for offset in offsets]
    command = [tool, "--functions", f"--exe={executable}", *inside]
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[::2]
