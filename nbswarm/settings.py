"""Settings, from a TOML file, then the environment, then flags. See config/nbswarm.toml."""

import codecs
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from nbcore.options import Options
from nbswarm.errors import BadInput, not_found
from nbswarm.home import Home
from nbswarm.roles import Role

Port = Annotated[int, Meta(ge=1, le=65535)]
Jid = Annotated[str, Meta(pattern=r"^[^@/\s]+@[^@/\s]+$")]


class Credentials(Struct, frozen=True, forbid_unknown_fields=True):
    jid: Jid
    password: str


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    coordinator: Jid | None = None
    host: str | None = None
    port: Port | None = None
    fallbacks: list[str] = []
    public_address: str | None = None
    ca_file: str | None = None
    jid: Jid | None = None
    password: str | None = None
    agents: dict[Role, Credentials] = {}
    accounts: dict[Jid, Role] = {}
    data: list[str] = []
    classifiers: Annotated[int, Meta(ge=0, le=256)] = 1
    http_host: str = "127.0.0.1"
    http_port: Port | None = None
    http_url: str | None = None
    dask: str | None = None
    train: Options = Options()

    def __post_init__(self) -> None:
        for address in filter(None, [*self.fallbacks, self.public_address]):
            split_address(address)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.strip().rpartition(":")
    if not (host and port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise BadInput(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def load_settings(home: Home, file: str | Path | None = None, **flags: Any) -> Settings:
    """The settings in force. A flag that is None leaves its setting alone."""
    named = file or os.environ.get("NBSWARM_CONFIG")
    path = Path(named).expanduser() if named else home.settings
    values = _from_file(path) if named or path.exists() else {}
    values |= _checked(_from_environment(), "the NBSWARM_ variables")
    values |= _checked({key: flag for key, flag in flags.items() if flag is not None}, "the flags")
    return msgspec.convert(values, Settings, strict=False)


def _from_file(path: Path) -> dict[str, Any]:
    try:
        # Notepad puts a byte-order mark first, and PowerShell's `>` writes UTF-16.
        saved = path.read_bytes()
        wide = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        values = tomllib.loads(
            re.sub("\r\n?", "\n", saved.decode("utf-16" if wide else "utf-8-sig"))
        )
    except (OSError, ValueError) as error:
        raise BadInput(f"can't read the settings in {path}: {error}") from None
    _checked(values, str(path))

    def beside(name: str) -> str:
        return str(path.absolute().parent / Path(name).expanduser())

    if "ca_file" in values:
        values["ca_file"] = beside(values["ca_file"])
    values["data"] = [beside(folder) for folder in values.get("data", [])]
    return values


def _from_environment() -> dict[str, Any]:
    separators = {"data": os.pathsep, "fallbacks": ","}
    return {
        name: text.split(separators[name]) if name in separators else text
        for name in Settings.__struct_fields__
        if (text := os.environ.get(f"NBSWARM_{name.upper()}"))
    }


def _checked(values: dict[str, Any], origin: str) -> dict[str, Any]:
    for name in values.keys() - Settings.__struct_fields__:
        raise BadInput(f"{origin}: {not_found('setting', name, Settings.__struct_fields__)}")
    try:
        msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{origin}: {error}") from None
    return values
