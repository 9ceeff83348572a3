import os
from contextlib import ExitStack

import pytest

from tests.rig import SERVERS, Rig

for name in [name for name in os.environ if name.startswith("NBSWARM_") and "_TEST_" not in name]:
    del os.environ[name]  # the developer's own swarm is not for testing


@pytest.fixture
def rig(tmp_path):
    """An empty home with nothing running."""
    with Rig(tmp_path / "home") as made:
        yield made


@pytest.fixture(scope="session")
def swarms(tmp_path_factory):
    """One `nbswarm up` per kind of server, shared by all tests, each with the model `iris`."""
    running = {}

    def get(kind):
        if kind not in running:
            made = Rig(tmp_path_factory.mktemp(kind) / "home")
            cleanup.enter_context(made).up(kind)
            made.json("train", "iris")
            running[kind] = made
        return running[kind]

    with ExitStack() as cleanup:
        yield get


@pytest.fixture(params=SERVERS)
def swarm(request, swarms):
    """A running swarm, on each server in turn. Give your models and accounts unique names."""
    return swarms(request.param)


@pytest.fixture
def embedded(swarms):
    """The running swarm on the embedded server, for tests that don't depend on the server."""
    return swarms("embedded")
