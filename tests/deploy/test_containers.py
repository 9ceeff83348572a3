"""docker-compose.yml, for real: on a Docker engine, or on Podman through with-containers."""

import os
import secrets
import shutil
import subprocess
import sys

import pytest

from nbswarm.launch.ports import free_port
from tests.rig import ROOT, need

WITH_CONTAINERS = ROOT.parent / "shared" / "tools" / "with-containers"


def has_docker():
    checks = (["docker", "info"], ["docker", "compose", "version"])
    return shutil.which("docker") and all(
        subprocess.run(check, capture_output=True).returncode == 0 for check in checks
    )


@pytest.mark.containers
@pytest.mark.timeout(3000)  # the first build installs everything
def test_the_swarm_in_containers(tmp_path):
    (data := tmp_path / "data").mkdir()
    data.chmod(0o755)
    # A project and ports of its own, so that a swarm that the developer runs is left alone.
    env = os.environ | {
        "COMPOSE_PROJECT_NAME": f"nbswarm-test-{secrets.token_hex(3)}",
        "NBSWARM_XMPP_PORT": str(free_port()),
        "NBSWARM_HTTP_PORT": str(free_port()),
        "NBSWARM_DATA_DIR": str(data),
    }
    tour = [sys.executable, "-m", "tests.deploy.tour", tmp_path]

    def run(*command):
        assert subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL).returncode == 0

    if has_docker():
        run("docker", "compose", "build")
        try:
            run(*tour)
        finally:
            run("docker", "compose", "down", "--volumes")
    else:
        possible = WITH_CONTAINERS.exists() and sys.platform == "linux" and os.geteuid() == 0
        need(possible, "a Docker engine, or root and the with-containers script")
        run(WITH_CONTAINERS, *tour)
