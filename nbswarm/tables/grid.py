"""Rows that name their columns once, where a list of dicts would name them in every row."""

from dataclasses import dataclass
from typing import Any

FEW_ROWS = 8  # up to here, going cell by cell is quicker than going by columns


@dataclass(slots=True)
class Grid:
    keys: list[str]
    rows: Any  # lists of cells, or a 2-D array of numbers

    def __len__(self) -> int:
        return len(self.rows)
