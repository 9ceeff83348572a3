"""The sniffer's record of recent messages: bounded, and safe to delete."""

from itertools import groupby
from pathlib import Path

import msgspec

from nbswarm.acl.records import Conversation, Event
from nbswarm.errors import SwarmError
from nbswarm.store.database import Database

FORMAT = 1
MAX_EVENTS = 20_000

_SCHEMA = [
    # Both ends may report a message, and a message may be sent again: it is kept once.
    """CREATE TABLE events (time REAL, conversation TEXT, thread TEXT, sender TEXT, receiver TEXT,
       performative TEXT, action TEXT, size INTEGER,
       UNIQUE (conversation, thread, sender, performative))"""
]


class Traces:
    def __init__(self, path: Path) -> None:
        try:
            database = Database(path, _SCHEMA, FORMAT, durable=False)
        except SwarmError:  # it is not synced, so a power cut can damage it
            path.unlink()
            database = Database(path, _SCHEMA, FORMAT, durable=False)
        self._transaction = database.transaction

    def add(self, events: list[Event]) -> None:
        with self._transaction(write=True) as db:
            db.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET time = min(time, excluded.time)",
                map(msgspec.structs.astuple, events),
            )
            db.execute(
                "DELETE FROM events WHERE rowid <= (SELECT max(rowid) FROM events) - ?",
                [MAX_EVENTS],
            )

    def recent(self, prefix: str, limit: int) -> list[Conversation]:
        """The latest conversations whose ids start with `prefix`, oldest first."""
        with self._transaction() as db:
            rows = db.execute(
                """SELECT events.* FROM events JOIN (
                     SELECT conversation, min(time) AS start FROM events
                     WHERE substr(conversation, 1, ?) = ?
                     GROUP BY conversation ORDER BY start DESC LIMIT ?
                   ) USING (conversation) ORDER BY start, conversation, time""",
                [len(prefix), prefix, limit],
            )
            events = [Event(*row) for row in rows]
        grouped = groupby(events, lambda event: event.conversation)
        return [Conversation(name, list(group)) for name, group in grouped]
