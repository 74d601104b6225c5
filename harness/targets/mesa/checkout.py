"""Reads a user's git checkout of Mesa, with only such commands as write nothing."""

import os
import stat
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ....ir.errors import NirfuzzError
from .tree import MesaTree

_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""A hook has these set, perhaps as relative paths."""
_BLOBS_AT_ONCE = 500


class Entry(NamedTuple):
    """One file of a revision."""

    mode: int
    blob: str


class Edit(NamedTuple):
    """One file of the working tree."""

    mode: int
    content: bytes


class Checkout:
    """A Mesa tree under git. Paths are relative to Mesa's root."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise NirfuzzError(f"{root}: no such folder")
        self.root = MesaTree.at(root).root
        if (answer := self._run("ls-files", "--error-unmatch", "meson.build")).returncode:
            why = os.fsdecode(answer.stderr).partition("\n")[0].removeprefix("fatal: ")
            is_plain = "not a git repository" in why or "pathspec" in why
            raise NirfuzzError(f"{root} is not a git checkout" + ("" if is_plain else f": {why}"))

    def _run(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        environment = {k: v for k, v in os.environ.items() if k not in _OTHER_REPOSITORY}
        try:
            return subprocess.run(
                [*_GIT, *arguments],
                cwd=self.root,
                input=given,
                capture_output=True,
                env=environment | {"LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1"},
            )
        except FileNotFoundError as error:
            raise NirfuzzError("this command needs git, which is not installed") from error

    def _output(self, *arguments: str, given: bytes = b"") -> bytes:
        if (answer := self._run(*arguments, given=given)).returncode:
            why = os.fsdecode(answer.stderr).strip().partition("\n")[0]
            raise NirfuzzError(f"git {arguments[0]} failed in {self.root}: {why}")
        return answer.stdout

    def _records(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._output(*arguments)).split("\0")[:-1]

    def _find(self, revision: str) -> str:
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return self._run(*asked).stdout.decode().strip()

    def commit(self, revision: str) -> str:
        if not (found := self._find(revision)):
            raise NirfuzzError(f"{self.root} has no revision '{revision}'")
        return found

    def fork_point(self, revision: str | None) -> str:
        """Where HEAD left `revision`, which by default is the branch's upstream, or else HEAD."""
        head = self.commit("HEAD")
        other = self.commit(revision) if revision is not None else self._find("@{upstream}") or head
        if self._output("rev-parse", "--is-shallow-repository").strip() == b"true":
            return self.merge_base(other, head)
        return self._run("merge-base", other, head).stdout.decode().strip() or other

    def merge_base(self, one: str, other: str) -> str:
        if not (found := self._run("merge-base", one, other).stdout.decode().strip()):
            raise NirfuzzError(
                f"{self.title(one)} and {self.title(other)} share no history; is the clone shallow?"
            )
        return found

    def title(self, commit: str) -> str:
        """Its short hash and its subject."""
        line = self._output("log", "-1", "--no-show-signature", "--format=%h %s", commit, "--")
        return line.decode(errors="replace").strip()

    def commits(self, good: str, bad: str, paths: Iterable[str] = ()) -> list[str]:
        """Those after `good` on the first-parent line of `bad` that touch `paths`, oldest first."""
        asked = ("rev-list", "--first-parent", "--reverse", f"{good}..{bad}", "--", *paths)
        return self._output(*asked).decode().split()

    def files(self, commit: str) -> dict[str, Entry]:
        files = {}
        for record in self._records("ls-tree", "-r", "-z", commit):
            fields, path = record.split("\t", 1)
            mode, kind, blob = fields.split()
            if kind == "blob":
                files[path] = Entry(int(mode, 8), blob)
        return files

    def contents(self, blobs: list[str]) -> Iterator[bytes]:
        for first in range(0, len(blobs), _BLOBS_AT_ONCE):
            some = blobs[first : first + _BLOBS_AT_ONCE]
            asked = "".join(f"{blob}\n" for blob in some).encode()
            answer, position = self._output("cat-file", "--batch", given=asked), 0
            for blob in some:
                start = answer.index(b"\n", position) + 1
                if not (size := answer[position:start].split()[-1]).isdigit():
                    raise NirfuzzError(
                        f"{self.root} lacks the object {blob}; is the clone partial?"
                    )
                position = start + int(size) + 1
                yield answer[start : position - 1]

    def edits(self, commit: str, files: Mapping[str, Entry]) -> dict[str, Edit | None]:
        """The working tree's files that differ from `files`, those of `commit`. `None` is gone."""
        paths = self._records("diff-index", "--name-only", "--relative", "-z", commit, "--")
        untracked = self._records("ls-files", "--others", "--exclude-standard", "-z")
        # Meson's build folders are no part of a change, whether or not git ignores them.
        builds = tuple(p.partition("meson-private/")[0] for p in untracked if "meson-private/" in p)
        builds = tuple(folder for folder in set(builds) if folder)
        paths += (path for path in untracked if not path.startswith(builds))
        edits = {path: self._working_file(path) for path in paths}
        # Without a refresh of the index, git also names files that were only touched.
        old = [path for path in edits if path in files]
        for path, content in zip(old, self.contents([files[p].blob for p in old]), strict=True):
            if (edit := edits[path]) and edit.content == content:
                del edits[path]
        return {path: edit for path, edit in edits.items() if edit or path in files}

    def _working_file(self, path: str) -> Edit | None:
        file = self.root / path
        # To git, a file is gone if its folder has become a link.
        if any((self.root / folder).is_symlink() for folder in Path(path).parents[:-1]):
            return None
        if file.is_symlink():
            return Edit(stat.S_IFLNK, os.fsencode(file.readlink()))
        return Edit(file.stat().st_mode, file.read_bytes()) if file.is_file() else None
