from pathlib import Path

import polars as pl
import pytest

from nbswarm.tables import limits
from nbswarm.tables.options import ReadOptions
from nbswarm.tables.reader import read_questions, read_training


class Files:
    """Writes a file as given, and reads it back whole."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "scratch"
        self.scratch.mkdir()

    def write(self, content, name="data.csv"):
        if isinstance(content, Path):
            return content
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def train(self, content, name="data.csv", *, target=None, kinds=(), expect=None, **options):
        path = self.write(content, name)
        with read_training(
            path,
            ReadOptions(**options),
            target=target,
            kinds=dict(kinds),
            expect=expect,
            scratch=self.scratch,
            shown_as=path.name,
        ) as table:
            self.info, self.notes = table.info, "\n".join(table.info.notes)
            frame = pl.concat(table.batches())  # fails if the batches' types differ
        assert (frame.height, frame.columns) == (self.info.rows, self.info.columns)
        return frame

    def ask(self, content, expect, name="data.csv", **options):
        path = self.write(content, name)
        with read_questions(path, ReadOptions(**options), expect, scratch=self.scratch) as asked:
            originals, features = zip(*asked.batches(), strict=True)
            self.original, self.notes = pl.concat(originals), "\n".join(asked.notes)
            assert self.original.height == asked.rows
        return pl.concat(features)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few kilobytes span many blocks, as a large file does."""
    monkeypatch.setattr(limits, "FIRST_BLOCK_BYTES", 1024)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 509)
    monkeypatch.setattr(limits, "BATCH_CELLS", 1)
