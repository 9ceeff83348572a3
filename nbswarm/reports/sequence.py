"""A conversation as a sequence diagram: who takes part, the arrows, and two forms in text."""

import re
from dataclasses import dataclass

from nbswarm.acl.records import Conversation
from nbswarm.reports.document import counted, short

MAX_ARROWS = 200
_ORDER = ["gateway", "client", "coordinator", "classifier", "miner", "data-server"]


@dataclass(frozen=True)
class Arrow:
    milliseconds: float
    start: int
    end: int
    label: str
    size: str
    reply: bool


@dataclass(frozen=True)
class Diagram:
    agents: list[str]
    arrows: list[Arrow]
    summary: str


def diagram(conversation: Conversation, limit: int | None = MAX_ARROWS) -> Diagram:
    events = conversation.events[:limit]
    names = _names([jid for event in events for jid in (event.sender, event.receiver)])
    agents = sorted(dict.fromkeys(names.values()), key=_rank)
    askers: dict[str, str] = {}
    arrows = [
        Arrow(
            1000 * (event.time - events[0].time),
            agents.index(names[event.sender]),
            agents.index(names[event.receiver]),
            short(f"{event.performative} {event.action}", 32),
            size_text(event.size),
            reply=askers.setdefault(event.thread, event.sender) != event.sender,
        )
        for event in events
    ]
    total = len(conversation.events)
    summary = f"{counted(total, 'message')} among {counted(len(agents), 'agent')}"
    cut = f", of which the first {len(events)} are drawn" * (total > len(events))
    return Diagram(agents, arrows, f"Conversation {short(conversation.id)}: {summary}{cut}.")


def size_text(size: int) -> str:
    return f"{size} B" if size < 1000 else f"{size / 1000:,.1f} kB"


def account(jid: str) -> str:
    return short(jid.partition("@")[0], 20)


def _names(jids: list[str]) -> dict[str, str]:
    """A short name for each address. Replicas are numbered; a bare address is the first one."""
    full = [jid for jid in dict.fromkeys(jids) if "/" in jid]
    names = {}
    for jid in dict.fromkeys(jids):
        alike = [other for other in full if account(other) == account(jid)]
        place = alike.index(jid) if jid in alike else 0
        names[jid] = account(jid) + f" {place + 1}" * (len(alike) > 1)
    return names


def _rank(name: str) -> int:
    """Those who talk most stand side by side. Users' own agents come first."""
    return next((at for at, role in enumerate(_ORDER) if name.startswith(role)), -1)


def as_text(conversation: Conversation) -> list[str]:
    drawn = diagram(conversation)
    gap = max([9, *(len(name) + 1 for name in drawn.agents)])
    lines = [f"{'ms':>6}  " + "".join(name.ljust(gap) for name in drawn.agents).rstrip()]
    for arrow in drawn.arrows:
        lanes = list((" " * (gap - 1)).join("|" * len(drawn.agents)))
        left, right = sorted([arrow.start * gap, arrow.end * gap])
        lanes[left + 1 : right] = ("." if arrow.reply else "-") * (right - left - 1)
        if arrow.start == arrow.end:
            lanes[left] = "o"
        elif arrow.start < arrow.end:
            lanes[right - 1] = ">"
        else:
            lanes[left + 1] = "<"
        lines.append(f"{arrow.milliseconds:6.0f}  {''.join(lanes)} {arrow.label}, {arrow.size}")
    return [*lines, drawn.summary]


def as_mermaid(conversation: Conversation) -> list[str]:
    drawn = diagram(conversation, None)
    lines = [f"participant a{at} as {_escaped(name)}" for at, name in enumerate(drawn.agents)]
    for arrow in drawn.arrows:
        shaft = "-->>" if arrow.reply else "->>"
        lines.append(f"a{arrow.start}{shaft}a{arrow.end}: {_escaped(arrow.label)}, {arrow.size}")
    return ["sequenceDiagram", *(f"    {line}" for line in lines)]


def _escaped(text: str) -> str:
    return re.sub(r"[^\w .-]", lambda found: f"#{ord(found[0])};", text)
