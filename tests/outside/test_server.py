"""What the embedded server, and Prosody with our configuration, let a connection do."""

import os
import stat

import psutil
import pytest

from nbswarm.errors import Forbidden, SwarmError
from nbswarm.home import Home
from nbswarm.store.accounts import Accounts
from nbswarm.xmpp.provision import provision
from tests.outside.raw import predict


def test_it_listens_on_one_loopback_port(outside):
    (server,) = [
        process
        for process in psutil.Process().children(recursive=True)
        if process.status() != psutil.STATUS_ZOMBIE
        and any(each.laddr.port == outside.port for each in process.net_connections())
    ]
    listening = [each.laddr for each in server.net_connections() if not each.raddr]
    assert listening == [("127.0.0.1", outside.port)]


def test_a_login_needs_tls_and_the_password(outside):
    password = outside.rig.home.password_file("client").read_text()
    assert not outside.connect().log_in("client", password)
    for name, wrong in (("client", ""), ("client", password[:-1]), ("miner", password), ("", "")):
        assert not outside.secure().log_in(name, wrong)
    assert outside.secure().log_in("client", password)


def test_nobody_can_register(outside):
    client = outside.secure()
    form = "<username>walk-in</username><password>secret</password>"
    client.write(f"<iq type='set' id='r'><query xmlns='jabber:iq:register'>{form}</query></iq>")
    assert client.stanza().get("type") != "result"
    assert not outside.secure().log_in("walk-in", "secret")


def test_nothing_is_relayed_before_a_login(outside, user):
    for client in (outside.connect(), outside.secure()):
        client.send("hello", user.jid)
        client.write("</stream:stream><")
        assert client.is_cut_off()
    assert user.hears_nothing_more()


def test_users_may_message_each_other(outside, user):
    other, text = outside.account(), "<b>é & 漢</b>"
    for address in (user.jid, user.jid.partition("/")[0]):
        other.send(text, address)
        assert user.receive().body == text


async def test_our_client_verifies_the_server(outside, tmp_path):
    provision(other := Home(tmp_path))
    login = {"coordinator": "coordinator@localhost", "host": "127.0.0.1", "port": outside.port}
    with pytest.raises(SwarmError, match="can't verify"):
        async with outside.rig.connect(**login, ca_file=str(other.ca_file)):
            pass
    login |= {"jid": "client@localhost", "password": "wrong"}
    with pytest.raises(Forbidden, match="refused the login"):
        async with outside.rig.connect(**login, ca_file=str(outside.rig.home.ca_file)):
            pass


@pytest.mark.skipif(os.name != "posix", reason="Windows has no permission bits")
def test_the_home_is_for_its_owner_alone(embedded):
    paths = [embedded.home.path, *embedded.home.path.rglob("*")]
    assert embedded.home.key_file in paths and embedded.home.registry in paths
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_accounts_take_effect_while_the_swarm_runs(outside):
    rig = outside.rig
    made = rig.json("account", "add", "Newcomer", "--role", "predict-only")
    assert (made["jid"], made["port"]) == ("newcomer@localhost", outside.port)
    assert made["password"] not in rig.home.accounts.read_text()
    assert {"jid": made["jid"], "role": "predict-only"} in rig.json("account", "list")
    client = outside.log_in("newcomer", made["password"])
    assert client.ask(predict()).outcome == "inform"
    rig.json("account", "remove", made["jid"])
    assert not outside.secure().log_in("newcomer", made["password"])
    assert client.is_cut_off()


def test_a_new_password_ends_the_sessions_of_the_old(outside):
    client, accounts = outside.account(), Accounts(outside.rig.home)
    name = client.jid.partition("@")[0]
    accounts.remove(name)
    password = accounts.add(name, "user")
    assert client.is_cut_off()
    assert outside.log_in(name, password).hears_nothing_more()
