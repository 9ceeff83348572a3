"""The gateway's port and token, and how it fares when the rest of the swarm does not."""

import os
import socket
import stat
import subprocess
import sys

import psutil
import pytest

from nbswarm.errors import BadInput, Unavailable
from nbswarm.home import Home
from nbswarm.launch.ports import http_listener, http_origin
from nbswarm.settings import Settings
from nbswarm.web.guard import home_token
from tests.rig import listening, until


def port_taken(home, **settings):
    with http_listener(home, Settings(**settings)) as listener:
        return listener.getsockname()[1]


def test_a_home_keeps_its_port_while_that_is_free(tmp_path):
    home = Home(tmp_path)
    with http_listener(home, Settings()) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        assert port_taken(home) != port  # a second gateway
    assert port_taken(home) == port
    with socket.create_server(("127.0.0.1", port)):
        with pytest.raises(Unavailable, match=f"port {port}"):
            port_taken(home, http_port=port)
        assert port_taken(home) == home.port("http") != port


def test_the_origin(tmp_path):
    with http_listener(Home(tmp_path), Settings()) as listener:
        assert http_origin(listener, Settings()) == f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert http_origin(listener, Settings(http_url="https://a.test/")) == "https://a.test"
        for url in "a.test:80", "http://a.test/path", "http://[":
            with pytest.raises(BadInput, match="http_url"):
                http_origin(listener, Settings(http_url=url))


def test_each_home_has_a_private_token(tmp_path):
    one, other = Home(tmp_path / "one"), Home(tmp_path / "other")
    assert home_token(one) == home_token(one) != home_token(other)
    if os.name == "posix":
        assert stat.S_IMODE((one.path / "http" / "token").stat().st_mode) == 0o600


def test_starting_does_not_load_matplotlib():
    check = "import sys, nbswarm.web.app; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_it_returns_under_the_same_link_and_outlives_the_coordinator(rig, caller):
    rig.up()
    http = caller(rig)
    rig.json("train", "iris")
    processes = {card["role"]: psutil.Process(card["pid"]) for card in rig.json("status")["agents"]}
    row = {"inputs": [{"name": "petal_length", "datatype": "FP64", "shape": [1], "data": [1.4]}]}
    processes["gateway"].kill()
    processes["gateway"].wait()
    until(lambda: listening(rig.home.port("http")))
    before = http("/v2/models/iris/infer", row).json
    assert before["outputs"][0]["data"] == ["setosa"]

    processes["coordinator"].suspend()
    processes["classifier"].suspend()
    assert http("/v2/models/iris").json["versions"] == ["1"]
    assert b'nbswarm_agents{role="coordinator"} 0' in http("/metrics").body
    assert http("/v2/models/iris/infer", row).json == before
