"""A verified connection to the XMPP server, which comes back by itself when it is lost."""

import asyncio
import logging
import secrets
import ssl
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle

from slixmpp import ClientXMPP

from nbswarm.errors import BadInput, Forbidden, SwarmError, Unavailable
from nbswarm.xmpp.login import Login
from nbswarm.xmpp.parser import StreamParser

log = logging.getLogger(__name__)

LOGIN_SECONDS = 4.0
RETRY_SECONDS = 0.25
QUIET_SECONDS = 10.0  # after this long without a byte, ask whether the server is still there


class Link(ClientXMPP):
    def __init__(self, login: Login) -> None:
        try:
            trust = ssl.create_default_context(cafile=login.ca_file)
        except OSError as error:
            raise BadInput(f"can't load the CA file {login.ca_file}: {error}") from None
        # A random resource tells apart the processes that share an account.
        super().__init__(f"{login.jid}/{secrets.token_hex(4)}", login.password, ssl_context=trust)
        self.enable_direct_tls = False
        self.register_plugin("xep_0199")
        self.on_return: list[Callable[[], None]] = []
        self.online = False
        self._login = login
        self._servers = cycle(login.servers)
        self._outcome: asyncio.Future[SwarmError | None] = self.loop.create_future()
        self._lost = asyncio.Event()
        self._heard = False
        self._keeper: asyncio.Task[None] | None = None
        self._watch_login()

    async def open(self, patience: float) -> None:
        """Log in, trying for `patience` seconds while the server is down."""
        deadline = self.loop.time() + patience
        while error := await self._attempt():
            if not isinstance(error, Unavailable) or self.loop.time() > deadline:
                raise error
            await asyncio.sleep(RETRY_SECONDS)
        self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        if self.online:
            await self.disconnect(wait=0.5)
        self._drop()
        if self._run_out_filters:
            self._run_out_filters.cancel()

    def init_parser(self) -> None:
        super().init_parser()
        self.parser = StreamParser()  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        self._heard = True
        super().data_received(data)

    def _watch_login(self) -> None:
        def settle(error: SwarmError | None) -> None:
            if not self._outcome.done():
                self._outcome.set_result(error)

        def lost(reason: object) -> None:
            if isinstance(reason, ssl.SSLCertVerificationError):  # it can precede `untrusted`
                untrusted(reason)
            self.online = False
            self._lost.set()
            settle(Unavailable(f"{self._server} closed the connection"))

        def started(_: object) -> None:
            secure = "starttls" in self.features
            settle(None if secure else SwarmError(f"{self._server} offers no TLS"))

        def unreachable(reason: object) -> None:
            settle(Unavailable(f"can't reach {self._server}: {reason}"))

        def untrusted(reason: object) -> None:
            settle(SwarmError(f"can't verify {self._server}; check ca_file: {reason}"))

        def refused(_: object) -> None:
            settle(Forbidden(f"{self._server} refused the login of {self._login.jid}"))

        self.add_event_handler("session_start", started)
        self.add_event_handler("disconnected", lost)
        self.add_event_handler("connection_failed", unreachable)
        self.add_event_handler("ssl_invalid_chain", untrusted)
        self.add_event_handler("failed_all_auth", refused)

    async def _attempt(self) -> SwarmError | None:
        host, port = next(self._servers)
        self._server = f"the XMPP server at {host}:{port}"
        self._outcome = self.loop.create_future()
        self.connect(host, port)
        try:
            error = await asyncio.wait_for(self._outcome, LOGIN_SECONDS)
        except TimeoutError:
            error = Unavailable(f"{self._server} does not answer")
        if error:
            self._drop()
            return error
        self.online = True
        self._lost.clear()
        self.send_raw("<presence/>")  # or messages to the bare JID don't arrive
        return None

    async def _keep(self) -> None:
        while True:
            await self._until_lost()
            log.warning("%s lost %s; reconnecting", self._login.jid, self._server)
            await asyncio.sleep(RETRY_SECONDS)
            while await self._attempt():
                await asyncio.sleep(RETRY_SECONDS)
            for callback in self.on_return:
                callback()

    async def _until_lost(self) -> None:
        # A server that vanished, with its host or its network, closes nothing: so ping it.
        pinged = False
        while self.online:
            self._heard = False
            with suppress(TimeoutError):
                await asyncio.wait_for(self._lost.wait(), QUIET_SECONDS)
            if self._heard or not self.online:
                pinged = False
            elif pinged:
                self._drop()
            else:
                pinged = True
                ping = "<iq type='get' id='ping' to='{}'><ping xmlns='urn:xmpp:ping'/></iq>"
                self.send_raw(ping.format(self.boundjid.domain))

    def _drop(self) -> None:
        self.online = False
        self.cancel_connection_attempt()
        self.abort()
