"""Learning from batches of rows that hold their labels, with one batch in memory at a time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from nbcore.errors import InputError, suggestion
from nbcore.labels import Labels, read_labels
from nbcore.model import Model, NaiveBayes
from nbcore.options import Options
from nbcore.schema import Schema
from nbcore.summary import merge_all, summarise
from nbcore.table import ColumnTable, Table

if TYPE_CHECKING:
    import polars as pl

Batches: TypeAlias = Iterable["pl.DataFrame"]


def learn(batches: Batches, schema: Schema, options: Options) -> Model:
    """A model of all the rows, in one pass."""
    model = learn_more(NaiveBayes.from_schema(schema, options), batches)
    if not model.rows:
        raise InputError("there is nothing to learn from: the data has no rows")
    model._state.rule.check(model.classes_, model.class_count_)
    return model


def learn_more(model: Model, batches: Batches) -> Model:
    """A new model that has learned these rows too, in one pass."""
    known = model._summary
    parts = (summarise(known.families, *read_batch(model.schema, batch)) for batch in batches)
    return model._with(known.merge(merge_all(known.families, parts)))


def read_batch(schema: Schema, batch: "pl.DataFrame") -> tuple[Table, Labels]:
    """A batch's features in the schema's order, absent ones as missing, and its labels."""
    columns = {series.name: series for series in batch.get_columns()}
    if schema.target is None:
        raise InputError("the model has no target column, so it can't find the labels in a table")
    if schema.target not in columns:
        raise InputError(
            f"the rows lack the target column {schema.target!r}{suggestion(schema.target, columns)}"
        )
    names = list(schema.kinds)
    table = ColumnTable([columns.get(name) for name in names], batch.height, names)
    return table, read_labels(columns[schema.target], f"the target column {schema.target!r}")
