"""The data server's tasks: keep data sets, and offer their rows."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path

import polars as pl
import zstandard

import nbcore
from nbswarm.acl import actions
from nbswarm.acl.content import Done, Progress
from nbswarm.acl.records import Dataset
from nbswarm.acl.tasks import Locate, Open, Opened
from nbswarm.behaviours.base import Every
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.errors import BadInput, Busy
from nbswarm.names import SWEEP_SECONDS
from nbswarm.protocols.request import KEPT_SECONDS
from nbswarm.store.datasets import Datasets, Source, check_upload_size
from nbswarm.tables.cluster import part_files
from nbswarm.tables.reader import Table, read_training
from nbswarm.threads import blocking, in_thread, unblocked

MAX_READING = 8
PROFILED_BYTES = 48 * 2**20
MAX_BLOCK = 16 * 2**20  # of an upload, once decompressed


class Stock:
    def __init__(self, messenger: Messenger, datasets: Datasets, scratch: Path) -> None:
        self.load = 0
        self.served = 0
        self._messenger, self._datasets, self._scratch = messenger, datasets, scratch
        self._uploads: dict[tuple[str, str], asyncio.Task[Dataset]] = {}  # by name and stream
        self._awaiting: Counter[tuple[str, str]] = Counter()
        messenger.agent.add_behaviour(Every(SWEEP_SECONDS, lambda: in_thread(datasets.sweep)))
        messenger.serve(Open, self._open)
        messenger.serve(Locate, self._locate)
        messenger.serve(actions.Datasets, self._list)
        messenger.serve(actions.Upload, self._upload)
        messenger.serve(actions.Discard, self._discard)

    async def _open(self, request: Open, call: Call) -> Opened:
        if self.load >= MAX_READING:
            raise Busy("the data server is busy reading other data sets")
        self.load += 1
        self.served += 1
        try:
            source = await in_thread(self._datasets.find, request.dataset)
            call.report(Progress(f"reading {source.about.file}"))
            table = await in_thread(open_table, source, request, self._scratch)
            profile = None if request.expect else await in_thread(profile_of, table)
        finally:
            self.load -= 1
        rows = self._messenger.streams.offer(unblocked(table.blobs()), table.close)
        return Opened(table.info, profile, rows)

    async def _locate(self, request: Locate, _: Call) -> list[str]:
        return await in_thread(lambda: part_files(self._datasets.find(request.dataset).path))

    async def _list(self, _: actions.Datasets, __: Call) -> list[Dataset]:
        return await in_thread(self._datasets.listing)

    async def _upload(self, upload: actions.Upload, _: Call) -> Dataset:
        """A restarted coordinator asks again, and then shares the upload that is under way."""
        check_upload_size(upload.file, upload.size)
        key = upload.name, upload.stream.id
        if key not in self._uploads:
            self._uploads[key] = self._messenger.spawn(self._receive(upload))
        task = self._uploads[key]
        self._awaiting[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._awaiting -= Counter([key])
            if not self._awaiting[key]:
                task.cancel()
                asyncio.get_running_loop().call_later(KEPT_SECONDS, self._uploads.pop, key, None)

    async def _receive(self, upload: actions.Upload) -> Dataset:
        storing = []
        try:
            async with blocking(self._messenger.streams.pull(upload.stream)) as frames:
                arguments = upload.name, upload.file, _decompressed(frames, upload), upload.replace
                storing.append(self._messenger.spawn(in_thread(self._datasets.store, *arguments)))
                return await asyncio.shield(storing[0])
        finally:  # a thread can't be cancelled, so this task lasts as long as it does
            await asyncio.gather(*storing, return_exceptions=True)

    async def _discard(self, discard: actions.Discard, _: Call) -> Done:
        if unfinished := [task for key, task in self._uploads.items() if key[0] == discard.name]:
            await asyncio.wait(unfinished)
        await in_thread(self._datasets.remove, discard.name)
        return Done()


def open_table(source: Source, request: Open, scratch: Path) -> Table:
    return read_training(
        source.path,
        request.read,
        target=request.target,
        kinds=request.kinds,
        expect=request.expect,
        scratch=scratch,
        shown_as=source.about.file,
    )


def profile_of(table: Table) -> nbcore.Profile:
    return reduce(nbcore.Profile.merge, map(nbcore.profile, _joined(table.batches())))


def _joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Fewer and larger batches, since a profile has a cost for each column of each."""
    waiting, size = [], 0.0
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.estimated_size()) >= PROFILED_BYTES:
            yield pl.concat(waiting)
            waiting, size = [], 0.0
    if waiting:
        yield pl.concat(waiting)


def _decompressed(frames: Iterable[bytes], upload: actions.Upload) -> Iterator[bytes]:
    size = 0
    for frame in frames:
        try:
            if not 0 <= zstandard.frame_content_size(frame) <= MAX_BLOCK:
                raise BadInput(f"an upload's frames must state their size, of {MAX_BLOCK} at most")
            block = zstandard.decompress(frame)
        except zstandard.ZstdError as error:
            raise BadInput(f"the upload of {upload.file} is damaged: {error}") from None
        size += len(block)
        yield block
    if size != upload.size:
        raise BadInput(f"{upload.file} changed while it was being uploaded")
