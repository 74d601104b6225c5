"""Adds a tree's tables of opcodes and intrinsics to its manifest, at build time.

A folder's translation is trusted only once it has agreed with the compiled folder.
"""

import hashlib
import json
import sys
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ....interp.alu import folder as translator
from ....interp.alu.folder import UntranslatableError, translated
from ....interp.alu.folder.library import LIBRARY
from ....ir.errors import NirfuzzError
from ....ir.opcodes import AluOp
from ...model.target import NotAcceptedError
from ...support.home import home
from ...support.programs import Progress, run
from ...wire.dialect import Dialect
from ..folding import FolderDiedError, Load, compare, samples
from .chains import MesaRunner
from .client import BridgeClient
from .folder_source import FolderSource
from .home import Manifest
from .libraries import Toolchain
from .process import Bridge
from .tree import MesaTree

_SAMPLES = 160


def _extract(tree: MesaTree) -> dict[str, dict[str, Any]]:
    """This executes the tree's scripts, in a child process."""
    with tempfile.TemporaryDirectory() as name:
        output, extractor = (
            Path(name) / "tables.json",
            Path(__file__).with_name("table_extractor.py"),
        )
        scripts = tree.algebraic_rules.parent
        result = run([sys.executable, "-I", "-B", extractor, scripts, output], Path(name))
        if not output.exists():
            raise NirfuzzError(result.stdout.strip().rpartition("\n")[2] or "they exited early")
        tables: dict[str, dict[str, Any]] = json.loads(output.read_text())
        return tables


def _statements(entry: dict[str, Any], expression: str) -> str:
    """An expression that does not mention `dst` is its value, in every component."""
    if "dst" in expression:
        return f"{expression};"
    is_vector = entry["operands"][-1][2]
    return f"{'dst.x = dst.y = dst.z = dst.w' if is_vector else 'dst'} = {expression};"


def _add_opcodes(description: dict[str, Any], table: dict[str, Any], toolchain: Toolchain) -> None:
    entries = [entry for entry in description["opcodes"] if entry["name"] in table]
    statements = {
        f"{entry['name']}_{size}": _statements(entry, expression)
        for entry in entries
        for size, expression in table[entry["name"]]["expressions"].items()
    }
    source, helpers = FolderSource(toolchain, statements), description.setdefault("helpers", {})
    for entry in entries:
        name, row = entry["name"], table[entry["name"]]
        bodies = {size: source.bodies.get(f"{name}_{size}", "") for size in row["expressions"]}
        texts = [*bodies.values(), source.evaluators.get(name, "")]
        texts += (source.declarations[used] for used in source.used_by(texts))
        shape = entry["operands"], entry["float_flags"], row["properties"]
        entry["folder"] = {
            "digest": hashlib.sha256(repr((name, shape, texts)).encode()).hexdigest()[:16],
            "properties": row["properties"],
            "has_float_controls": row["has_float_controls"],
            "bodies": bodies,
            "helpers": source.used_by(bodies.values(), LIBRARY),
            "problem": "",
        }
        helpers |= {used: source.declarations[used] for used in entry["folder"]["helpers"]}


def problem_of(op: AluOp, load: Load) -> str:
    """Why the translation of its folder cannot be trusted, or nothing."""
    try:
        translated(op)
        refusals = 0
        for sample in (drawn := list(samples(op, 0, _SAMPLES))):
            try:
                if (found := compare(load, op, *sample)).differing.any():
                    return f"its translation disagrees with the compiled folder at {found.where}"
            except NotAcceptedError:
                # Mesa's validator forbids some opcodes some sizes.
                if (refusals := refusals + 1) == len(drawn):
                    raise
    except UntranslatableError as error:
        return f"its folder has {error}"
    except RecursionError:
        return "its folder gives too deep a term"
    except (FolderDiedError, NotAcceptedError) as error:
        return f"its translation could not be checked: {error}"
    return ""


def _check_translations(manifest: Manifest, executable: Path) -> None:
    """An empty file, named after the folder and the translator, stands for one that has agreed."""
    code = b"".join(p.read_bytes() for p in sorted(Path(translator.__file__).parent.glob("*.py")))
    agreed = home() / "folders" / hashlib.sha256(code).hexdigest()[:16]
    entries = {entry["name"]: entry for entry in manifest.description["opcodes"]}
    client = BridgeClient("the new build", manifest)
    with closing(bridge := Bridge(executable)):
        client.bridge = bridge
        for op in Dialect(manifest.description).borrowed_opcodes:
            assert op.folder
            if (agreed / op.folder.digest).exists():
                continue
            problem = entries[op.name]["folder"]["problem"] = problem_of(
                op, partial(MesaRunner, client)
            )
            if not problem:
                with suppress(OSError):
                    agreed.mkdir(parents=True, exist_ok=True)
                    (agreed / op.folder.digest).touch()


def add_tables(
    manifest: Manifest, tree: MesaTree, toolchain: Toolchain, executable: Path, progress: Progress
) -> None:
    """If they cannot be read, what nirfuzz does not define stays `unsupported`."""
    progress("Reading opcodes and intrinsics")
    try:
        tables = _extract(tree)
        for entry in manifest.description["intrinsics"]:
            entry["record"] = tables["intrinsics"].get(entry["name"])
        _add_opcodes(manifest.description, tables["opcodes"], toolchain)
    except NirfuzzError as error:
        progress(f"This tree's own opcodes will be unsupported, as its tables fail: {error}")
        return
    _check_translations(manifest, executable)
