"""The dashboard in real Chromium."""

import shutil
from urllib.parse import quote

import pytest

from tests.rig import need

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

WEATHER = (
    "\ufeffsky,wind,play\r\n"
    + "sun,1.5,yes\r\nsun,2.5,yes\r\nrain,8.5,no\r\nrain,7.5,no\r\nsun,9.5,no\r\n" * 2
)
WATCH_PROGRESS = """() => {
    window.stages = [];
    const note = () => stages.push(document.querySelector(".working span")?.textContent);
    new MutationObserver(note).observe(document.body, {subtree: true, childList: true});
}"""
MARKUP = "\"'><img src=x onerror=alert(1)>"


@pytest.fixture
def page(http):
    """Signed in by the link. Any script error, or request to another host, fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium")
    faults = []
    expect.set_options(timeout=30_000)
    # For one test only: Playwright's event loop must be gone before an asynchronous test runs.
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", lambda sent: sent.url.startswith(http.url) or faults.append(sent))
        page.goto(f"{http.url}/#token={http.token}")
        expect(page.get_by_role("heading", name="Agents")).to_be_visible()
        yield page
        browser.close()
    assert not faults


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def test_upload_train_predict_and_watch(page, tmp_path):
    file = tmp_path / "web-weather.csv"
    file.write_bytes(WEATHER.encode())
    go(page, "Data sets")
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("row", name="web-weather")).to_be_visible()
    page.get_by_role("link", name="Train on it").click()

    page.get_by_text("Model options").click()
    page.get_by_label("Alpha").fill("0.5")
    page.get_by_label("Class prior").fill("0.5, 0.5")
    page.evaluate(WATCH_PROGRESS)
    page.get_by_role("button", name="Train").click()
    expect(page.locator("#result")).to_contain_text("version 1 has learned 10 rows")
    assert "Storing" in page.evaluate("stages")
    page.get_by_role("link", name="predict with it").click()

    page.get_by_label("sky").select_option("sun")
    page.get_by_role("button", name="Predict").click()
    yes, no = 4.5 / 5, 2.5 / 7  # P(sun | class), with alpha 0.5
    expect(page.locator("#result .answer")).to_contain_text("yes")
    expect(page.locator("#result")).to_contain_text(f"{yes / (yes + no):.6f}"[:5])
    expect(page.locator("#result figure svg")).to_be_visible()

    go(page, "Conversations")
    expect(page.locator("#diagram")).to_contain_text("accept-proposal learn")
    go(page, "Models")
    page.get_by_role("link", name="web-weather", exact=True).click()
    expect(page.locator(".report figure svg").first).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete the model").click()
    expect(page.get_by_role("status")).to_contain_text("Deleted web-weather")


def test_a_killed_classifier_disappears(page, http):
    extra = http.rig.start("agent", "classifier", "--name", "web-doomed")
    row = page.get_by_role("row", name="web-doomed")
    try:
        expect(row).to_contain_text("ready")
        page.get_by_role("region", name="Agents").focus()
    finally:
        extra.kill()
    expect(row).to_have_count(0)
    expect(page.get_by_role("region", name="Agents")).to_be_focused()


def test_signing_in_and_asking_by_keyboard(page, http):
    assert "token" not in page.url
    page.get_by_role("button", name="Sign out").press("Enter")
    for token, heading in ("wrong", "Sign in"), (f"{http.url}/#token={http.token}", "Agents"):
        page.keyboard.press("Tab")
        page.keyboard.type(token + "\n")
        expect(page.get_by_role("alert")).to_have_count(int(token == "wrong"))
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Agents")).to_be_visible()
    for key in "Shift+Tab", "Shift+Tab", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Dummy agent")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.type("describe")
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#result pre")).to_contain_text('"setosa"')
    expect(page.locator("#result svg")).to_contain_text("inform describe")


def test_users_text_stays_text_and_fits_a_phone(page, http):
    name = "web " + MARKUP + "x" * 50
    cell = MARKUP[1:]
    table = f"{cell}1,{cell}2\n" + f"{cell}a,{cell}c\n{cell}b,{cell}d\n" * 5
    assert http(f"/ui/upload?file={quote(name)}.csv", table.encode()).status == 200
    assert "html" in http("/ui/train", {"source": name, "header": "true"}).lines[-1]
    page.set_viewport_size({"width": 340, "height": 700})

    def check():
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, page.url

    for heading in "Agents", "Conversations", "Dummy agent", "Data sets", "Train", "Models":
        go(page, heading)
        check()
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".report")).to_contain_text(f"{cell}c")
    check()
    page.get_by_role("link", name="Predict with this version").click()
    page.get_by_label(f"{cell}1").select_option(f"{cell}b")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#result .answer")).to_contain_text(f"{cell}d")
    check()
    page.goto(f"{http.url}/#/models?model={quote(MARKUP)}")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    check()
