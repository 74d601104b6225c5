"""The bridge as a child process, which outlives Mesa's deaths or is started again."""

import logging
import mmap
import os
import select
import signal
import struct
import subprocess
import tempfile
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from ....ir.errors import NirfuzzError

_log = logging.getLogger(__name__)

SANITIZER_SETTINGS = {
    "ASAN_OPTIONS": "detect_leaks=0:hard_rss_limit_mb=4096:quarantine_size_mb=64",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}

_STATUS = struct.Struct("QIIIIq")
"""As in `bridge.h`."""
EDGE_COUNT = 1 << 16
_RARITY_BYTES = 8 + (2 << 24)
"""Of `struct rarity`. Only the pages that are written take memory."""
_COUNT = struct.Struct("I")
_MAX_LOG_BYTES = 1 << 20
_PIPE_BYTES = 1 << 18
_SECONDS_TO_DIE = 5
_SECONDS_TO_END = 10
_WALL_CLOCK_FACTOR = 10
"""The bridge limits its own CPU time. This many times as long catches a pass that sleeps."""


@dataclass
class BridgeDiedError(Exception):
    """Mesa died during a request. This holds where, and what it left behind."""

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
    seconds: float = 0
    """About how long the chain that died took."""


def bridge_environment() -> dict[str, str]:
    """Without NIR_DEBUG and its like, which can switch validation and passes off."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NIR_", "MESA_SPIRV_"))}
    return kept | SANITIZER_SETTINGS


def _answers_within(replies: IO[bytes], seconds: float) -> bool:
    return bool(select.select([replies], [], [], seconds)[0])


def _read_reply(replies: IO[bytes]) -> bytes | None:
    if len(head := replies.read(4)) < 4:
        return None
    size = 4 * _COUNT.unpack(head)[0]
    return reply if len(reply := replies.read(size)) == size else None


class Bridge:
    """Sends requests to the bridge's process, and starts it whenever it is not running."""

    def __init__(self, executable: Path) -> None:
        self.executable = executable
        self.line_counts: Path | None = None
        """The folder where a build with coverage leaves its counts, when it ends."""
        self.environment: dict[str, str] = {}
        self.shared_files: dict[str, int] = {}
        """Descriptors that the child inherits, by the variable that tells it their number."""
        self._child: subprocess.Popen[bytes] | None = None
        self._is_fresh = True

    @property
    def busy_seconds(self) -> float:
        """The CPU time of all chains that came to their end, in this child and earlier ones."""
        return float(_STATUS.unpack_from(self._status)[0] / 1e9)

    @cached_property
    def _status_file(self) -> int:
        descriptor = os.memfd_create("nirfuzz-bridge")
        weakref.finalize(self, os.close, descriptor)
        os.ftruncate(descriptor, _STATUS.size + EDGE_COUNT + _RARITY_BYTES)
        return descriptor

    @cached_property
    def _status(self) -> mmap.mmap:
        return mmap.mmap(self._status_file, 0)

    @property
    def edges(self) -> memoryview:
        """A counter for each edge that passes take, in a build with coverage."""
        return memoryview(self._status)[_STATUS.size :][:EDGE_COUNT]

    @property
    def rarity(self) -> memoryview:
        return memoryview(self._status)[_STATUS.size + EDGE_COUNT :]

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        _log.debug("starting %s", self.executable)
        environment = bridge_environment() | self.environment
        environment |= {name: str(number) for name, number in self.shared_files.items()}
        environment |= {"GCOV_PREFIX": str(self.line_counts)} if self.line_counts else {}
        try:
            return subprocess.Popen(
                [self.executable, str(self._status_file)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pipesize=_PIPE_BYTES,
                pass_fds=[self._status_file, *self.shared_files.values()],
                env=environment,
                # Ctrl-C must reach only us: it would look like a crash of the pass.
                process_group=0,
            )
        except OSError as error:
            self._log.close()
            raise NirfuzzError(f"cannot run {self.executable}: {error.strerror}") from error

    def exchange(self, request: bytes, seconds: float) -> bytes:
        """The reply to one request, both without their leading count."""
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child, self._is_fresh = self._start(), True
        child = self._child
        assert child.stdin and child.stdout
        self._status[8 : _STATUS.size] = bytes(_STATUS.size - 8)
        if self._log.tell():
            self._log.seek(0)
            self._log.truncate()
        started = time.monotonic() - self.busy_seconds
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(_COUNT.pack(len(request) // 4) + request)
                child.stdin.flush()
            if is_late := self._stalls(child.stdout, seconds * _WALL_CLOCK_FACTOR):
                child.send_signal(signal.SIGPROF)
            is_stuck = is_late and not _answers_within(child.stdout, _SECONDS_TO_DIE)
            reply = None if is_stuck else _read_reply(child.stdout)
        except BaseException:
            # After an interruption too: a reply left in the pipe would answer the next request.
            self.close()
            raise
        _, chain, step, stage, has_died, returncode = _STATUS.unpack_from(self._status)
        was_fresh, self._is_fresh = self._is_fresh and not chain, bool(has_died)
        if reply is not None and not has_died:
            return reply
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _MAX_LOG_BYTES))
        log = self._log.read().decode(errors="replace")
        if reply is None:
            self.close()
            # It ends quietly if it is told to, or if its child is killed between requests.
            returncode = -signal.SIGPROF if is_stuck else child.returncode or -signal.SIGTERM
        _log.debug("Mesa died in step %d with status %d:\n%s", step, returncode, log)
        lost = time.monotonic() - self.busy_seconds - started
        raise BridgeDiedError(step, stage, returncode, log, was_fresh, chain, reply or b"", lost)

    def _stalls(self, replies: IO[bytes], seconds: float) -> bool:
        """Whether one chain takes over `seconds`."""
        finished = self.busy_seconds
        while not _answers_within(replies, seconds):
            if finished == (finished := self.busy_seconds):
                return True
        return False

    def close(self) -> None:
        if (child := self._child) is None:
            return
        self._child = None
        if self.line_counts:
            with suppress(subprocess.TimeoutExpired, BrokenPipeError):
                child.communicate(timeout=_SECONDS_TO_END)
        # It waits for its own child first, so that the time of both is counted.
        child.terminate()
        child.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError), child:
            pass
        self._log.close()
