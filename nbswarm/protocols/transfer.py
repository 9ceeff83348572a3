"""Blobs of any size, as numbered and checksummed chunks that each fit in a stanza.

1. The receiver pulls each chunk by number, at most WINDOW beyond those it has taken. Each pull
   acknowledges what it has taken, and the sender forgets that. This is the back-pressure.
2. A lost or damaged chunk is pulled again.
3. The sender says how many chunks there are in all. Nothing else ends a stream, so a part is
   never taken for the whole.
"""

from zlib import crc32

from nbswarm.acl.content import MAX_CONTENT
from nbswarm.acl.signals import Chunk
from nbswarm.errors import NotUnderstood, TooLarge

CHUNK_BYTES = 138 * 1024  # 184 KiB in base64
WINDOW = 8


class Outbox:
    def __init__(self, *, keep: bool = False) -> None:
        self.known = 0
        self.finished = False
        self._keep = keep  # for content that a restarted receiver may pull again
        self._have = 0
        self._pieces: dict[int, tuple[bytes, bool]] = {}

    def add(self, blob: bytes) -> None:
        for start in range(0, max(len(blob), 1), CHUNK_BYTES):
            end = start + CHUNK_BYTES
            self._pieces[self.known] = blob[start:end], end >= len(blob)
            self.known += 1

    def pulled(self, number: int, have: int) -> None:
        if number >= have + WINDOW or have > self.known:
            raise NotUnderstood(f"chunk {number} is beyond the window")
        while self._have < have and not self._keep:
            del self._pieces[self._have]
            self._have += 1

    def can_answer(self, number: int) -> bool:
        return number < self.known or self.finished

    def chunk(self, number: int) -> Chunk:
        """The chunk; past the end, an empty one that tells where the end is."""
        if number < self._have:
            raise NotUnderstood(f"chunk {number} was acknowledged")
        data, last = self._pieces.get(number, (b"", False))
        return Chunk(number, data, crc32(data), last, self.known, self.finished)


class Inbox:
    def __init__(self, chunks: int = 0) -> None:
        self.have = 0
        self._known, self._finished = chunks, chunks > 0
        self._asked = 0
        self._early: dict[int, Chunk] = {}
        self._parts: list[bytes] = []

    @property
    def complete(self) -> bool:
        return self._finished and self.have >= self._known

    def to_pull(self) -> range:
        """The chunks to ask for now; each is named once."""
        end = min(self.have + WINDOW, self._known + (0 if self._finished else 1))
        wanted = range(self._asked, max(end, self._asked))
        self._asked = wanted.stop
        return wanted

    def receive(self, chunk: Chunk) -> bool:
        """Take a chunk. False means that it is damaged, and is to be pulled again."""
        if crc32(chunk.data) != chunk.crc:
            return False
        self._known = max(self._known, chunk.known)
        self._finished |= chunk.finished
        if self.have <= chunk.number < chunk.known:
            self._early[chunk.number] = chunk
        return True

    def blobs(self) -> list[bytes]:
        """The blobs that are now whole, in order."""
        whole = []
        while chunk := self._early.pop(self.have, None):
            self.have += 1
            self._parts.append(chunk.data)
            if len(self._parts) * CHUNK_BYTES > MAX_CONTENT:
                raise TooLarge(f"content is limited to {MAX_CONTENT // 2**20} MiB")
            if chunk.last:
                whole.append(b"".join(self._parts))
                self._parts = []
        return whole
