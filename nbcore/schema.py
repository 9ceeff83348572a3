"""The choices that are fixed before counting, so that statistics of different rows add up."""

import math
from itertools import pairwise

import msgspec

from nbcore.errors import InputError, brief
from nbcore.limits import MAX_COLUMNS, within
from nbcore.options import KINDS, MAX_BINS, MAX_NGRAMS


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one column is read."""

    name: str
    kind: str
    fold: bool = True  # categorical: whether values that differ only by case are one
    edges: tuple[float, ...] = ()  # binned: where each later bin starts; kernel: the grid
    ngrams: int = 1  # text
    presence: bool = False  # text

    def check(self) -> None:
        edges = self.edges
        if not (
            self.kind in KINDS
            and 1 <= self.ngrams <= MAX_NGRAMS
            and (2 if self.kind == "kernel" else 0) <= len(edges) <= MAX_BINS
            and all(map(math.isfinite, edges))
            and all(low < high for low, high in pairwise(edges))
        ):
            raise InputError(f"the schema of column {self.name!r} is invalid: {brief(self)}")


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The feature columns in training order, the target's name, and what inference remarked."""

    columns: tuple[Column, ...]
    target: str | None = None
    notes: list[str] = []

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, ignored columns included."""
        return {column.name: column.kind for column in self.columns}

    def check(self) -> None:
        """Raise InputError for a schema that no model can follow."""
        within(len(self.columns), MAX_COLUMNS, "columns")
        names = self.kinds
        if len(names) < len(self.columns) or self.target in names:
            raise InputError("the schema names a column twice")
        for column in self.columns:
            column.check()

    def check_same(self, other: "Schema") -> None:
        """Raise InputError, naming the column, unless statistics under the two can merge."""
        if self.columns == other.columns:
            return
        for name in sorted(self.kinds.keys() ^ other.kinds.keys()):
            raise InputError(f"can't merge: only one of the models has the column {name!r}")
        for ours, theirs in zip(self.columns, other.columns, strict=True):
            if ours.name != theirs.name:
                raise InputError(f"can't merge: the column {ours.name!r} is in different places")
            for field in Column.__struct_fields__:
                first, second = getattr(ours, field), getattr(theirs, field)
                if first != second:
                    raise InputError(
                        f"can't merge: column {ours.name!r} has {field} {brief(first)} in one "
                        f"model and {brief(second)} in the other; start both from one blank()"
                    )
