"""An XMPP client on a bare socket. It shares no code with ours, and sends whatever it is given."""

import base64
import json
import secrets
import socket
import ssl
from dataclasses import dataclass
from xml.etree.ElementTree import XMLPullParser
from xml.sax.saxutils import escape, quoteattr

COORDINATOR = "coordinator@localhost"
SASL = "urn:ietf:params:xml:ns:xmpp-sasl"
ERRORS = {"refuse", "failure", "not-understood"}


@dataclass
class Reply:
    sender: str
    thread: str | None
    fields: dict
    body: str

    @property
    def performative(self):
        return self.fields.get("performative")

    @property
    def content(self):
        return json.loads(self.body)

    @property
    def outcome(self):
        """The error's code, or else the performative."""
        return self.content["error"] if self.performative in ERRORS else self.performative


class Raw:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.features = self._open()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def secure(self, ca_file):
        self.write("<starttls xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>")
        self.stanza()
        trust = ssl.create_default_context(cafile=ca_file)
        self.socket = trust.wrap_socket(self.socket, server_hostname="localhost")
        self.features = self._open()
        return self

    def log_in(self, name, password):
        """Whether the server let this account in."""
        secret = base64.b64encode(f"\0{name}\0{password}".encode()).decode()
        self.write(f"<auth xmlns='{SASL}' mechanism='PLAIN'>{secret}</auth>")
        try:
            if self.stanza().tag != f"{{{SASL}}}success":
                return False
        except ConnectionError:
            return False
        self._open()
        self.write("<iq type='set' id='b'><bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/></iq>")
        self.jid = self.stanza().findtext(".//{*}jid")
        self.write("<presence/>")
        return True

    def write(self, text):
        self.socket.sendall(text.encode())

    def stanza(self):
        while True:
            for event, element in self._parser.read_events():
                self._depth += 1 if event == "start" else -1
                if event == "end" and self._depth == 1:
                    return element
            if not (data := self.socket.recv(2**18)):
                raise ConnectionError("the server closed the connection")
            self._parser.feed(data)
            getattr(self._parser, "flush", lambda: None)()

    def send(self, body, to=COORDINATOR, *, thread=None, extra="", attributes="", **fields):
        """Send as a SPADE agent would, or with `performative=None` as a chat client would."""
        body = body if isinstance(body, str) else json.dumps(body)
        thread = secrets.token_hex(6) if thread is None else thread
        fields = {"performative": "request", "_thread_node": thread} | fields
        if fields["performative"]:
            form = "".join(
                f"<field var='{name}'><value>{escape(value)}</value></field>"
                for name, value in fields.items()
            )
            extra += f"<x xmlns='jabber:x:data'><title>spade:x:metadata</title>{form}</x>"
        elif thread:
            extra += f"<thread>{escape(thread)}</thread>"
        attributes = f"to={quoteattr(to)} " + (attributes or "type='chat'")
        self.write(f"<message {attributes}><body>{escape(body)}</body>{extra}</message>")
        return thread

    def receive(self):
        while not (message := self.stanza()).tag.endswith("}message"):
            pass
        fields = {
            field.get("var"): field.findtext("{*}value") for field in message.iterfind("*/{*}field")
        }
        thread = message.findtext("{*}thread") or fields.get("_thread_node")
        return Reply(message.get("from"), thread, fields, message.findtext("{*}body"))

    def ask(self, body, to=COORDINATOR, **options):
        """The next message, which has to be on this request's thread."""
        thread = self.send(body, to, **options)
        reply = self.receive()
        assert reply.thread == thread, reply
        return reply

    def hears_nothing_more(self):
        """Nothing arrives ahead of the answer to a request that takes the long way round."""
        return self.ask(predict()).outcome == "inform"

    def is_cut_off(self):
        try:
            while True:
                self.stanza()
        except (ConnectionError, ssl.SSLError):
            return True

    def _open(self):
        self._parser, self._depth = XMLPullParser(["start", "end"]), 0
        self.write(
            "<stream:stream xmlns='jabber:client' to='localhost' version='1.0'"
            " xmlns:stream='http://etherx.jabber.org/streams'>"
        )
        return self.stanza()


def predict(rows=({"petal_length": 1.4, "petal_width": 0.2},), **more):
    return {"action": "predict", "model": "iris", "rows": list(rows)} | more
