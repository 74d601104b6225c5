"""A solver as a child process. It can overrun its own limits, so they are enforced from here."""

import os
import re
import resource
import select
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, Self

from .graph import GaveUpError
from .nodes import Node

DIED: Final = "the solver died"

_END = re.compile(rb'"?end of reply"?\n\Z')
_OUT_OF_MEMORY = 101
_CHUNK = 1 << 16


class SolverProcess(ABC):
    """One process that answers many queries in SMT-LIB. It starts when it is first asked."""

    name: str
    package: str

    def __init__(self, memory_mib: int) -> None:
        self.memory_mib = memory_mib
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def command(self) -> Sequence[str | Path]: ...

    @abstractmethod
    def query(self, nodes: Sequence[Node], goal: Node) -> str:
        """The commands that ask afresh whether `goal` can be true, and name each of `nodes`."""

    def _start(self) -> subprocess.Popen[bytes]:
        child = subprocess.Popen(
            self.command(),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Ctrl-C must reach only us: z3 would answer "unknown".
            process_group=0,
        )
        assert child.stdin
        os.set_blocking(child.stdin.fileno(), False)
        _limit(child, resource.RLIMIT_CORE, 0)
        _limit(child, resource.RLIMIT_AS, self.memory_mib << 20)
        return child

    def ask(self, commands: str, deadline: float) -> str:
        """What it prints for `commands`. After a `GaveUpError`, it starts afresh."""
        child = self._child = self._child or self._start()
        try:
            # This ends a solver that has lost its parent.
            seconds = _cpu_seconds(child) + deadline - time.monotonic()
            _limit(child, resource.RLIMIT_CPU, max(0, int(seconds)) + 2)
            reply = self._exchange(child, f'{commands}(echo "end of reply")\n', deadline)
        except BaseException:
            self.close()
            raise
        if re.search("out of memory|max. memory", reply):
            self.close()
            raise self._out_of_memory()
        assert "(error" not in reply, reply
        return reply

    def _out_of_memory(self) -> GaveUpError:
        return GaveUpError(f"{self.name} needs over {self.memory_mib:,} MiB")

    def _exchange(self, child: subprocess.Popen[bytes], commands: str, deadline: float) -> str:
        assert child.stdin and child.stdout
        unsent, reply = memoryview(commands.encode()), b""
        while not (end := _END.search(reply, max(0, len(reply) - 16))):
            seconds = deadline - time.monotonic()
            writers = [child.stdin] if unsent else []
            readable, writable, _ = select.select([child.stdout], writers, [], max(0, seconds))
            if readable and not (chunk := child.stdout.read(_CHUNK)):
                if child.wait() == _OUT_OF_MEMORY or re.search(b"bad_alloc|MemoryError", reply):
                    raise self._out_of_memory()
                last_words = reply.decode(errors="replace").strip().rpartition("\n")[2]
                raise GaveUpError(f"{DIED}, with status {child.returncode} {last_words}".strip())
            if readable:
                reply += chunk
            elif seconds <= 0:
                raise GaveUpError("timeout")
            elif writable:
                with suppress(BrokenPipeError):
                    unsent = unsent[child.stdin.write(unsent[:_CHUNK]) or 0 :]
        return reply[: end.start()].decode(errors="replace")

    def close(self) -> None:
        if self._child is not None:
            with self._child as child:
                child.kill()
            self._child = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _limit(child: subprocess.Popen[bytes], kind: int, value: int) -> None:
    _, hard = resource.getrlimit(kind)
    with suppress(ProcessLookupError):
        soft = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.prlimit(child.pid, kind, (soft, hard))


def _cpu_seconds(child: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
