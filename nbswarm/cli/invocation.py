"""One run of a command: its home, settings and options, and how it shows its result."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from nbswarm.cli.output import ProgressBar

if TYPE_CHECKING:
    from nbswarm.client.api import Client
    from nbswarm.home import Home
    from nbswarm.settings import Settings

T = TypeVar("T")


@dataclass
class Invocation:
    json: bool
    home: Path | None
    config: Path | None
    options: dict[str, Any]  # from the command's generated flags; only those that were given

    def __post_init__(self) -> None:
        self.progress = ProgressBar()

    def place(self, **flags: Any) -> tuple["Home", "Settings"]:
        from nbswarm.home import Home
        from nbswarm.settings import load_settings

        home = Home(self.home)
        return home, load_settings(home, self.config, **flags)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Client"]:
        from nbswarm.client.connecting import connect

        async with connect(self.home, self.config) as client:
            try:
                yield client
            finally:
                self.progress.clear()

    def show(self, result: T, for_people: Callable[[T], None]) -> None:
        self.progress.clear()
        if self.json:
            sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
            sys.stdout.buffer.flush()
        else:
            for_people(result)
