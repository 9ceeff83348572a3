"""Batches of rows as bytes, for the network and for the disk."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

import numpy as np
import polars as pl
import zstandard
from polars.exceptions import PanicException, PolarsError

from nbswarm.errors import BadInput
from nbswarm.tables.limits import MAX_LOADED_BYTES
from nbswarm.tables.source import repeats

_WORTH_NARROWING = 1000  # rows
_MOST_DECIMALS = 6


def encode_frame(frame: pl.DataFrame) -> bytes:
    """An Arrow IPC stream in one Zstandard frame, whose checksum shows any damage.

    Columns are first narrowed without loss, which halves the bytes and leaves the compressor a
    tenth of the work. A column's name starts with how to widen it again.
    """
    narrowed = [(*_narrow(column), column.name) for column in frame]
    arrow = io.BytesIO()
    pl.DataFrame({f"{how}:{name}": cells for how, cells, name in narrowed}).write_ipc_stream(
        arrow,
        compat_level=pl.CompatLevel.oldest(),  # its strings are half the size
    )
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(arrow.getbuffer())


def decode_frame(data: bytes) -> pl.DataFrame:
    try:
        if not 0 < zstandard.frame_content_size(data) <= MAX_LOADED_BYTES:
            raise ValueError
        return pl.DataFrame(list(map(_widen, pl.read_ipc_stream(zstandard.decompress(data)))))
    except (zstandard.ZstdError, PolarsError, PanicException, OSError, ValueError, TypeError):
        raise BadInput("a batch of rows is damaged") from None


def _narrow(cells: pl.Series) -> tuple[str, pl.Series]:
    if len(cells) < _WORTH_NARROWING:
        return "", cells
    if cells.dtype == pl.Int64:
        return "int", cells.shrink_dtype()
    if cells.dtype == pl.String and repeats(cells):
        return "words", cells.cast(pl.Enum(cells.unique(maintain_order=True).drop_nulls()))
    if cells.dtype == pl.Float64:
        # Measurements are written with few decimals: 5.13 travels as 513.
        numbers = (cells.fill_null(0) if cells.has_nulls() else cells).to_numpy()
        for decimals in range(_MOST_DECIMALS + 1):
            if (
                _scaled(numbers[:100], decimals) is not None
                and (whole := _scaled(numbers, decimals)) is not None
            ):
                return str(decimals), _with_nulls_of(cells, whole)
    return "", cells


def _scaled(numbers: np.ndarray, decimals: int) -> np.ndarray | None:
    with np.errstate(all="ignore"):
        whole: np.ndarray = np.rint(numbers * 10.0**decimals).astype(np.int32)
    return whole if np.array_equal(whole / 10.0**decimals, numbers) else None


def _widen(cells: pl.Series) -> pl.Series:
    how, name = cells.name.split(":", 1)
    if how in ("int", "words"):
        cells = cells.cast(pl.Int64 if how == "int" else pl.String)
    elif how:
        # In numpy, since polars multiplies by the reciprocal, which is not exact.
        cells = _with_nulls_of(cells, cells.to_numpy() / 10.0 ** min(int(how), _MOST_DECIMALS))
    return cells.alias(name)


def _with_nulls_of(cells: pl.Series, numbers: np.ndarray) -> pl.Series:
    values = pl.Series(numbers)
    return values.set(cells.is_null(), None) if cells.has_nulls() else values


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
