"""A histogram of bounded size that comes out the same however its values are split and merged.

A bucket is the leading bits of a float. The histogram drops as few bits as its limit allows, so it
holds exact values while they are few, and its buckets are narrow even around a huge mean.
"""

from typing import Annotated

import msgspec
import numpy as np

from nbcore.arrays import Array, Floats

_MAGNITUDE = np.int64(2**63 - 1)


class Histogram(msgspec.Struct, frozen=True):
    shift: Annotated[int, msgspec.Meta(ge=0, le=63)] = 0  # bits dropped
    buckets: list[int] = []  # in rising order
    counts: list[int] = []

    def __post_init__(self) -> None:
        if len(self.buckets) != len(self.counts):
            raise ValueError("a histogram needs one count for each bucket")

    @classmethod
    def of(cls, values: Array, limit: int, counts: Array | None = None) -> "Histogram":
        """The histogram of numbers, none of them NaN, each of which occurs `counts` times."""
        values = values + np.float64(0.0)  # a copy in double precision, without -0.0
        if counts is None:
            values.sort()
        else:
            order = values.argsort()
            values, counts = values[order], counts[order]
        return _bounded(0, _flipped(values.view(np.int64)), counts, limit)

    @property
    def total(self) -> int:
        return sum(self.counts)

    def merge(self, other: "Histogram", limit: int) -> "Histogram":
        shift = max(self.shift, other.shift)
        buckets = np.concatenate([self.coarse(shift), other.coarse(shift)])
        order = buckets.argsort(kind="stable")
        counts = np.array(self.counts + other.counts, np.int64)
        return _bounded(shift, buckets[order], counts[order], limit)

    def coarse(self, shift: int) -> Array:
        """The bucket that each of these falls in when `shift` bits are dropped."""
        return np.array(self.buckets, np.int64) >> (shift - self.shift)

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest number that each bucket can hold."""
        first = np.array(self.buckets, np.int64) << self.shift
        last = first + ((1 << self.shift) - 1)
        return _flipped(first).view(np.float64), _flipped(last).view(np.float64)


def _flipped(bits: Array) -> Array:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return np.asarray(bits ^ ((bits >> 63) & _MAGNITUDE))


def _bounded(shift: int, buckets: Array, counts: Array | None, limit: int) -> Histogram:
    if not len(buckets):
        return Histogram()
    # Neighbours stay apart while the highest bit in which they differ is kept.
    differences = (buckets[1:] ^ buckets[:-1]).view(np.uint64)
    extra = 0
    if np.count_nonzero(differences) >= limit:
        extra = int(np.partition(differences, -limit)[-limit]).bit_length()
    starts = np.concatenate([[0], np.flatnonzero(differences >= 1 << extra) + 1])
    sums = (
        np.diff(starts, append=len(buckets)) if counts is None else np.add.reduceat(counts, starts)
    )
    return Histogram(shift + extra, (buckets[starts] >> extra).tolist(), sums.tolist())
