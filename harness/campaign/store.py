"""A campaign's folder: one SQLite file, and the findings' cases beside it.

All changes between two commits are kept or lost together. The database also holds each case's text,
so a file that a crash of the machine took is written again.
"""

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

from ...ir.errors import NirfuzzError
from ..support.files import make_folder, why_unwritable, write_whole
from .settings import Settings
from .tally import Tally

FORMAT: Final = 1
FILE_NAME: Final = "campaign.sqlite"
EXPOSED_CASE: Final = "exposed.nir"
"""Shows an old defect that the patch leads to."""
_APPLICATION_ID = int.from_bytes(b"NIRF")
_SECONDS_TO_WAIT_FOR_A_READER = 60
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE counts (kind TEXT, name TEXT, value NUMERIC NOT NULL, PRIMARY KEY (kind, name));
CREATE TABLE symptoms (
    label TEXT PRIMARY KEY, pass TEXT NOT NULL, verdict TEXT NOT NULL, signature TEXT NOT NULL,
    hits INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0
);
CREATE TABLE examples (
    name TEXT PRIMARY KEY, label TEXT NOT NULL REFERENCES symptoms, shape TEXT NOT NULL,
    size INTEGER NOT NULL, reductions INTEGER NOT NULL, found_at REAL NOT NULL,
    origin TEXT NOT NULL, detail TEXT NOT NULL, text TEXT NOT NULL, original TEXT NOT NULL
);
CREATE INDEX examples_by_label ON examples (label);
CREATE TABLE queue (
    key INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL REFERENCES symptoms,
    urgent INTEGER NOT NULL, shape TEXT NOT NULL, origin TEXT NOT NULL, text TEXT NOT NULL
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
"""


class Store:
    """An open campaign database. Nothing that is set lasts until it is committed."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self.database = database

    def fact(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row["value"])

    def set_fact(self, name: str, value: object) -> None:
        self.database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    @property
    def settings(self) -> Settings | None:
        """`None` in a new store."""
        stored = self.fact("settings")
        lists = {name: tuple(v) for name, v in (stored or {}).items() if isinstance(v, list)}
        return stored and Settings(**stored | lists)

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.set_fact("settings", asdict(settings))

    def tally(self) -> Tally:
        tally = Tally()
        for row in self.database.execute("SELECT kind, name, value FROM counts"):
            tally.add_row(*row)
        return tally

    def set_tally(self, tally: Tally) -> None:
        self.database.executemany("REPLACE INTO counts VALUES (?, ?, ?)", tally.rows())

    def case_path(self, name: str) -> Path:
        # A store may come from anywhere, and must not name a file outside its folder.
        return self.folder / "findings" / f"{Path(name).name}.nir"

    def write_case(self, name: str, text: str) -> None:
        # If the campaign's folder is gone, the write says so.
        with suppress(FileNotFoundError):
            self.case_path(name).parent.mkdir(exist_ok=True)
        write_whole(self.case_path(name), text)

    def restore_cases(self) -> None:
        for name, text in self.database.execute("SELECT name, text FROM examples").fetchall():
            if not (path := self.case_path(name)).exists() or not path.stat().st_size:
                self.write_case(name, text)

    def commit(self) -> None:
        self.database.commit()


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """The store in `folder`, which is made if there is none. Only one process may have it."""
    make_folder(folder)
    with ExitStack() as resources:
        resources.callback(os.close, lock := os.open(folder, os.O_RDONLY))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NirfuzzError(f"another campaign is running in {folder}") from None
        database = resources.enter_context(_connection(folder / FILE_NAME))
        if not _has_schema(database, folder):
            database.executescript(_SCHEMA)
        yield Store(folder, database)


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """One state of the store, even while a campaign goes on writing to it."""
    if (folder / FILE_NAME).is_file():
        with closing(sqlite3.connect(":memory:")) as copy:
            with _connection(folder / FILE_NAME) as database:
                if has_schema := _has_schema(database, folder):
                    database.backup(copy)
            copy.row_factory = sqlite3.Row
            if has_schema:
                yield Store(folder, copy)
                return
    inside = ", ".join(sorted(str(path.parent) for path in folder.glob(f"*/{FILE_NAME}")))
    raise NirfuzzError(f"{folder} holds no campaign" + (f"; these do: {inside}" if inside else ""))


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_A_READER)) as database:
            database.row_factory = sqlite3.Row
            yield database
    except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
        raise
    except sqlite3.DatabaseError as error:
        # SQLite calls each of these an I/O error, or a read-only database.
        raise NirfuzzError(f"{path}: {why_unwritable(path) or error}") from error


def _has_schema(database: sqlite3.Connection, folder: Path) -> bool:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if not application and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return False
    if application != _APPLICATION_ID:
        raise NirfuzzError(f"{folder / FILE_NAME} is not a campaign of nirfuzz")
    if version > FORMAT:
        raise NirfuzzError(
            f"{folder} has store format {version}, and this nirfuzz reads only up to {FORMAT}"
        )
    return True
