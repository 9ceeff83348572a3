"""The coordinator is the directory of agents, the router of tasks, and the registry of models."""

import secrets
from functools import partial
from typing import Any

from msgspec.structs import replace

from nbswarm.acl import actions
from nbswarm.acl.content import Request
from nbswarm.acl.tasks import Route
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.base import Every
from nbswarm.behaviours.directory import Directory
from nbswarm.behaviours.dispatching import Dispatcher
from nbswarm.behaviours.federating import Federation
from nbswarm.behaviours.jobs import Jobs
from nbswarm.behaviours.library import Library
from nbswarm.behaviours.predicting import Predictor
from nbswarm.behaviours.responder import Call
from nbswarm.behaviours.watching import Watch
from nbswarm.errors import Unavailable
from nbswarm.home import Home
from nbswarm.roles import Role
from nbswarm.settings import Settings
from nbswarm.store.accounts import Roster
from nbswarm.store.registry import Registry
from nbswarm.store.roll import Roll
from nbswarm.store.traces import Traces
from nbswarm.xmpp.login import Login


class Coordinator(ServiceAgent):
    role = "coordinator"

    def __init__(
        self, login: Login, home: Home, settings: Settings, name: str = "", *, lasting: bool = True
    ) -> None:
        super().__init__(login, name)
        self._registry, self._traces = Registry(home.registry), Traces(home.trace)
        self._roster = Roster(home, settings)
        self._roll, self._dask = Roll(home), settings.dask
        self._lasting = lasting
        own = f"registry-{secrets.token_hex(8)}"
        self._presence = home.claim(own)
        self._shared = partial(home.is_shared, "registry-", own)

    async def setup(self) -> None:
        messenger = self.messenger
        self._watch = Watch(messenger, self._traces)
        self._directory = Directory(messenger, self._watch.add)
        self._library = Library(
            messenger, self._registry, self._roster.roles, self._shared, lasting=self._lasting
        )
        federation = Federation(messenger, self._directory, self._roll)
        self._jobs = Jobs(messenger, self._directory, self._library, federation, self._dask)
        self._dispatcher = Dispatcher(messenger, self._classifiers)
        self._predictor = Predictor(messenger, self._dispatcher, sample=False)
        messenger.serve(actions.Predict, self._predict)
        messenger.serve(Route, lambda *_: self._classifiers())
        messenger.serve(actions.Status, self._status)
        messenger.serve(
            actions.Trace, lambda ask, _: self._watch.recent(ask, self._directory.cards())
        )
        for kind in (actions.Datasets, actions.Upload, actions.Discard):
            messenger.serve(kind, self._to_data_server)
        self.add_behaviour(Every(3, self._watch.save))
        await self._library.refresh()

    async def role_of(self, jid: str) -> Role | None:
        return self._roster.roles().get(jid)

    async def stop(self) -> None:
        if self.is_alive():
            await self._watch.save()
        await super().stop()
        if self._presence:
            self._presence.release()

    async def _predict(self, request: actions.Predict, _: Call) -> actions.Prediction:
        name = request.model.partition("@")[0]
        if head := self._library.catalogue.models.get(name):
            self._dispatcher.saw(name, head.revision)
        result = await self._predictor.predict(request.model, request.rows, request.explain)
        return result.as_content()

    async def _classifiers(self) -> list[str]:
        if found := await self._directory.wait_for("classifier"):
            return [card.jid for card in found]
        raise Unavailable("no classifier is running")

    async def _to_data_server(self, request: Request[Any], _: Call) -> Any:
        if found := await self._directory.wait_for("data-server"):
            return await self.messenger.ask(found[0].jid, request)
        raise Unavailable("no data-server is running")

    async def _status(self, _: actions.Status, __: Call) -> actions.SwarmStatus:
        own = replace(self.card(), jid=self.messenger.jid, load=self._jobs.load)
        cards = [replace(card, token=None) for card in self._directory.cards()]
        gateway = (self._directory.find("gateway") or [own])[-1]
        return actions.SwarmStatus([own, *cards], gateway.url, gateway.token)
