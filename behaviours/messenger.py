"""An agent's end of all its conversations. Give one to any SPADE agent, in its `setup`."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar
from xml.etree.ElementTree import Element

from spade.agent import Agent

from nbswarm.acl.envelope import REPLIES, Envelope
from nbswarm.behaviours.base import Every, log_fault
from nbswarm.behaviours.initiator import Initiator
from nbswarm.behaviours.responder import Responder
from nbswarm.behaviours.sniffer import Sniffer
from nbswarm.behaviours.transfer import Streams
from nbswarm.errors import NotUnderstood, SwarmError
from nbswarm.xmpp import stanza

T = TypeVar("T")
RoleOf = Callable[[str], Awaitable[str | None]]


class Messenger:
    """`ask` makes a request, `serve` answers a kind of request, and `streams` moves bulk data.

    `role_of` gives the role of a bare JID, or None for a stranger. With `exclusive`, every
    message is ours; without, those of other ontologies go to the agent's other behaviours.
    """

    def __init__(self, agent: Agent, role_of: RoleOf, *, exclusive: bool = False) -> None:
        self.agent = agent
        self.role_of = role_of
        self.jid = str(agent.client.boundjid)
        self.sniffer = Sniffer()
        self._exclusive = exclusive
        self._tasks: set[asyncio.Task[Any]] = set()
        self.initiator = Initiator(self)
        self.responder = Responder(self)
        self.ask, self.tell = self.initiator.ask, self.initiator.tell
        self.serve = self.responder.serve
        self.streams = Streams(self)
        agent.add_behaviour(self.responder)
        agent.add_behaviour(Every(5, self._sweep))
        # Take stanzas before slixmpp and SPADE do: both are slow, and SPADE logs and keeps bodies.
        self._pass_on, agent.client._spawn_event = agent.client._spawn_event, self._on_stanza

    def send(self, envelope: Envelope) -> None:
        """Send through the XMPP server, also to an agent in this process. While the connection
        is down the message is lost, which every protocol here allows for."""
        if not stanza.can_address(envelope.to):  # a request may name where to pull a stream from
            raise NotUnderstood(f"{envelope.to[:100]!a} is not an XMPP address")
        client = self.agent.client
        if client._session_started and client.transport and not client.transport.is_closing():
            client.transport.write(stanza.write(envelope))

    def spawn(self, work: Coroutine[Any, Any, T], *, inherit: bool = True) -> asyncio.Task[T]:
        """Run in the background until the agent stops, in this conversation if `inherit`."""
        task = asyncio.create_task(work, context=None if inherit else contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        self.streams.withdraw_all()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, SwarmError):
            log_fault(error)

    async def _sweep(self) -> None:
        self.responder.sweep()
        self.streams.sweep()

    def _on_stanza(self, xml: Element) -> None:
        envelope = stanza.read(xml) if xml.tag == stanza.MESSAGE else None
        if envelope is None or not (self._exclusive or envelope.ours):
            if not self._exclusive or self._is_for_the_link(xml):
                self._pass_on(xml)
        elif xml.get("type") == "error":
            pass  # ejabberd bounces our own body back, as if the absent recipient had sent it
        elif "/" in envelope.to and envelope.to != str(self.agent.client.boundjid):
            pass  # meant for a replica that has gone; servers hand that to another resource
        elif envelope.performative in REPLIES and not _is_notification(envelope):
            self.initiator.receive(envelope)
        elif envelope.body or envelope.performative:  # chat clients also send typing notices
            self.responder.queue.put_nowait(envelope)

    def _is_for_the_link(self, xml: Element) -> bool:
        """slixmpp quotes an unknown query in its answer, so it hears only from the server."""
        me, sender = self.agent.client.boundjid, xml.get("from", "")
        return xml.tag != "{jabber:client}presence" and sender in ("", me.domain, me.bare)


def _is_notification(envelope: Envelope) -> bool:
    return envelope.ours and envelope.protocol == "fipa-subscribe"
