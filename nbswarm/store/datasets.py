"""Named data sets: uploaded ones, the files of data folders, and the bundled ones, in that order.

A name is only ever looked up in a listing. It never becomes part of a path.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from nbswarm import tables
from nbswarm.acl.records import Dataset
from nbswarm.errors import BadInput, TooLarge, not_found
from nbswarm.home import Home, Stored, read_stored, replacing, write_private
from nbswarm.names import SCRATCH, SCRATCH_SECONDS, check_name
from nbswarm.tables.limits import MAX_FILE_BYTES
from nbswarm.tables.reader import SUFFIXES, stem

FORMAT = 1
BUNDLED = Path(tables.__file__).parent / "bundled"


class Source(Struct, frozen=True):
    path: Path
    about: Dataset


class _Upload(Struct):
    file: str  # in the uploads folder, byte for byte as it was sent
    shown_as: str
    time: float


class _Index(Stored):
    uploads: dict[str, _Upload]


def in_folder(folder: Path, origin: str) -> dict[str, Source]:
    """A folder's data sets, named by their stems; files that share a stem keep their endings."""
    paths = [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith((".", "~"))
        and (path.is_dir() or (path.is_file() and path.name.lower().endswith(tuple(SUFFIXES))))
    ]
    by_stem: dict[str, list[Path]] = {}
    for path in paths:
        by_stem.setdefault(path.name if path.is_dir() else stem(path), []).append(path)
    named = {
        (name if len(group) == 1 else path.name): path
        for name, group in by_stem.items()
        for path in group
    }
    return {name: _source(name, path, path.name, origin) for name, path in named.items()}


def find(name: str, sources: dict[str, Source]) -> Source:
    by_file = {source.about.file: source for source in sources.values() if _listed(source)}
    if source := sources.get(name) or by_file.get(name):
        return source
    listed = [known for known, source in sources.items() if _listed(source)]
    if twins := [known for known in listed if stem(Path(known)) == name]:
        raise BadInput(f"{name!r} could be {' or '.join(twins)}; give the whole name")
    raise not_found("data set or file", name, listed)


def check_folders(folders: Iterable[str]) -> list[Path]:
    paths = [Path(folder).expanduser().absolute() for folder in folders]
    for path in paths:
        if not path.is_dir():
            raise BadInput(f"the data folder {path} does not exist")
    return paths


class Datasets:
    def __init__(self, home: Home, folders: list[Path]) -> None:
        self._home = home
        self._folders = folders
        self._uploads = home.folder("uploads")
        self._index = self._uploads / "index.json"
        self.sweep()

    def listing(self) -> list[Dataset]:
        return [source.about for _, source in sorted(self._all().items()) if _listed(source)]

    def find(self, name: str) -> Source:
        return find(name, self._all())

    def store(self, name: str, shown_as: str, blobs: Iterable[bytes], replace: bool) -> Dataset:
        """Keep an upload. It replaces an earlier one only once it is whole and on disk."""
        self._check_free(check_name("data set", name), replace)
        endings = [end for end in SUFFIXES if shown_as.lower().endswith(end)]
        path = self._uploads / (secrets.token_hex(16) + max(endings, key=len, default=""))
        with replacing(path) as file:
            for blob in blobs:
                file.write(blob)
                check_upload_size(shown_as, file.tell())
        try:
            with self._editing() as uploads:
                self._check_free(name, replace)
                uploads[name] = _Upload(path.name, shown_as, time.time())
        except BaseException:
            path.unlink()
            raise
        return _source(name, path, shown_as, "uploaded").about

    def remove(self, name: str) -> None:
        with self._editing() as uploads:
            if uploads.pop(name, None) is None:
                listed = [known for known in uploads if not known.startswith(SCRATCH)]
                raise not_found("uploaded data set", name, listed)

    def _check_free(self, name: str, replace: bool) -> None:
        if name in self._read() and not replace:
            raise BadInput(f"a data set named {name!r} was uploaded before; use --replace")

    def _all(self) -> dict[str, Source]:
        sources = in_folder(BUNDLED, "bundled")
        for folder in reversed(self._folders):
            sources |= in_folder(folder, "folder")
        with self._home.lock("uploads"):
            for name, upload in self._read().items():
                path = self._uploads / upload.file
                sources[name] = _source(name, path, upload.shown_as, "uploaded")
        return sources

    def _read(self) -> dict[str, _Upload]:
        return read_stored(self._index, _Index, FORMAT).uploads if self._index.exists() else {}

    @contextmanager
    def _editing(self) -> Iterator[dict[str, _Upload]]:
        with self._home.lock("uploads"):
            before = self._read()
            uploads = dict(before)
            yield uploads
            if uploads != before:
                write_private(self._index, msgspec.json.encode(_Index(FORMAT, uploads)))
            for name, upload in before.items():
                if uploads.get(name) != upload:
                    (self._uploads / upload.file).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove what killed commands left behind."""
        old = time.time() - SCRATCH_SECONDS
        with self._editing() as uploads:
            for name, upload in list(uploads.items()):
                if name.startswith(SCRATCH) and upload.time < old:
                    del uploads[name]
            for part in self._uploads.glob(".part-*"):
                if part.exists() and part.stat().st_mtime < old:
                    part.unlink()


def check_upload_size(shown_as: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{shown_as} is over the upload limit of {MAX_FILE_BYTES // 2**30} GiB")


def _source(name: str, path: Path, shown_as: str, origin: str) -> Source:
    size = path.stat().st_size if path.is_file() else None
    return Source(path, Dataset(name=name, origin=origin, file=shown_as, bytes=size))


def _listed(source: Source) -> bool:
    return not source.about.name.startswith(SCRATCH)
