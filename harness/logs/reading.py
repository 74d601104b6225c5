"""The lines of a log, from a file or a pipe, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, Self

import webencodings

from ...ir.errors import NirfuzzError
from ...ir.limits import MAX_LINE_LENGTH

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_UNPACKERS = {
    b"\x28\xb5\x2f\xfd": "zstd -dc",
    b"PK\x03\x04": "unzip -p",
    b"\x04\x22\x4d\x18": "lz4 -dc",
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError)
_SAMPLE_LENGTH = 4096


class LogFile:
    """Streams a log's lines, in memory that does not grow with the log."""

    def __init__(self, path: Path) -> None:
        """`-` is standard input."""
        self._is_stdin = str(path) == "-"
        self.name = "<stdin>" if self._is_stdin else str(path)
        self.damage = ""
        """Why the lines ended before the file did."""
        try:
            self._file: Any = sys.stdin.buffer if self._is_stdin else path.open("rb")
            status = os.fstat(self._file.fileno())
        except OSError as error:
            raise NirfuzzError(f"{self.name}: cannot read the file: {error.strerror}") from error
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._is_stdin:
            self._file.close()

    @property
    def position(self) -> int:
        """How many of `size` bytes have been read."""
        return int(self._file.tell()) if self.size else 0

    def lines(self) -> Iterator[str]:
        """A line over the limit is cut just past it, so that the parser refuses it."""
        count = 0
        try:
            for line in _split(self._text()):
                count += 1
                yield line
        except _DAMAGE as error:
            if not count:
                raise NirfuzzError(f"{self.name}: cannot read the file: {error}") from error
            self.damage = f"nothing after line {count} can be read: {error}"

    def _text(self) -> Iterator[str]:
        chunks, _ = webencodings.iter_decode(self._bytes(), "utf-8", errors="replace")
        first = next(chunks, "")
        sample = first[:_SAMPLE_LENGTH]
        if 10 * sum(character < "\t" for character in sample) > len(sample):
            raise NirfuzzError(f"{self.name}: not a log: the file is binary")
        return chain([first], chunks)

    def _bytes(self) -> Iterator[bytes]:
        stream, start = self._file, self._file.peek()
        for magic, command in _UNPACKERS.items():
            if start.startswith(magic):
                raise NirfuzzError(f"{self.name}: unpack it first: {command} FILE | nirfuzz log -")
        for magic, opener in _OPENERS.items():
            if start.startswith(magic):
                stream = opener(stream)
        # Unlike `read`, this gives all that precedes damage, and does not wait for a pipe to fill.
        while chunk := stream.read1(io.DEFAULT_BUFFER_SIZE):
            yield chunk


def _split(chunks: Iterable[str]) -> Iterator[str]:
    line = ""
    for chunk in chunks:
        more, *starts = chunk.split("\n")
        line += more[: MAX_LINE_LENGTH + 1 - len(line)]
        for start in starts:
            yield line
            line = start
    if line:
        yield line
