"""The one reader of users' files, for training and for prediction.

A file is checked and typed from end to end into a spool before anything is returned, so an error
never comes after half of the rows have been learned.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import polars as pl

from nbswarm.errors import BadInput
from nbswarm.tables.columns import Column, Rules, ambiguous_number
from nbswarm.tables.folders import unpacked
from nbswarm.tables.formats import SUFFIXES, open_source, stem
from nbswarm.tables.labels import Labels
from nbswarm.tables.names import counted, listed, quoted
from nbswarm.tables.numerals import MISSING_WORDS, Decimal, find_decimal
from nbswarm.tables.options import Expect, ReadOptions, TableInfo
from nbswarm.tables.plan import Plan, plan_for_model, plan_fresh
from nbswarm.tables.rows import data_chunks
from nbswarm.tables.source import Chunk, Request, Source, nulls, spread
from nbswarm.tables.spool import Spool, decode_frame, encode_frame

__all__ = ["SUFFIXES", "Questions", "Table", "read_questions", "read_training", "stem"]


class _Spooled:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Table(_Spooled):
    """Labelled rows, with the same column types in every batch."""

    def __init__(self, spool: Spool, info: TableInfo) -> None:
        super().__init__(spool)
        self.info = info

    def blobs(self) -> Iterator[bytes]:
        return iter(self._spool)

    def batches(self) -> Iterator[pl.DataFrame]:
        return map(decode_frame, self._spool)


class Questions(_Spooled):
    """Rows to classify."""

    def __init__(self, spool: Spool, rows: int, notes: list[str]) -> None:
        super().__init__(spool)
        self.rows, self.notes = rows, notes

    def batches(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The rows as the user wrote them, and as the model takes them."""
        frames = map(decode_frame, self._spool)
        return zip(frames, frames, strict=True)


def read_training(
    path: Path,
    options: ReadOptions,
    *,
    target: str | None = None,
    kinds: Mapping[str, str] = {},
    expect: Expect | None = None,
    scratch: Path,
    shown_as: str | None = None,
) -> Table:
    known = [*kinds, *filter(None, [target]), *_model_columns(expect)]
    request = Request(path, shown_as or str(path), options, known, for_model=expect is not None)
    with _spooling(request, scratch) as spool, unpacked(request, scratch) as request:
        source, first = _open(request)
        if expect is None:
            plan = plan_fresh(source, request, target, kinds)
        else:
            plan = plan_for_model(source, request, expect, first, labelled=True, target=target)
        rules = _rules(source, request, first, scoring=bool(expect and expect.closed))
        reading = _Reading(source, request, plan, rules, expect)
        reading.run(spool)
    if reading.unlabelled:
        request.note(
            f"left out {counted(reading.unlabelled, 'row')} with no label; "
            f"the first is at {reading.first_unlabelled}"
        )
    columns, notes = list(plan.places), list(request.notes)
    info = TableInfo(columns, plan.target, reading.rows, reading.unlabelled, plan.kinds, notes)
    return Table(spool, info)


def read_questions(path: Path, options: ReadOptions, expect: Expect, *, scratch: Path) -> Questions:
    request = Request(
        path,
        str(path),
        options,
        _model_columns(expect),
        known_labels=[str(label) for label in expect.classes],
        for_model=True,
        one_feature=sum(kind != "ignore" for kind in expect.kinds.values()) == 1,
    )
    with _spooling(request, scratch) as spool, unpacked(request, scratch) as request:
        source, first = _open(request)
        plan = plan_for_model(source, request, expect, first, labelled=False)
        reading = _Reading(source, request, plan, _rules(source, request, first, scoring=True))
        reading.run(spool)
    return Questions(spool, reading.rows, list(request.notes))


def _model_columns(expect: Expect | None) -> list[str]:
    return [*expect.kinds, *filter(None, [expect.target])] if expect else []


@contextmanager
def _spooling(request: Request, scratch: Path) -> Iterator[Spool]:
    with ExitStack() as on_error:
        spool = Spool(scratch)
        on_error.callback(spool.close)
        try:
            yield spool
        except PermissionError:
            raise BadInput(
                f"{request.name} can't be read: it is open in another program, or not yours"
            ) from None
        on_error.pop_all()


