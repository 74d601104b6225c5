"""Reads the rules of a Mesa tree."""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...ir.errors import NirfuzzError
from .patterns import involves_floats

_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Rule:
    pass_name: str
    search: Any
    replace: Any
    """Both as the tree has them: tuples, strings and numbers."""
    condition: str = "true"
    is_known: bool = False
    """Whether Mesa marks it `XFAIL`."""

    @cached_property
    def has_floats(self) -> bool:
        return involves_floats(self.search) or involves_floats(self.replace)

    def __str__(self) -> str:
        condition = [] if self.condition == "true" else [self.condition]
        return repr((self.search, self.replace, *condition))


def _with_tuples(value: object) -> object:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _rule(function: str, parts: object) -> Rule:
    if not isinstance(parts, list) or len(parts) < 2:
        raise NirfuzzError(f"{function} has a rule that is no pair: {_with_tuples(parts)!r}")
    search, replace, *rest = map(_with_tuples, parts)
    condition = " ".join(str(rest[0]).split()) if rest else "true"
    return Rule(function.removeprefix("nir_"), search, replace, condition, "xfail" in rest[1:])


def rules_from_json(text: str) -> list[Rule]:
    return [_rule(*entry) for entry in json.loads(text)]


def load_rules(script: Path) -> list[Rule]:
    if not (rules := rules_from_json(extract_rules(script))):
        raise NirfuzzError(f"{script} has no rules")
    return rules


def extract_rules(script: Path) -> str:
    """As JSON. This executes `script`, in a child process."""
    if not script.is_file():
        raise NirfuzzError(f"cannot read the target's rules: {script} is gone")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "rules.json"
        extract = Path(__file__).with_name("extract.py")
        try:
            result = subprocess.run(
                [sys.executable, "-I", "-B", extract, script, output],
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
        if not output.exists():
            lines = re.findall(rf'File "{re.escape(str(script))}", line (\d+)', result.stderr)
            cause = result.stderr.strip().rpartition("\n")[2] or "it exited early"
            raise NirfuzzError(f"{':'.join([str(script), *lines[-1:]])}: {cause}")
        return output.read_text()
