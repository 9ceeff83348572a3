"""The embedded XMPP server: pyjabber, made safe. Every override of pyjabber is in this module.

Stock pyjabber binds the LAN address, talks to other servers, serves an admin page with no login,
lets anyone register, and relays whatever sender a client claims. So its `Server` is never started.
Its parser, stream negotiation, roster and presence run behind one loopback listener of ours.
"""

import asyncio
import base64
import logging
import re
import secrets
import socket
import ssl
from typing import Any
from xml import sax
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import attrs
from loguru import logger
from pyjabber import AppConfig, Parameters
from pyjabber.db.database import DB
from pyjabber.features.presence.PresenceFeature import Presence
from pyjabber.network.parsers.XMLParser import XMLParser
from pyjabber.network.protocols.XMLProtocol import XMLProtocol
from pyjabber.plugins.xep_0363.xep_0363 import HTTPFieldUpload
from pyjabber.queues.QueueManager import QueueName, get_queue
from pyjabber.stream.handlers.StanzaHandler import StanzaHandler
from pyjabber.stream.JID import JID
from pyjabber.stream.negotiators.StreamNegotiator import StreamNegotiator
from pyjabber.stream.utils.Enums import Signal, Stage

from nbswarm.home import DOMAIN, Home
from nbswarm.store.accounts import Account, Accounts
from nbswarm.xmpp.stanza import MESSAGE, escape, serialise

log = logging.getLogger(__name__)

MAX_STANZA = 16 * 2**20  # far above the agents' limit, so that they can answer "too large"
ACCOUNT_SECONDS = 1.0  # how long a removed account may go on listening
MAX_BACKLOG = 64 * 2**20  # for a client that has stopped reading
_SASL = "urn:ietf:params:xml:ns:xmpp-sasl"
_BIND = "urn:ietf:params:xml:ns:xmpp-bind"
_SERVED_IQ = ("{jabber:iq:roster}", "{urn:xmpp:ping}", "{http://jabber.org/protocol/disco#")
_DECLARATION = re.compile(rb"^\s*<\?xml[^>]*\?>")

_sessions: dict[str, dict[str, "Connection"]] = {}  # by bare JID, then resource


class Connection(XMLProtocol):
    def __init__(self, accounts: Accounts) -> None:
        super().__init__("jabber:client", connection_timeout=None)  # idle clients may stay
        self.accounts = accounts
        self.account: Account | None = None
        self.jid: Any = None
        self.unfinished = 0  # bytes of the stanza that is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._peer = transport.get_extra_info("peername")
        self._connection_manager.connection(self._peer, transport)
        self._handler = Parser(transport, self, Negotiator, lambda _: Router(self))
        parser: Any = sax.make_parser()
        parser.setFeature(sax.handler.feature_namespaces, True)
        parser.setContentHandler(self._handler)
        parser.feed(b"")
        self._xml_parser, expat = parser, parser._parser
        # pyjabber joins pieces of text in quadratic time, and expat 2.6 holds back stanza ends.
        expat.buffer_text, expat.buffer_size = True, 2**18
        if hasattr(expat, "SetReparseDeferralEnabled"):
            expat.SetReparseDeferralEnabled(False)

    def data_received(self, data: bytes) -> None:
        if self.jid is None or not self.jid.resource:
            data = _DECLARATION.sub(b"", data)  # aioxmpp repeats it at each stream restart
        self.unfinished += len(data)
        try:
            self._xml_parser.feed(data)
        except Exception:  # pyjabber raises bare Exception at bad XML
            self._transport.abort()
        if self.unfinished > MAX_STANZA:
            self._transport.abort()

    def connection_lost(self, _: Exception | None) -> None:
        self._handler.cancel_queue_bridge()
        self._connection_manager._peerList.pop(self._peer, None)
        self._connection_manager._orphan_jids.pop(self._peer, None)
        resources = _sessions.get(self.jid.bare(), {}) if self.jid else {}
        if self.jid and resources.get(self.jid.resource) is self:
            del resources[self.jid.resource]
            self._farewell = asyncio.create_task(self._announce_gone())

    async def _announce_gone(self) -> None:
        """pyjabber tells nobody when a client is killed, and never forgets its resource."""
        presence = Presence()
        await presence.feed(self.jid, Element("presence", type="unavailable"))
        known = presence._online_status[self.jid.bare()]
        known[:] = [entry for entry in known if entry[0] != self.jid.resource]

    def deliver(self, data: bytes) -> None:
        # Drop and don't disconnect, or whoever floods an agent could knock it off the server.
        transport = self._transport
        if not transport.is_closing() and transport.get_write_buffer_size() <= MAX_BACKLOG:
            transport.write(data)

    def check_account(self) -> bool:
        """Whether the account is still the one that logged in. If not, the session ends."""
        if not (same := self.accounts.all().get(self.jid.user) == self.account):
            self._transport.abort()
        return same


