"""A FIPA-ACL message, apart from how it travels."""

from msgspec import Struct

# Marks a sender that knows our additions to the request protocol: progress, polls, large content.
ONTOLOGY = "nbswarm/1"

MAX_BODY = 190 * 1024  # bytes once escaped; with its metadata a stanza stays under 200 KiB
MAX_FIELD = 4096  # characters of a thread, or of another field that a reply repeats

ERRORS = frozenset({"refuse", "failure", "not-understood"})
REPLIES = ERRORS | {"agree", "inform", "propose", "confirm", "disconfirm", "reject-proposal"}


class Envelope(Struct, kw_only=True, gc=False):
    to: str
    sender: str = ""  # as the server stamped it
    performative: str = ""
    body: str = ""
    thread: str = ""  # one request and its replies
    conversation: str = ""  # every message that one request led to
    ontology: str = ""
    protocol: str = ""
    reply_with: str = ""
    in_reply_to: str = ""
    reply_by: str = ""

    @property
    def ours(self) -> bool:
        return self.ontology == ONTOLOGY

    def reply(self, performative: str, body: str) -> "Envelope":
        return Envelope(
            to=self.sender,
            performative=performative,
            body=body,
            thread=self.thread[:MAX_FIELD],
            conversation=self.conversation[:MAX_FIELD],
            ontology=self.ontology[:MAX_FIELD],
            protocol="" if self.ours else self.protocol[:MAX_FIELD],
            in_reply_to=self.reply_with[:MAX_FIELD],
        )


def bare(jid: str) -> str:
    return jid.partition("/")[0]
