"""Everything that a user can ask of the swarm, as methods."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from nbcore import InputError, Options
from nbswarm.acl import actions
from nbswarm.acl.content import Request
from nbswarm.acl.federation import FederationOptions
from nbswarm.acl.records import Conversation, Dataset, Version
from nbswarm.acl.tasks import Route
from nbswarm.agents.base import SwarmAgent
from nbswarm.behaviours.dispatching import Dispatcher
from nbswarm.behaviours.initiator import OnProgress
from nbswarm.behaviours.predicting import Predictor, Result
from nbswarm.behaviours.sniffer import CONVERSATION, new_conversation
from nbswarm.client import uploading
from nbswarm.errors import BadInput, SwarmError
from nbswarm.home import Home
from nbswarm.names import check_name, scratch_name
from nbswarm.settings import Settings
from nbswarm.tables.options import ReadOptions

R = TypeVar("R")

Source = Any  # a data set's name, a file, a folder, or any table in memory
RESTART_SECONDS = 20.0  # how long a job waits for a coordinator that has gone quiet


class Client:
    """Keyword `options`, such as alpha=0.5, are the fields of `nbcore.Options`, `ReadOptions`
    and `FederationOptions`."""

    def __init__(self, agent: SwarmAgent, home: Home, settings: Settings) -> None:
        self.agent, self.home, self.settings = agent, home, settings
        self._messenger = agent.messenger
        self._dispatcher = Dispatcher(self._messenger, lambda: self.ask(Route()))
        self._predictor = Predictor(self._messenger, self._dispatcher, sample=True)

    async def ask(self, request: Request[R], progress: OnProgress | None = None) -> R:
        """Send the coordinator any request of nbswarm.acl.actions."""
        answer = await self._messenger.ask(
            self.agent.coordinator, request, once_agreed=RESTART_SECONDS, progress=progress
        )
        if isinstance(answer, Version):
            self._dispatcher.saw(answer.model, answer.revision)
        return answer

    async def predict(self, model: str, rows: Any, *, explain: bool = False) -> Result:
        """Classify any table with MODEL or MODEL@VERSION."""
        return await self._predictor.predict(model, rows, explain)

    async def train(
        self,
        source: Source,
        target: str | int | None = None,
        name: str | None = None,
        *,
        progress: OnProgress | None = None,
        **options: Any,
    ) -> Version:
        """Make a model, or a new version of one, from these rows alone."""
        federation = _take_federation(options)
        chosen, read = self.options(options)
        if name is None:
            name = _at_sites(source) if federation.federated else uploading.default_name(source)
        check_name("model", name)
        async with self._dataset(source, progress, federation.federated) as dataset:
            request = actions.Train(
                source=dataset,
                target=_text(target),
                name=name,
                options=chosen,
                read=read,
                federation=federation,
                id=_id(),
            )
            return await self.ask(request, progress)

    async def update(
        self,
        model: str,
        source: Source,
        *,
        request_id: str | None = None,
        progress: OnProgress | None = None,
        **options: Any,
    ) -> Version:
        """Learn more rows. Calls with one `request_id` count once, however many succeed."""
        read = read_options(options)
        await self.describe(model)  # before a long upload
        async with self._dataset(source, progress) as dataset:
            request = actions.Update(model=model, source=dataset, read=read, id=request_id or _id())
            return await self.ask(request, progress)

    async def evaluate(
        self,
        source: Source,
        target: str | int | None = None,
        *,
        folds: int = 5,
        test: Source = None,
        alphas: Sequence[float] = (),
        progress: OnProgress | None = None,
        **options: Any,
    ) -> actions.Evaluated:
        """Score on stratified folds, or on a test set: once, or for each of `alphas`."""
        federation = _take_federation(options)
        chosen, read = self.options(options)
        at_sites = federation.federated
        if not 2 <= folds <= 100:
            raise BadInput(f"folds must be from 2 to 100, not {folds}")
        async with AsyncExitStack() as stack:
            dataset = await stack.enter_async_context(self._dataset(source, progress, at_sites))
            if test is not None:
                test = await stack.enter_async_context(self._dataset(test, progress, at_sites))
            request = actions.Evaluate(
                source=dataset,
                target=_text(target),
                options=chosen,
                read=read,
                federation=federation,
                folds=int(folds),
                test=test,
                alphas=[float(alpha) for alpha in alphas],
            )
            return await self.ask(request, progress)

    async def models(self) -> list[Version]:
        return await self.ask(actions.Models())

    async def describe(self, model: str) -> Version:
        return await self.ask(actions.Describe(model=model))

    async def versions(self, model: str) -> actions.History:
        return await self.ask(actions.Versions(model=model))

    async def rollback(self, model: str) -> Version:
        """Make MODEL@VERSION current, or else the version that the current one replaced."""
        return await self.ask(actions.Rollback(model=model, id=_id()))

    async def delete(self, model: str) -> Version:
        return await self.ask(actions.Delete(model=model, id=_id()))

    async def export_model(self, model: str) -> bytes:
        """The model's file, as `save` writes it and `nbcore.from_bytes` reads it."""
        return (await self.ask(actions.Export(model=model))).file

    async def import_model(self, name: str, file: bytes) -> Version:
        return await self.ask(actions.Import(name=name, file=file, id=_id()))

    async def datasets(self) -> list[Dataset]:
        return await self.ask(actions.Datasets())

    async def upload(
        self,
        source: Source,
        name: str | None = None,
        *,
        replace: bool = False,
        progress: OnProgress | None = None,
    ) -> Dataset:
        """Keep a file, a folder or a table on the data server."""
        source = Path(source) if isinstance(source, str) else source
        name = check_name("data set", uploading.default_name(source) if name is None else name)
        streams = self._messenger.streams
        async with uploading.as_file(source, self.home) as (path, shown_as):
            stream = streams.offer(uploading.frames(path, shown_as, progress))
            size = path.stat().st_size
            try:
                return await self.ask(
                    actions.Upload(
                        name=name, file=shown_as, size=size, stream=stream, replace=replace
                    )
                )
            finally:
                streams.withdraw(stream.id)

    async def discard(self, name: str) -> None:
        """Remove an uploaded data set."""
        await self.ask(actions.Discard(name=name))

    async def status(self) -> actions.SwarmStatus:
        return await self.ask(actions.Status())

    async def trace(self, conversation: str = "", limit: int = 20) -> list[Conversation]:
        """The latest conversations, or those whose ids start with `conversation`."""
        return await self.ask(actions.Trace(conversation=conversation, limit=limit))

    @contextmanager
    def conversation(self) -> Iterator[str]:
        """Trace every request in the block as one conversation, whose id this gives."""
        token = CONVERSATION.set(CONVERSATION.get() or new_conversation())
        try:
            yield CONVERSATION.get()
        finally:
            CONVERSATION.reset(token)

    def options(self, given: dict[str, Any]) -> tuple[Options, ReadOptions]:
        """Keywords, sorted into model options over the settings' defaults, and reading options."""
        reading = {key: given[key] for key in given.keys() & set(ReadOptions.__struct_fields__)}
        rest = {key: value for key, value in given.items() if key not in reading}
        try:
            chosen = Options.of(msgspec.structs.asdict(self.settings.train) | rest)
        except InputError as error:
            raise BadInput(str(error)) from None
        return chosen, read_options(reading)

    @asynccontextmanager
    async def _dataset(
        self, source: Source, progress: OnProgress | None, at_sites: bool = False
    ) -> AsyncIterator[str]:
        """A data set's name. The user's own rows stay on the data server only for the block."""
        with self.conversation():
            if at_sites or uploading.names_dataset(source):
                yield _at_sites(source) if at_sites else source
                return
            name = scratch_name()
            try:
                await self.upload(source, name, progress=progress)
                yield name
            finally:
                with suppress(SwarmError, TimeoutError):  # it is swept away later
                    await asyncio.wait_for(self.discard(name), 2)


def _take_federation(options: dict[str, Any]) -> FederationOptions:
    given = {key: options.pop(key) for key in FederationOptions.__struct_fields__ if key in options}
    try:
        federation = msgspec.convert(given, FederationOptions)
    except msgspec.ValidationError as error:
        raise BadInput(f"bad federation option: {error}") from None
    federation.check()
    return federation


def _at_sites(source: Source) -> str:
    """Always a name, even where a local file has it: a federated job uploads nothing."""
    if not isinstance(source, str) or set(source) & set("/\\"):
        raise BadInput("a federated job takes the name of a data set at the sites, not a file")
    return source


def read_options(given: dict[str, Any]) -> ReadOptions:
    try:
        return msgspec.convert(given, ReadOptions)
    except msgspec.ValidationError as error:
        raise BadInput(f"bad reading option: {error}") from None


def _text(column: str | int | None) -> str | None:
    return None if column is None else str(column)


def _id() -> str:
    return secrets.token_hex(16)
