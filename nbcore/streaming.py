"""Learning from batches of rows that hold their labels, with one batch in memory at a time."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from nbcore.errors import InputError, suggestion
from nbcore.labels import Labels, read_labels
from nbcore.model import Model, NaiveBayes, NBTree, with_choices
from nbcore.options import Options
from nbcore.sampling import Sampler
from nbcore.schema import Schema
from nbcore.summary import merge_all, summarise
from nbcore.table import ColumnTable, Table

if TYPE_CHECKING:
    import polars as pl

Batches: TypeAlias = Iterable["pl.DataFrame"]


def learn(batches: Batches, schema: Schema, options: Options) -> Model:
    """A model of all the rows, in one pass; `tune` and `tree` first take a sample in another."""
    if options.tune or options.tree:
        if isinstance(batches, Iterator):
            raise InputError("tune and tree read the batches twice, so they can't be an iterator")
        schema = chosen_schema(batches, schema, options)
    kind = NBTree if options.tree else NaiveBayes
    model = learn_more(kind.from_schema(schema, options), batches)
    if not model.rows:
        raise InputError("there is nothing to learn from: the data has no rows")
    model._state.rule.check(model.classes_, model.class_count_)
    return model


def chosen_schema(batches: Batches, schema: Schema, options: Options) -> Schema:
    """The schema, tuned or with a tree, from a sample across all the batches."""
    options.check()
    schema.check()
    if schema.tuning or schema.tree:
        raise InputError("this schema is tuned or has a tree already: start from infer_schema's")
    sampler = Sampler(schema, options.seed)
    for batch in batches:
        read_batch(schema, batch.head(1))  # names a missing target
        sampler.add(batch)
    if sampler.frame is None:
        raise InputError("there is nothing to learn from: the data has no rows")
    return with_choices(schema, options, *read_batch(schema, sampler.frame))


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
