"""Learning a data set of many files on a Dask cluster. Each file is read by one worker."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

import nbcore
from nbcore.outlines import Outline
from nbcore.privacy import class_counts
from nbswarm.errors import BadInput, SwarmError, Unavailable
from nbswarm.tables import formats
from nbswarm.tables.agreement import Agreement, Part, agree, conformed, feature_profile, units
from nbswarm.tables.folders import visible
from nbswarm.tables.options import ReadOptions
from nbswarm.tables.reader import SUFFIXES, Table, read_training
from nbswarm.tables.source import Request
from nbswarm.threads import in_thread

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
FAN_IN = 8  # models that one task merges
MOST_NOTES = 20


class Job(Struct, frozen=True):
    target: str | None
    options: nbcore.Options
    read: ReadOptions


def part_files(path: Path) -> list[str]:
    """The tables of a folder that holds several. Anything else is not for a cluster."""
    entries = visible(path) if path.is_dir() else []
    files = [str(entry) for entry in entries if entry.name.lower().endswith(SUFFIXES)]
    return files if len(files) > 1 and not any(entry.is_dir() for entry in entries) else []


async def learn_on_cluster(
    address: str, files: list[str], job: Job, stage: Callable[[str], None]
) -> tuple[nbcore.Model, list[str]]:
    """The model of all the files, and notes. Cancelling this withdraws the tasks."""
    distributed = await in_thread(_import)
    try:
        client = await distributed.Client(
            address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError):
        raise Unavailable(f"no Dask scheduler answers at {address}, the setting dask") from None
    try:
        await client.wait_for_workers(1, timeout=WORKER_SECONDS)
        return await _learn(client, files, job, stage)
    except TimeoutError:
        raise Unavailable(f"the Dask cluster at {address} has no workers") from None
    except ImportError as error:
        raise SwarmError(f"the Dask workers need this version of nbswarm: {error}") from None
    except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
        raise Unavailable(f"the Dask cluster lost the job ({type(error).__name__})") from None
    finally:
        await asyncio.shield(client.close())


def _import() -> Any:
    try:
        import distributed
    except ImportError:
        raise BadInput("the setting dask needs Dask: pip install 'dask[distributed]'") from None
    return distributed


async def _learn(
    client: Any, files: list[str], job: Job, stage: Callable[[str], None]
) -> tuple[nbcore.Model, list[str]]:
    stage(f"profiling {len(files):,} files on Dask")
    # Never `pure`: a file may have changed since an earlier job.
    surveys = await client.gather(client.map(_survey, files, job=job, pure=False))
    found = {file: survey for file, survey in zip(files, surveys, strict=True) if survey}
    if not found:
        raise BadInput(f"the files of {Path(files[0]).parent.name} have no rows")
    parts = {_shown(file): part for file, (part, _) in found.items()}
    agreement, options = await in_thread(agree, parts, job.options, job.read)
    blank = nbcore.NaiveBayes.from_schema(agreement.schema, options).to_bytes()

    stage(f"learning {len(found):,} files on Dask")
    sums = client.map(
        _summarise, list(found), job=job, agreement=agreement, blank=blank, pure=False
    )
    while len(sums) > 1:
        sums = [client.submit(_merge, sums[at : at + FAN_IN]) for at in range(0, len(sums), FAN_IN)]
    model = await in_thread(nbcore.from_bytes, await sums[0])
    notes = list(dict.fromkeys(note for _, own in found.values() for note in own))[:MOST_NOTES]
    notes += [*agreement.schema.notes, f"{len(found):,} files were summarised on the Dask cluster"]
    return model.with_options(class_prior=options.class_prior), notes


def _survey(file: str, job: Job) -> tuple[Part, list[str]] | None:
    if not Path(file).exists():
        raise SwarmError(f"a Dask worker can't see {file}; every worker needs it at that path")
    source = formats.open_source(Request(Path(file), _shown(file), job.read))
    if next(source.chunks(frozenset()), None) is None:
        return None  # Spark and Dask write a file for an empty partition too
    with _table(file, job) as table:
        target = table.info.target or ""
        profile = feature_profile(table.batches, target)
        classes = list(class_counts(table.batches, target).items())
    info = table.info
    return Part(Outline(profile), target, classes, info.kinds, units(info, profile, 1)), info.notes


def _summarise(file: str, job: Job, agreement: Agreement, blank: bytes) -> bytes:
    with _table(file, replace(job, read=replace(job.read, force_target=True))) as table:
        rows = conformed(table.batches, table.info.target or "", agreement)
        return nbcore.learn_more(nbcore.from_bytes(blank), rows()).to_bytes()


def _merge(files: list[bytes]) -> bytes:
    model, *others = map(nbcore.from_bytes, files)
    for other in others:
        model = model.merge(other)
    return model.to_bytes()


@contextmanager
def _table(file: str, job: Job) -> Iterator[Table]:
    # A worker has no home of ours, and its spool is a file without a name.
    with read_training(
        Path(file),
        job.read,
        target=job.target,
        kinds=job.options.columns,
        scratch=Path(tempfile.gettempdir()),
        shown_as=_shown(file),
    ) as table:
        yield table


def _shown(file: str) -> str:
    return "/".join(Path(file).parts[-2:])
