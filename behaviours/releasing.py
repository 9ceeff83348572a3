"""A site's side of a federated job: read its own files, and answer with statistics alone."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

import nbcore
from nbcore import privacy
from nbcore.outlines import outline
from nbcore.privacy import Rows, Withheld
from nbswarm.acl import sites
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.renewing import RENEW_PATIENCE, Renewing
from nbswarm.behaviours.responder import Call
from nbswarm.errors import BadInput, NotFound
from nbswarm.store import datasets
from nbswarm.store.releases import Release, ReleaseLog
from nbswarm.tables.agreement import Agreement, Part, conformed, feature_profile, units
from nbswarm.tables.options import Label, ReadOptions, TableInfo
from nbswarm.tables.private import PrivateFile, Refusal
from nbswarm.threads import in_thread

R = TypeVar("R")

MIN_COUNT = 5
CAPACITY = 2  # steps at once; others wait


@dataclass(frozen=True)
class Policy:
    """What the site's operator decides, and no message can change."""

    name: str
    folder: Path
    min_count: int = MIN_COUNT
    read: ReadOptions = ReadOptions()  # noqa: RUF009
    tell: Callable[[str], None] = lambda _: None  # shows a line to the operator

    def sources(self) -> dict[str, datasets.Source]:
        return datasets.in_folder(self.folder, "site")


class Enrolment(Renewing):
    """Keeps the coordinator's roll true to the site's folder."""

    def __init__(self, messenger: Messenger, coordinator: str, policy: Policy) -> None:
        super().__init__()
        self._messenger, self._coordinator, self._policy = messenger, coordinator, policy

    async def renew(self) -> None:
        try:
            sources = await in_thread(self._policy.sources)
        except OSError:
            return  # a folder that can't be listed just now has not withdrawn its data sets
        names = sorted({*sources, *(source.about.file for source in sources.values())})
        enrol = sites.Enrol(site=self._policy.name, datasets=names)
        await self._messenger.ask(self._coordinator, enrol, patience=RENEW_PATIENCE)


@dataclass(frozen=True)
class _Data:
    """A data set without its rare classes, which no step ever sees."""

    info: TableInfo
    target: str
    rows: Rows
    classes: dict[Label, int]
    withheld: Withheld


class Releasing:
    def __init__(self, messenger: Messenger, policy: Policy, log: ReleaseLog, scratch: Path):
        self.load = self.served = 0
        self._policy, self._log, self._scratch = policy, log, scratch
        self._turns = asyncio.Semaphore(CAPACITY)
        messenger.serve(sites.Holds, lambda step, _: in_thread(self._holds, step.reading))
        messenger.serve(sites.Survey, partial(self._answer, self._survey))
        messenger.serve(sites.Summarise, partial(self._answer, self._summarise))
        messenger.serve(sites.Assess, partial(self._answer, self._assess))

    def _holds(self, reading: sites.Reading) -> sites.Held:
        with suppress(NotFound), self._opened(reading) as file:
            return sites.Held(file.seal(self._policy.name))
        return sites.Held(None)

    async def _answer(
        self, work: Callable[[Any, _Data], tuple[R, Withheld]], step: sites.Step[R], call: Call
    ) -> R:
        self.load += 1
        try:
            async with self._turns:
                return await in_thread(self._release, work, step, call)
        finally:
            self.load -= 1
            self.served += 1

    def _release(
        self, work: Callable[[Any, _Data], tuple[R, Withheld]], step: sites.Step[R], call: Call
    ) -> R:
        reading, policy = step.reading, self._policy
        seals = {site: seal for site, seal in reading.seals.items() if site != policy.name}
        with (
            self._opened(reading) as file,
            file.read(reading.target, reading.kinds, seals, self._scratch) as table,
        ):
            target = table.info.target or ""
            common = privacy.common_classes(table.batches, target, policy.min_count)
            data = _Data(table.info, target, *common)
            answer, withheld = work(step, data)
        release = Release(
            to=call.sender,
            conversation=call.conversation,
            dataset=reading.dataset,
            released=step.action(),
            bytes=len(msgspec.json.encode(answer)),
            rows=sum(data.classes.values()),
            min_count=policy.min_count,
            withheld=withheld,
        )
        self._log.add(release)
        return answer

    @contextmanager
    def _opened(self, reading: sites.Reading) -> Iterator[PrivateFile]:
        try:
            source = datasets.find(reading.dataset, self._policy.sources())
        except NotFound:
            raise NotFound(f"it has no data set {reading.dataset!r}") from None
        try:
            file = PrivateFile(source.path, self._policy.read, reading.read)
            with file.discreet():
                yield file
        except Refusal as refusal:
            self._policy.tell(f"refused a job on {source.path}: {refusal.__cause__ or refusal}")
            raise BadInput(str(refusal)) from None

    def _survey(self, _: sites.Survey, data: _Data) -> tuple[sites.Surveyed, Withheld]:
        for note in data.info.notes:
            self._policy.tell(note)
        kinds, least = data.info.kinds, self._policy.min_count
        profile = feature_profile(data.rows, data.target)
        measures = units(data.info, profile, 2 * least)  # a few of the numbers may lack the unit
        classes = list(data.classes.items())
        part = Part(outline(profile, kinds, least), data.target, classes, kinds, measures)
        return sites.Surveyed(part, len(data.info.notes)), data.withheld

    def _summarise(self, step: sites.Summarise, data: _Data) -> tuple[sites.Released, Withheld]:
        least = self._policy.min_count
        rows = conformed(data.rows, data.target, step.agreement)
        model, withheld = privacy.release(rows, step.agreement.schema, least)
        withheld = withheld.merge(data.withheld)
        return sites.Released(model.to_bytes(), withheld, least), withheld

    def _assess(self, step: sites.Assess, data: _Data) -> tuple[sites.Assessed, Withheld]:
        least, model = self._policy.min_count, nbcore.from_bytes(step.file)
        rows = conformed(data.rows, data.target, Agreement(model.schema, step.classes))
        if step.folds:
            whole = privacy.held_out_tallies(model, rows, step.folds, step.alphas, least)
        else:
            whole = privacy.tallies(model, rows, step.alphas)
        totals = [privacy.totals_only(each, least) for each in whole]
        return sites.Assessed(totals, data.withheld), data.withheld
