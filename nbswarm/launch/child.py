"""What runs in a child process: the embedded server, or one agent. See process.py."""

import math
import os
import ssl
import sys
import threading
import traceback
from contextlib import suppress

import msgspec

from nbswarm.acl.content import Error
from nbswarm.errors import SwarmError, Unavailable
from nbswarm.home import Home
from nbswarm.launch.loop import run
from nbswarm.launch.process import STOP_SECONDS, Order, Report
from nbswarm.threads import in_thread
from nbswarm.xmpp.litter import import_pyjabber_tidily


async def serve(order: Order, orphaned: threading.Event) -> None:
    home = Home(order.home)
    if order.role == "xmpp":
        import_pyjabber_tidily()
        from nbswarm.xmpp.provision import provision
        from nbswarm.xmpp.server import listen

        provision(home)
        try:
            server = await listen(home, order.port)
        except ssl.SSLError:
            raise SwarmError(
                f"{home.key_file.parent} is damaged; delete it to start afresh"
            ) from None
        except OSError as error:
            raise Unavailable(f"can't listen on port {order.port}: {error.strerror}") from None
        _report(Report(port=server.sockets[0].getsockname()[1]))
        await in_thread(orphaned.wait)
    else:
        from nbswarm.launch.services import running

        async with running(order.role, home, order.settings, order.name, patience=math.inf):
            _report(Report())
            await in_thread(orphaned.wait)


def _report(report: Report) -> None:
    with suppress(OSError):  # the parent may have gone
        os.write(1, msgspec.json.encode(report) + b"\n")


def _watch_parent(pipe: int, order: Order, orphaned: threading.Event) -> None:
    os.read(pipe, 1)
    orphaned.set()
    # An agent gets a moment to leave the directory. Whatever state it is in, it then ends.
    threading.Event().wait(0 if order.role == "xmpp" else STOP_SECONDS / 2)
    os._exit(0)


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    orphaned = threading.Event()
    # On Windows, importing numpy hangs for as long as a read of standard input itself is pending.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_watch_parent, args=[pipe, order, orphaned], daemon=True).start()
    try:
        run(serve(order, orphaned))
    except SwarmError as error:
        _report(Report(error=Error(error.code, str(error))))
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # threads that wait on pipes or on the database would hold up an ordinary exit


if __name__ == "__main__":
    main()
