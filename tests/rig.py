"""Real servers and real processes, in a home of their own and on loopback only."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import nbswarm
from nbswarm.home import Home
from nbswarm.launch.ports import free_port
from nbswarm.xmpp.provision import provision

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
SERVERS = ["embedded", "prosody"]
NBSWARM = [sys.executable, "-m", "nbswarm"]


def need(present, what):
    """Skip for want of something, unless this run (CI) allows no such skip."""
    if not present:
        (pytest.fail if os.environ.get("NBSWARM_TEST_ALL") else pytest.skip)(f"needs {what}")


def shared(name):
    if not SHARED.is_dir():
        pytest.skip("needs the public data files beside the repository")
    return SHARED / name


def until(condition, seconds=30):
    """The condition's value, as soon as it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.02)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Rig:
    """A home. Whatever it starts ends with it."""

    def __init__(self, path):
        self.home = Home(path)
        self.env = {key: value for key, value in os.environ.items() if "NBSWARM_" not in key}
        self.env["NBSWARM_HOME"] = str(path)
        self.port = None
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    member.kill()
            process.wait()
            for pipe in filter(None, [process.stdin, process.stdout]):
                pipe.close()

    def run(self, *args, **options):
        """One command, to its end."""
        command = [*NBSWARM, *map(str, args)]
        options = {"env": self.env, "timeout": 120} | options
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    def json(self, *args):
        done = self.run(*args, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def connect(self, **settings):
        return nbswarm.connect(self.home.path, **settings)

    def spawn(self, command, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        command = [str(part) for part in command]
        process = psutil.Popen(command, env=self.env | (env or {}), **pipes | options)
        self._processes.append(process)
        return process

    def start(self, *args, wait=True):
        """A command that stays, such as `up` or `agent miner`, once it says that it is ready."""
        process = self.spawn([*NBSWARM, *args])
        return self.ready(process) if wait else process

    def ready(self, process):
        assert any("ready" in line for line in process.stdout), "it ended before it was ready"
        threading.Thread(target=_drain, args=[process.stdout], daemon=True).start()
        return process

    def start_server(self, kind):
        """An XMPP server on its own, which this home's settings then name."""
        provision(self.home)
        self.port = self.port or free_port()
        self.home.settings.write_text(
            f'coordinator = "coordinator@localhost"\nhost = "127.0.0.1"\nport = {self.port}\n'
        )
        if kind == "prosody":
            need(shutil.which("prosody"), "Prosody")
            env = {
                "NBSWARM_XMPP_PORT": str(self.port),
                "NBSWARM_XMPP_DATA": str(self.home.folder("prosody")),
                "NBSWARM_XMPP_AS_ROOT": "1",
            }
            config = ROOT / "config" / "prosody" / "prosody.cfg.lua"
            server = self.spawn(["prosody", "-F", "--config", config], env, stdout=None)
        else:
            server = self.spawn([sys.executable, "-m", "nbswarm.launch.child"])
            order = {"role": "xmpp", "home": str(self.home.path), "port": self.port}
            print(json.dumps(order), file=server.stdin, flush=True)
        until(lambda: listening(self.port))
        return server

    def up(self, kind="embedded", *args):
        if kind != "embedded":
            self.start_server(kind)
        return self.start("up", *args)


def _drain(pipe):
    with suppress(ValueError):
        pipe.read()
