"""How much a table may hold, and how much of it is in memory at once."""

from nbswarm.errors import TooLarge

MAX_FILE_BYTES = 4 << 30  # also after gunzip
MAX_LOADED_BYTES = 512 << 20  # Excel and JSON, which can't be read a piece at a time
MAX_ROW_BYTES = 16 << 20
MAX_COLUMNS = 20_000
MAX_CLASSES = 10_000
MAX_FILES = 1_000_000  # in an archive
MAX_EMPTY_CELLS = 20_000_000  # between the filled cells of a sheet

FIRST_BLOCK_BYTES = 1 << 19  # the layout and the decimal mark are judged on this much
BLOCK_BYTES = 4 << 20
WIDE_BLOCK_BYTES = 32 << 20
BATCH_CELLS = 1 << 19


def check_size(name: str, size: int, *, loaded_whole: bool = False) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(
            f"{name} holds more than {MAX_FILE_BYTES >> 30} GiB; "
            "split it, train on one part and update with the others"
        )
    if loaded_whole and size > MAX_LOADED_BYTES:
        raise TooLarge(
            f"{name} holds more than {MAX_LOADED_BYTES >> 20} MiB, the limit for Excel and JSON; "
            "save it as CSV, Parquet or JSON Lines (.jsonl)"
        )


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 8), 256)
