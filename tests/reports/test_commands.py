"""show, predict --explain, trace and --report, as a user runs them."""

import json
import re
import shutil

import pytest

from tests.rig import need

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def test_show(embedded):
    shown = embedded.run("show", "iris").stdout
    assert re.search(r"setosa +50 +0.333333", shown)
    assert re.search(r"sepal_length +mean +5.006 +5.936 +6.588", shown)
    about = embedded.json("show", "iris@1")
    assert about["ranking"][-1] == "sepal_width"


def test_explain_works_the_first_rows_of_a_file(embedded, tmp_path):
    file = tmp_path / "flowers.csv"
    file.write_text("petal_length,petal_width\n" + "1.4,0.2\n5,1.7\n" * 4)
    shown = embedded.run("predict", "iris", file, "--explain").stdout
    assert re.findall(r"Answer: (\w+)", shown) == (["setosa", "virginica"] * 3)[:5]
    assert "8 rows, classified" in shown
    assert len(embedded.json("predict", "iris", file, "--explain")["explanations"]) == 8


def test_trace_draws_a_conversation_across_processes_without_its_rows(embedded):
    embedded.json("train", "penguins", "--name", "traced")
    listed = embedded.json("trace", "last")
    assert "Adelie" not in json.dumps(listed)
    assert re.search(rf"{listed['id']} .* client +train", embedded.run("trace").stdout)
    drawn = embedded.run("trace", listed["id"][:8], "--mermaid").stdout
    agents = set(re.findall(r"participant \w+ as (.*)", drawn))
    assert agents >= {"client", "coordinator", "classifier", "miner", "data-server"}
    assert embedded.run("trace", "no-such").returncode == 2


@pytest.mark.parametrize("name", ["data.csv", "missing/report.html"])
def test_a_bad_report_name_is_refused_before_any_work(rig, tmp_path, name):
    (tmp_path / "data.csv").write_text("precious")
    done = rig.run("evaluate", "iris", "--report", tmp_path / name)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert (tmp_path / "data.csv").read_text() == "precious"


def test_a_report_changes_no_result_and_writes_nowhere_else(embedded, tmp_path):
    command = "evaluate", "penguins", "--alpha", "40", "--json"
    env = {key: value for key, value in embedded.env.items() if not key.startswith(("XDG", "MPL"))}
    done = embedded.run(
        *command, "--report", tmp_path / "r.html", env=env | {"HOME": str(tmp_path)}
    )
    assert json.loads(done.stdout) == json.loads(embedded.run(*command).stdout)
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in "Confusion matrix", "Calibration", "against the smoothing", "request evaluate":
        assert part in page


def test_a_report_needs_no_network_and_fits_the_paper(embedded, tmp_path):
    need(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    files = [tmp_path / "show.html", tmp_path / "demo.html"]
    embedded.json("show", "iris", "--report", files[0])
    embedded.json("demo", "counts", "orchard", "--report", files[1])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, events = browser.new_page(viewport={"width": 672, "height": 1000}), []  # A4's text
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.emulate_media(media="print")
        for file in files:
            page.goto(file.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 672
            assert page.locator("figure svg").first.bounding_box()["height"] > 50
            assert page.locator(".answer").first.is_visible()
    assert events == [file.as_uri() for file in files]
