"""A child process that can't outlive its parent, not even a parent that gets SIGKILL.

The parent holds the child's standard input open, and the child stops when that closes. The first
line in is the child's order, which keeps passwords off the command line. The first line out is
its report.
"""

import os
import subprocess
import sys
from contextlib import suppress
from typing import IO, Literal
from weakref import WeakSet

import msgspec
from msgspec import Struct

from nbswarm.acl.content import Error
from nbswarm.errors import SwarmError, from_code
from nbswarm.roles import Service
from nbswarm.settings import Settings
from nbswarm.threads import in_thread

STOP_SECONDS = 4.0

_inputs: WeakSet[IO[bytes]] = WeakSet()


def _close_inputs() -> None:
    for pipe in _inputs:
        pipe.close()


if hasattr(os, "register_at_fork"):  # a fork of the user's program must not keep children alive
    os.register_at_fork(after_in_child=_close_inputs)


class Order(Struct):
    role: Service | Literal["xmpp"]
    home: str
    settings: Settings = Settings()
    name: str = ""
    port: int = 0  # for the XMPP server; 0 is any free one


class Report(Struct):
    port: int = 0
    error: Error | None = None


class Child:
    def __init__(self, order: Order) -> None:
        self.order = order
        self._process = subprocess.Popen(
            # -P: a file in the user's folder must not hide a module.
            [sys.executable, "-P", "-m", "nbswarm.launch.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the parent, which stops its children in order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._input.write(msgspec.json.encode(order) + b"\n")
        self._input.flush()
        _inputs.add(self._input)

    async def ready(self) -> Report:
        line = await in_thread(self._output.readline)
        if not line:
            raise SwarmError(f"the {self.order.role} process ended as it started")
        report = msgspec.json.decode(line, type=Report)
        if report.error:
            raise from_code(report.error.error, report.error.message)
        return report

    async def ended(self) -> int:
        return await in_thread(self._process.wait)

    async def stop(self) -> None:
        with suppress(OSError):
            self._input.close()
        try:
            await in_thread(self._process.wait, STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            await self.ended()
        self._output.close()
