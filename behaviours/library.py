"""The coordinator's care of models and accounts: store each change, then tell the subscribers."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Concatenate, ParamSpec

import nbcore
from nbswarm.acl import actions
from nbswarm.acl.envelope import bare
from nbswarm.acl.records import Catalogue, Version
from nbswarm.behaviours.base import Every
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.behaviours.subscription import Publisher
from nbswarm.errors import BadInput
from nbswarm.home import stamp
from nbswarm.names import SWEEP_SECONDS, check_name, split_version
from nbswarm.roles import Role
from nbswarm.store.registry import Registry
from nbswarm.threads import in_thread

P = ParamSpec("P")

REFRESH_SECONDS = 0.5


class Library:
    """A `lasting` one has subscribers that may outlive it, and so keeps their names on disk.
    `shared` says whether another coordinator uses the registry, as two private swarms may."""

    def __init__(
        self,
        messenger: Messenger,
        registry: Registry,
        accounts: Callable[[], dict[str, Role]],
        shared: Callable[[], bool],
        *,
        lasting: bool,
    ) -> None:
        self.registry = registry
        self.catalogue = Catalogue()
        self._accounts, self._shared = accounts, shared
        self._stamp: object = None
        self._refreshing = asyncio.Lock()
        if lasting:
            earlier = registry.subscribers()
            self._publisher = Publisher(messenger, earlier, self._keep_subscribers, self.refresh)
        else:
            self._publisher = Publisher(messenger, refresh=self.refresh)
        messenger.agent.add_behaviour(Every(REFRESH_SECONDS, self.refresh))
        messenger.agent.add_behaviour(Every(SWEEP_SECONDS, lambda: in_thread(registry.touch)))
        messenger.serve(actions.Models, lambda *_: in_thread(registry.current))
        messenger.serve(actions.Versions, self._versions)
        messenger.serve(actions.Describe, self._describe)
        messenger.serve(actions.Export, self._export)
        messenger.serve(actions.Import, self._import)
        messenger.serve(actions.Rollback, self._roll_back)
        messenger.serve(actions.Delete, self._delete)

    async def refresh(self, *, force: bool = False) -> None:
        """Publish what has changed on disk, be it by this process or by another."""
        if force or stamp(self.registry.path) != self._stamp or self._accounts_changed():
            async with self._refreshing:
                accounts = self._accounts()
                if self._accounts_changed():
                    await in_thread(self.registry.touch)
                seen = stamp(self.registry.path)
                revision, heads = await in_thread(self.registry.heads)
                self._stamp, self.catalogue = seen, Catalogue(heads, accounts)
                self._publisher.publish(revision, self.catalogue)

    async def change(
        self,
        request: str,
        write: Callable[Concatenate[str, P], Version],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Version:
        """Write to the registry, and return once no live classifier can answer from before."""
        version = await in_thread(write, request, *args, **kwargs)
        await self.settle()
        return version

    async def settle(self) -> None:
        await self.refresh(force=True)
        await self._publisher.settled()
        if self._shared():
            await asyncio.sleep(2 * REFRESH_SECONDS)  # until it has looked, and told its own

    async def fetch(self, reference: str) -> actions.Exported:
        return actions.Exported(*await in_thread(self.registry.fetch, *split_version(reference)))

    def _accounts_changed(self) -> bool:
        return self._accounts() != self.catalogue.accounts

    async def _keep_subscribers(self, jids: list[str]) -> None:
        await in_thread(self.registry.keep_subscribers, jids)

    async def _versions(self, request: actions.Versions, _: Call) -> actions.History:
        name = split_version(request.model)[0]
        return actions.History(*await in_thread(self.registry.history, name))

    async def _describe(self, request: actions.Describe, _: Call) -> Version:
        return (await self.fetch(request.model)).about

    async def _export(self, request: actions.Export, _: Call) -> actions.Exported:
        return await self.fetch(request.model)

    async def _import(self, request: actions.Import, call: Call) -> Version:
        name = check_name("model", request.name)
        model = await in_thread(_servable, request.file)
        key = request_key(request.id, call, name)
        return await self.change(key, self.registry.add, name, model, "import", {})

    async def _roll_back(self, request: actions.Rollback, call: Call) -> Version:
        key = request_key(request.id, call, request.model)
        return await self.change(key, self.registry.roll_back, *split_version(request.model))

    async def _delete(self, request: actions.Delete, call: Call) -> Version:
        key = request_key(request.id, call, request.model)
        return await self.change(key, self.registry.delete, whole_model(request.model, "delete"))


def request_key(given: str, call: Call, model: str) -> str:
    """A request id stands for one account's one action on one model."""
    return "/".join([bare(call.sender), call.action, model, given or secrets.token_hex(16)])


def whole_model(reference: str, verb: str) -> str:
    name, version = split_version(reference)
    if version is not None:
        raise BadInput(f"versions never change; {verb} {name!r}, without @{version}")
    return name


def _servable(file: bytes) -> nbcore.Model:
    model = nbcore.from_bytes(file)
    model.predict_proba([dict.fromkeys(model.schema.kinds)])  # fails if it has learned nothing
    return model
