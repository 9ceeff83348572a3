"""The registry: every version of every model, in SQLite.

A version never changes once written. Each change is one transaction, is on disk when its method
returns, raises the registry's revision, and is recorded under its request id, so that a retry
gets the first answer and changes nothing.
"""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

import nbcore
from nbswarm.acl.records import Head, Version
from nbswarm.errors import BadInput, NotFound, not_found
from nbswarm.names import SCRATCH, SCRATCH_SECONDS
from nbswarm.store.database import Database

FORMAT = 1
REQUEST_SECONDS = 30 * 24 * 3600  # how long a request id is remembered

_SCHEMA = [
    "CREATE TABLE state (revision INTEGER NOT NULL)",
    "INSERT INTO state VALUES (0)",
    """CREATE TABLE models (name TEXT PRIMARY KEY, current INTEGER NOT NULL,
       born INTEGER NOT NULL, revision INTEGER NOT NULL)""",
    """CREATE TABLE versions (name TEXT NOT NULL, version INTEGER NOT NULL, about BLOB NOT NULL,
       file BLOB NOT NULL, PRIMARY KEY (name, version))""",
    "CREATE TABLE requests (id TEXT PRIMARY KEY, at REAL NOT NULL, answer BLOB NOT NULL)",
    "CREATE INDEX requests_at ON requests (at)",
    "CREATE TABLE subscribers (jid TEXT PRIMARY KEY)",
]
_version = msgspec.json.Decoder(Version).decode


class Registry:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._transaction = Database(path, _SCHEMA, FORMAT, durable=True).transaction

    def heads(self) -> tuple[int, dict[str, Head]]:
        """The revision, and each model's current version."""
        with self._transaction() as db:
            rows = db.execute("SELECT name, current, born, revision FROM models")
            heads = {name: Head(*rest) for name, *rest in rows}
            return db.execute("SELECT revision FROM state").fetchone()[0], heads

    def current(self) -> list[Version]:
        with self._transaction() as db:
            rows = db.execute(
                "SELECT about FROM models JOIN versions USING (name) "
                "WHERE version = current AND name NOT LIKE ? ORDER BY name",
                [SCRATCH + "%"],
            )
            return [_version(about) for (about,) in rows]

    def history(self, name: str) -> tuple[int, list[Version]]:
        """The current version's number, and every version."""
        with self._transaction() as db:
            rows = db.execute("SELECT about FROM versions WHERE name = ? ORDER BY version", [name])
            return _current(db, name), [_version(about) for (about,) in rows]

    def fetch(self, name: str, version: int | None) -> tuple[Version, int, bytes]:
        """A version, the revision at which its model was born, and its file."""
        with self._transaction() as db:
            about, file = _fetch(db, name, version)
            born = db.execute("SELECT born FROM models WHERE name = ?", [name]).fetchone()[0]
            return about, born, file

    def answer(self, request: str) -> Version | None:
        """What a request was told, if it has been carried out."""
        with self._transaction() as db:
            return _answer(db, request)

    def add(
        self, request: str, name: str, model: nbcore.Model, origin: str, sites: dict[str, int]
    ) -> Version:
        return self._change(request, name, lambda db: _insert(db, name, model, origin, sites))

    def extend(self, request: str, name: str, more: nbcore.Model, origin: str) -> Version:
        """Merge into whichever version is current now, so that concurrent updates all count."""

        def merge(db: sqlite3.Connection) -> Version:
            about, file = _fetch(db, name, None)
            return _insert(db, name, nbcore.from_bytes(file).merge(more), origin, about.sites)

        return self._change(request, name, merge)

    def roll_back(self, request: str, name: str, version: int | None) -> Version:
        """Make a version current: by default, the one that the current one replaced."""

        def choose(db: sqlite3.Connection) -> Version:
            wanted = _fetch(db, name, None)[0].parent if version is None else version
            if wanted is None:
                raise BadInput(f"{name!r} is at version 1, so there is none to go back to")
            return _fetch(db, name, wanted)[0]

        return self._change(request, name, choose)

    def delete(self, request: str, name: str) -> Version:
        def drop(db: sqlite3.Connection) -> Version:
            about = _fetch(db, name, None)[0]
            db.execute("DELETE FROM versions WHERE name = ?", [name])
            return about

        return self._change(request, name, drop)

    def touch(self) -> None:
        """Raise the revision for a change that is kept elsewhere, and sweep what has expired."""
        with self._transaction(write=True) as db:
            old = _advance(db) - SCRATCH_SECONDS * 10**6
            db.execute("DELETE FROM models WHERE name LIKE ? AND born < ?", [SCRATCH + "%", old])
            db.execute("DELETE FROM versions WHERE name NOT IN (SELECT name FROM models)")
            db.execute("DELETE FROM requests WHERE at < ?", [time.time() - REQUEST_SECONDS])

    def subscribers(self) -> list[str]:
        with self._transaction() as db:
            return [jid for (jid,) in db.execute("SELECT jid FROM subscribers")]

    def keep_subscribers(self, jids: list[str]) -> None:
        with self._transaction(write=True) as db:
            db.execute("DELETE FROM subscribers")
            db.executemany("INSERT INTO subscribers VALUES (?)", [(jid,) for jid in jids])

    def _change(
        self, request: str, name: str, act: Callable[[sqlite3.Connection], Version]
    ) -> Version:
        with self._transaction(write=True) as db:
            if earlier := _answer(db, request):
                return earlier
            about = msgspec.structs.replace(act(db), revision=_advance(db))
            if db.execute("SELECT 1 FROM versions WHERE name = ?", [name]).fetchone():
                db.execute(
                    "INSERT INTO models VALUES (:name, :version, :now, :now) "
                    "ON CONFLICT (name) DO UPDATE SET current = :version, revision = :now",
                    {"name": name, "version": about.version, "now": about.revision},
                )
            else:
                db.execute("DELETE FROM models WHERE name = ?", [name])
            answer = msgspec.json.encode(about)
            db.execute("INSERT INTO requests VALUES (?, ?, ?)", [request, time.time(), answer])
            return about


