"""docs/protocol.md shows our protocols in an agent of one's own. This runs that listing."""

import re
import secrets
import subprocess
import sys

from tests.rig import ROOT


def test_the_listing_in_the_reference(swarm, tmp_path):
    page = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
    listing = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]
    (tmp_path / "counting.py").write_text(listing)
    for name in ("bob", "alice"):
        added = swarm.run("account", "add", f"{name}-{secrets.token_hex(4)}")
        (tmp_path / f"{name}.toml").write_text(added.stdout)
    command = [sys.executable, "counting.py"]
    done = subprocess.run(command, cwd=tmp_path, env=swarm.env, capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr
