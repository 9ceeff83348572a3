"""A scenario's data and models in the swarm, under names that are never listed, until it ends."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from nbcore import Evaluation, Options
from nbswarm.acl.records import Version
from nbswarm.client.api import Client
from nbswarm.demos.scenario import Question, Scenario
from nbswarm.errors import BadInput, SwarmError
from nbswarm.names import scratch_name
from nbswarm.tables.reader import read_training
from nbswarm.threads import in_thread


class Bench:
    """`rows` is the data as the data server reads it, for showing and for splitting."""

    rows: pl.DataFrame
    target: str

    def __init__(self, client: Client, scenario: Scenario, cleanup: AsyncExitStack) -> None:
        self.client, self._scenario, self._cleanup = client, scenario, cleanup
        self._dataset = scratch_name()
        self._models: dict[str, Version] = {}
        self.notes: list[str] = []

    async def load(self) -> None:
        path = self._file(self._scenario.content.data, "data")
        await in_thread(self._read, path)
        self._finally(self.client.discard, self._dataset)
        await self.client.upload(path, self._dataset)

    async def model(self, question: Question) -> Version:
        """The model for a question. Those with equal settings share one."""
        options = self._options(question.model)
        if (key := repr(options)) not in self._models:
            self._finally(self.client.delete, name := scratch_name())
            self._models[key] = await self.client.train(self._dataset, self.target, name, **options)
            self.notes += self._models[key].notes
        return self._models[key]

    async def score(self, question: Question) -> Evaluation:
        options = self._options(question.model)
        train: str | pl.DataFrame = self._dataset
        test: Path | pl.DataFrame
        if question.hold_out is None:
            test = self._file(question.test or "", "test")
        else:
            for place in question.hold_out:
                if not 1 <= place <= len(self.rows):
                    raise BadInput(f"hold_out has {place}, but rows are 1 to {len(self.rows)}")
            held = pl.int_range(1, pl.len() + 1).is_in(question.hold_out)
            train, test = self.rows.filter(~held), self.rows.filter(held)
            # These rows are read already, and a part of them must keep the kinds of the whole.
            options = {key: options[key] for key in Options.__struct_fields__}
            options |= {"columns": (await self.model(question)).columns, "force_target": True}
        return (await self.client.evaluate(train, self.target, test=test, **options)).best

    def _options(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Every option is given, so that the defaults in a user's settings change no answer."""
        content = self._scenario.content
        options = msgspec.structs.asdict(Options()) | content.model | changes
        self.client.options(options)
        if content.kind:
            features = self.rows.drop(self.target).columns
            options["columns"] = dict.fromkeys(features, content.kind) | options["columns"]
        return options

    def _read(self, path: Path) -> None:
        content = self._scenario.content
        chosen, read = self.client.options(content.model)
        with read_training(
            path,
            read,
            target=None if content.target is None else str(content.target),
            kinds=chosen.columns,
            scratch=self.client.home.folder("scratch"),
            shown_as=path.name,
        ) as table:
            self.rows, self.target = pl.concat(table.batches()), table.info.target or ""

    def _file(self, data: str, name: str) -> Path:
        """Text of several lines is the table itself."""
        if "\n" not in data.strip():
            return self._scenario.locate(data)
        folder = tempfile.TemporaryDirectory(dir=self.client.home.folder("scratch"))
        path = Path(self._cleanup.enter_context(folder), f"{name}.csv")
        path.write_text(data, "utf-8")
        return path

    def _finally(self, remove: Callable[[str], Awaitable[object]], name: str) -> None:
        async def attempt() -> None:
            with suppress(SwarmError, TimeoutError):  # it was never made, or is swept away later
                await asyncio.wait_for(remove(name), 2)

        self._cleanup.push_async_callback(attempt)
