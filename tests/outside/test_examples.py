"""The programs in examples/, run as their headers say."""

import json
import secrets
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.rig import ROOT, need


@pytest.fixture
def example(swarm, tmp_path):
    settings = tmp_path / "alice.toml"
    settings.write_text(swarm.run("account", "add", f"alice-{secrets.token_hex(4)}").stdout)

    def run(name):
        command = [sys.executable, ROOT / "examples" / name, settings]
        env = swarm.env | {"NBSWARM_HOME": str(tmp_path / "elsewhere")}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=90)
        assert done.returncode == 0 and done.stdout, done.stderr
        return done.stdout

    return run


def test_the_plain_spade_client(example, swarm):
    assert "import nbswarm" not in (ROOT / "examples" / "spade_client.py").read_text()
    performative, body = example("spade_client.py").split(" ", 1)
    assert performative == "inform"
    assert json.loads(body)["labels"] == ["setosa"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="aioxmpp can't verify TLS on this Python")
def test_the_aioxmpp_client(example):
    need(find_spec("aioxmpp"), "aioxmpp")
    trained, models, label = example("aioxmpp_client.py").splitlines()
    assert trained == "trained on 344 rows"
    assert {"iris", "penguins"} <= set(models.split())
    assert label == "Gentoo"


def test_an_agent_that_uses_our_client(example):
    lines = example("own_agent.py").splitlines()
    assert lines == ["1.4 0.2 setosa", "4.9 1.65 put aside", "6.1 2.3 virginica"]
