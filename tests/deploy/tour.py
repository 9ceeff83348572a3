"""What test_containers.py runs, once `docker compose` works: docs/deployment.md, step by step."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from tests.rig import ROOT, Rig

AGENTS = ("coordinator", "data-server", "miner", "classifier", "gateway")
SERVICES = ("prosody", *AGENTS)
HOME = "/var/lib/nbswarm"
FLOWER = ("iris", "petal_length=4.9", "petal_width=1.6")


def docker(*args):
    print("docker", *args, flush=True)
    done = subprocess.run(["docker", *args], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def client(*args):
    run = ("compose", "--profile", "client", "run", "--rm", "-T", "client")
    return json.loads(docker(*run, *args, "--json").splitlines()[-1])


def containers(service):
    project = os.environ["COMPOSE_PROJECT_NAME"]
    labels = (f"project={project}", f"service={service}")
    filters = [f"--filter=label=com.docker.compose.{label}" for label in labels]
    return docker("ps", "--quiet", *filters).split()


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def health(container):
    """The container's own check, as a command to run now. Podman here runs none by itself."""
    kind, *test = inspect(container)["Config"]["Healthcheck"]["Test"]
    command = ["docker", "exec", container, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *test]
    return lambda: subprocess.run(command, capture_output=True).returncode == 0


def await_health(*services, healthy=True):
    deadline = time.monotonic() + 180
    for service in services:
        running = containers(service)
        assert running, f"{service} is not running"
        for check in map(health, running):
            while check() != healthy:
                assert time.monotonic() < deadline, f"{service} never had healthy={healthy}"
                time.sleep(1)


def check_confinement():
    for service in SERVICES:
        (container,) = containers(service)
        assert docker("exec", container, "id", "-u").strip() == "10001"
        folders = [f"{HOME}/{name}" for name in ("secrets", "tls", "accounts")]
        found = docker("exec", container, "find", *folders, "-type", "f").split()
        allowed = {
            "prosody": {"tls/localhost.crt", "tls/localhost.key", "accounts/accounts.json"},
            "coordinator": {"secrets/coordinator/password", "accounts/accounts.json"},
        }.get(service, {f"secrets/{service}/password"})
        assert {path.removeprefix(f"{HOME}/") for path in found} == allowed, (service, found)
        details = inspect(container)
        assert details["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"
        ports = details["HostConfig"]["PortBindings"] or {}
        published = [each["HostIp"] for bindings in ports.values() for each in bindings]
        assert published == ["127.0.0.1"] * (service in ("prosody", "gateway")), service
        if service == "data-server":
            assert [m["RW"] for m in details["Mounts"] if m["Destination"] == "/data"] == [False]


def join_from_the_host(folder):
    """A new account's settings, as flags for the command line."""
    inside = ("compose", "exec", "-T", "coordinator")
    (folder / "alice.toml").write_text(docker(*inside, "nbswarm", "account", "add", "alice"))
    (folder / "ca.pem").write_text(docker(*inside, "cat", f"{HOME}/ca/ca.pem"))
    return "--config", folder / "alice.toml"


def tour(folder, host):
    docker("compose", "up", "-d")
    await_health(*SERVICES)
    check_confinement()
    assert client("train", "iris", "--target", "species", "--name", "iris")["rows"] == 150
    first = client("predict", *FLOWER)
    assert first["labels"] == ["versicolor"]
    assert (demos := client("demo")) and all(each["ok"] for each in demos)

    alice = join_from_the_host(folder)
    assert host.json("predict", *FLOWER, *alice) == first
    example = [sys.executable, ROOT / "examples" / "spade_client.py", alice[1]]
    assert '"labels":["setosa"]' in subprocess.check_output(example, text=True, timeout=120)
    grapes = Path(os.environ["NBSWARM_DATA_DIR"]) / "grapes.csv"
    shutil.copy(ROOT / "nbswarm" / "tables" / "bundled" / "wine.csv", grapes)
    grapes.chmod(0o644)
    assert host.json("train", "grapes", *alice)["rows"] == 178
    status = host.json("status", *alice)
    assert status["url"] == f"http://127.0.0.1:{os.environ['NBSWARM_HTTP_PORT']}"
    with urllib.request.urlopen(f"{status['url']}/v2/health/ready", timeout=30) as answer:
        assert json.load(answer)["ready"]

    (classifier,) = containers("classifier")
    docker("kill", classifier)
    docker("start", classifier)
    await_health("classifier")
    assert client("predict", *FLOWER) == first

    (prosody,) = containers("prosody")
    docker("stop", prosody)
    await_health(*AGENTS, healthy=False)
    docker("start", prosody)
    await_health(*SERVICES)

    docker("compose", "down")
    assert not containers("coordinator")
    docker("compose", "up", "-d", "--scale", "classifier=3")
    await_health(*SERVICES)
    assert client("predict", *FLOWER) == first
    again = host.json("status", *alice)
    assert [card["role"] for card in again["agents"]].count("classifier") == 3
    assert again["token"] == status["token"]

    docker("compose", "exec", "-T", "coordinator", "nbswarm", "account", "remove", "alice")
    refused = host.run("models", *alice)
    assert refused.returncode == 1 and "refused the login" in refused.stderr


if __name__ == "__main__":
    with Rig(Path(sys.argv[1]) / "home") as rig:
        try:
            tour(Path(sys.argv[1]), rig)
        except BaseException:
            subprocess.run(["docker", "compose", "logs", "--tail", "30"], timeout=60)
            raise
        finally:
            for replica in containers("classifier"):  # podman-compose's `down` knows of only one
                docker("rm", "--force", replica)
