"""Commands for accounts. They edit the home's accounts file, which a running swarm follows."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from nbswarm.cli.app import PLAIN, app, command
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note, say, table
from nbswarm.errors import BadInput
from nbswarm.roles import Guest

if TYPE_CHECKING:
    from nbswarm.home import Home
    from nbswarm.settings import Settings

group = typer.Typer(**PLAIN, help="Credentials for users' own agents: add, list, remove.")
app.add_typer(group, name="account")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@command()
def init(run: Invocation) -> None:
    """Make the home's CA, certificate and agents' accounts, for Prosody. `up` needs no init."""
    from nbswarm.xmpp.provision import provision

    home = run.place()[0]
    provision(home)
    run.show({"home": str(home.path)}, lambda _: say(f"Certificates and accounts: {home.path}"))


@command(group=group)
def add(
    run: Invocation,
    name: Name,
    role: Annotated[Guest, typer.Option(help="What the account may do.")] = "user",
) -> None:
    """Make an account, and print its settings. The password is shown only this once."""
    from nbswarm.home import DOMAIN
    from nbswarm.store.accounts import Accounts

    home, settings = _own(run)
    host, port, ca_file = _way_in(home, settings)
    made = {
        "jid": f"{name.lower()}@{DOMAIN}",
        "password": Accounts(home).add(name.lower(), role),
        "host": host,
        "port": port,
        "ca_file": ca_file,
        "coordinator": f"coordinator@{DOMAIN}",
    }
    run.show(made, _as_settings)
    if settings.public_address:
        note([f"put a copy of {home.ca_file} beside these settings"])


@command("list", group=group)
def list_(run: Invocation) -> None:
    """List the accounts, and their roles."""
    from nbswarm.store.accounts import Roster

    home, settings = run.place()
    if not (settings.accounts or settings.agents):
        _own(run)
    roles = Roster(home, settings).roles()
    listed = [{"jid": jid, "role": role} for jid, role in sorted(roles.items())]
    run.show(listed, lambda _: table(["account", "role"], sorted(roles.items())))


@command(group=group)
def remove(run: Invocation, name: Name) -> None:
    """Remove an account. It loses its rights at once."""
    from nbswarm.home import DOMAIN
    from nbswarm.store.accounts import Accounts

    Accounts(_own(run)[0]).remove(name.lower().removesuffix(f"@{DOMAIN}"))
    run.show({"removed": name}, lambda _: say(f"Removed {name}."))


def _own(run: Invocation) -> tuple["Home", "Settings"]:
    from nbswarm.store.accounts import on_foreign_server
    from nbswarm.xmpp.provision import provision

    home, settings = run.place()
    if not settings.coordinator:
        provision(home)
    elif on_foreign_server(settings):
        raise BadInput(
            "this swarm uses your own XMPP server: make accounts there, and give their roles "
            "under [accounts] in the coordinator's settings"
        )
    elif settings.jid or not home.accounts.exists():  # a user's settings name another's swarm
        raise BadInput("accounts are kept in the coordinator's home; run this command there")
    return home, settings


def _way_in(home: "Home", settings: "Settings") -> tuple[str, int, str]:
    """The server's host and port, and the CA file, as the account's holder will find them."""
    from nbswarm.launch.ports import own_port
    from nbswarm.settings import split_address
    from nbswarm.xmpp.login import STANDARD_PORT

    if settings.public_address:
        return *split_address(settings.public_address), home.ca_file.name
    port = settings.port or (STANDARD_PORT if settings.coordinator else own_port(home))
    return settings.host or "127.0.0.1", port, settings.ca_file or str(home.ca_file)


def _as_settings(made: dict[str, Any]) -> None:
    say("# Save this as a settings file, and pass it with --config. Keep it private.")
    for key, value in made.items():
        say(f"{key} = {msgspec.json.encode(value).decode()}")
