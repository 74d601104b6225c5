"""A private copy of Mesa with one build folder, which is brought from revision to revision.

Only files that differ are written, so each build compiles only what the last one did not share.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ....ir.errors import NirfuzzError
from ...support.files import write_whole
from ...support.home import home
from ...support.programs import Progress, require_compilers
from .build import build_in
from .checkout import Checkout, Edit, Entry
from .home import Manifest, target_folder
from .relinking import Built
from .tree import MesaTree

_CONTENT_FILE = "content.txt"
"""In a target's folder: the digest of the files that it was built from."""
_BEING_WRITTEN = "?"


class Revision:
    """The files of a commit, perhaps with edits on top."""

    def __init__(
        self,
        checkout: Checkout,
        files: Mapping[str, Entry],
        edits: Mapping[str, Edit | None] | None = None,
    ) -> None:
        self._checkout, self._files, self._edits = checkout, files, edits or {}
        self.stamps = {path: entry.blob for path, entry in files.items()}
        """For each path, something that differs whenever its content does."""
        for path, edit in self._edits.items():
            self.stamps.pop(path, None)
            if edit:
                blob = b"blob %d\0%b" % (len(edit.content), edit.content)
                self.stamps[path] = hashlib.sha1(blob).hexdigest()

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stamps, sort_keys=True).encode()).hexdigest()

    def read(self, paths: list[str]) -> Iterator[tuple[str, Edit]]:
        yield from ((path, edit) for path in paths if (edit := self._edits.get(path)))
        kept = [path for path in paths if path not in self._edits]
        contents = self._checkout.contents([self._files[path].blob for path in kept])
        for path, content in zip(kept, contents, strict=True):
            yield path, Edit(self._files[path].mode, content)


class Workshop:
    """Builds revisions as named targets. `open_workshop` gives the only one."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.source, self.build_folder = folder / "src", folder / "build"
        self._record = folder / "files.json"
        self._progress = progress

    def bring_to(self, revision: Revision) -> None:
        if not self._record.exists() or not self.source.exists():
            shutil.rmtree(self.source, ignore_errors=True)
            write_whole(self._record, "{}")
        held, wanted = json.loads(self._record.read_text()), revision.stamps
        stale = sorted(path for path in {*held, *wanted} if held.get(path) != wanted.get(path))
        if not stale:
            return
        # After a kill, the next run must not trust any of them.
        write_whole(self._record, json.dumps(held | dict.fromkeys(stale, _BEING_WRITTEN)))
        # A folder sorts before its files, so a link in its place is gone before it is followed.
        for path in stale:
            self._remove(self.source / path)
        new = [path for path in stale if path in wanted]
        for number, (path, edit) in enumerate(revision.read(new)):
            self._progress("Copying the source", number, len(new))
            self._write(self.source / path, edit)
        write_whole(self._record, json.dumps(wanted))

    @staticmethod
    def _remove(file: Path) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            if file.is_dir() and not file.is_symlink():
                shutil.rmtree(file)
            else:
                file.unlink()

    @staticmethod
    def _write(file: Path, edit: Edit) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(edit.mode):
            file.symlink_to(os.fsdecode(edit.content))
        else:
            file.write_bytes(edit.content)
            file.chmod(0o755 if edit.mode & stat.S_IXUSR else 0o644)

    @property
    def driver_build_folder(self) -> Path:
        return self.build_folder.with_name("drivers") / "build"

    @staticmethod
    def has_built(revision: Revision, name: str) -> bool:
        with suppress(OSError, NirfuzzError):
            Manifest.load(name)
            return (target_folder(name) / _CONTENT_FILE).read_text() == revision.digest
        return False

    def build(self, revision: Revision, name: str, command: str) -> Built:
        """`command` is what a user runs to build this target again."""
        (stamp := target_folder(name) / _CONTENT_FILE).unlink(missing_ok=True)
        self.bring_to(revision)
        tree = MesaTree.at(self.source, shown_as=Path("that revision"))
        built = build_in(self.build_folder, tree, name, command, self._progress)
        stamp.write_text(revision.digest)
        return built


@contextmanager
def open_workshop(progress: Progress) -> Iterator[Workshop]:
    """It serves one command at a time."""
    require_compilers()
    (folder := home() / "workshop").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress("Waiting for another review or bisection to end")
        lock.acquire()
    try:
        yield Workshop(folder.resolve(), progress)
    finally:
        lock.release()
