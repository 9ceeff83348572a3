"""Folders, and the zip archives that they travel in."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables import limits
from nbswarm.tables.source import Request

_LITTER = ("thumbs.db", "desktop.ini", "_success", "__macosx")
_WORKBOOK_PARTS = ("[Content_Types].xml", "content.xml")


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those that programs leave behind."""
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "~$")) and path.name.lower() not in _LITTER
    )


def files_under(folder: Path) -> Iterator[Path]:
    for entry in visible(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from files_under(entry)


def pack_folder(folder: Path, path: Path) -> None:
    """Archive the files unread, so that the reader's flags and notes apply as to any folder."""
    try:
        files = [f for e in visible(folder) for f in (files_under(e) if e.is_dir() else [e])]
        files = [file for file in files if file.is_file()]
        _check_size(str(folder), [file.stat().st_size for file in files])
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
            archive.mkdir("folder")
            for file in files:
                name = file.relative_to(folder).as_posix().encode(errors="replace").decode()
                archive.write(file, f"folder/{name}")
    except PermissionError as error:
        raise BadInput(f"can't read {error.filename}: {error.strerror}") from None


@contextmanager
def unpacked(request: Request, scratch: Path) -> Iterator[Request]:
    """The request itself or, for a zip archive, one for the file or folder in it."""
    if not _is_archive(request.path):
        yield request
        return
    with TemporaryDirectory(dir=scratch) as folder:
        try:
            with zipfile.ZipFile(request.path) as archive:
                _check_size(request.name, [member.file_size for member in archive.infolist()])
                archive.extractall(folder)  # which makes no links, and stays inside the folder
        except TooLarge:  # a ValueError too
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise BadInput(
                f"{request.name} can't be unpacked: it is damaged, has a password, or the disk "
                "is full"
            ) from None
        entries = visible(Path(folder))
        yield replace(request, path=entries[0] if len(entries) == 1 else Path(folder))


def _is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return False
        try:
            return set(zipfile.ZipFile(file).namelist()).isdisjoint(_WORKBOOK_PARTS)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            return False


def _check_size(name: str, sizes: list[int]) -> None:
    limits.check_size(name, sum(sizes))
    if len(sizes) > limits.MAX_FILES:
        raise TooLarge(f"{name} holds {len(sizes):,} files; the limit is {limits.MAX_FILES:,}")
