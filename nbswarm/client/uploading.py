"""Turning whatever a caller gives as a source into a data set on the data server."""

import os
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import zstandard

from nbswarm.acl.content import Progress
from nbswarm.behaviours.initiator import OnProgress
from nbswarm.errors import BadInput
from nbswarm.home import Home
from nbswarm.threads import in_thread

BLOCK = 4 * 2**20


def names_dataset(source: Any) -> bool:
    """Text names a data set, unless a file or folder has that name, or it is plainly a path."""
    if not isinstance(source, str):
        return False
    # os.path, as it says False where pathlib raises, for a name that is too long.
    return not os.path.exists(source) and not set(source) & set("/\\")  # noqa: PTH110


def default_name(source: Any) -> str:
    from nbswarm.tables.reader import stem

    if not isinstance(source, str | os.PathLike):
        raise BadInput("a table has no name of its own, so give name=")
    if names_dataset(source):
        return str(source)
    return stem(Path(source).resolve()).replace("@", "-").strip(" ~")


@asynccontextmanager
async def as_file(source: Any, home: Home) -> AsyncIterator[tuple[Path, str]]:
    """A file to upload, and its name in messages. A folder or a table is packed into one."""
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
        if not source.exists():
            raise BadInput(f"there is no file {source}")
        if source.is_file():
            yield source, source.name
            return
        if not source.is_dir():
            raise BadInput(f"{source} is a pipe or a device; save its rows to a file first")
    from nbswarm.tables.folders import pack_folder
    from nbswarm.tables.packing import pack_table

    with tempfile.TemporaryDirectory(dir=home.folder("scratch")) as folder:
        path = Path(folder) / "packed"
        if isinstance(source, Path):
            await in_thread(pack_folder, source, path)
            yield path, source.resolve().name
        else:
            await in_thread(pack_table, source, path)
            yield path, "the table.parquet"


async def frames(path: Path, shown_as: str, progress: OnProgress | None) -> AsyncGenerator[bytes]:
    size = path.stat().st_size
    for start in range(0, size, BLOCK):
        if progress:
            progress(Progress(f"uploading {shown_as}", start, size))
        yield await in_thread(_frame, path, start)


def _frame(path: Path, start: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(start)
            return zstandard.compress(file.read(BLOCK), 1)
    except OSError as error:
        raise BadInput(f"can't read {path}: {error.strerror}") from None
