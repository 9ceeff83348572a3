"""Envelopes as XMPP stanzas, in the form that plain SPADE agents read and write.

Stanzas are written as strings: slixmpp builds forms slowly, and escapes one character at a time.
"""

import re
from xml.etree.ElementTree import Element

from nbswarm.acl.envelope import Envelope

MESSAGE = "{jabber:client}message"
MAX_DEPTH = 32

_FORM, _TITLE = "{jabber:x:data}x", "{jabber:x:data}title"
_VALUE = "{jabber:x:data}value"
_SPADE = "spade:x:metadata"
_XML = "http://www.w3.org/XML/1998/namespace"
_ADDRESS = re.compile(r"[^\x00-\x1f\ud800-\udfff\ufffe\uffff]{1,3071}")
_FIELDS = {
    "performative": "performative",
    "_thread_node": "thread",
    "ontology": "ontology",
    "protocol": "protocol",
    "conversation-id": "conversation",
    "reply-with": "reply_with",
    "in-reply-to": "in_reply_to",
    "reply-by": "reply_by",
}


def escape(text: str) -> str:
    for char, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\r", "&#13;")):
        if char in text:  # far quicker than a replace that finds nothing
            text = text.replace(char, entity)
    return text


def _quote(text: str) -> str:
    return escape(text).replace("'", "&apos;")


def can_address(jid: str) -> bool:
    """Whether a stanza can go to this address. A server disconnects whoever writes bad XML."""
    return _ADDRESS.fullmatch(jid) is not None


def write(envelope: Envelope) -> bytes:
    fields = "".join(
        [
            f"<field var='{var}'><value>{escape(value)}</value></field>"
            for var, name in _FIELDS.items()
            if (value := getattr(envelope, name))
        ]
    )
    # Clients other than SPADE look for the thread where XMPP puts it.
    plain = envelope.thread and not envelope.ours
    thread = f"<thread>{escape(envelope.thread)}</thread>" if plain else ""
    return (
        f"<message type='chat' to='{_quote(envelope.to)}'><body>{escape(envelope.body)}</body>"
        f"{thread}<x xmlns='jabber:x:data' type='form'><title>{_SPADE}</title>{fields}</x>"
        "</message>"
    ).encode()


def read(message: Element) -> Envelope:
    envelope = Envelope(to=message.get("to", ""), sender=message.get("from", ""))
    for child in message:
        if child.tag == "{jabber:client}body":
            envelope.body = envelope.body or child.text or ""
        elif child.tag == "{jabber:client}thread":
            envelope.thread = envelope.thread or child.text or ""
        elif child.tag == _FORM and child.findtext(_TITLE) == _SPADE:
            for field in child:
                if name := _FIELDS.get(field.get("var", "")):
                    setattr(envelope, name, field.findtext(_VALUE) or "")
    envelope.performative = envelope.performative.lower()  # JADE writes capitals
    return envelope


def serialise(element: Element, outer: str = "jabber:client", depth: int = 0) -> str:
    """A parsed stanza as text again, without whatever is nested absurdly deep, or is in a
    namespace at which ElementTree, and so a plain SPADE agent, would stop reading."""
    namespace, _, name = element.tag.lstrip("{").rpartition("}")
    if "}" in namespace or namespace == _XML:
        return ""
    parts = ["<", name]
    if namespace != outer:
        parts.append(f" xmlns='{_quote(namespace)}'")
    for number, (key, value) in enumerate(element.items()):
        space, _, local = key.lstrip("{").rpartition("}")
        if "}" in space:
            continue
        if space == _XML:
            local = f"xml:{local}"
        elif space:
            local = f"xmlns:n{number}='{_quote(space)}' n{number}:{local}"
        parts.append(f" {local}='{_quote(value)}'")
    parts += (">", escape(element.text or ""))
    for child in element if depth < MAX_DEPTH else ():
        parts += (serialise(child, namespace, depth + 1), escape(child.tail or ""))
    parts.append(f"</{name}>")
    return "".join(parts)
