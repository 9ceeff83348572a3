"""The roll of sites: which hold which data sets, so that one that is down is missed."""

import msgspec
from msgspec import Struct

from nbswarm.errors import BadInput
from nbswarm.home import Home, Stored, read_stored, write_private

FORMAT = 1


class _Site(Struct):
    account: str
    datasets: list[str]


class _File(Stored):
    sites: dict[str, _Site]


class Roll:
    def __init__(self, home: Home) -> None:
        self._home, self._path = home, home.path / "sites.json"

    def holders(self, dataset: str) -> set[str]:
        with self._home.lock("sites"):
            return {name for name, site in self._read().items() if dataset in site.datasets}

    def accounts(self) -> dict[str, str]:
        with self._home.lock("sites"):
            return {name: site.account for name, site in self._read().items()}

    def enrol(self, name: str, account: str, datasets: list[str]) -> None:
        """A name stays with its account, so that no other can stand in for a site that is down."""
        site = _Site(account, sorted(datasets))
        with self._home.lock("sites"):
            sites = self._read()
            if sites.get(name, site).account != account:
                raise BadInput(
                    f"the site name {name!r} belongs to another account; a federated job with "
                    f"--forget {name} frees it"
                )
            if sites.get(name) != site:
                self._write(sites | {name: site})

    def forget(self, names: set[str]) -> None:
        with self._home.lock("sites"):
            self._write({name: site for name, site in self._read().items() if name not in names})

    def _read(self) -> dict[str, _Site]:
        return read_stored(self._path, _File, FORMAT).sites if self._path.exists() else {}

    def _write(self, sites: dict[str, _Site]) -> None:
        write_private(self._path, msgspec.json.encode(_File(FORMAT, sites)))