def _open(request: Request) -> tuple[Source, Chunk]:
    source = open_source(request)
    if (first := next(source.chunks(frozenset()), None)) is None:
        raise BadInput(
            f"{request.name} has column names but no rows; if {listed(source.columns, 3)} is a "
            "row, use --no-header"
        )
    return source, first


def _rules(source: Source, request: Request, first: Chunk, *, scoring: bool) -> Rules:
    markers = frozenset() if source.declares_missing else MISSING_WORDS
    return Rules(request, _decimal(source, request, first), markers, scoring)


def _decimal(source: Source, request: Request, first: Chunk) -> Decimal:
    if request.options.decimal != "auto":
        return request.options.decimal
    texts = [cells for cells in first.cells[:200] if cells.dtype == pl.String]
    if not texts:
        return "auto"
    mark, unclear = find_decimal(pl.concat([spread(cells, 300).alias("") for cells in texts]))
    if mark == "auto" and unclear and "." in unclear and source.delimiter == ";":
        raise ambiguous_number(request.name, unclear)
    if mark == "auto" and unclear and "," in unclear and source.delimiter == ",":
        request.note(f"the comma in {quoted(unclear)} was read as thousands (or use --decimal)")
        return "point"
    if mark == "comma" and source.delimiter == ",":  # then 1,2 could also be a list of choices
        request.note("commas inside numbers were read as decimal marks (or use --column)")
    return mark


class _Reading:
    """The passes over a file: one, or two if its end changed how its start should be read."""

    def __init__(
        self,
        source: Source,
        request: Request,
        plan: Plan,
        rules: Rules,
        expect: Expect | None = None,
    ) -> None:
        self._source, self._request, self._plan = source, request, plan
        self._readers = [
            Labels(name, request, rules, expect, source.declares_types)
            if name == plan.target
            else Column(name, plan.kinds.get(name), rules)
            for name in plan.places
        ]
        self.rows = self.unlabelled = 0
        self.first_unlabelled = ""

    def run(self, spool: Spool) -> None:
        self._pass(spool)
        for reader in self._readers:
            reader.judge()
        if any(reader.stale for reader in self._readers):
            spool.clear()
            self._pass(spool)

    def _pass(self, spool: Spool) -> None:
        self.rows = self.unlabelled = 0
        plain: set[int] = set()
        # One batch is compressed while the next is parsed; neither holds the interpreter's lock.
        with ThreadPoolExecutor(1) as packer:
            packing: list[Future[None]] = []
            for chunk in data_chunks(self._source, self._request, plain):
                frames = self._frames(chunk, plain)
                for job in packing:
                    job.result()
                packing = [packer.submit(_pack, frame, spool) for frame in frames if frame.height]
            for job in packing:
                job.result()

    def _frames(self, chunk: Chunk, plain: set[int]) -> list[pl.DataFrame]:
        target, columns = self._plan.target, {}
        for reader in sorted(self._readers, key=lambda reader: reader.name != target):
            place = self._plan.places[reader.name]
            values = reader.read(nulls(len(chunk)) if place is None else chunk.cells[place], chunk)
            if reader.name == target and values.has_nulls():
                # First, so that a footnote in a row with no label does not spoil a column.
                if not self.unlabelled:
                    self.first_unlabelled = chunk.place(values.is_null().arg_max() or 0, target)
                self.unlabelled += values.null_count()
                chunk, values = chunk.keep(values.is_not_null()), values.drop_nulls()
            elif isinstance(reader, Column) and place is not None and target is not None:
                (plain.add if reader.plain else plain.discard)(place)
            columns[reader.name] = values
        self.rows += len(chunk)
        frame = pl.DataFrame([columns[name] for name in self._plan.places])
        if target is not None:
            return [frame]
        return [pl.DataFrame(dict(zip(self._source.columns, chunk.cells, strict=True))), frame]


def _pack(frame: pl.DataFrame, spool: Spool) -> None:
    spool.append(encode_frame(frame))
