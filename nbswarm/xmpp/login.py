"""Where an agent connects, and as whom."""

from msgspec import Struct

from nbswarm.errors import BadInput
from nbswarm.home import DOMAIN, Home
from nbswarm.roles import Role
from nbswarm.settings import Settings, split_address

STANDARD_PORT = 5222


class Login(Struct, frozen=True):
    jid: str
    password: str
    servers: list[tuple[str, int]]  # tried in turn
    ca_file: str | None  # None trusts the system's authorities
    coordinator: str

    def __repr__(self) -> str:
        return f"Login({self.jid!r}, {self.servers})"


def login_for(role: Role, home: Home, settings: Settings, own_port: int | None = None) -> Login:
    """The login at the server that the settings name, or else at this home's own."""
    coordinator = (settings.coordinator or f"coordinator@{DOMAIN}").lower()
    domain = coordinator.partition("@")[2]
    account = "client" if role == "user" else role
    if settings.coordinator:
        servers = [(settings.host or domain, settings.port or STANDARD_PORT)]
        servers += map(split_address, filter(None, settings.fallbacks))
        ca_file = settings.ca_file
        if given := settings.agents.get(role):
            return Login(given.jid, given.password, servers, ca_file, coordinator)
        if settings.jid and settings.password:
            return Login(settings.jid, settings.password, servers, ca_file, coordinator)
        if settings.jid or not home.password_file(account).exists():
            raise BadInput(f"the settings name {coordinator}, but no jid and password to log in")
    elif settings.host or settings.jid:
        raise BadInput("the settings give a host or a jid, but not the swarm's coordinator")
    else:
        servers = [("127.0.0.1", own_port or home.port("xmpp") or STANDARD_PORT)]
        ca_file = None
    password = home.password_file(account).read_text()
    ca_file = ca_file or str(home.ca_file)
    return Login(f"{account}@{domain}", password, servers, ca_file, coordinator)
