"""Predictions of any size: small calls that wait together share a message; large ones are cut."""

import asyncio
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbcore import Explanation, Label
from nbswarm.acl.actions import Prediction
from nbswarm.acl.packing import Rows, as_rows
from nbswarm.acl.tasks import Scores
from nbswarm.behaviours.dispatching import Dispatcher
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.sniffer import CONVERSATION
from nbswarm.errors import BadInput, Unavailable

SHARED_ROWS = 32  # a call of up to this many rows may share a message
BATCH_CALLS = 256
LANE_MESSAGES = 2  # in flight for calls of one shape; further calls wait, and so gather
SLICE_CELLS = 250_000
SLICES_IN_FLIGHT = 3


@dataclass(slots=True)
class Result:
    """`probabilities` has a row per input, in the order of `classes`."""

    model: str
    version: int
    classes: list[Label]
    labels: list[Label]
    probabilities: NDArray[np.float64]
    notes: list[str]
    explanations: list[Explanation] | None = None
    born: int = field(default=0, repr=False)  # tells the model from a deleted one of its name

    @classmethod
    def of(cls, reference: str, scores: Scores) -> "Result":
        classes = scores.classes
        table = np.frombuffer(bytearray(scores.probabilities), "<f8").reshape(-1, len(classes))
        labels = [classes[best] for best in table.argmax(axis=1).tolist()]
        name = reference.partition("@")[0]
        return cls(
            name,
            scores.version,
            classes,
            labels,
            table,
            scores.notes,
            scores.explanations,
            scores.born,
        )

    @classmethod
    def joined(cls, parts: list["Result"]) -> "Result":
        first = parts[0]
        for part in parts:
            first.check_same_model(part)
        return cls(
            first.model,
            first.version,
            first.classes,
            [label for part in parts for label in part.labels],
            np.concatenate([part.probabilities for part in parts]),
            list(dict.fromkeys(note for part in parts for note in part.notes)),
            [each for part in parts for each in part.explanations or ()] or None,
            first.born,
        )

    def check_same_model(self, other: "Result") -> None:
        if (self.version, self.born) != (other.version, other.born):
            raise Unavailable(f"{self.model!r} was replaced while it was answering; ask again")

    def part(self, start: int, end: int) -> "Result":
        labels, table = self.labels[start:end], self.probabilities[start:end]
        return Result(
            self.model, self.version, self.classes[:], labels, table, self.notes[:], None, self.born
        )

    def as_content(self) -> Prediction:
        return Prediction(
            model=self.model,
            version=self.version,
            classes=self.classes,
            labels=self.labels,
            probabilities=self.probabilities.tolist(),
            notes=self.notes,
            explanations=self.explanations,
        )


_Waiting = tuple[Rows, asyncio.Future[Result], str]  # and its conversation


@dataclass(slots=True)
class _Lane:
    waiting: deque[_Waiting] = field(default_factory=deque)
    senders: int = 0
    starting: bool = False


class Predictor:
    """With `sample`, some calls start a traced conversation of their own."""

    def __init__(self, messenger: Messenger, dispatcher: Dispatcher, *, sample: bool) -> None:
        self._messenger, self._dispatcher, self._sample = messenger, dispatcher, sample
        self._loop = asyncio.get_running_loop()
        self._lanes: dict[Hashable, _Lane] = {}

    async def predict(self, reference: str, table: Any, explain: bool = False) -> Result:
        rows = as_rows(table)
        shape = None if explain else _shape(rows)
        if shape is None:
            token = CONVERSATION.set(self._conversation(CONVERSATION.get()))
            try:
                return await self._in_slices(reference, rows, explain)
            finally:
                CONVERSATION.reset(token)
        key = reference, shape
        lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
        future: asyncio.Future[Result] = self._loop.create_future()
        lane.waiting.append((rows, future, CONVERSATION.get()))
        if not lane.starting and lane.senders < LANE_MESSAGES:
            # The task starts after every caller that is ready now has had its turn: no timer.
            lane.starting, lane.senders = True, lane.senders + 1
            self._messenger.spawn(self._drain(key, reference, lane))
        return await future

    async def _drain(self, key: Hashable, reference: str, lane: _Lane) -> None:
        lane.starting = False
        try:
            while lane.waiting:
                calls = [lane.waiting.popleft() for _ in range(min(len(lane.waiting), BATCH_CALLS))]
                CONVERSATION.set(self._conversation(max(call[2] for call in calls)))
                await self._together(reference, calls)
        finally:
            lane.senders -= 1
            if not lane.senders:
                del self._lanes[key]
                _cancel(list(lane.waiting))

    async def _together(self, reference: str, calls: list[_Waiting]) -> None:
        tables = [call[0] for call in calls]
        try:
            listed = isinstance(tables[0], list)
            rows = [row for table in tables for row in table] if listed else np.concatenate(tables)
            result = Result.of(reference, await self._dispatcher.score(reference, rows, False))
        except asyncio.CancelledError:
            _cancel(calls)
            raise
        except Exception as error:
            if isinstance(error, BadInput) and len(calls) > 1:
                # Halve until the bad rows stand alone, so that they fail only their own callers.
                halves = calls[: len(calls) // 2], calls[len(calls) // 2 :]
                await asyncio.gather(*(self._together(reference, half) for half in halves))
            for _, future, _ in calls:
                if not future.done():
                    future.set_exception(error)
            return
        end = 0
        for table, future, _ in calls:
            start, end = end, end + len(table)
            if not future.done():
                future.set_result(result if len(calls) == 1 else result.part(start, end))

    async def _in_slices(self, reference: str, rows: Rows, explain: bool) -> Result:
        first_row = rows[0] if isinstance(rows, list) and rows else ()
        width = len(first_row) if isinstance(first_row, dict | list | tuple) else 1
        step = max(1, SLICE_CELLS // max(8, width if isinstance(rows, list) else rows.shape[1]))
        first = Result.of(reference, await self._dispatcher.score(reference, rows[:step], explain))
        if len(rows) <= step:
            return first
        pinned = f"{first.model}@{first.version}"  # one answer comes from one version
        room = asyncio.Semaphore(SLICES_IN_FLIGHT)

        async def score(start: int) -> Result:
            try:
                async with room:
                    scores = await self._dispatcher.score(
                        pinned, rows[start : start + step], explain
                    )
            except BadInput as error:
                raise type(error)(f"after the first {start} rows: {error}") from None
            return Result.of(pinned, scores)

        tasks = [self._messenger.spawn(score(start)) for start in range(step, len(rows), step)]
        try:
            return Result.joined([first, *await asyncio.gather(*tasks)])
        finally:
            for task in tasks:
                task.cancel()

    def _conversation(self, inherited: str) -> str:
        return inherited or (self._messenger.sniffer.sample() if self._sample else "")


def _shape(rows: Rows) -> Hashable:
    """Equal for calls whose rows can be joined without changing any caller's answer or notes."""
    if not 0 < len(rows) <= SHARED_ROWS:
        return None
    if isinstance(rows, np.ndarray):
        return rows.dtype, rows.shape[1]
    if not isinstance(rows, list):
        return None
    shapes = {
        tuple(row) if type(row) is dict else len(row) if type(row) is list else None for row in rows
    }
    return shapes.pop() if len(shapes) == 1 else None


def _cancel(calls: list[_Waiting]) -> None:
    for _, future, _ in calls:
        future.cancel()
