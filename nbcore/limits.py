"""The sizes past which a model is refused, before it can fill the memory."""

from nbcore.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 1_000_000
MAX_VOCABULARY = 5_000_000
MAX_CELLS = 250_000_000
MAX_TUNED = 200_000  # columns times classes


def within(count: int, limit: int, what: str) -> None:
    """Raise InputError if there are too many of something."""
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, where the limit is {limit:,}")


def within_cells(classes: int, width: int) -> None:
    """Raise InputError if a table of statistics would be too large."""
    within(classes * width, MAX_CELLS, "statistics (classes times columns, categories or words)")
