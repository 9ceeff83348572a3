"""Tables and plots, for ordinary models and for awkward ones."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure as Canvas
from scipy import stats

from nbcore import KINDS, NaiveBayes
from nbswarm.acl.records import Conversation, Event
from nbswarm.reports import html, sequence
from nbswarm.reports.description import description_blocks, typical_row
from nbswarm.reports.document import Table, Text, from_log
from nbswarm.reports.explanation import explanation_blocks
from nbswarm.reports.model import curve_figures

pytestmark = pytest.mark.filterwarnings("error")
NASTY = ["<script>x</script>", '"><img src=x>', "$\\frac{$", "_\x00\x1b", "日本語 עברית"]


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NBSWARM_HOME", str(tmp_path_factory.getbasetemp() / "plots-home"))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append((self.lasttag, text))


def talk(*messages):
    return Conversation("c1", [Event(n / 1000, "c1", *m, 10) for n, m in enumerate(messages)])


def test_users_text_stays_text_and_ids_are_unique():
    numbers = np.random.default_rng(0).normal(size=(2, 10))
    rows = {NASTY[0]: numbers[0], NASTY[2]: numbers[1], NASTY[1]: NASTY * 2}
    model = NaiveBayes({NASTY[1]: "categorical"}).fit(rows, NASTY * 2)
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(html.explanation_html, model.explain(rows)[:3]))
    parts += [html.model_html(model), html.sequence_html(talk(["t", *NASTY[:4]]))]
    text = "".join(parts)
    page = Page(text)
    assert not {"script", "img", "style"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name == "style" or name.startswith("on")]
    for name in NASTY[1], NASTY[2], NASTY[4]:
        assert {("text", name), ("td", name)} <= set(page.texts)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert {*re.findall(r'(?:url\(|href=")#([\w-]+)', text)} <= set(ids)


def awkward():
    random = np.random.default_rng(1)
    counts, labels = random.poisson(2, (40, 2)), [0, 1] * 20
    for kind in set(KINDS) - {"ignore", "text"}:
        yield kind, ({"0": kind, "1": kind}, counts % 2 if kind == "bernoulli" else counts, labels)
    yield "text", ({"1": "text"}, [["good dog"], ["bad dog"]], [True, False])
    yield "one class", (None, counts + 0.5, [0] * 40)
    yield "constant", (None, np.full((40, 2), 1.5), labels)
    yield "huge mean", (None, 1e15 + random.normal(size=(40, 2)), labels)
    yield "tiny", (None, 1e-140 * random.normal(size=(40, 2)), labels)
    yield "empty in a class", (None, [[1.5, None], [2.5, None], [3.5, 1.5], [4, 3]], [0, 0, 1, 1])
    yield "wide", (None, random.normal(size=(80, 500)), [f"class {n % 40}" for n in range(80)])


@pytest.mark.parametrize(
    ("columns", "rows", "labels"),
    [pytest.param(*case, id=name) for name, case in sorted(awkward())],
)
def test_any_model_can_be_shown_and_worked(columns, rows, labels):
    if columns and "0" in columns:
        rows = dict(zip(columns, rows.T, strict=True))
    model = NaiveBayes(columns, alpha=0).fit(rows, labels)
    (worked,) = model.explain([typical_row(model.describe()) or dict.fromkeys(model.schema.kinds)])
    text = html.model_html(model) + html.explanation_html(worked)
    assert f"Answer: {worked.label}" in text
    assert not re.search(r"\bnan\b", text)
    assert len(text) < 600_000


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 60), st.integers(2, 6), st.integers(0, 99))
def test_the_working_can_be_checked_by_hand(width, classes, seed):
    rows = np.random.default_rng(seed).normal(size=(60, width))
    model = NaiveBayes().fit(rows, np.arange(60) % classes)
    table = explanation_blocks(model.explain(rows[:1])[0])[0]
    *factors, product, evidence, posterior = np.array([row[1:] for row in table.rows], float)
    assert np.prod(factors, axis=0) == pytest.approx(product, rel=2e-4, abs=0)
    assert evidence == pytest.approx(product.sum(), rel=2e-5, abs=0)
    assert posterior == pytest.approx(model.predict_proba(rows[:1])[0], rel=1e-5)


def test_a_row_that_every_class_rules_out_says_so():
    model = NaiveBayes(alpha=0).fit({"a": ["x", "y"], "b": ["x", "y"]}, ["p", "q"])
    text = html.explanation_html(model.explain([{"a": "x", "b": "y"}])[0])
    assert "Every class is ruled out" in text
    assert text.count(">certain<") == 2


def test_products_beyond_a_float_keep_their_digits():
    assert f"{from_log(math.log(2.5) - 500 * math.log(10))}" == "2.5e-500"
    assert f"{from_log(-math.inf)}" == "0"


@pytest.mark.parametrize("kind", ["gaussian", "poisson"])
def test_curves_are_the_distributions(kind):
    model = NaiveBayes({"n": kind}, alpha=0).fit({"n": [1, 3, 5, 9]}, list("aabb"))
    axes = Canvas().add_subplot()
    curve_figures(model, model.describe())[0].draw(axes)
    x, y = axes.lines[1].get_data()
    assert y == pytest.approx(
        stats.norm.pdf(x, 7, 2) if kind == "gaussian" else stats.poisson.pmf(x, 7)
    )


def test_a_large_model_says_what_is_left_out():
    about = (
        NaiveBayes()
        .fit(np.random.default_rng(0).normal(size=(40, 30)), [*range(10)] * 4)
        .describe()
    )
    notes = [block.text for block in description_blocks(about) if isinstance(block, Text)]
    assert notes == [
        "Shown: the 6 commonest of 10 classes.",
        "Shown: the 15 most telling of 30 columns.",
    ]
    whole = description_blocks(about, whole=True)[-1]
    assert isinstance(whole, Table)
    assert (len(whole.rows), len(whole.header)) == (60, 12)


def test_a_diagram_tells_replicas_apart_and_knows_a_bare_address():
    conversation = talk(
        ["1", "classifier@h/a", "coordinator@h", "request", "export"],
        ["1", "coordinator@h/x", "classifier@h/a", "inform", "export"],
        ["2", "coordinator@h/x", "classifier@h/b", "cfp", "a;b"],
    )
    assert sequence.as_mermaid(conversation)[1:] == [
        "    participant a0 as coordinator",
        "    participant a1 as classifier 1",
        "    participant a2 as classifier 2",
        "    a1->>a0: request export, 10 B",
        "    a0-->>a1: inform export, 10 B",
        "    a0->>a2: cfp a#59;b, 10 B",
    ]
    assert sequence.as_text(conversation)[1:3] == [
        "     0  |<-----------|            | request export, 10 B",
        "     1  |...........>|            | inform export, 10 B",
    ]
