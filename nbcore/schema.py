"""The choices that are fixed before counting, so that statistics of different rows add up."""

import math
from itertools import pairwise

import msgspec

from nbcore.errors import InputError, brief
from nbcore.limits import MAX_COLUMNS, within
from nbcore.options import KINDS, MAX_BINS, MAX_NGRAMS

WORD_TREATMENTS = ("counts", "presence", "tf-idf")
MAX_WEIGHT = 100.0
MAX_DEPTH = 3  # splits on the way to a leaf
MAX_NODES = 40


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one column is read."""

    name: str
    kind: str
    fold: bool = True  # categorical: whether values that differ only by case are one
    edges: tuple[float, ...] = ()  # binned: where each later bin starts; kernel: the grid
    ngrams: int = 1  # text
    presence: bool = False  # text
    # The rest is chosen by tuning.
    weight: float = 1.0
    alpha: float | None = None
    transform: tuple[float, float] | None = None  # gaussian: origin and scale of an asinh
    words: str | None = None  # text: one of WORD_TREATMENTS
    complement: bool = False  # text
    second: "Column | None" = None  # the same numbers in bins, with a weight of their own
    echoes: str | None = None  # if it was played down as redundant: the column that it repeats

    def check(self) -> None:
        edges, second = self.edges, self.second
        origin, scale = self.transform or (0.0, 1.0)
        if not (
            self.kind in KINDS
            and 1 <= self.ngrams <= MAX_NGRAMS
            and (2 if self.kind == "kernel" else 0) <= len(edges) <= MAX_BINS
            and all(map(math.isfinite, edges))
            and all(low < high for low, high in pairwise(edges))
            and 0 <= self.weight <= MAX_WEIGHT
            and (self.alpha is None or 0 < self.alpha < 1e100)
            and math.isfinite(origin)
            and 0 < scale < math.inf
            and (self.transform is None or self.kind == "gaussian")
            and (self.words is None or (self.kind == "text" and self.words in WORD_TREATMENTS))
            and (second is None or self.kind in ("gaussian", "kernel"))
            and (second is None or (second.kind == "binned" and second.second is None))
        ):
            raise InputError(f"the schema of column {self.name!r} is invalid: {brief(self)}")
        if second:
            second.check()


class Tuning(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What tuning chose beyond the columns' own choices."""

    rows: int  # that it went by; 0 if they were too few, and the model is plain
    offsets: dict[str, float] = {}  # the calibration, by class; a later class has none
    by_column: bool = True  # false if the rows justify only one weight for all


class Node(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A leaf, or a split of the column at `place`: by `values`, or else at `threshold`."""

    place: int = 0
    threshold: float = 0.0
    values: tuple[str, ...] = ()
    children: tuple["Node", ...] = ()

    def size(self, columns: tuple[Column, ...], depth: int = 0) -> int:
        """The number of nodes, after checking that these columns can be split so."""
        kind = columns[self.place].kind if 0 <= self.place < len(columns) else "ignore"
        if self.children and not (
            depth < MAX_DEPTH
            and kind not in ("text", "ignore")
            and bool(self.values) == (kind == "categorical")
            and len(self.children) == (len(self.values) or 2)
            and math.isfinite(self.threshold)
        ):
            raise InputError("the schema's tree is invalid")
        return 1 + sum(child.size(columns, depth + 1) for child in self.children)


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The feature columns in training order, the target's name, and what inference remarked."""

    columns: tuple[Column, ...]
    target: str | None = None
    notes: list[str] = []
    tuning: Tuning | None = None
    tree: Node | None = None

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
        if self.tree:
            within(self.tree.size(self.columns), MAX_NODES, "nodes in the tree")
        if self.tuning and not all(abs(value) < 1e6 for value in self.tuning.offsets.values()):
            raise InputError("the schema's calibration is invalid")

    def check_same(self, other: "Schema") -> None:
        """Raise InputError, naming the column, unless statistics under the two can merge."""
        if (self.tuning, self.tree) != (other.tuning, other.tree):
            raise InputError(
                "can't merge: the models were not tuned, or their trees not grown, together; "
                "start both from one blank()"
            )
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
