import re

import pytest

from nbswarm.errors import BadInput
from nbswarm.home import Home, write_private
from nbswarm.roles import SERVICES
from nbswarm.settings import Settings, load_settings
from nbswarm.store.accounts import Accounts
from nbswarm.xmpp.login import login_for
from nbswarm.xmpp.provision import provision
from tests.rig import ROOT, Rig

EXAMPLE = ROOT / "config" / "nbswarm.toml"
EVERYTHING = re.sub(r"(?m)^#(?=\S)", "", EXAMPLE.read_text())


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8", **flags):
        (tmp_path / "nbswarm.toml").write_bytes(text.encode(encoding))
        return load_settings(Home(tmp_path), **flags)

    return from_text


def test_the_example_changes_nothing_as_it_stands(tmp_path):
    assert load_settings(Home(tmp_path), EXAMPLE) == Settings()


def test_the_example_shows_every_setting(load, tmp_path):
    for name in Settings.__struct_fields__:
        assert re.search(rf"(?m)^({name} =|\[{name}\])", EVERYTHING), name
    settings = load(EVERYTHING)
    assert settings.data == [str(tmp_path / "datasets")]
    login = login_for("miner", Home(tmp_path), settings)
    assert (login.jid, login.ca_file) == ("miner@example.org", str(tmp_path / "ca.pem"))
    assert login.servers == [("xmpp1.example.org", 5222), ("xmpp2.example.org", 5222)]
    assert login.password not in repr(login)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_as_editors_and_shells_save_it(load, encoding, newline):
    assert load(EVERYTHING.replace("\n", newline), encoding) == load(EVERYTHING)


def test_a_flag_beats_a_variable_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("NBSWARM_PORT", "2")
    monkeypatch.setenv("NBSWARM_CLASSIFIERS", "2")
    monkeypatch.setenv("NBSWARM_FALLBACKS", "a:1, [::1]:2")
    settings = load("port = 1\nclassifiers = 1\nhttp_port = 1", classifiers=3, http_port=None)
    assert (settings.http_port, settings.port, settings.classifiers) == (1, 2, 3)
    assert len(settings.fallbacks) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot = 1", "did you mean 'port'"),
        ("port = 70000", "port"),
        ("port = ?", "line 1"),
        ("fallbacks = ['a:70000']", "HOST:PORT"),
        ("public_address = 'a'", "HOST:PORT"),
        ("[accounts]\n'a@b' = 'admin'", "admin"),
        ("host = 'a'", "coordinator"),
        ("coordinator = 'c@example.org'", "no jid and password"),
    ],
)
def test_a_mistake_is_named(load, tmp_path, text, words):
    with pytest.raises(BadInput, match=words):
        login_for("user", Home(tmp_path), load(text))


def test_init_makes_random_secrets_once(rig, tmp_path):
    def files():
        return {path: path.read_bytes() for path in rig.home.path.rglob("*") if path.is_file()}

    rig.json("init")
    before = files()
    provision(rig.home)
    assert files() == before
    provision(other := Home(tmp_path / "other"))
    passwords = [p.read_text() for h in (rig.home, other) for p in h.path.glob("secrets/*/*")]
    assert len(set(passwords)) == len(passwords) == 14
    assert other.ca_file.read_bytes() != rig.home.ca_file.read_bytes()


def test_account_commands_refuse_what_they_cannot_do(rig, tmp_path):
    (alice := tmp_path / "alice.toml").write_text(rig.run("account", "add", "alice").stdout)
    (foreign := tmp_path / "foreign.toml").write_text(EVERYTHING)
    before = rig.home.accounts.read_bytes()
    for args, words in [
        (["add", "Alice"], "exists already"),
        (["add", "coordinator"], "exists already"),
        (["add", "../x"], "can't name an account"),
        (["add", "bob", "--role", "coordinator"], "predict-only"),
        (["remove", "miner"], "needs the account"),
        (["remove", "alcie"], "did you mean 'alice'"),
        (["add", "bob", "--config", alice], "coordinator's home"),
        (["list", "--config", alice], "coordinator's home"),
        (["add", "bob", "--config", foreign], "your own XMPP server"),
    ]:
        done = rig.run("account", *args)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1) and words in done.stderr, args
    assert rig.home.accounts.read_bytes() == before
    rig.home.accounts.write_bytes(before[:-9])
    assert "is damaged" in rig.run("account", "add", "bob").stderr
    assert rig.home.accounts.read_bytes() == before[:-9]


def test_up_on_a_server_whose_accounts_the_settings_name(rig, tmp_path):
    rig.start_server("prosody")
    accounts = Accounts(rig.home)
    # The server's own idea of their roles counts for nothing.
    logins = {
        name: f'jid = "my-{name}@localhost"\npassword = "{accounts.add(f"my-{name}", "site")}"\n'
        for name in ("alice", *SERVICES)
    }
    swarm = (
        f'coordinator = "my-coordinator@localhost"\nhost = "127.0.0.1"\nport = {rig.port}\n'
        f"ca_file = '{rig.home.ca_file}'\n{logins.pop('alice')}"
    )
    agents = "".join(f"[agents.{role}]\n{login}" for role, login in logins.items())
    with Rig(tmp_path / "host") as host, Rig(tmp_path / "laptop") as laptop:
        roles = '[accounts]\n"my-alice@localhost" = "user"'
        write_private(host.home.settings, (swarm + agents + roles).encode())
        write_private(laptop.home.settings, swarm.encode())
        host.start("up")
        assert laptop.json("train", "iris")["rows"] == 150
        assert {"jid": "my-miner@localhost", "role": "miner"} in host.json("account", "list")
