"""The DataMiner's task: fetch a data set, type, select and split it, and offer its rows."""

from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack, aclosing

from msgspec.structs import replace

import nbcore
from nbswarm.acl.content import Stream
from nbswarm.acl.signals import Search
from nbswarm.acl.tasks import Feed, Mine, Mined, Open, Opened
from nbswarm.behaviours.contract_net import Contractor
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.errors import NotFound, SwarmError, Unavailable
from nbswarm.tables.spool import decode_frame, encode_frame
from nbswarm.threads import in_thread


class Mining:
    def __init__(self, messenger: Messenger, contractor: Contractor, directory: str) -> None:
        self._messenger, self._contractor, self._directory = messenger, contractor, directory
        contractor.perform(Mine, self._mine)

    async def _mine(self, task: Mine, call: Call) -> Mined:
        streams = self._messenger.streams
        opened = await self._fetch(task.open, call)
        with ExitStack() as cleanup:
            cleanup.callback(streams.close, opened.rows)
            cleanup.enter_context(self._contractor.working())  # until the rows have gone through
            info, schema = opened.info, None
            options = replace(task.options, columns=info.kinds)
            if opened.profile:
                schema = await in_thread(nbcore.infer_schema, opened.profile, options, info.target)
            kinds = schema.kinds if schema else info.kinds
            unused = [name for name in info.columns if kinds.get(name) == "ignore"]
            dealer = nbcore.FoldDealer(task.folds, options.seed) if task.folds else None

            def prepare(blob: bytes) -> bytes:
                batch = decode_frame(blob).drop(unused)
                if dealer and info.target:
                    batch = batch.with_columns(dealer.deal(batch[info.target]).alias(nbcore.FOLD))
                return encode_frame(batch)

            relay = self._relay(opened.rows, prepare if unused or dealer else None)
            rows = streams.offer(relay, cleanup.pop_all().close)
        notes = info.notes + (list(schema.notes) if schema else [])
        return Mined(Feed(rows, info.rows), schema, options, notes)

    async def _fetch(self, request: Open, call: Call) -> Opened:
        """From the first data server that has the data set."""
        error: SwarmError = Unavailable("no data server is running")
        for server in await self._messenger.ask(self._directory, Search(role="data-server")):
            try:
                return await self._messenger.ask(server.jid, request, progress=call.report)
            except NotFound as missing:
                error = missing
        raise error

    async def _relay(
        self, rows: Stream, prepare: Callable[[bytes], bytes] | None
    ) -> AsyncGenerator[bytes]:
        async with aclosing(self._messenger.streams.pull(rows)) as blobs:
            async for blob in blobs:
                yield await in_thread(prepare, blob) if prepare else blob
