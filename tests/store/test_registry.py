import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbcore
from nbswarm.errors import SwarmError
from nbswarm.store.registry import FORMAT, Registry


def model(rows=2):
    return nbcore.NaiveBayes(columns={"x": "categorical"}).fit(
        {"x": [f"v{n}" for n in range(rows)]}, ["a", "b"] * (rows // 2)
    )


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(["extend", "back", "retry"]), st.integers(1, 9)), max_size=8)
)
def test_versions_never_change_and_a_retry_changes_nothing(tmp_path_factory, steps):
    registry = Registry(tmp_path_factory.mktemp("registry") / "r.db")
    answers = {"first": registry.add("first", "m", model(), "", {})}
    rows, current = [2], 1
    for request, (step, number) in enumerate(steps):
        revision = registry.heads()[0]
        if step == "retry":
            earlier = list(answers)[number % len(answers)]
            assert registry.extend(earlier, "m", model(), "") == answers[earlier]
            assert registry.heads()[0] == revision
            continue
        if step == "extend":
            answers[str(request)] = registry.extend(str(request), "m", model(2 * number), "")
            rows.append(rows[current - 1] + 2 * number)
            current = len(rows)
        else:
            current = 1 + number % len(rows)
            answers[str(request)] = registry.roll_back(str(request), "m", current)
        assert registry.heads()[0] > revision
    head, versions = registry.history("m")
    assert (head, [version.rows for version in versions]) == (current, rows)


def test_a_newer_registry_is_refused_untouched(tmp_path):
    path = tmp_path / "r.db"
    Registry(path).add("1", "m", model(), "", {})
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(SwarmError, match="upgrade nbswarm"):
        Registry(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    path = tmp_path / "r.db"
    path.write_bytes(b"my notes" * 100)
    with pytest.raises(SwarmError, match="not a database"):
        Registry(path)
    assert path.read_bytes() == b"my notes" * 100
