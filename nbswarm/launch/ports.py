"""Choosing ports."""

import socket

from nbswarm.home import Home


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def own_port(home: Home) -> int:
    """The port on which `nbswarm up` serves XMPP in this home, chosen now if it never ran."""
    if not (port := home.port("xmpp")):
        home.remember_port("xmpp", port := free_port())
    return port
