"""The coordinator's jobs: train, update and evaluate, each awarded to a miner and a classifier."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from msgspec.structs import replace

import nbcore
from nbswarm.acl import actions, tasks
from nbswarm.acl.content import Progress
from nbswarm.acl.records import Version
from nbswarm.acl.signals import Award
from nbswarm.behaviours.contract_net import Manager
from nbswarm.behaviours.directory import ARRIVAL_SECONDS, Directory
from nbswarm.behaviours.federating import Federation
from nbswarm.behaviours.library import Library, request_key, whole_model
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.behaviours.transfer import IDLE_SECONDS
from nbswarm.errors import Busy, NotFound, SwarmError, Unavailable
from nbswarm.names import SCRATCH, check_name
from nbswarm.tables import cluster
from nbswarm.tables.options import Expect
from nbswarm.threads import in_thread

R = TypeVar("R")

MAX_JOBS = 64  # running or waiting for a worker
ATTEMPTS = 4
RETURN_SECONDS = 15.0  # how long a job that lost its worker waits for another


class Jobs:
    def __init__(
        self,
        messenger: Messenger,
        directory: Directory,
        library: Library,
        federation: Federation,
        dask: str | None,
    ) -> None:
        self.load = 0
        self._federation, self._dask = federation, dask
        self._messenger, self._directory, self._library = messenger, directory, library
        self._manager = Manager(messenger)
        messenger.serve(actions.Train, self._train)
        messenger.serve(actions.Update, self._update)
        messenger.serve(actions.Evaluate, self._evaluate)

    async def _train(self, request: actions.Train, call: Call) -> Version:
        name = check_name("model", request.name or request.source)
        key = request_key(request.id, call, name)
        if earlier := await self._done_before(key):
            return earlier
        request.federation.check()
        sites: dict[str, int] = {}
        if request.federation.federated:
            async with self.admitted():
                joint = await self._federation.learn(request, call)
            model, notes, sites = joint.model, joint.notes + joint.panel.notes(), joint.rows
        else:
            model, notes = await self._learn(request, call)
        call.report(Progress("storing"))
        origin = _origin("federated train" if sites else "train", request.source)
        stored = await self._library.change(
            key, self._library.registry.add, name, model, origin, sites
        )
        return replace(stored, notes=notes)

    async def _update(self, request: actions.Update, call: Call) -> Version:
        name = whole_model(request.model, "update")
        current = await self._library.fetch(name)
        key = request_key(request.id, call, f"{name}@{current.born}")
        if earlier := await self._done_before(key):
            return earlier
        base = await in_thread(nbcore.from_bytes, current.file)
        blank = await in_thread(lambda: base.blank().to_bytes())
        rows = tasks.Open(dataset=request.source, read=request.read, expect=expect(base))
        mined, learned = await self._job(
            call, tasks.Mine(open=rows), lambda mined: tasks.LearnMore(feed=mined.feed, blank=blank)
        )
        more = await in_thread(nbcore.from_bytes, learned.file)
        call.report(Progress("storing"))
        origin = _origin("update", request.source)
        stored = await self._library.change(key, self._library.registry.extend, name, more, origin)
        return replace(stored, notes=mined.notes)

    async def _evaluate(self, request: actions.Evaluate, call: Call) -> actions.Evaluated:
        alphas = request.alphas
        for alpha in alphas:
            replace(request.options, alpha=alpha).check()
        request.federation.check()
        if request.federation.federated:
            async with self.admitted():
                return await self._federation.evaluate(request, call)
        if request.test is None:
            mined, evaluations = await self._job(
                call,
                replace(_mine(request), folds=request.folds),
                lambda mined: tasks.CrossValidate(
                    feed=mined.feed,
                    schema=_schema(mined),
                    options=mined.options,
                    folds=request.folds,
                    alphas=alphas,
                ),
            )
            schema, notes = _schema(mined), mined.notes
        else:
            model, notes = await self._learn(request, call)
            file = await in_thread(model.to_bytes)
            wanted = replace(expect(model), closed=True)
            tested, evaluations = await self._job(
                call,
                tasks.Mine(open=tasks.Open(dataset=request.test, read=request.read, expect=wanted)),
                lambda mined: tasks.Examine(feed=mined.feed, file=file, alphas=alphas),
            )
            schema, notes = model.schema, notes + tested.notes
        return actions.Evaluated(evaluations, schema.target, schema.kinds, notes)

    async def _learn(
        self, request: actions.Train | actions.Evaluate, call: Call
    ) -> tuple[nbcore.Model, list[str]]:
        """A model of a data set, and notes."""
        mine = _mine(request)
        if self._dask and (files := await self._files_for_dask(request)):
            job = cluster.Job(request.target, request.options, request.read)
            async with self.admitted():
                return await cluster.learn_on_cluster(
                    self._dask, files, job, lambda stage: call.report(Progress(stage))
                )
        mined, learned = await self._job(
            call,
            mine,
            lambda mined: tasks.Learn(
                feed=mined.feed, schema=_schema(mined), options=mined.options
            ),
        )
        return await in_thread(nbcore.from_bytes, learned.file), mined.notes + learned.notes

    async def _files_for_dask(self, request: actions.Train | actions.Evaluate) -> list[str]:
        if request.options.tune or request.options.tree:  # these are more than one sum
            return []
        for server in await self._directory.wait_for("data-server"):
            with suppress(NotFound, Unavailable):
                return await self._messenger.ask(server.jid, tasks.Locate(dataset=request.source))
        return []

    async def _done_before(self, key: str) -> Version | None:
        if earlier := await in_thread(self._library.registry.answer, key):
            await self._library.settle()
        return earlier

    async def _job(
        self, call: Call, mine: tasks.Mine, then: Callable[[tasks.Mined], Award[R]]
    ) -> tuple[tasks.Mined, R]:
        """Mine, then consume the rows. If any agent on the way dies, start again from the top."""
        async with self.admitted():
            call.report(Progress("finding agents"))
            failures = 0
            while failures < ATTEMPTS:
                patience = RETURN_SECONDS if failures else ARRIVAL_SECONDS
                for role in ("classifier", "miner", "data-server"):
                    if not await self._directory.wait_for(role, patience):
                        raise Unavailable(f"no {role} is running")
                try:
                    mined = await self._award("miner", mine, call)
                    try:
                        return mined, await self._award("classifier", then(mined), call)
                    finally:
                        self._messenger.streams.close(mined.feed.rows)
                except Busy:
                    continue
                except Unavailable as error:
                    call.report(Progress("starting again"))
                    cause, failures = error, failures + 1
        raise Unavailable(f"the job failed {ATTEMPTS} times; the last time, {cause}")

    @asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        if self.load >= MAX_JOBS:
            raise Busy(f"busy with {MAX_JOBS} jobs; try again soon")
        self.load += 1
        try:
            yield
        finally:
            self.load -= 1

    async def _award(self, role: str, task: Award[R], call: Call) -> R:
        """Wait while all are busy, but not so long that the miner withdraws its rows."""
        deadline = time.monotonic() + IDLE_SECONDS / 2
        while True:
            invited = [card.jid for card in self._directory.find(role)]
            try:
                return await self._manager.award(invited, task, call.report)
            except Busy:
                if time.monotonic() > deadline:
                    raise
                call.report(Progress(f"waiting for a {role}"))
                await asyncio.sleep(0.2)


def expect(model: nbcore.Model) -> Expect:
    return Expect(model.schema.kinds, model.schema.target, model.classes_.tolist())


def _mine(request: actions.Train | actions.Evaluate) -> tasks.Mine:
    options = request.options
    options.check()
    rows = tasks.Open(
        dataset=request.source, target=request.target, kinds=options.columns, read=request.read
    )
    return tasks.Mine(open=rows, options=options)


def _schema(mined: tasks.Mined) -> nbcore.Schema:
    if mined.schema is None:
        raise SwarmError("the miner sent no schema")
    return mined.schema


def _origin(action: str, source: str) -> str:
    return f"{action} on {'an upload' if source.startswith(SCRATCH) else source}"
