"""What a caller tells the reader, and what the reader tells back. All of it travels in messages."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Label = str | int | float | bool

NUMBER_KINDS = frozenset(
    {"gaussian", "kernel", "binned", "poisson", "bernoulli", "multinomial", "complement"}
)
KINDS = NUMBER_KINDS | {"categorical", "text", "ignore"}


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is a command-line flag that settles one thing a file can leave open."""

    header: Annotated[
        bool | None, Meta(description="Whether the first row names the columns (default: detect)")
    ] = None
    skip_rows: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="Lines above the table to skip (default: detect)"),
    ] = None
    delimiter: Annotated[
        str | None,
        Meta(description="One character, or 'tab', 'space' or 'none' (default: detect)"),
    ] = None
    quotes: Annotated[
        Literal["double", "single", "none"], Meta(description="The quotes around a text cell")
    ] = "double"
    decimal: Annotated[
        Literal["auto", "point", "comma"], Meta(description="The decimal mark in numbers")
    ] = "auto"
    encoding: Annotated[
        str | None, Meta(description="The text encoding, such as cp1252 (default: detect)")
    ] = None
    sheet: Annotated[
        str | None, Meta(description="The Excel sheet, by name or position (default: the largest)")
    ] = None
    missing: Annotated[list[str], Meta(description="Another value that means 'missing'")] = []
    not_missing: Annotated[
        list[str], Meta(description="A value such as NA or ? that is a real category")
    ] = []
    ragged: Annotated[
        Literal["error", "skip", "pad"],
        Meta(description="Rows with too few or too many cells: stop, skip them, or pad short ones"),
    ] = "error"
    total_row: Annotated[
        Literal["error", "drop", "keep"],
        Meta(description="A last row that looks like a total: stop, drop it or keep it"),
    ] = "error"
    force_target: Annotated[
        bool, Meta(description="Accept a target that looks like a measurement or an identifier")
    ] = False
    trim_labels: Annotated[bool, Meta(description="Drop a full stop at the end of labels")] = False
    allow_new_labels: Annotated[
        bool, Meta(description="Accept labels that the model has never seen")
    ] = False


class Expect(Struct, frozen=True):
    """The trained model that a file has to fit."""

    kinds: dict[str, str]  # feature columns in training order, ignored ones included
    target: str | None = None
    classes: list[Label] = []
    closed: bool = False  # a test file: labels outside `classes` are errors


class TableInfo(Struct):
    columns: list[str]  # as in every batch, so with the target
    target: str | None
    rows: int
    unlabelled: int
    kinds: dict[str, str]  # only those that the user, the file or the model fixed
    notes: list[str]
