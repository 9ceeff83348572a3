"""Reading a stream that carries other people's XML.

Servers relay namespaces that ElementTree refuses, such as one with a `}`, and slixmpp then
disconnects: any account could knock an agent off the server. So namespaces are resolved here,
where none is an error, and whatever is nested absurdly deep is left out.
"""

from collections import deque
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers import expat

from nbswarm.xmpp.stanza import MAX_DEPTH


class StreamParser:
    """An XMLPullParser, as far as slixmpp uses one. It reports only the stream and its stanzas."""

    def __init__(self) -> None:
        self._tree = TreeBuilder()
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]  # tags, and their namespaces
        self._too_deep = 0
        self._events: deque[tuple[str, Element]] = deque()
        self._fault: ParseError | None = None
        self._expat = parser = expat.ParserCreate()
        parser.buffer_text, parser.buffer_size = True, 2**18
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._tree.data
        if hasattr(parser, "SetReparseDeferralEnabled"):
            parser.SetReparseDeferralEnabled(False)  # or the end of a stanza may be held back

    def feed(self, data: bytes) -> None:
        try:
            self._expat.Parse(data)
        except expat.ExpatError as error:
            self._fault = ParseError(str(error))

    def read_events(self) -> Iterator[tuple[str, Element]]:
        while self._events:
            yield self._events.popleft()
        if self._fault:
            raise self._fault

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            self._too_deep += 1
            return
        spaces = self._open[-1][1]
        for key in [key for key in attributes if key.startswith("xmlns")]:
            spaces = spaces | {key[len("xmlns:") :]: attributes.pop(key)}
        prefix, _, local = name.rpartition(":")
        tag = f"{{{spaces.get(prefix, '')}}}{local}"
        element = self._tree.start(tag, attributes)
        self._open.append((tag, spaces))
        if len(self._open) <= 3:
            self._events.append(("start", element))

    def _end(self, _: str) -> None:
        if self._too_deep:
            self._too_deep -= 1
            return
        element = self._tree.end(self._open.pop()[0])
        if len(self._open) <= 2:
            self._events.append(("end", element))
