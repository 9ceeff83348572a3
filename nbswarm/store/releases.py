"""A site's log of what it has released: a line of JSON each, which counts and never quotes."""

import os
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec
from msgspec import Struct

from nbcore.privacy import Withheld
from nbswarm.home import Home


class Release(Struct, kw_only=True):
    format: int = 1
    time: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    to: str
    conversation: str
    dataset: str
    released: str  # which step's answer
    bytes: int
    rows: int
    min_count: int
    withheld: Withheld


class ReleaseLog:
    def __init__(self, home: Home, site: str) -> None:
        self.path = home.folder("releases") / f"{quote(site, safe='')[:200]}.jsonl"

    def add(self, release: Release) -> None:
        """On disk before it returns, so that nothing leaves unrecorded."""
        self.path.touch(mode=0o600)
        with self.path.open("ab") as file:
            file.write(msgspec.json.encode(release) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> list[Release]:
        lines = self.path.read_bytes() if self.path.exists() else b""
        return msgspec.json.Decoder(Release).decode_lines(lines)