class Parser(XMLParser):
    def endElementNS(self, name: Any, qname: Any) -> None:
        super().endElementNS(name, qname)
        if len(self._stack) <= 1:  # here and not in the router, which may be stanzas behind
            self._protocol.unfinished = 0


class Negotiator(StreamNegotiator):
    async def handle_open_stream(self, elem: Element) -> Any:
        elem.attrib[(None, "to")] = DOMAIN  # type: ignore[index]  # becomes the reply's `from`
        return await super().handle_open_stream(elem)

    async def _handle_ssl(self, element: Element) -> None:
        """Log in against our accounts file. Anything else, such as registering, is refused."""
        connection = self._protocol
        try:
            _, name, password = base64.b64decode(element.text or "").decode().split("\0")
        except ValueError:
            name = password = ""
        if element.tag != f"{{{_SASL}}}auth" or not connection.accounts.verify(name, password):
            self._transport.write(f"<failure xmlns='{_SASL}'><not-authorized/></failure>".encode())
            self._connection_manager.close(self._peer)
            return
        connection.jid = JID(user=name, domain=DOMAIN)
        connection.account = connection.accounts.all()[name]
        self._parser.reset_stack()
        self._stage = Stage.AUTH
        self._transport.write(f"<success xmlns='{_SASL}'/>".encode())

    async def _handle_resource_bind(self, element: Element) -> Any:
        """Grant the resource asked for, so that an agent keeps its address when it reconnects."""
        connection, jid = self._protocol, self._protocol.jid
        wanted = element.findtext(f"{{{_BIND}}}bind/{{{_BIND}}}resource") or ""
        jid.resource = wanted if re.fullmatch(r"[\w.-]{1,200}", wanted) else secrets.token_hex(8)
        resources = _sessions.setdefault(jid.bare(), {})
        if earlier := resources.get(jid.resource):
            earlier.transport.abort()
        resources[jid.resource] = connection
        self._connection_manager.set_jid(self._peer, jid, self._transport)
        bound = f"<bind xmlns='{_BIND}'><jid>{escape(str(jid))}</jid></bind>"
        connection.deliver(_iq("result", element, bound))
        return Signal.DONE


class Router(StanzaHandler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.transport)
        self._connection = connection
        self._sender = str(connection.jid)

    async def feed(self, element: Element) -> None:
        connection = self._connection
        if not connection.check_account():
            return
        element.set("from", self._sender)
        try:
            if element.tag == MESSAGE:
                self._route(element)
            else:
                await super().feed(element)
        except Exception:  # or pyjabber would ignore this client from now on
            log.debug("dropped a stanza from %s", self._sender)
        notices = get_queue(QueueName.CONNECTIONS)  # for offline storage, which is off
        while not notices.empty():
            notices.get_nowait()

    def _route(self, message: Element) -> None:
        """Deliver on this server or not at all."""
        bare, _, resource = message.get("to", "").partition("/")
        resources = _sessions.get(bare.lower(), {})
        data = serialise(message).encode()
        if not resource:
            for session in resources.values():
                session.deliver(data)
        elif resource in resources:
            resources[resource].deliver(data)

    async def handle_iq(self, element: Element) -> None:
        if element.get("type") not in ("get", "set"):
            return
        if len(element) and element[0].tag.startswith(_SERVED_IQ):
            await super().handle_iq(element)
        else:
            reason = "<service-unavailable xmlns='urn:ietf:params:xml:ns:xmpp-stanzas'/>"
            self._connection.deliver(
                _iq("error", element, f"<error type='cancel'>{reason}</error>")
            )


def _iq(kind: str, request: Element, payload: str) -> bytes:
    origin = f" from={quoteattr(request.attrib['to'])}" if "to" in request.attrib else ""
    return (
        f"<iq type='{kind}' id={quoteattr(request.get('id', ''))}{origin}>{payload}</iq>".encode()
    )


def _check_accounts() -> None:
    asyncio.get_running_loop().call_later(ACCOUNT_SECONDS, _check_accounts)
    for resources in _sessions.values():
        for session in list(resources.values()):
            session.check_account()


async def listen(home: Home, port: int) -> asyncio.Server:
    """Serve on 127.0.0.1. pyjabber's state is global, so a process can do this once."""
    logger.remove()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(home.cert_file, home.key_file)
    unused = dict.fromkeys(attrs.fields_dict(AppConfig.AppConfig))
    AppConfig.app_config = AppConfig.AppConfig(
        **unused
        | {
            "host": DOMAIN,
            "ip": [],
            "ssl_context": tls,
            "database_in_memory": True,
            "plugins": ["http://jabber.org/protocol/disco#info", "urn:xmpp:ping"],
            "items": Parameters().items,
        }
    )
    HTTPFieldUpload(None)  # a singleton that every session looks up; no request reaches it
    await DB.setup_database()
    accounts = Accounts(home)
    _check_accounts()
    return await asyncio.get_running_loop().create_server(
        lambda: Connection(accounts), "127.0.0.1", port, family=socket.AF_INET
    )
