"""What starts, what stops, and what is left behind."""

import asyncio
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from nbswarm import SwarmError, Unavailable
from nbswarm.launch.ports import free_port
from nbswarm.xmpp.provision import provision
from tests.rig import NBSWARM, alive, need, until


def test_a_command_leaves_no_process_and_no_file_outside_its_home(rig, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    env = {name: str(outside) for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME")}
    command = rig.spawn([*NBSWARM, "demo", "iris"], env, cwd=outside)
    children = until(lambda: command.children(recursive=True))
    assert command.wait() == 0
    assert not any(map(alive, children))
    assert not list(outside.iterdir())
    assert not [
        p for p in [rig.home.path, *rig.home.path.rglob("*")] if p.stat().st_mode & stat.S_IRWXO
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_up(rig, ending):
    up = rig.up()
    children = up.children(recursive=True)
    listeners = [c.laddr.ip for p in children for c in p.net_connections() if c.status == "LISTEN"]
    assert set(listeners) == {"127.0.0.1"}
    up.send_signal(ending)
    assert up.wait(20) == (0 if ending == signal.SIGINT else -ending)
    until(lambda: not any(map(alive, children)), 5)


async def test_up_restarts_what_dies(rig):
    up = rig.up()
    async with rig.connect() as client:
        await client.train("iris")
        before = up.children()
        for child in before:
            child.kill()
        async with asyncio.timeout(60):
            while True:
                try:
                    assert (await client.train("iris")).version == 2
                    break
                except Unavailable:
                    continue
        assert (await client.predict("iris", [{"petal_width": 0.2}])).labels == ["setosa"]
    assert len(up.children()) == len(before)


async def test_every_message_crosses_the_server_even_within_one_process(rig):
    before = psutil.Process().children()
    async with rig.connect() as client:
        (server,) = [child for child in psutil.Process().children() if child not in before]
        with client.conversation() as talk:
            await client.train("iris")
            await client.predict("iris", [{"petal_width": 0.2}])
        events = (await client.trace(talk))[0].events
        pairs = {(e.sender.partition("@")[0], e.receiver.partition("@")[0]) for e in events}
        assert pairs >= {
            ("data-server", "miner"),
            ("miner", "classifier"),
            ("classifier", "client"),
        }
        assert sum(c.status == "ESTABLISHED" for c in server.net_connections()) == 5
        # With the server frozen, not even the shortest exchange gets through.
        server.suspend()
        asks = [client.models(), client.predict("iris", [{"petal_width": 0.2}])]
        done, waiting = await asyncio.wait(map(asyncio.create_task, asks), timeout=1)
        server.resume()
        assert not done
        await asyncio.gather(*waiting)


def test_two_commands_share_a_new_home_and_two_homes_run_side_by_side(rig, embedded):
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda source: rig.json("train", source, "--name", "m"), ["wine"] * 2))
    assert sorted(each["version"] for each in made) == [1, 2]
    assert [each["model"] for each in rig.json("models")] == ["m"]
    assert "m" not in [each["model"] for each in embedded.json("models")]


def test_a_classifier_can_join_a_swarm_that_has_none(rig):
    assert "nbswarm up" in rig.run("agent", "classifier").stderr
    rig.up("embedded", "--classifiers", "0")
    refused = rig.run("train", "iris")
    assert refused.returncode == 1 and "no classifier" in refused.stderr
    assert rig.run("up").returncode == rig.run("agent", "coordinator").returncode == 2
    rig.start("agent", "classifier", "--name", "late")
    assert rig.json("train", "iris")["rows"] == 150


@pytest.mark.parametrize("listens", [False, True])
def test_a_server_that_is_down_or_mute_is_an_error_and_no_hang(rig, listens):
    provision(rig.home)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1] if listens else free_port()
        rig.env |= {"NBSWARM_COORDINATOR": "coordinator@localhost", "NBSWARM_PORT": str(port)}
        done = rig.run("models", timeout=20)
    assert done.returncode == 1
    assert str(port) in done.stderr and len(done.stderr.splitlines()) == 1


def test_ctrl_c_cancels_the_job_and_stops_quietly(rig, tmp_path):
    (tmp_path / "long.csv").write_text("a,b,y\n" + "1.5,2.5,x\n3.5,0.5,y\n" * 3_000_000)
    command = rig.spawn([*NBSWARM, "train", tmp_path / "long.csv"], stderr=subprocess.PIPE)
    until(lambda: any((rig.home.path / "uploads").glob("*.csv")))
    children = command.children()
    command.send_signal(signal.SIGINT)
    assert (command.wait(20), command.stderr.read()) == (130, "")
    assert not any(map(alive, children))
    assert not list(rig.home.folder("uploads").glob("*.csv"))
    assert rig.json("models") == []


async def test_a_full_disk_fails_the_job_and_damages_nothing(rig):
    need(hasattr(psutil.Process, "rlimit"), "Linux, to limit another process's files")
    rig.up()
    words = {"text": [f"word{n} and{n}" for n in range(30_000)], "y": ["a", "b"] * 15_000}
    async with rig.connect() as client:
        await client.train("iris", name="m")
        coordinator = psutil.Process((await client.status()).agents[0].pid)
        unlimited = coordinator.rlimit(psutil.RLIMIT_FSIZE)
        room = rig.home.registry.stat().st_size + 20_000
        coordinator.rlimit(psutil.RLIMIT_FSIZE, (room, unlimited[1]))
        with pytest.raises(SwarmError, match=r"registry\.db"):
            await client.train(words, name="m", columns={"text": "text"})
        assert (await client.predict("m", [{"petal_width": 0.2}])).version == 1
        coordinator.rlimit(psutil.RLIMIT_FSIZE, unlimited)
        assert (await client.train(words, name="m", columns={"text": "text"})).version == 2


PROGRAM = """
import asyncio, os, time, nbswarm, spade

async def main():
    async with nbswarm.connect():
        if not os.fork():
            time.sleep(60)
        print("ready", flush=True)
        await asyncio.sleep(60)

async def connect():
    async with nbswarm.connect():
        pass

asyncio.run(connect())
spade.run(main())
"""


def test_spade_still_runs_after_us_and_a_fork_does_not_keep_the_server(rig):
    program = rig.ready(rig.spawn([sys.executable, "-c", PROGRAM]))
    (server,) = [child for child in program.children() if "-m" in child.cmdline()]
    (fork,) = set(program.children()) - {server}
    program.kill()
    try:
        until(lambda: not alive(server), 5)
    finally:
        fork.kill()
