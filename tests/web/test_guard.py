"""Who may call the gateway, and with how much."""

import gzip
import html

import pytest
from prometheus_client.parser import text_string_to_metric_families

from nbswarm.tables.limits import MAX_FILE_BYTES
from nbswarm.web.guard import MAX_BODY

PAGES = ["agents", "conversations", "datasets", "train", "models", "predict", "send"]
COMMANDS = ["upload", "update", "evaluate", "rollback", "delete", "discard"]
INFER = "/v2/models/iris/infer"
ONE_ROW = {"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 4], "data": [1, 2, 3, 4]}]}


@pytest.mark.parametrize("offer", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic {}", "{}"])
def test_only_health_is_open(http, offer):
    headers = {"Authorization": offer.format(http.token)} if offer else {}
    for path in "/v2/health/live", "/v2/health/ready":
        assert http(path, None, headers, signed=False).json == {"live": True, "ready": True}
    paths = ["/", "/v2", "/v2/models/iris", "/v2/models/iris/ready", INFER, "/metrics", "/absent"]
    for path in [*paths, f"/v2?token={http.token}", *(f"/ui/{n}" for n in PAGES + COMMANDS)]:
        for body in None, {}:
            reply = http(path, body, headers, signed=False)
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_the_frame_that_signs_a_browser_in_tells_nothing(http):
    reply = http("/", None, {"Accept": "text/html"}, signed=False)
    assert (reply.status, reply.body) == (401, http("/").body)
    assert http.token.encode() not in reply.body
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_other_sites_cannot_post(http):
    assert http(INFER, ONE_ROW, {"Origin": http.url}).status == 200
    for origin in "https://other.example", "null", "http://127.0.0.1:1":
        assert http(INFER, ONE_ROW, {"Origin": origin}).status == 403
        preflight = http(INFER, None, {"Origin": origin}, signed=False, method="OPTIONS")
        assert "Access-Control-Allow-Origin" not in preflight.headers


def test_no_get_changes_anything(http):
    for command in COMMANDS:
        reply = http(f"/ui/{command}?model=iris&name=iris")
        assert (reply.status, reply.headers["Allow"]) == (405, "POST")
    for page in PAGES:
        assert http(f"/ui/{page}?source=iris&name=web-by-get").status == 200
    assert http("/v2/models/web-by-get").status == 404


@pytest.mark.parametrize(
    ("path", "limit"),
    [(INFER, MAX_BODY), ("/ui/send", MAX_BODY), ("/ui/upload?file=a.csv", MAX_FILE_BYTES)],
)
def test_too_large_a_body_is_refused_unread(http, path, limit):
    reply = http(path, b"", {"Content-Length": limit + 1})
    assert reply.status == 413
    assert f"{limit >> 20:,} MiB" in reply.json["error"]


def test_the_limit_holds_after_decompression(http):
    body = gzip.compress(b" " * (MAX_BODY + 1), 1)
    assert http(INFER, body, {"Content-Encoding": "gzip"}).status == 413


@pytest.mark.parametrize("action", ["register", "subscribe", "search", "pull", "changed"])
def test_the_dummy_agent_has_only_a_users_rights(http, action):
    reply = http.send(action=action, seen=0, card={"role": "gateway"})
    assert reply.status == 403
    assert action in reply.json["error"]


def test_the_dummy_agent_shows_a_refusal(http):
    shown = html.unescape(http.send(action="describe", model="web-absent").lines[-1]["html"])
    assert '"error": "not-found"' in shown and "refuse describe" in shown


def test_text_is_never_a_path(http, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("a,b\n1,x\n2,y\n")
    for command in "train", "evaluate", "update":
        last = http(f"/ui/{command}", {"source": str(secret), "name": "iris"}).lines[-1]
        assert "no data set" in last["error"]
    assert http(f"/ui/upload?name=web-path&file={secret}", b"c,d\n3,z\n").status == 200
    assert secret.read_text() == "a,b\n1,x\n2,y\n"
    assert str(tmp_path).encode() not in http("/ui/datasets").body
    assert http("/ui/discard", {"name": "web-path"}).status == 200
    assert b"web-path" not in http("/ui/datasets").body


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/ui/train", {}, "no source"),
        ("/ui/train", b"{", "JSON"),
        ("/ui/train", {"source": "iris", "alpha": "much"}, "alpha"),
        ("/ui/train", {"source": "iris", "bins": "1"}, "bins"),
        ("/ui/train", {"source": "iris", "columns": "text"}, "COLUMN=KIND"),
        ("/ui/update", {"source": "iris"}, "name of the model"),
        ("/ui/update", {"source": "iris", "name": "iris", "alpha": "2"}, "own target and options"),
        ("/ui/train", {"source": "iris", "site_source": "flu"}, "Federated"),
        ("/ui/train", {"source": "iris", "min_sites": "0.5"}, "min_sites"),
        ("/ui/predict", {"model": "iris", "column:petal_width": "wide"}, "'wide'"),
        ("/ui/send", {"content": "hello"}, "JSON"),
        ("/ui/send", {"content": '{"action": "describe"}'}, "`model`"),
        ("/ui/upload?file=a.csv", b"", "empty"),
        ("/ui/upload?file=a.csv&name=a/b", b"a", "can't name"),
    ],
)
def test_a_bad_form_is_a_400_that_names_the_cause(http, path, body, cause):
    reply = http(path, body)
    assert reply.status == 400
    assert cause in reply.json["error"]


def test_metrics_count_requests_under_few_labels(http):
    def scrape():
        families = text_string_to_metric_families(http("/metrics").body.decode())
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    http(INFER, ONE_ROW)
    before = scrape()
    http(INFER, ONE_ROW)
    http("/v2/models/web-stray/infer", ONE_ROW)
    http("/web-stray")
    after = scrape()
    for key in [
        ("nbswarm_predicted_rows_total", "iris"),
        ("nbswarm_http_requests_total", "/v2/models/{model}/infer", "200"),
    ]:
        assert after[key] == before[key] + 1
    assert after["nbswarm_agents", "coordinator"] == 1
    assert "web-stray" not in str(after)
