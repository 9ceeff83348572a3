"""Cross-validation for the price of one fit and one prediction: each fold is counted once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from nbcore.errors import InputError
from nbcore.families import families_of
from nbcore.folds import FOLD, check_folds
from nbcore.holdout import all_but_each
from nbcore.inference import infer_schema
from nbcore.metrics import Tally, add_rows
from nbcore.model import NaiveBayes
from nbcore.options import Options
from nbcore.profiles import Profile, profile
from nbcore.reports import Evaluation
from nbcore.schema import Schema
from nbcore.streaming import Batches, chosen_schema, learn_more, read_batch
from nbcore.summary import Accumulator, Summary, summarise

if TYPE_CHECKING:
    import polars as pl

_GRIDDED = ("binned", "kernel")  # kinds whose schema is learned from the rows' values


def cross_validate(
    batches: Batches, schema: Schema, options: Options, folds: int, alphas: Sequence[float]
) -> list[Evaluation]:
    """One evaluation for each alpha, of all rows, each scored by a model of the other folds.

    It reads the batches twice, and once more if there are bin edges or grids to fit to each fold.
    With `tune` or `tree`, each fold makes its own choices, which takes two more readings a fold.
    """
    check_folds(folds)
    options.check()
    if options.tune and len(alphas) > 1:
        raise InputError(
            "tune chooses the smoothing, so it can't compare alphas: give one to fix it, or none"
        )
    blank = NaiveBayes.from_schema(schema, msgspec.structs.replace(options, tune=False, tree=False))
    for alpha in alphas:
        blank.with_options(alpha=alpha)
    schemas = _fold_schemas(batches, schema, options, folds)
    if options.tune or options.tree:
        if len(alphas) == 1:
            options = msgspec.structs.replace(options, alpha=alphas[0])
        chosen = [_chosen(batches, fold, own, options) for fold, own in enumerate(schemas)]
        schemas, summaries = [m.schema for m in chosen], [m._summary for m in chosen]
    else:
        summaries = _training_summaries(batches, schemas)
    everything = Summary.blank([])
    for summary in summaries:
        everything = everything.merge(replace(summary, families=[], stats=[]))
    if not everything.rows:
        raise InputError("there is nothing to evaluate: the data has no rows")
    classes = everything.classes.tolist()
    blank._state.rule.check(everything.classes, everything.totals)
    if isinstance(options.class_prior, list):
        # By name, the priors still fit a fold that lacks a class.
        by_name = dict(zip(map(str, classes), options.class_prior, strict=True))
        options = msgspec.structs.replace(options, class_prior=by_name)

    models = []
    for own, summary in zip(schemas, summaries, strict=True):
        model = NaiveBayes.from_schema(own, options)._with(summary)
        models.append([model.with_options(alpha=alpha) for alpha in alphas])
    totals = [Tally(float(alpha), classes) for alpha in alphas]
    for fold, part in _parts(batches, folds):
        if not summaries[fold].rows:
            raise InputError("there are too few rows to cross-validate: all are in one fold")
        rows = read_batch(schema, part)
        totals = [add_rows(t, model, *rows) for t, model in zip(totals, models[fold], strict=True)]
    return [total.evaluation() for total in totals]


def _folds_of(batch: "pl.DataFrame") -> "pl.Series":
    if FOLD not in batch.columns:
        raise InputError(f"the rows lack the column {FOLD!r}, which FoldDealer makes")
    return batch[FOLD]


def _parts(batches: Batches, folds: int) -> Iterator[tuple[int, "pl.DataFrame"]]:
    for batch in batches:
        _folds_of(batch)
        for (fold,), part in batch.partition_by(FOLD, as_dict=True).items():
            if fold not in range(folds):
                raise InputError(f"column {FOLD!r} holds {fold!r}, but there are {folds} folds")
            yield int(fold), part


def _chosen(batches: Batches, fold: int, schema: Schema, options: Options) -> NaiveBayes:
    """A tuned model or a tree that has seen nothing of one fold."""

    def others() -> Iterator["pl.DataFrame"]:
        for batch in batches:
            yield batch.filter(_folds_of(batch) != fold)

    if not any(batch.height for batch in others()):
        raise InputError("there are too few rows to cross-validate: all are in one fold")
    schema = chosen_schema(others(), schema, options)
    return learn_more(NaiveBayes.from_schema(schema, options), others())


def _fold_schemas(batches: Batches, schema: Schema, options: Options, folds: int) -> list[Schema]:
    """The schema, with edges and grids from each fold's training rows alone."""
    kinds = {name: kind for name, kind in schema.kinds.items() if kind in _GRIDDED}
    if not kinds:
        return [schema] * folds
    profiles = [profile({name: [] for name in kinds})] * folds
    for fold, part in _parts(batches, folds):
        present = [name for name in kinds if name in part.columns]
        profiles[fold] = profiles[fold].merge(profile(part.select(present)))
    schemas = []
    for training in all_but_each(profiles, Profile()):
        fitted = infer_schema(training, msgspec.structs.replace(options, columns=kinds))
        own = {column.name: column for column in fitted.columns}
        columns = tuple(own.get(column.name, column) for column in schema.columns)
        schemas.append(msgspec.structs.replace(schema, columns=columns))
    return schemas


def _training_summaries(batches: Batches, schemas: list[Schema]) -> list[Summary]:
    """For each fold, the summary of the others. Only gridded columns are counted for each anew."""
    families = [families_of(schema) for schema in schemas]
    shared = [family for family in families[0] if family.kind not in _GRIDDED]
    gridded = [[family for family in own if family.kind in _GRIDDED] for own in families]
    held_out = [Accumulator(shared) for _ in schemas]
    training = [Accumulator(own) for own in gridded]
    for fold, part in _parts(batches, len(schemas)):
        rows = read_batch(schemas[0], part)
        held_out[fold].add(summarise(shared, *rows))
        for other, own in enumerate(gridded):
            if own and other != fold:
                training[other].add(summarise(own, *rows))

    summaries = []
    rests = all_but_each([part.total() for part in held_out], Summary.blank(shared))
    for own, rest, on_grid in zip(families, rests, training, strict=True):
        common, apart = iter(rest.stats), iter(on_grid.total().stats)
        stats = [next(apart if family.kind in _GRIDDED else common) for family in own]
        summaries.append(replace(rest, families=own, stats=stats))
    return summaries
