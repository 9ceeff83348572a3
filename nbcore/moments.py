"""Weights, means and sums of squared deviations by class, which merge without losing digits.

The layers are: weight, mean, the part of the mean that its float could not hold, and the sum of
squared deviations. Sums are taken around a value of the class's own, so that a huge mean costs
no digits and a constant column has a variance of exactly zero.
"""

import functools

import numpy as np

from nbcore.arrays import Array, Floats, Matrix, block_rows, ratio, row_span, spans, with_values
from nbcore.labels import Labels
from nbcore.parallel import over_rows
from nbcore.sums import CLASS_CELLS, Reader, add_sparse, by_class, class_blocks


def class_moments(matrix: Matrix, labels: Labels, read: Reader) -> Floats:
    if not isinstance(matrix, np.ndarray):
        return _sparse(matrix, labels, read)
    order = by_class(labels)
    cells = matrix.size - labels.count * (16 * matrix.shape[1] + CLASS_CELLS)
    parts = over_rows(lambda run: _dense(matrix, labels, order[run], read), len(order), cells)
    return functools.reduce(merge_moments, parts)


@np.errstate(over="ignore", invalid="ignore")
def merge_moments(first: Floats, second: Floats) -> Floats:
    """The update of Chan, Golub and LeVeque (1979)."""
    weight = first[0] + second[0]
    mean, rest = np.where(first[0] > 0, first[1:3], second[1:3])
    gap = np.where(second[0] > 0, (second[1] - mean) + (second[2] - rest), 0.0)
    step = gap * ratio(second[0], weight)
    return _layers(weight, mean, rest + step, first[3] + second[3] + gap * step * first[0])


def _layers(weight: Floats, origin: Floats, offset: Floats, squares: Floats) -> Floats:
    mean = origin + offset
    return np.stack([weight, mean, (origin - mean) + offset, squares])


def _around(weight: Floats, origin: Floats, sums: Floats, squares: Floats) -> Floats:
    offset = ratio(sums, weight)
    origin = np.where(weight > 0, origin, 0.0)
    return _layers(weight, origin, offset, np.maximum(squares - offset * sums, 0.0))


@np.errstate(over="ignore", invalid="ignore")
def _dense(matrix: Array, labels: Labels, order: Array, read: Reader) -> Floats:
    weight, origin, sums, squares = np.zeros((4, labels.count, matrix.shape[1]))
    previous = None
    for code, block, weights in class_blocks(matrix, labels, order):
        if code != previous:
            origin[code], previous = block[0], code
        gaps = block - origin[code]
        total = weights @ gaps
        if np.isfinite(total).all():
            weight[code] += weights.sum()
        else:
            read(block)
            present = ~np.isnan(block)
            origin[code] = np.where(weight[code] > 0, origin[code], np.fmax.reduce(block))
            gaps = np.where(present, block - origin[code], 0.0)
            total = weights @ gaps
            weight[code] += weights @ present
        sums[code] += total
        squares[code] += weights @ np.square(gaps, out=gaps)
    return _around(weight, origin, sums, squares)


def canonical(block: Matrix) -> Matrix:
    """A sparse matrix of floats that stores no cell twice."""
    if not block.has_canonical_format:
        block = block.copy()
        block.sum_duplicates()
    return with_values(block, block.data.astype(np.float64, copy=False))


@np.errstate(over="ignore", invalid="ignore")
def _sparse(matrix: Matrix, labels: Labels, read: Reader) -> Floats:
    """The moments of the stored cells, merged with those of the zeros between them."""
    shape = (labels.count, matrix.shape[1])
    origin = np.full(shape, np.nan)
    weight, sums, squares, listed, listed_weight = np.zeros((5, *shape))
    for span in spans(0, matrix.shape[0], block_rows(matrix)):
        block, part = canonical(row_span(matrix, span)), labels[span]
        read(block)
        cells = (np.repeat(part.codes, np.diff(block.indptr)), block.indices)
        present = ~np.isnan(block.data)
        first = present & np.isnan(origin[cells])
        origin[cells[0][first], cells[1][first]] = block.data[first]
        gaps, ones = np.where(present, block.data - origin[cells], 0.0), np.ones(block.nnz)
        layers = (weight, present), (sums, gaps), (squares, gaps * gaps), (listed_weight, ones)
        for layer, values in layers:
            add_sparse(layer, with_values(block, values), part)
        add_sparse(listed, with_values(block, ones), Labels(part.classes, part.codes))
    zeros = np.zeros((4, *shape))
    has_zeros = listed < np.bincount(labels.codes, minlength=labels.count)[:, None]
    zeros[0] = np.where(has_zeros, np.maximum(labels.totals[:, None] - listed_weight, 0.0), 0.0)
    return merge_moments(_around(weight, origin, sums, squares), zeros)
