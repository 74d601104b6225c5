"""Traces the files of a few passes of a built target, line by line."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from itertools import compress
from pathlib import Path

from ....ir.errors import NirfuzzError
from ....ir.nodes import Shader
from ...model.pass_spec import PassSpec
from ...model.step import ChainRequest
from ...model.suspects import LineTracer, SourceLine
from .home import target_folder
from .relinking import Built
from .signatures.sources import defining_sources
from .tracing import Tracer, build_tracer
from .tree import MesaTree


def _files_of(passes: Sequence[PassSpec], nir_folder: Path) -> set[str]:
    """A pass that is called through a helper of ours has no file on record."""
    unplaced = [f"nir_{n}" for p in passes if not p.source_file for n in (p.name, *p.aliases)]
    found = defining_sources(nir_folder, unplaced).values() if unplaced else ()
    names = {name for spec in passes for name in (spec.source_file, *spec.helper_files)}
    return {name for name in names | {source.name for source in found} if name.endswith(".c")}


class PassTracer(LineTracer):
    """It builds a bridge of its own, which takes a few seconds and lasts until it is closed."""

    def __init__(self, name: str, tree: MesaTree, passes: Sequence[PassSpec]) -> None:
        nir_folder = tree.algebraic_rules.parent
        built = Built.load(target_folder(name), nir_folder.glob("*.[ch]"))
        paths = (nir_folder / file for file in _files_of(passes, nir_folder))
        files = {str(path.relative_to(tree.root)) for path in paths if path.exists()}
        with ExitStack() as opened:
            folder = Path(opened.enter_context(tempfile.TemporaryDirectory()), "traced")
            if not (blocks := build_tracer(name, built, tree.root, files, folder)):
                raise NirfuzzError("the pass has no C file of its own in NIR's folder")
            self._tracer = Tracer(name, (block.slot for block in blocks), folder)
            opened.callback(self._tracer.close)
            self._opened = opened.pop_all()

        @cache
        def texts(file: str) -> list[str]:
            return ["", *(tree.root / file).read_text(errors="replace").split("\n")]

        self._lines = [
            [
                SourceLine(Path(file).name, line, block.function, texts(file)[line].strip())
                for file, line in block.lines
                if file in files
            ]
            for block in blocks
        ]

    def lines_run(self, shader: Shader, request: ChainRequest) -> frozenset[SourceLine]:
        return frozenset().union(*compress(self._lines, self._tracer.run(shader, request)))

    def close(self) -> None:
        self._opened.close()
