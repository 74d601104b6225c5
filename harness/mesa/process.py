"""The bridge as a child process, which starts again after each death."""

import mmap
import os
import select
import signal
import struct
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...ir.errors import NirfuzzError

SANITIZER_SETTINGS = {
    "ASAN_OPTIONS": "detect_leaks=0:hard_rss_limit_mb=4096:quarantine_size_mb=64",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}

_STATUS = struct.Struct("II")
_COUNT = struct.Struct("I")
_MAX_LOG_BYTES = 1 << 20
_WALL_CLOCK_FACTOR = 10
"""The bridge limits its own CPU time. This many times as long catches a pass that sleeps."""


@dataclass
class BridgeDiedError(Exception):
    step: int
    stage: int
    returncode: int
    log: str
    """What it wrote to standard error."""


class Bridge:
    def __init__(self, executable: Path) -> None:
        self.executable = executable
        self._child: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # NIR_DEBUG and NIR_SKIP can switch validation and passes off.
        environment = {key: value for key, value in os.environ.items() if key[:4] != "NIR_"}
        with tempfile.TemporaryFile() as status:
            status.truncate(_STATUS.size)
            self._status = mmap.mmap(status.fileno(), _STATUS.size)
            try:
                return subprocess.Popen(
                    [self.executable, str(status.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    pass_fds=[status.fileno()],
                    env=environment | SANITIZER_SETTINGS,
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
            self._child = self._start()
        child = self._child
        assert child.stdin and child.stdout
        if self._log.tell():
            self._log.seek(0)
            self._log.truncate()
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(_COUNT.pack(len(request) // 4) + request)
                child.stdin.flush()
            if not select.select([child.stdout], [], [], seconds * _WALL_CLOCK_FACTOR)[0]:
                child.send_signal(signal.SIGPROF)
            elif len(head := child.stdout.read(4)) == 4:
                size = 4 * _COUNT.unpack(head)[0]
                if len(reply := child.stdout.read(size)) == size:
                    return reply
            raise self._death(child)
        except BaseException:
            # After an interruption too: a reply left in the pipe would answer the next request.
            self.close()
            raise

    def _death(self, child: subprocess.Popen[bytes]) -> BridgeDiedError:
        try:
            returncode = child.wait(timeout=5)
        except subprocess.TimeoutExpired:
            returncode = -signal.SIGPROF
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(0, size - _MAX_LOG_BYTES))
        step, stage = _STATUS.unpack(self._status)
        return BridgeDiedError(step, stage, returncode, self._log.read().decode(errors="replace"))

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()
            with suppress(BrokenPipeError), self._child:
                pass
            self._child = None
            self._log.close()
            self._status.close()
