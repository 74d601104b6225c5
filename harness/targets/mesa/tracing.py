"""A second bridge for a target, which tells which basic blocks of a few files each chain ran.

Those files are compiled again without optimisation, so that blocks and lines agree. Verdicts come
from the ordinary bridge.
"""

import json
import mmap
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....ir.errors import NirfuzzError
from ....ir.nodes import Shader
from ...model.step import ChainRequest
from ...support.programs import failure, run
from .bridge_build import link_flags
from .client import BridgeClient
from .home import Manifest, target_folder
from .libraries import compile_command
from .process import Bridge, BridgeDiedError
from .relinking import Built

_BLOCK_COUNT = 1 << 23
"""The traced code lies together, and is smaller."""
_CALLBACK = Path(__file__).parent / "tracer/blocks.c"
_TRACED = ["-O0", "-gdwarf-4", "-g1", "-U_FORTIFY_SOURCE", "-fsanitize-coverage=trace-pc"]
"""With DWARF 5, objdump 2.40 puts the lines of a file's first header down to the file itself."""
_LISTING = re.compile(
    r"^[0-9a-f]+ <(?P<function>[^>]+)>:$|^(?P<file>\S.*):(?P<line>\d+)(?: \(discriminator \d+\))?$"
    r"|^ +(?P<address>[0-9a-f]+):\t(?P<code>.*)$",
    re.MULTILINE,
)


class Block(NamedTuple):
    """A basic block of the traced bridge."""

    slot: int
    function: str
    lines: frozenset[tuple[str, int]]
    """Each by its file, relative to the source or the build folder."""


def _executable(name: str, folder: Path | None) -> Path:
    return (folder or target_folder(name) / "traced") / "bridge"


def build_tracer(
    name: str, built: Built, source: Path, files: Iterable[str], into: Path | None = None
) -> list[Block]:
    """`files` are relative to `source` or the build folder. Only linked ones count."""
    if not shutil.which("objdump"):
        raise NirfuzzError("tracing lines needs objdump, which comes with binutils")
    tools, folder = built.toolchain, (executable := _executable(name, into)).parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def make(activity: str, *command: str | Path) -> str:
        if (result := run(command, tools.folder)).returncode:
            raise failure(activity, result.stdout, folder / "build.log")
        return result.stdout

    def compile_(number: int, entry: dict[str, str]) -> Path:
        output, command = folder / f"{number}.o", compile_command(entry)
        # A compiler cache may answer with an object that was made in another folder.
        command.append(f"-fdebug-prefix-map={tools.folder}=.")
        make("tracing", *command, *_TRACED, "-c", entry["file"], "-o", output)
        return output

    def relative(path: str) -> str:
        whole = Path(os.path.normpath(tools.folder / path))
        roots = (root for root in (source, tools.folder) if whole.is_relative_to(root))
        return str(next(map(whole.relative_to, roots), whole))

    wanted, linked = set(files), tuple(f"{word}.p/" for word in tools.libraries)
    entries = {
        entry["file"]: entry
        for entry in json.loads((tools.folder / "compile_commands.json").read_text())
        if entry["output"].startswith(linked) and relative(entry["file"]) in wanted
    }
    if not entries:
        return []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_, range(len(entries)), entries.values()))
    callback, size = folder / "blocks.o", f"-DBLOCK_COUNT={_BLOCK_COUNT}"
    make("tracing", *tools.compile, size, "-c", _CALLBACK, "-o", callback)
    # The copies come before the libraries, so the originals are left out.
    inputs: list[str | Path] = [*built.objects, *objects, callback, *link_flags(tools)]
    make("linking the tracer", *tools.link, "-no-pie", "-o", executable, *inputs)
    disassemble = ("objdump", "--disassemble", "--line-numbers", "--no-show-raw-insn")
    span = _span(make("tracing", "nm", "-S", executable), make("tracing", "nm", *objects))
    listing = make("tracing", *disassemble, *span, executable)
    paths = {path: relative(path) for path in set(re.findall(r"^(\S.*):\d+", listing, re.M))}
    return list(_blocks(listing, paths))


def _span(all_symbols: str, traced_symbols: str) -> list[str]:
    """The options that keep objdump to the traced files."""
    symbols = sorted(re.findall(r"^(\w+) (\w+) ([tT]) (\S+)$", all_symbols, re.MULTILINE))
    exported = set(re.findall(r" T (\S+)$", traced_symbols, re.MULTILINE))
    first = next((n for n, symbol in enumerate(symbols) if symbol[3] in exported), 0)
    # A file's static functions come before its first exported one, and the callback follows it.
    start = max((n for n in range(first) if symbols[n][2] == "T"), default=0)
    end = next(at for at, _, _, name in symbols if name == "__sanitizer_cov_trace_pc")
    return [f"--start-address=0x{symbols[start][0]}", f"--stop-address=0x{end}"]


def _blocks(listing: str, paths: dict[str, str]) -> Iterator[Block]:
    """A block runs from one call of the callback to the next. The first takes in the prologue."""
    function, place, slot, follows_a_call = "", ("", 0), None, False
    lines: set[tuple[str, int]] = set()
    for found in _LISTING.finditer(listing + "\n0 <end>:"):
        is_call = "<__sanitizer_cov_trace_pc>" in (found["code"] or "")
        if slot is not None and (found["function"] or is_call):
            yield Block(slot, function, frozenset(lines))
            slot, lines = None, set()
        if found["function"]:
            function, lines, follows_a_call = found["function"], set(), False
        elif found["file"]:
            place = paths.get(found["file"], ""), int(found["line"])
        else:
            if follows_a_call:
                slot = int(found["address"], 16) % _BLOCK_COUNT
            lines.add(place)
            follows_a_call = is_call


class Tracer:
    """Runs chains in a target's traced bridge."""

    def __init__(self, name: str, slots: Iterable[int], folder: Path | None = None) -> None:
        self._slots = np.fromiter(slots, np.intp)
        self._file = os.memfd_create("nirfuzz-blocks")
        os.ftruncate(self._file, _BLOCK_COUNT)
        self._marks = np.frombuffer(mmap.mmap(self._file, 0), np.uint8)
        self._client = BridgeClient(name, Manifest.load(name))
        self._client.bridge = Bridge(_executable(name, folder))
        self._client.bridge.shared_files["NIRFUZZ_BLOCKS"] = self._file
        self._encoded: tuple[Shader, list[int], bytes] | None = None

    def run(self, shader: Shader, request: ChainRequest) -> NDArray[np.bool_]:
        """For each slot, whether its block ran, even if the chain then died."""
        if self._encoded is None or self._encoded[0] is not shader:
            self._encoded = shader, self._client.options_of(shader), self._client.encode(shader)
        self._marks[self._slots] = 0
        with suppress(BridgeDiedError):
            self._client.exchange(*self._encoded[1:], [request])
        return np.asarray(self._marks[self._slots] != 0)

    def close(self) -> None:
        self._client.bridge.close()
        os.close(self._file)
