"""NBSWARM_HOME: where each piece of state lives, and how it is written safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from nbswarm.errors import SwarmError

DOMAIN = "localhost"  # of the servers that nbswarm sets up itself


class Home:
    """One swarm's state. Each kind of secret has a folder of its own, so that a container can
    be given one and not the others."""

    def __init__(self, path: str | Path | None = None) -> None:
        chosen = path or os.environ.get("NBSWARM_HOME") or platformdirs.user_data_dir("nbswarm")
        self.path = Path(chosen).expanduser().absolute()
        self.settings = self.path / "nbswarm.toml"
        self.registry = self.path / "registry.db"
        self.trace = self.path / "trace.db"
        self.accounts = self.path / "accounts" / "accounts.json"
        self.ca_file = self.path / "ca" / "ca.pem"
        self.cert_file = self.path / "tls" / f"{DOMAIN}.crt"
        self.key_file = self.path / "tls" / f"{DOMAIN}.key"
        self._ports = self.path / "ports.json"

    def password_file(self, account: str) -> Path:
        return self.path / "secrets" / account / "password"

    def folder(self, name: str = "") -> Path:
        """A folder in the home, made if need be, that only the owner can enter."""
        return private_folder(self.path / name)

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system releases when its holder dies."""
        return FileLock(self.folder("locks") / name, mode=0o600, thread_local=False)

    def claim(self, name: str) -> BaseFileLock | None:
        """Take a lock that is held for a process's whole life, or None if another has it."""
        with self.lock("claim"):
            return self._try(name)

    def is_claimed(self, name: str) -> bool:
        # Looking takes the lock for a moment; the outer lock keeps others from seeing that.
        with self.lock("claim"):
            if lock := self._try(name):
                lock.release()
            return lock is None

    def is_shared(self, prefix: str, own: str) -> bool:
        """Whether a claim other than `own` is held under this prefix. Dead ones are removed."""
        with self.lock("claim"):
            for path in self.folder("locks").glob(f"{prefix}*"):
                if path.name != own:
                    if not (lock := self._try(path.name)):
                        return True
                    lock.release()
                    path.unlink(missing_ok=True)
        return False

    def _try(self, name: str) -> BaseFileLock | None:
        lock = self.lock(name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def port(self, service: str) -> int | None:
        """The port that this home last used for a service."""
        return self._read_ports().get(service)

    def remember_port(self, service: str, port: int) -> None:
        with self.lock("ports"):
            write_private(self._ports, msgspec.json.encode(self._read_ports() | {service: port}))

    def _read_ports(self) -> dict[str, int]:
        try:
            return msgspec.json.decode(self._ports.read_bytes(), type=dict[str, int])
        except (FileNotFoundError, msgspec.DecodeError):
            return {}  # ports can be chosen again


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file for the owner alone, which appears whole and on disk, or not at all."""
    handle, name = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".part-")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def stamp(path: Path) -> tuple[int, int, int] | None:
    """A value that changes when the file does."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class Stored(msgspec.Struct):
    """A JSON file of ours."""

    format: int


S = TypeVar("S", bound=Stored)


def read_stored(path: Path, kind: type[S], known: int) -> S:
    saved = path.read_bytes()
    try:
        check_format(path, msgspec.json.decode(saved, type=Stored).format, known)
        return msgspec.json.decode(saved, type=kind)
    except ValueError as error:
        raise SwarmError(f"the file {path} is damaged: {error}") from None


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise SwarmError(
            f"{path} has format {found}, and this nbswarm reads up to {known}; upgrade nbswarm"
        )
