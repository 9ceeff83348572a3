import os
import shutil
import subprocess
import time

from nbswarm.agents.base import HEALTH_SECONDS
from tests.rig import NBSWARM, ROOT, until


def test_agents_start_in_any_order_and_show_their_health(rig, tmp_path):
    server = rig.start_server("prosody")
    check = [shutil.which("bash"), ROOT / "config" / "prosody" / "healthcheck.sh"]
    env = os.environ | {"NBSWARM_XMPP_PORT": str(rig.port)}
    assert subprocess.run(check, env=env).returncode == 0
    server.kill()
    server.wait()
    assert subprocess.run(check, env=env, capture_output=True).returncode == 1

    def start(role):
        variables = {"NBSWARM_HEALTH_FILE": str(tmp_path / role)}
        return rig.spawn([*NBSWARM, "agent", role, "--wait"], variables)

    def is_stale(role):
        return (tmp_path / role).stat().st_mtime < time.time() - 2 * HEALTH_SECONDS

    start("miner")
    coordinator = start("coordinator")
    rig.start_server("prosody")
    until((tmp_path / "miner").exists, 60)
    until((tmp_path / "coordinator").exists)
    coordinator.kill()
    until(lambda: is_stale("miner"))  # it is still connected, but nobody lists it
