"""Choosing ports."""

import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from nbswarm.errors import BadInput, Unavailable
from nbswarm.home import Home
from nbswarm.settings import Settings

log = logging.getLogger(__name__)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def own_port(home: Home) -> int:
    """The port on which `nbswarm up` serves XMPP in this home, chosen now if it never ran."""
    if not (port := home.port("xmpp")):
        home.remember_port("xmpp", port := free_port())
    return port


@contextmanager
def http_listener(home: Home, settings: Settings) -> Iterator[socket.socket]:
    """A gateway's socket. With no port set, a home's first gateway takes the one that the home
    used last, so that links stay right, and any further one takes a free port."""
    host, fixed = settings.http_host, settings.http_port
    with ExitStack() as stack:
        if first := home.claim("http"):
            stack.callback(first.release)
        port = fixed or (first and home.port("http")) or 0
        try:
            listener = stack.enter_context(_listen(host, port))
        except Unavailable as error:
            if fixed or not port:
                raise
            listener = stack.enter_context(_listen(host, 0))
            log.warning("%s; taking another, so the dashboard has a new address", error)
        if first:
            home.remember_port("http", listener.getsockname()[1])
        yield listener


def http_origin(listener: socket.socket, settings: Settings) -> str:
    """Where users reach the gateway."""
    if url := settings.http_url:
        with suppress(ValueError):
            parts = urlsplit(url.rstrip("/"))
            if parts.scheme in ("http", "https") and parts.netloc and not any(parts[2:]):
                return parts.geturl()
        raise BadInput(f"http_url must be an origin such as https://nb.example.org, not {url!r}")
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # the system would take that for every address
        raise BadInput("http_host is empty; use 127.0.0.1, or 0.0.0.0 to serve other machines")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise Unavailable(f"can't serve HTTP on {host} port {port}: {reason}") from None
