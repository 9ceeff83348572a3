"""The models that a classifier or a gateway holds in order to answer predictions."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

import nbcore
from nbswarm.acl.actions import Export, Exported
from nbswarm.acl.content import MAX_CONTENT
from nbswarm.acl.packing import Rows
from nbswarm.acl.records import Catalogue, Head, Version
from nbswarm.acl.tasks import Scores
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.subscription import Subscriber
from nbswarm.errors import BadInput, Busy, SwarmError, TooLarge, Unavailable, not_found
from nbswarm.names import SCRATCH, split_version
from nbswarm.tables.conform import Conformer
from nbswarm.threads import in_thread

MAX_MODELS = 256
MAX_BYTES = 2**30  # of model files
MAX_EXPLAINED = 1000
MAX_LARGE_BATCHES = 16
INLINE_WORK = 400_000  # input bytes times classes; less is quicker than starting a thread

_Key = tuple[str, int, int]  # name, born, version


@dataclass(slots=True)
class Held:
    about: Version
    model: nbcore.Model
    conformer: Conformer
    size: int


class Shelf:
    """With `eager`, current versions are fetched before they are asked for, so that they can be
    served while the coordinator is down."""

    def __init__(self, messenger: Messenger, coordinator: str, *, eager: bool) -> None:
        self.served = 0
        self.subscriber = Subscriber(messenger, coordinator, Catalogue(), self._restock)
        self._messenger, self._coordinator, self._eager = messenger, coordinator, eager
        self._held: OrderedDict[_Key, Held] = OrderedDict()
        self._loading: dict[_Key, asyncio.Task[Held]] = {}
        self._stocked: set[_Key] = set()  # fetched ahead once; again, each would push out another
        self._large_batches = 0

    async def role_of(self, jid: str) -> str | None:
        if jid not in self.subscriber.state.accounts:
            await self.subscriber.catch_up()  # the account may be new
        return self.subscriber.state.accounts.get(jid)

    async def get(self, reference: str, after: int = 0) -> tuple[Held, Head]:
        """The model that MODEL or MODEL@VERSION means, as of revision `after` or later."""
        name, version = split_version(reference)
        subscriber = self.subscriber
        known = name in subscriber.state.models and subscriber.revision >= after
        if not (known and subscriber.usable):
            await subscriber.catch_up()
            if subscriber.revision < after:
                raise Unavailable(f"this classifier has not heard of the last change to {name!r}")
        models = subscriber.state.models
        if (head := models.get(name)) is None:
            raise not_found("model", name, [n for n in models if not n.startswith(SCRATCH)])
        key = name, head.born, head.version if version is None else version
        if held := self._held.get(key):
            self._held.move_to_end(key)
            return held, head
        return await self._load(key), head

    async def score(self, held: Held, head: Head, rows: Rows, size: int, explain: bool) -> Scores:
        """Predict. `size` is about how many bytes the rows take."""
        classes = len(held.about.classes)
        if explain and len(rows) > MAX_EXPLAINED:
            raise TooLarge(f"at most {MAX_EXPLAINED} rows are explained at a time")
        if len(rows) * classes * 8 > MAX_CONTENT:
            raise TooLarge(f"send at most {MAX_CONTENT // (classes * 8)} rows at a time")
        self.served += len(rows)
        if size * classes <= INLINE_WORK and not explain:
            return _score(held, head, rows, explain)
        if self._large_batches >= MAX_LARGE_BATCHES:
            raise Busy("busy with other large batches; try again soon")
        self._large_batches += 1
        try:
            return await in_thread(_score, held, head, rows, explain)
        finally:
            self._large_batches -= 1

    async def _restock(self) -> None:
        models = self.subscriber.state.models
        for name, born, version in list(self._held):
            if name not in models or models[name].born != born:
                del self._held[name, born, version]
        if self._eager:
            await self._fetch_ahead(models)

    async def _fetch_ahead(self, models: dict[str, Head]) -> None:
        newest = sorted(models.items(), key=lambda item: -item[1].revision)
        current = [(name, head.born, head.version) for name, head in newest]
        for replaced in self._stocked.difference(current) & self._held.keys():
            self._held.move_to_end(replaced, last=False)
        self._stocked.intersection_update(current)
        room = MAX_BYTES
        for key in current[:MAX_MODELS]:
            if key in self._stocked:
                continue
            with suppress(SwarmError):  # it is fetched again when somebody asks for it
                if room > 0:
                    room -= (self._held.get(key) or await self._load(key)).size
                self._stocked.add(key)
            if self.subscriber.state.models is not models:
                return

    async def _load(self, key: _Key) -> Held:
        if key not in self._loading:
            self._loading[key] = task = self._messenger.spawn(self._fetch(key))
            task.add_done_callback(lambda _: self._loading.pop(key))
        return await asyncio.shield(self._loading[key])

    async def _fetch(self, key: _Key) -> Held:
        name, born, version = key
        exported = await self._messenger.ask(self._coordinator, Export(model=f"{name}@{version}"))
        if exported.born != born:
            raise Unavailable(f"{name!r} has just been replaced")
        self._held[key] = held = await in_thread(_open, exported)
        while len(self._held) > 1 and (
            len(self._held) > MAX_MODELS or sum(h.size for h in self._held.values()) > MAX_BYTES
        ):
            self._held.popitem(last=False)
        return held


def _open(exported: Exported) -> Held:
    model = nbcore.from_bytes(exported.file)
    # The first prediction derives the probabilities, which would hold up the event loop.
    model.predict_proba([dict.fromkeys(model.schema.kinds)])
    return Held(exported.about, model, Conformer(model.schema.kinds), len(exported.file))


def _score(held: Held, head: Head, rows: Rows, explain: bool) -> Scores:
    about = held.about
    if not len(rows):
        raise BadInput("there are no rows to predict")
    table, notes = held.conformer.conform(rows)
    probabilities = held.model.predict_proba(table).astype("<f8", copy=False).tobytes()
    explanations = held.model.explain(table) if explain else None
    return Scores(
        about.version, head.born, head.revision, about.classes, probabilities, notes, explanations
    )
