"""The classifier's jobs: learn from, or be examined on, the rows that a miner offers.

The mathematics runs in a thread, so predictions go on meanwhile.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import polars as pl

import nbcore
from nbswarm.acl.content import Progress
from nbswarm.acl.tasks import CrossValidate, Examine, Feed, Learn, Learned, LearnMore
from nbswarm.behaviours.contract_net import Contractor
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.errors import SwarmError
from nbswarm.tables.spool import Spool, decode_frame
from nbswarm.threads import blocking, in_thread

T = TypeVar("T")
Batches = Iterable[pl.DataFrame]


class Learning:
    def __init__(self, messenger: Messenger, contractor: Contractor, scratch: Path) -> None:
        self._messenger, self._scratch = messenger, scratch
        contractor.perform(Learn, self._learn)
        contractor.perform(LearnMore, self._learn_more)
        contractor.perform(CrossValidate, self._cross_validate)
        contractor.perform(Examine, self._examine)

    async def _learn(self, task: Learn, call: Call) -> Learned:
        def learn(batches: Batches) -> Learned:
            adviser, options = nbcore.Adviser(task.schema, task.options), task.options
            if options.tune or options.tree:  # these read the rows more than once
                for batch in batches:
                    adviser.add(batch)
            else:
                batches = adviser.watch(batches)
            model = nbcore.learn(batches, task.schema, options)
            return Learned(model.to_bytes(), model.remarks + adviser.notes())

        return await self._with_rows(task.feed, call, "learning", learn)

    async def _learn_more(self, task: LearnMore, call: Call) -> Learned:
        def learn(batches: Batches) -> Learned:
            return Learned(nbcore.learn_more(nbcore.from_bytes(task.blank), batches).to_bytes())

        return await self._with_rows(task.feed, call, "learning", learn)

    async def _cross_validate(self, task: CrossValidate, call: Call) -> list[nbcore.Evaluation]:
        def validate(batches: Batches) -> list[nbcore.Evaluation]:
            alphas = task.alphas or [task.options.alpha]
            return nbcore.cross_validate(batches, task.schema, task.options, task.folds, alphas)

        return await self._with_rows(task.feed, call, "evaluating", validate)

    async def _examine(self, task: Examine, call: Call) -> list[nbcore.Evaluation]:
        def examine(batches: Batches) -> list[nbcore.Evaluation]:
            model = nbcore.from_bytes(task.file)
            models = [model.with_options(alpha=alpha) for alpha in task.alphas] or [model]
            return [nbcore.tally(each, batches).evaluation() for each in models]

        return await self._with_rows(task.feed, call, "evaluating", examine)

    async def _with_rows(
        self, feed: Feed, call: Call, stage: str, work: Callable[[Batches], T]
    ) -> T:
        loop = asyncio.get_running_loop()

        def report(rows: int) -> None:
            loop.call_soon_threadsafe(call.report, Progress(stage, rows, feed.count))

        call.report(Progress(stage, 0, feed.count))
        with closing(Spool(self._scratch)) as spool:
            async with blocking(self._messenger.streams.pull(feed.rows)) as blobs:
                batches = _Arriving(blobs, spool, report)
                result = await in_thread(work, batches)
        if batches.arrived != feed.count:
            raise SwarmError(f"{batches.arrived} of {feed.count} rows arrived")
        return result


class _Arriving:
    """Batches that cross the network once, and come from disk on later passes."""

    def __init__(self, blobs: Iterator[bytes], spool: Spool, report: Callable[[int], None]) -> None:
        self.arrived = 0
        self._blobs, self._spool, self._report = blobs, spool, report

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield from map(decode_frame, self._spool)
        for blob in self._blobs:
            self._spool.append(blob)
            batch = decode_frame(blob)
            self.arrived += len(batch)
            self._report(self.arrived)
            yield batch
