"""Finds and reads the files of algebraic rules, in a Mesa tree or outside one."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....generators.rules.rule import Rule, rules_from_entries
from ....ir.errors import NirfuzzError
from ...model.target import RuleBook
from ...support.files import write_whole
from ...support.home import home
from .tree import MesaTree

_SECONDS = 60
_LIBRARY = "src/compiler/nir/nir_algebraic.py"
_EXTRACTOR = Path(__file__).with_name("rule_extractor.py")
_DEFINES_A_PASS = re.compile(rb"^(?!\s*(?:class\b|#)).*\bAlgebraicPass\s*\(", re.MULTILINE)


@dataclass(frozen=True)
class RuleFile:
    """The rules of one script."""

    rules: Sequence[Rule]
    notes: Sequence[str]
    inputs: Sequence[Path]
    """The other files, of its tree or its folder, that it imported or read."""


def tree_around(script: Path) -> Path | None:
    return next((root for root in script.resolve().parents if (root / _LIBRARY).is_file()), None)


def rule_files(tree: Path) -> list[Path]:
    """Each script that defines an algebraic pass, from `tree` down. None is executed."""
    found = []
    for folder, folders, names in os.walk(tree / "src"):
        folders[:] = [name for name in folders if name not in ("test", "tests")]
        for path in (Path(folder, name) for name in names if name.endswith(".py")):
            text = path.read_bytes() if path.is_file() else b""
            if b"nir_algebraic" in text and _DEFINES_A_PASS.search(text):
                found.append(path.relative_to(tree))
    return sorted(found)


def load_rule_file(script: Path, tree: Path | None = None) -> RuleFile:
    """This executes `script` in a child process, unless it and all that it reads are unchanged.

    It may import the modules of `tree`, which is by default the one that holds it.
    """
    tree = tree.resolve() if tree else tree_around(script)
    found, whole = _extracted(script, tree), script.resolve()
    shown = whole.relative_to(tree) if tree and whole.is_relative_to(tree) else script
    try:
        rules = rules_from_entries(found["rules"], str(shown))
    except NirfuzzError as error:
        raise NirfuzzError(f"{script}: {error}") from None
    inputs = [(whole.parent / name).resolve() for name in found["inputs"]]
    return RuleFile(rules, [f"{shown}: {note}" for note in found["notes"]], inputs)


def load_rules(script: Path, tree: Path | None = None) -> Sequence[Rule]:
    if not (rules := load_rule_file(script, tree).rules):
        raise NirfuzzError(f"{script} has no rules")
    return rules


def rule_book_of(scripts: Sequence[Path], default_tree: Path | None) -> RuleBook:
    """Scripts that lie in no tree are read as if they were in `default_tree`."""
    trees = {tree for script in scripts if (tree := tree_around(script))}
    if len(trees) > 1:
        raise NirfuzzError(f"the files are of several trees: {', '.join(sorted(map(str, trees)))}")
    root = next(iter(trees), default_tree)
    rules: list[Rule] = []
    notes: list[str] = []
    for script in dict.fromkeys(scripts):
        if not (file := load_rule_file(script, root)).rules:
            raise NirfuzzError(f"{script} has no rules: it makes no AlgebraicPass of any")
        rules += file.rules
        notes += file.notes
    if root is None:
        return RuleBook(rules, {}, notes, is_the_targets=False)
    tree = MesaTree(root)
    return RuleBook(rules, tree.option_flags(), notes, tree.honours_preserve_flags, False)


def extract_rules(script: Path) -> str:
    """As JSON, for `rules_from_json`."""
    return json.dumps(_extracted(script, tree_around(script))["rules"])


def _digest(*paths: Path) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


def _extracted(script: Path, tree: Path | None) -> dict[str, Any]:
    if not script.is_file():
        raise NirfuzzError(f"cannot read rules from {script}: it is not a file")
    script = script.resolve()
    library = (tree / _LIBRARY).parent if tree else None
    # Paths are relative, so that two copies of a tree share an entry.
    place = os.path.relpath(library, script.parent) if library else ""
    name = hashlib.sha256(f"{place} {_digest(script, _EXTRACTOR)}".encode()).hexdigest()[:32]
    saved = home() / "rule-files" / f"{name}.json"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        found: dict[str, Any] = json.loads(saved.read_text())
        if all(_digest(script.parent / path) == was for path, was in found["inputs"].items()):
            return found
    found = _execute(script, library)
    found["inputs"] = {
        os.path.relpath(path, script.parent): _digest(path)
        for path in (Path(name).resolve() for name in sorted(found.pop("read")))
        if path.is_file()
        and (path.is_relative_to(script.parent) or (tree and path.is_relative_to(tree)))
    }
    with suppress(OSError, NirfuzzError):
        saved.parent.mkdir(parents=True, exist_ok=True)
        write_whole(saved, json.dumps(found))
    return found


def _execute(script: Path, library: Path | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "rules.json"
        try:
            result = subprocess.run(
                [sys.executable, "-I", "-B", _EXTRACTOR, script, output, *filter(None, [library])],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise NirfuzzError(f"{script} ran for over {_SECONDS} seconds") from None
        if not output.exists() or not (text := output.read_text()):
            lines = re.findall(rf'File "{re.escape(str(script))}", line (\d+)', result.stderr)
            cause = result.stderr.strip().rpartition("\n")[2] or "it exited early"
            if not library and "No module named 'nir_" in cause:
                cause += "; give --target, so that it finds that tree's modules"
            raise NirfuzzError(f"{':'.join([str(script), *lines[-1:]])}: {cause}")
        found: dict[str, Any] = json.loads(text)
        return found
