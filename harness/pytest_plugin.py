"""Collects `.nir` cases as tests. Every pytest run loads this, so it imports the rest late."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .target import Target

_NAMES_A_PASS = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*//[ \t]*nirfuzz:[ \t]*pass\b", re.MULTILINE)
_TARGETS: "pytest.StashKey[dict[str, Target]]" = pytest.StashKey()
_INPUTS = 256


def pytest_addoption(parser: pytest.Parser) -> None:
    help_text = "a target to run .nir cases on; may be repeated (default: builtin)"
    parser.addoption("--nirfuzz-target", action="append", metavar="T", help=help_text)
    parser.addini("nirfuzz_targets", help_text, type="args", default=["builtin"])


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A file that names no pass is a mere shader, and not a case."""
    if file_path.suffix == ".nir" and _NAMES_A_PASS.search(file_path.read_bytes()):
        return CaseFile.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config: pytest.Config) -> None:
    for target in config.stash.get(_TARGETS, {}).values():
        target.close()


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for name in self.config.getoption("nirfuzz_target") or self.config.getini(
            "nirfuzz_targets"
        ):
            yield CaseItem.from_parent(self, name=name)


class CaseItem(pytest.Item):
    """Passes if the case gives the verdict that it expects of the target: `ok`, unless it says."""

    def runtest(self) -> None:
        from ..ir.errors import NirfuzzError
        from .case import Case
        from .checker import Checker
        from .oracle import Oracle
        from .render import outcome_lines
        from .targets import open_target, requested_passes
        from .verdict import Verdict

        targets = self.config.stash.setdefault(_TARGETS, {})
        try:
            target = targets.get(self.name) or targets.setdefault(self.name, open_target(self.name))
            case = Case.read(self.path)
            chain = [request.call() for request in requested_passes(case.passes, target)]
            oracle = Oracle(case.shader, case.seed, _INPUTS, [case.input] if case.input else [])
            *_, outcome = Checker(target, oracle).check(chain)
        except NirfuzzError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        expected = case.expected_on(self.name)
        if outcome.verdict is Verdict.SKIPPED:
            pytest.skip(outcome.message)
        if outcome.verdict is not expected:
            oracle.simplify(outcome)
            pytest.fail(
                "\n".join([f"expected {expected}, but got", *outcome_lines(outcome)]), pytrace=False
            )

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"
