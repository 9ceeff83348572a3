"""Totals of a model's answers on labelled rows, which merge, and the scores that follow."""

from collections import Counter

import msgspec
import numpy as np

from nbcore.arrays import Array, Floats, Ints, log, ratio, spans
from nbcore.errors import InputError
from nbcore.histogram import Histogram
from nbcore.labels import Labels, class_array, joint_classes
from nbcore.model import Model
from nbcore.reports import CalibrationBin, Evaluation, Label
from nbcore.streaming import Batches, read_batch
from nbcore.table import Table

CALIBRATION_BINS = 10
SCORE_BUCKETS = 65_536  # for each class; the AUC is exact up to this many different scores
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as scikit-learn clips the log loss


class Tally(msgspec.Struct, frozen=True):
    """Totals whose size doesn't grow with the rows."""

    alpha: float
    classes: list[Label]
    outcomes: list[tuple[int, int, int]] = []  # a true class, a predicted one, and how many rows
    loss: float = 0.0
    calibration: list[tuple[int, int, float]] = []  # by bin: rows, right ones, summed confidence
    scores: list[Histogram] = []  # of two classes, by true class: the log odds of the second

    @property
    def rows(self) -> int:
        return sum(count for _, _, count in self.outcomes)

    def merge(self, other: "Tally") -> "Tally":
        classes = joint_classes(class_array(self.classes), class_array(other.classes)).tolist()
        places = {label: place for place, label in enumerate(classes)}
        counts: Counter[tuple[int, int]] = Counter()
        for part in self, other:
            for true, predicted, count in part.outcomes:
                counts[places[part.classes[true]], places[part.classes[predicted]]] += count
        outcomes = [(*pair, count) for pair, count in sorted(counts.items())]
        calibration, scores = self.calibration or other.calibration, self.scores or other.scores
        if self.outcomes and other.outcomes:
            bins = zip(self.calibration, other.calibration, strict=True)
            calibration = [(a[0] + b[0], a[1] + b[1], a[2] + b[2]) for a, b in bins]
            pairs = zip(self.scores, other.scores, strict=False)
            scores = [ours.merge(theirs, SCORE_BUCKETS) for ours, theirs in pairs]
        scores = scores if len(classes) == 2 else []
        return Tally(self.alpha, classes, outcomes, self.loss + other.loss, calibration, scores)

    def evaluation(self) -> Evaluation:
        rows = self.rows
        if not rows:
            raise InputError("there is nothing to evaluate: the data has no rows")
        confusion = np.zeros((len(self.classes), len(self.classes)), np.int64)
        for true, predicted, count in self.outcomes:
            confusion[true, predicted] = count
        right, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        return Evaluation(
            alpha=self.alpha,
            rows=rows,
            classes=self.classes,
            accuracy=float(right.sum() / rows),
            baseline=float(support.max() / rows),
            log_loss=self.loss / rows,
            confusion=confusion.tolist(),
            precision=ratio(right, claimed).tolist(),
            recall=ratio(right, support).tolist(),
            f1=ratio(2 * right, support + claimed).tolist(),
            support=support.tolist(),
            auc=_auc(*self.scores) if self.scores and support.all() else None,
            calibration=[
                CalibrationBin(
                    at / CALIBRATION_BINS, (at + 1) / CALIBRATION_BINS, sure / n, hits / n, n
                )
                for at, (n, hits, sure) in enumerate(self.calibration)
                if n
            ],
        )


def tally(model: Model, batches: Batches) -> Tally:
    """The totals of a model's answers. A label that the model lacks counts as a wrong answer."""
    total = Tally(model.options.alpha, model.classes_.tolist())
    for batch in batches:
        total = add_rows(total, model, *read_batch(model.schema, batch))
    return total


def add_rows(total: Tally, model: Model, table: Table, labels: Labels) -> Tally:
    classes = joint_classes(class_array(total.classes), labels.classes)
    known = np.searchsorted(classes, model.classes_)
    for rows in spans(0, table.rows, max(1, 2**22 // len(classes))):
        shares = np.zeros((rows.stop - rows.start, len(classes)))
        shares[:, known] = model.predict_proba(table.span(rows))
        truth = np.searchsorted(classes, labels.classes)[labels.codes[rows]]
        total = total.merge(_tally(total.alpha, classes, shares, truth))
    return total


def _tally(alpha: float, classes: Array, shares: Floats, truth: Ints) -> Tally:
    rows, predicted = np.arange(len(truth)), shares.argmax(axis=1)
    pairs, counts = np.unique(truth * len(classes) + predicted, return_counts=True)
    outcomes = [
        (*divmod(pair, len(classes)), n)
        for pair, n in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    loss = -np.log(np.clip(shares[rows, truth], LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)).sum()

    confidence = shares[rows, predicted]
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
    calibration = zip(
        np.bincount(bins, minlength=CALIBRATION_BINS).tolist(),
        np.bincount(bins[truth == predicted], minlength=CALIBRATION_BINS).tolist(),
        np.bincount(bins, confidence, CALIBRATION_BINS).tolist(),
        strict=True,
    )
    scores = []
    if len(classes) == 2:
        # Log odds keep the probabilities' order and ties, and spread those near 1 over buckets.
        odds = log(shares[:, 1]) - log(1 - shares[:, 1])
        scores = [Histogram.of(odds[truth == code], SCORE_BUCKETS) for code in (0, 1)]
    return Tally(alpha, classes.tolist(), outcomes, float(loss), list(calibration), scores)


def _auc(negative: Histogram, positive: Histogram) -> float:
    """The chance that a positive row scores above a negative one; a tie counts half."""
    shift = max(negative.shift, positive.shift)
    buckets, scores = negative.coarse(shift), positive.coarse(shift)
    passed = np.concatenate([[0.0], np.cumsum(negative.counts)])
    beaten = passed[buckets.searchsorted(scores)] + passed[buckets.searchsorted(scores, "right")]
    return float(beaten @ np.array(positive.counts) / (2 * negative.total * positive.total))
