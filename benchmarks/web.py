"""The gateway beside MLServer, serving the same GaussianNB: `python -m benchmarks.web`.

The first run installs MLServer in `.venv-mlserver`. It gets its fastest settings for a small model:
no worker processes, access log, metrics or compression. The gateway runs under a plain `up`, and
checks its token and counts its metrics. They take turns, and each keeps its best round.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from nbswarm.launch.ports import free_port
from tests.rig import ROOT, Rig, until

VENV = ROOT / ".venv-mlserver"
PACKAGES = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvloop==0.21.0", "httptools"]
COLUMNS, CLASSES = 20, 3
ROUNDS, SECONDS = 3, 3

# Run by MLServer's own Python, whose scikit-learn has to load the result.
FIT = """
import joblib, numpy
from sklearn.naive_bayes import GaussianNB
table = numpy.loadtxt("rows.csv", delimiter=",", skiprows=1)
joblib.dump(GaussianNB().fit(table[:, :-1], table[:, -1].astype(int)), "model.joblib")
"""
LOAD = """
wrk.method, wrk.body = "POST", [=[%s]=]
function done(summary, latency)
  local e = summary.errors
  print(latency:percentile(50) / 1e3, summary.requests / summary.duration * 1e6,
        e.connect + e.read + e.write + e.status)
end
"""


class Server(NamedTuple):
    origin: str
    headers: dict[str, str]

    @property
    def url(self) -> str:
        return f"{self.origin}/v2/models/bench/infer"

    def probabilities(self, body: str) -> Any:
        request = Request(self.url, body.encode(), self.headers)
        with build_opener(ProxyHandler({})).open(request, timeout=10) as response:
            return json.load(response)["outputs"][0]["data"]

    def load(self, script: Path, connections: int) -> tuple[float, float]:
        """The median latency in milliseconds, and the requests a second."""
        headers = [f"-H{name}: {value}" for name, value in self.headers.items()]
        command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", f"-s{script}", *headers]
        output = subprocess.check_output([*command, self.url], text=True)
        latency, rate, errors = map(float, output.splitlines()[-1].split())
        if errors:
            sys.exit(f"{errors:.0f} requests to {self.url} failed")
        return latency, rate


def install() -> None:
    if (VENV / "bin" / "mlserver").exists():
        return
    python = sys.executable if sys.version_info < (3, 13) else None
    if not (python := python or shutil.which("python3.12") or shutil.which("python3.11")):
        sys.exit("MLServer needs Python 3.11 or 3.12")
    print(f"installing MLServer in {VENV.name}", flush=True)
    subprocess.run([python, "-m", "venv", "--clear", "--upgrade-deps", VENV], check=True)
    subprocess.run([VENV / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)


def write_rows(path: Path) -> Any:
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=5000)
    X = (rng.normal(size=(len(y), COLUMNS)) + rng.normal(0, 0.3, (CLASSES, COLUMNS))[y]).round(4)
    header = ",".join([*(f"x{at}" for at in range(COLUMNS)), "y"])
    formats = ["%.4f"] * COLUMNS + ["%d"]
    np.savetxt(path, np.column_stack([X, y]), formats, ",", header=header, comments="")
    return X


def start_mlserver(rig: Rig, folder: Path) -> Server:
    subprocess.run([VENV / "bin" / "python", "-c", FIT], cwd=folder, check=True)
    ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings | ports | {"metrics_endpoint": None}))
    model = {"name": "bench", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": "model.joblib"}})
    )
    with (VENV / "mlserver.log").open("w") as log:
        rig.spawn([VENV / "bin" / "mlserver", "start", "."], cwd=folder, stdout=log, stderr=log)
    return Server(f"http://127.0.0.1:{ports['http_port']}", {"Content-Type": "application/json"})


def start_gateway(rig: Rig, folder: Path) -> Server:
    rig.up()
    rig.json("train", folder / "rows.csv", "--name", "bench")
    status = rig.json("status")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {status['token']}"}
    return Server(status["url"], headers)


def body_of(X: Any) -> str:
    rows = {"name": "rows", "datatype": "FP64", "shape": X.shape, "data": X.ravel().tolist()}
    return json.dumps({"inputs": [rows], "outputs": [{"name": "predict_proba"}]})


def first_answer(server: Server, body: str) -> Any:
    def attempt() -> Any:
        with suppress(OSError):
            return server.probabilities(body)

    return until(attempt, 60)


def main() -> None:
    if not shutil.which("wrk"):
        sys.exit("this benchmark needs wrk")
    install()
    with tempfile.TemporaryDirectory() as name, Rig(Path(name) / "home") as rig:
        (folder := Path(name) / "mlserver").mkdir()
        X = write_rows(folder / "rows.csv")
        servers = start_mlserver(rig, folder), start_gateway(rig, folder)
        theirs, ours = (first_answer(server, body_of(X[:500])) for server in servers)
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
        print(f"GaussianNB, {COLUMNS} columns, {CLASSES} classes: the answers agree on 500 rows")
        print(f"{'':<44}{'MLServer':>10}{'gateway':>10}{'ratio':>8}")
        script = folder / "load.lua"
        for rows, connections, target in (1, 1, "at most 0.5"), (1, 64, "at least 3"), (64, 64, ""):
            script.write_text(LOAD % body_of(X[:rows]))
            runs = np.array([[s.load(script, connections) for s in servers] for _ in range(ROUNDS)])
            if connections == 1:
                case, (theirs, ours), form = "median ms", runs[..., 0].min(axis=0), ">10.3f"
            else:
                case, (theirs, ours), form = (
                    "requests a second",
                    runs[..., 1].max(axis=0),
                    ">10,.0f",
                )
            case += f", {rows} row{'s' * (rows > 1)}, {connections} at once"
            aim = target and f"  (target: {target})"
            print(f"{case:<44}{theirs:{form}}{ours:{form}}{ours / theirs:>7.2f}x{aim}", flush=True)


if __name__ == "__main__":
    main()
