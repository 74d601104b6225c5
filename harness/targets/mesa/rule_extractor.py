"""Runs a tree's `nir_opt_algebraic.py`, and writes its rules as JSON.

    python rule_extractor.py SCRIPT OUTPUT

It is a program of its own, as the script is arbitrary code. A stand-in for Mesa's `nir_algebraic`
takes down each list of rules in place of compiling it.
"""

import enum
import json
import os
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace


def main(script: Path, output: Path) -> None:
    rules: list[object] = []

    def algebraic_pass(name: str, transforms: Iterable[object], *_: object, **__: object) -> object:
        rules.extend([name, transform] for transform in transforms)
        return SimpleNamespace(render=str)

    sys.modules["nir_algebraic"] = SimpleNamespace(  # type: ignore[assignment]
        AlgebraicPass=algebraic_pass,
        TestStatus=enum.StrEnum("TestStatus", "PASS XFAIL UNSUPPORTED"),
        ignore_exact=lambda *expression: expression,
    )
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), "--out", os.devnull]
    runpy.run_path(str(script), run_name="__main__")
    output.write_text(json.dumps(rules, default=repr))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