def _advance(db: sqlite3.Connection) -> int:
    # Revisions follow the clock, so they still rise after a restore from a backup.
    db.execute("UPDATE state SET revision = max(revision + 1, ?)", [time.time_ns() // 1000])
    return int(db.execute("SELECT revision FROM state").fetchone()[0])


def _answer(db: sqlite3.Connection, request: str) -> Version | None:
    row = db.execute("SELECT answer FROM requests WHERE id = ?", [request]).fetchone()
    return _version(row[0]) if row else None


def _current(db: sqlite3.Connection, name: str) -> int:
    if row := db.execute("SELECT current FROM models WHERE name = ?", [name]).fetchone():
        return int(row[0])
    names = db.execute("SELECT name FROM models WHERE name NOT LIKE ?", [SCRATCH + "%"])
    raise not_found("model", name, [known for (known,) in names])


def _newest(db: sqlite3.Connection, name: str) -> int:
    return db.execute("SELECT max(version) FROM versions WHERE name = ?", [name]).fetchone()[0] or 0


def _fetch(db: sqlite3.Connection, name: str, version: int | None) -> tuple[Version, bytes]:
    current = _current(db, name)
    wanted = current if version is None else version
    newest = _newest(db, name)
    if not 1 <= wanted <= newest:
        raise NotFound(f"{name!r} has no version {version}; it has versions 1 to {newest}")
    query = "SELECT about, file FROM versions WHERE name = ? AND version = ?"
    about, file = db.execute(query, [name, wanted]).fetchone()
    return _version(about), file


def _insert(
    db: sqlite3.Connection, name: str, model: nbcore.Model, origin: str, sites: dict[str, int]
) -> Version:
    current = db.execute("SELECT current FROM models WHERE name = ?", [name]).fetchone()
    about = Version(
        model=name,
        version=_newest(db, name) + 1,
        rows=model.rows,
        classes=model.classes_.tolist(),
        columns=model.schema.kinds,
        target=model.schema.target,
        created=time.time(),
        origin=origin,
        parent=current[0] if current else None,
        sites=sites,
    )
    row = [name, about.version, msgspec.json.encode(about), model.to_bytes()]
    db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", row)
    return about
