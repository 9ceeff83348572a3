"""The trace command."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import say, table
from nbswarm.errors import BadInput, NotFound

if TYPE_CHECKING:
    from nbswarm.acl.records import Conversation

LAST = "last"
_ERRANDS = ("upload", "discard", "describe", "pull")  # they only serve another request


@command()
async def trace(
    run: Invocation,
    conversation: Annotated[
        str | None, typer.Argument(metavar="[ID]", help=f"An id, its start, or '{LAST}'.")
    ] = None,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Draw it in Mermaid.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 20,
) -> None:
    """List the agents' recent conversations, or draw one as a sequence diagram."""
    wanted = conversation or (LAST if mermaid else "")
    async with run.connect() as client:
        if not wanted:
            run.show(await client.trace(limit=limit), _list)
            return
        found = await (client.trace(limit=1) if wanted == LAST else client.trace(wanted, 2))
    if not found:
        raise NotFound(f"there is no conversation {wanted[:40]!r}; nbswarm trace lists them")
    if len(found) > 1:
        raise BadInput(f"several conversations start with {wanted!r}; give more of the id")
    run.show(found[0], lambda one: _draw(one, mermaid))


def _draw(conversation: "Conversation", mermaid: bool) -> None:
    from nbswarm.reports.sequence import as_mermaid, as_text

    for line in (as_mermaid if mermaid else as_text)(conversation):
        say(line)


def _list(conversations: list["Conversation"]) -> None:
    if not conversations:
        say("No conversations yet. Try: nbswarm train iris")
        return
    table(["id", "began", "by", "about", "messages", "bytes", "ms"], map(_line, conversations))
    say("nbswarm trace ID draws one.")


def _line(conversation: "Conversation") -> tuple[object, ...]:
    from nbswarm.reports.sequence import account

    events = conversation.events
    first = events[0]
    asked = dict.fromkeys(event.action for event in events if event.sender == first.sender)
    failed = any(
        event.receiver == first.sender and event.performative in ("refuse", "failure")
        for event in events
    )
    about = ", ".join([action for action in asked if action not in _ERRANDS] or asked)
    return (
        conversation.id,
        time.strftime("%m-%d %H:%M:%S", time.localtime(first.time)),
        account(first.sender),
        about + " (failed)" * failed,
        len(events),
        sum(event.size for event in events),
        round(1000 * (events[-1].time - first.time)),
    )
