"""Collects `.nir` cases as tests. Every pytest run loads this, so it imports the rest late."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest
import webencodings

if TYPE_CHECKING:
    from .check.replay import Replayer

_NAMES_A_PASS = re.compile(r"^[ \t]*//[ \t]*nirfuzz:[ \t]*pass\b", re.MULTILINE)
_REPLAYERS: "pytest.StashKey[dict[str, Replayer]]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    help_text = "a target to run .nir cases on; may be repeated (default: builtin)"
    parser.addoption("--nirfuzz-target", action="append", metavar="T", help=help_text)
    parser.addini("nirfuzz_targets", help_text, type="args", default=["builtin"])
    parser.addoption("--nirfuzz-expect-like", metavar="T", help="take this target's expectations")
    parser.addoption("--nirfuzz-strict", action="store_true", help="fail if a defect is gone")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A file that names no pass is a mere shader, and not a case."""
    if file_path.suffix != ".nir":
        return None
    text, _ = webencodings.decode(file_path.read_bytes(), "utf-8")
    return CaseFile.from_parent(parent, path=file_path) if _NAMES_A_PASS.search(text) else None


def pytest_unconfigure(config: pytest.Config) -> None:
    for replayer in config.stash.get(_REPLAYERS, {}).values():
        replayer.close()


class CaseFile(pytest.File):
    """One `.nir` case, which is a test for each target."""

    def collect(self) -> Iterator[pytest.Item]:
        for name in self.config.getoption("nirfuzz_target") or self.config.getini(
            "nirfuzz_targets"
        ):
            yield CaseItem.from_parent(self, name=name)


class CaseItem(pytest.Item):
    """Passes if the case gives the verdict that it expects of the target: `ok`, unless it says."""

    def runtest(self) -> None:
        from ..ir.errors import NirfuzzError
        from .check.replay import Replayer, Status

        replayers = self.config.stash.setdefault(_REPLAYERS, {})
        try:
            if self.name not in replayers:
                like = self.config.getoption("nirfuzz_expect_like")
                replayers[self.name] = Replayer(self.name, like)
            case = replayers[self.name].replay(self.path)
        except NirfuzzError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if case.status is Status.SKIPPED:
            pytest.skip(case.message)
        if case.status is Status.FIXED and not self.config.getoption("nirfuzz_strict"):
            pytest.skip(f"fixed: it no longer gives {case.expected}")
        if case.status is not Status.AS_EXPECTED:
            report = case.report or [case.verdict]
            pytest.fail("\n".join([f"expected {case.expected}, but got", *report]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"
