"""Opening an SQLite file whose schema has a version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nbswarm.errors import SwarmError
from nbswarm.home import check_format, private_folder


class Database:
    """Each transaction has its own connection, so any thread or process may run one."""

    def __init__(self, path: Path, schema: list[str], version: int, *, durable: bool) -> None:
        self.path = path
        self._synchronous = "EXTRA" if durable else "OFF"
        if not path.exists():
            private_folder(path.parent)
            path.touch(mode=0o600)
        with self.transaction(write=True) as db:
            found = db.execute("PRAGMA user_version").fetchone()[0]
            check_format(path, found, version)
            if found == 0:
                for statement in schema:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {version}")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db:
                db.execute(f"PRAGMA synchronous = {self._synchronous}")
                db.execute("PRAGMA secure_delete = ON")  # a deleted model's words go with it
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db
                db.execute("COMMIT")
        except sqlite3.Error as error:
            raise SwarmError(f"can't use {self.path.name}: {error}") from error
