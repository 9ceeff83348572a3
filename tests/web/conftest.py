import json
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import pytest


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]


class Caller:
    """A plain HTTP client of one swarm's gateway."""

    def __init__(self, rig):
        status = rig.json("status")
        self.rig, self.url, self.token = rig, status["url"], status["token"]
        self.address = self.url.removeprefix("http://")

    @property
    def signed(self):
        """New each time, since tritonclient adds to the headers that it is given."""
        return {"Authorization": f"Bearer {self.token}"}

    def __call__(self, path, body=None, headers=None, *, signed=True, method=None):
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = (self.signed if signed else {}) | (headers or {})
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def send(self, **content):
        """Through the dummy agent."""
        return self("/ui/send", {"content": json.dumps(content)})

    def train(self, name, text, **form):
        assert self(f"/ui/upload?file={name}.csv", text.encode()).status == 200
        last = self("/ui/train", {"source": name} | form).lines[-1]
        assert "html" in last, last


@pytest.fixture(scope="session")
def caller():
    return Caller


@pytest.fixture(scope="session")
def http(swarms):
    return Caller(swarms("embedded"))
