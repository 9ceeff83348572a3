"""The swarm over two clustered ejabberd nodes, on loopback, with accounts of the server's own."""

import secrets
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from nbswarm.launch.ports import free_port
from nbswarm.xmpp.provision import provision
from tests.outside.raw import Raw, predict
from tests.rig import NBSWARM, ROOT, Rig, listening, need, until

# Debian's ejabberdctl runs only as root or ejabberd, so the test starts Erlang as it would.
LIBRARIES = [path.parent for path in Path("/usr/lib").glob("*/ejabberd-*")]
ROLES = ("coordinator", "data-server", "miner", "classifier")


class Cluster:
    def __init__(self, rig):
        self._rig = rig
        provision(rig.home)
        epmd_port = free_port()
        # An epmd of this test's own, which the rig ends. Erlang would start one that stays.
        rig.spawn(["epmd", "-address", "127.0.0.1", "-port", epmd_port])
        until(lambda: listening(epmd_port))
        self._env = {"ERL_EPMD_PORT": str(epmd_port), "ERL_LIBS": str(LIBRARIES[0])}
        self._env["HOME"] = str(rig.home.path)  # where Erlang keeps the cluster's cookie
        (cookie := rig.home.path / ".erlang.cookie").write_text(secrets.token_hex(16))
        cookie.chmod(0o400)
        self.ports = {"one": free_port(), "two": free_port()}
        self.nodes = {name: self._start(name, port) for name, port in self.ports.items()}
        until(lambda: all(map(listening, self.ports.values())), 120)
        self.control("two", "join_cluster", "one@localhost")
        until(lambda: listening(self.ports["two"]), 60)

    def control(self, node, *command):
        """What `ejabberdctl --node NODE COMMAND` does."""
        erl = [*self._erl(f"ctl{secrets.token_hex(4)}"), "-hidden", "-s", "ejabberd_ctl", "-extra"]
        done = subprocess.run(
            [*erl, f"{node}@localhost", *command],
            env=self._rig.env | self._env,
            cwd=self._rig.home.path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _start(self, name, port):
        home, config = self._rig.home, (ROOT / "config" / "ejabberd" / "ejabberd.yml").read_text()
        for ours, here in {
            "swarm.example.org": "localhost",
            "/etc/ejabberd/swarm.pem": f"{home.cert_file}, {home.key_file}",
            "0.0.0.0": "127.0.0.1",
            "PORT: 5222": f"PORT: {port}",
        }.items():
            assert config.count(ours) == 1
            config = config.replace(ours, here)
        folder = home.folder(name)
        (folder / "ejabberd.yml").write_text(config)
        env = self._env | {
            "EJABBERD_CONFIG_PATH": str(folder / "ejabberd.yml"),
            "EJABBERD_LOG_PATH": str(folder / "ejabberd.log"),
        }
        command = [*self._erl(name), "-mnesia", "dir", f'"{folder}"', "-s", "ejabberd"]
        return self._rig.spawn(command, env, cwd=folder, stdout=None)

    def _erl(self, name):
        loopback = ["-start_epmd", "false", "-kernel", "inet_dist_use_interface", "{127,0,0,1}"]
        return ["erl", "-sname", f"{name}@localhost", "-noinput", "+sbwt", "none", *loopback]


def server_ports(process):
    return {each.raddr.port for each in process.net_connections("tcp") if each.raddr}


@pytest.mark.timeout(400)
def test_agents_move_to_the_other_node(rig, tmp_path):
    need(LIBRARIES and shutil.which("erl"), "Debian's ejabberd")
    with Rig(tmp_path / "ejabberd") as servers:
        cluster = Cluster(servers)
        one, two = cluster.ports.values()
        for process in psutil.Process().children():
            if process.name() in ("epmd", "beam.smp"):
                bound = {each.laddr.ip for each in process.net_connections() if not each.raddr}
                assert bound and bound <= {"127.0.0.1", "::1"}
        passwords = {name: secrets.token_hex(16) for name in (*ROLES, "alice", "stranger")}
        for name, password in passwords.items():
            cluster.control("one", "register", name, "localhost", password)

        def settings(name, first, second):
            roles = "".join(f'"{role}@localhost" = "{role}"\n' for role in ROLES)
            (path := tmp_path / f"{name}.toml").write_text(
                f'coordinator = "coordinator@localhost"\nca_file = "{servers.home.ca_file}"\n'
                f'host = "127.0.0.1"\nport = {first}\nfallbacks = ["127.0.0.1:{second}"]\n'
                f'jid = "{name}@localhost"\npassword = "{passwords[name]}"\n'
                + f'[accounts]\n{roles}"alice@localhost" = "user"\n'
                * (name == "coordinator")
            )
            return ["--config", path]

        nodes = dict(zip(ROLES, [(one, two), (two, one), (two, one), (one, two)], strict=True))
        agents = {
            role: rig.spawn([*NBSWARM, "agent", role, "--wait", *settings(role, *nodes[role])])
            for role in ROLES
        }
        for role, agent in agents.items():
            assert server_ports(rig.ready(agent)) == {nodes[role][0]}
        alice = settings("alice", one, two)
        assert rig.json("train", "iris", *alice)["rows"] == 150
        before = rig.json("predict", "iris", "petal_length=4.9", *alice)
        with Raw(two) as stranger:
            assert stranger.secure(servers.home.ca_file).log_in("stranger", passwords["stranger"])
            assert stranger.ask(predict()).outcome == "forbidden"

        cluster.nodes["one"].kill()
        until(lambda: all(server_ports(agent) == {two} for agent in agents.values()))
        assert rig.json("predict", "iris", "petal_length=4.9", *alice) == before
        assert rig.json("update", "iris", "iris", *alice)["rows"] == 300
