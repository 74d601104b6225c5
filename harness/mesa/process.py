"""The bridge as a child process, which starts again after each death."""

import mmap
import os
import select
import signal
import struct
import subprocess
import tempfile
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import psutil

from ...ir.errors import NirfuzzError

SANITIZER_SETTINGS = {
    "ASAN_OPTIONS": "detect_leaks=0:hard_rss_limit_mb=4096:quarantine_size_mb=64",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}

_STATUS = struct.Struct("QIIII")
"""Nanoseconds of work, the chain, the step, the stage, and whether it is dying."""
EDGE_COUNT = 1 << 16
_COUNT = struct.Struct("I")
_MAX_LOG_BYTES = 1 << 20
_PIPE_BYTES = 1 << 18
_SECONDS_TO_DIE = 5
_SECONDS_TO_END = 10
_WALL_CLOCK_FACTOR = 10
"""The bridge limits its own CPU time. This many times as long catches a pass that sleeps."""


@dataclass
class BridgeDiedError(Exception):
    step: int
    stage: int
    returncode: int
    log: str
    """What it wrote to standard error."""
    was_fresh: bool = True
    """Whether it died in its first chain."""
    chain: int = 0
    """Which one of the request it died in."""
    reply: bytes = b""
    """For the chains before that, or empty."""


def bridge_environment() -> dict[str, str]:
    """Without NIR_DEBUG and its like, which can switch validation and passes off."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NIR_", "MESA_SPIRV_"))}
    return kept | SANITIZER_SETTINGS


def _answers_in_time(child: subprocess.Popen[bytes], seconds: float, cpu: float | None) -> bool:
    assert child.stdout
    replies = child.stdout

    def answers_within(wait: float) -> bool:
        return bool(select.select([replies], [], [], wait)[0])

    if cpu is None:
        return answers_within(seconds)
    if answers_within(cpu / 4):
        return True
    process = psutil.Process(child.pid)
    limit = sum(process.cpu_times()[:2]) + cpu
    for _ in range(round(seconds / cpu * 4)):
        if answers_within(cpu / 4):
            return True
        if sum(process.cpu_times()[:2]) > limit:
            break
    return False


def _read_reply(replies: IO[bytes]) -> bytes | None:
    if len(head := replies.read(4)) < 4:
        return None
    size = 4 * _COUNT.unpack(head)[0]
    return reply if len(reply := replies.read(size)) == size else None


def _exit_status(child: subprocess.Popen[bytes]) -> int:
    """It waits for the pipe to close first, as `wait` with a timeout polls in long sleeps."""
    assert child.stdout
    while select.select([child.stdout], [], [], _SECONDS_TO_DIE)[0]:
        if not os.read(child.stdout.fileno(), _PIPE_BYTES):
            return child.wait()
    return -signal.SIGPROF


class Bridge:
    def __init__(self, executable: Path) -> None:
        self.executable = executable
        self.line_counts: Path | None = None
        """The folder where a build with coverage leaves its counts, when it ends."""
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def busy_seconds(self) -> float:
        """The CPU time of all chains that came to their end, in this child and earlier ones."""
        return float(_STATUS.unpack_from(self._status)[0] / 1e9)

    @cached_property
    def _status_file(self) -> int:
        descriptor = os.memfd_create("nirfuzz-bridge")
        weakref.finalize(self, os.close, descriptor)
        os.ftruncate(descriptor, _STATUS.size + EDGE_COUNT)
        return descriptor

    @cached_property
    def _status(self) -> mmap.mmap:
        return mmap.mmap(self._status_file, 0)

    @property
    def edges(self) -> memoryview:
        """A counter for each edge that passes take, in a build with coverage."""
        return memoryview(self._status)[_STATUS.size :]

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        environment = bridge_environment()
        environment |= {"GCOV_PREFIX": str(self.line_counts)} if self.line_counts else {}
        try:
            return subprocess.Popen(
                [self.executable, str(self._status_file)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pipesize=_PIPE_BYTES,
                pass_fds=[self._status_file],
                env=environment,
                # Ctrl-C must reach only us: it would look like a crash of the pass.
                process_group=0,
            )
        except OSError as error:
            self._log.close()
            raise NirfuzzError(f"cannot run {self.executable}: {error.strerror}") from error

    def exchange(
        self, request: bytes, seconds: float, hurried_seconds: float | None = None
    ) -> bytes:
        """The reply to one request, both without their leading count.

        `hurried_seconds` limits the CPU time more finely than the bridge's own timer can.
        """
        if is_fresh := self._child is None or self._child.poll() is not None:
            self.close()
            self._child = self._start()
        child = self._child
        assert child and child.stdin and child.stdout
        self._status[8 : _STATUS.size] = bytes(_STATUS.size - 8)
        if self._log.tell():
            self._log.seek(0)
            self._log.truncate()
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(_COUNT.pack(len(request) // 4) + request)
                child.stdin.flush()
            reply = None
            if _answers_in_time(child, seconds * _WALL_CLOCK_FACTOR, hurried_seconds):
                reply = _read_reply(child.stdout)
            else:
                child.send_signal(signal.SIGPROF)
            if reply is not None and not _STATUS.unpack_from(self._status)[-1]:
                return reply
            raise self._death(child, is_fresh, reply or b"")
        except BaseException:
            # After an interruption too: a reply left in the pipe would answer the next request.
            self.close()
            raise

    def _death(
        self, child: subprocess.Popen[bytes], is_fresh: bool, reply: bytes
    ) -> BridgeDiedError:
        returncode = _exit_status(child)
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(0, size - _MAX_LOG_BYTES))
        _, chain, step, stage, _ = _STATUS.unpack_from(self._status)
        log = self._log.read().decode(errors="replace")
        return BridgeDiedError(step, stage, returncode, log, is_fresh and not chain, chain, reply)

    def close(self) -> None:
        if self._child is not None:
            if self.line_counts:
                with suppress(subprocess.TimeoutExpired, BrokenPipeError):
                    self._child.communicate(timeout=_SECONDS_TO_END)
            self._child.kill()
            with suppress(BrokenPipeError), self._child:
                pass
            self._child = None
            self._log.close()
