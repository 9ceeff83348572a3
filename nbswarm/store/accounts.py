"""The accounts file, which the XMPP server reads for passwords and the coordinator for roles."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from nbswarm.errors import BadInput, not_found
from nbswarm.home import DOMAIN, Home, Stored, read_stored, stamp, write_private
from nbswarm.roles import SERVICES, Role
from nbswarm.settings import Settings

FORMAT = 1

# The accounts that a swarm makes for itself. Their passwords stay in the home.
BUILT_IN: dict[str, Role] = {role: role for role in SERVICES} | {"client": "user", "site": "site"}


class Account(Struct, frozen=True):
    role: Role
    sha256: str  # passwords are 192 random bits, so a slow hash would add nothing


class _File(Stored):
    accounts: dict[str, Account]


class Accounts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamp: object = None
        self._accounts: dict[str, Account] = {}

    def all(self) -> dict[str, Account]:
        """The accounts by name, as the file has them now."""
        path = self._home.accounts
        if (now := stamp(path)) != self._stamp:
            self._accounts = read_stored(path, _File, FORMAT).accounts if now else {}
            self._stamp = now
        return self._accounts

    def verify(self, name: str, password: str) -> bool:
        account = self.all().get(name)
        return account is not None and hmac.compare_digest(account.sha256, _digest(password))

    def add(self, name: str, role: Role) -> str:
        """Make an account and return its password, which is not kept."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,62}", name):
            raise BadInput(f"{name!r} can't name an account: use a-z, 0-9, '.', '_' and '-'")
        with self._editing() as accounts:
            if name in accounts or name in BUILT_IN:
                raise BadInput(f"the account {name!r} exists already")
            password = secrets.token_hex(24)
            accounts[name] = Account(role, _digest(password))
        return password

    def remove(self, name: str) -> None:
        if name in BUILT_IN:
            raise BadInput(f"the swarm itself needs the account {name!r}")
        with self._editing() as accounts:
            if accounts.pop(name, None) is None:
                raise not_found("account", name, accounts.keys() - BUILT_IN.keys())

    def provide_built_in(self) -> None:
        with self._editing() as accounts:
            for name, role in BUILT_IN.items():
                path = self._home.password_file(name)
                if not path.exists():
                    write_private(path, secrets.token_hex(24).encode())
                accounts[name] = Account(role, _digest(path.read_text()))

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Account]]:
        with self._home.lock("accounts"):
            accounts = dict(self.all())
            yield accounts
            if accounts != self._accounts:
                write_private(self._home.accounts, msgspec.json.encode(_File(FORMAT, accounts)))


class Roster:
    """Each known bare JID's role: the home's accounts, and those that the settings name."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._accounts = Accounts(home)
        self._foreign = on_foreign_server(settings)
        self._named = {given.jid.lower(): role for role, given in settings.agents.items()}
        self._named |= {jid.lower(): role for jid, role in settings.accounts.items()}
        self._source: object = None
        self._roles: dict[str, Role] = {}

    def roles(self) -> dict[str, Role]:
        if (accounts := self._accounts.all()) is not self._source:
            # On somebody else's server, a stranger may own a name such as miner@ that ours has.
            ours = {} if self._foreign else accounts
            self._roles = {f"{name}@{DOMAIN}": each.role for name, each in ours.items()}
            self._roles |= self._named
            self._source = accounts
        return self._roles


def on_foreign_server(settings: Settings) -> bool:
    """Whether the XMPP server has accounts of its own, rather than reading our file."""
    if not settings.coordinator:
        return False
    named = settings.agents or settings.accounts
    return bool(named) or not settings.coordinator.endswith(f"@{DOMAIN}")


def _digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()
