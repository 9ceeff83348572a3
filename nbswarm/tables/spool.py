"""Batches of rows as bytes, for the network and for the disk."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

import polars as pl
import zstandard

from nbswarm.errors import BadInput
from nbswarm.tables.limits import MAX_LOADED_BYTES


def encode_frame(frame: pl.DataFrame) -> bytes:
    """An Arrow IPC stream in one Zstandard frame, whose checksum shows any damage."""
    arrow = io.BytesIO()
    # The older string layout takes half the bytes of polars' own.
    frame.write_ipc_stream(arrow, compat_level=pl.CompatLevel.oldest())
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(arrow.getbuffer())


def decode_frame(data: bytes) -> pl.DataFrame:
    try:
        if not 0 < zstandard.frame_content_size(data) <= MAX_LOADED_BYTES:
            raise BadInput("a batch of rows is empty or too large")
        return pl.read_ipc_stream(zstandard.decompress(data))
    except (zstandard.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise BadInput("a batch of rows is damaged") from None


class Spool:
    """Blobs kept in a nameless file, which the system removes even if the process is killed."""

    def __init__(self, scratch: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._spans: list[tuple[int, int]] = []
        self._lock = Lock()  # readers on several threads share the file's position

    def append(self, blob: bytes) -> None:
        with self._lock:
            start = self._file.seek(0, io.SEEK_END)
            self._spans.append((start, self._file.write(blob)))

    def __iter__(self) -> Iterator[bytes]:
        for start, size in self._spans:
            with self._lock:
                self._file.seek(start)
                blob = self._file.read(size)
            yield blob

    def clear(self) -> None:
        with self._lock:
            self._spans.clear()
            self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
