"""Reads the algebraic rules of a Mesa tree."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from ....generators.rules.rule import Rule, rules_from_json
from ....ir.errors import NirfuzzError

_SECONDS = 60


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
        extract = Path(__file__).with_name("rule_extractor.py")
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
