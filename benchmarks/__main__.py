"""Every benchmark, each in a process of its own. Run it on a quiet machine."""

import subprocess
import sys

ALL = [
    "core",
    "tuning",
    "serving",
    "web",
    "large_files",
    "commands",
    "growth",
    "endurance",
    "federated",
]

failed = []
for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"could not finish: {', '.join(failed)}" if failed else 0)
