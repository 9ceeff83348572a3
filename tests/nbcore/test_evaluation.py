"""Folds, cross-validation and scores, beside scikit-learn's metrics."""

import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from nbcore import FOLD, FoldDealer, InputError, Options, cross_validate, tally
from tests.nbcore.samples import OPTIONS, blank, close, learned, mixed, through_json


def dealt(frame, folds):
    return frame.with_columns(FoldDealer(folds, 0).deal(frame["y"]))


def test_folds_are_stratified_seeded_and_blind_to_batches():
    frame = dealt(mixed(500), 7)
    sizes = frame.group_by("y", FOLD).len().group_by("y").agg("len")["len"]
    assert all(len(own) == 7 and own.max() - own.min() <= 1 for own in sizes)
    dealer = FoldDealer(7, 0)
    assert pl.concat(dealer.deal(part["y"]) for part in frame.iter_slices(33)).equals(frame[FOLD])
    assert not FoldDealer(7, 1).deal(frame["y"]).equals(frame[FOLD])


@pytest.mark.parametrize("gap", [1, 7])
def test_scores_equal_scikit_learns(gap):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    frame = pl.DataFrame({"x": rng.normal(gap * y), "z": rng.normal(gap * y), "y": y})
    model = learned(frame, Options())
    y = np.where(rng.random(2000) < 0.1, 1 - y, y)
    frame = frame.with_columns(y=y)
    parts = (through_json(tally(model, part.iter_slices(300))) for part in frame.iter_slices(1000))
    scores = through_json(next(parts).merge(next(parts)).evaluation())
    shares, predicted = model.predict_proba(frame), model.predict(frame)
    assert (shares == 1).any() == (gap == 7)
    close(scores.auc, metrics.roc_auc_score(y, shares[:, 1]))
    close(scores.log_loss, metrics.log_loss(y, shares))
    close(
        [scores.accuracy, scores.baseline], [np.mean(y == predicted), np.bincount(y).max() / 2000]
    )
    assert scores.confusion == metrics.confusion_matrix(y, predicted).tolist()
    by_class = scores.precision, scores.recall, scores.f1, scores.support
    close(by_class, metrics.precision_recall_fscore_support(y, predicted))
    sure, top = shares.max(axis=1) >= 0.9, scores.calibration[-1]
    expected = sure.sum(), shares.max(axis=1)[sure].mean(), np.mean((y == predicted)[sure])
    close([top.count, top.confidence, top.accuracy], expected)


def test_the_auc_of_many_rows_takes_bounded_room():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300_000)
    frame = pl.DataFrame({"x": rng.normal(y), "y": y})
    model = learned(frame[:1000], Options())
    totals = tally(model, frame.iter_slices(100_000))
    assert all(len(scores.counts) <= 65_536 for scores in totals.scores)
    close(totals.evaluation().auc, metrics.roc_auc_score(y, model.predict_proba(frame)[:, 1]), 1e-5)


def test_a_label_that_the_model_lacks_is_wrong():
    frame = mixed()
    scores = tally(learned(frame.filter(pl.col("y") != "a")), [frame]).evaluation()
    assert (scores.classes, scores.recall[0], scores.auc) == (["a", "b", "c"], 0, None)


def test_cross_validation_equals_training_from_nothing_on_each_fold():
    frame = mixed(150)
    frame = dealt(pl.concat([frame[:1].with_columns(y=pl.lit("alone")), frame]), 3)
    schema = blank(frame.drop(FOLD)).schema
    found = cross_validate(list(frame.iter_slices(40)), schema, OPTIONS, 3, [0.1, 2])
    for scores, alpha in zip(found, [0.1, 2], strict=True):
        options, totals = msgspec.structs.replace(OPTIONS, alpha=alpha), []
        for fold in range(3):
            model = learned(frame.filter(pl.col(FOLD) != fold).drop(FOLD), options)
            totals.append(tally(model, [frame.filter(pl.col(FOLD) == fold)]))
        expected = totals[0].merge(totals[1]).merge(totals[2]).evaluation()
        assert (scores.alpha, scores.confusion) == (alpha, expected.confusion)
        close(scores.log_loss, expected.log_loss)


def test_a_listed_prior_fits_a_fold_that_lacks_a_class():
    frame = pl.DataFrame({"c": list("uuuuuuv"), "y": list("aaaaaab")})
    options = Options(class_prior=[0.5, 0.5])
    (scores,) = cross_validate([dealt(frame, 3)], blank(frame, options).schema, options, 3, [1])
    assert scores.confusion == [[6, 0], [1, 0]]


def test_what_cannot_be_evaluated_is_refused():
    frame = mixed()
    schema = blank(frame).schema
    for batches, message in ([frame], "lack the column"), ([dealt(frame[:1], 2)], "too few rows"):
        with pytest.raises(InputError, match=message):
            cross_validate(batches, schema, OPTIONS, 2, [1])
    with pytest.raises(InputError, match="folds must be"):
        FoldDealer(1, 0)
