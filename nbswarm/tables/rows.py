"""Rows that are not data: a total at the end, and the header again where files were joined."""

import re
from collections.abc import Iterator, Set

import polars as pl

from nbswarm.errors import BadInput
from nbswarm.tables.names import are_positions, quoted
from nbswarm.tables.numerals import parse_number
from nbswarm.tables.source import Chunk, Request, Source

_TOTAL = re.compile(
    r"((grand |sub ?)?totals?|sum|summe|gesamt|totale|totaal|average|mean|итого|合计|总计|合計)"
    r"( \(.*\))?:?",
    re.I,
)


def data_chunks(source: Source, request: Request, plain: Set[int]) -> Iterator[Chunk]:
    repeats: list[int] = []
    held = None  # a chunk waits for the next one, to learn whether it is the last
    for chunk in source.chunks(plain):
        if (rows := _repeated_headers(chunk, source.columns)) is not None:
            repeats += [chunk.numbers[row] for row in rows.arg_true()]
            chunk = chunk.keep(~rows)
        if len(chunk):
            if held:
                yield held
            held = chunk
    request.note_skipped(repeats, "repeated header")
    if held and (last := _without_total(held, source, request)):
        yield last


def _repeated_headers(chunk: Chunk, columns: list[str]) -> pl.Series | None:
    if len(columns) < 2 or are_positions(columns):
        return None
    if any(cells.dtype != pl.String for cells in chunk.cells):
        return None
    rows = pl.repeat(True, len(chunk), eager=True)
    for cells, name in zip(reversed(chunk.cells), reversed(columns), strict=True):
        rows &= (cells.str.strip_chars(" \ufeff") == name).fill_null(False)
        if not rows.any():
            return None
    return rows


def _without_total(chunk: Chunk, source: Source, request: Request) -> Chunk:
    choice, last = request.options.total_row, len(chunk) - 1
    if choice == "keep" or last < 2:
        return chunk
    row = [None if cells.dtype.is_nested() else cells[last] for cells in chunk.cells]
    if not any(map(_is_number, row)) and all(row):
        return chunk
    for cell, cells, name in zip(row, chunk.cells, source.columns, strict=True):
        if not isinstance(cell, str) or not _TOTAL.fullmatch(cell.strip()):
            continue
        if (cells == cell).sum() > 1:  # then it is a category
            continue
        found = f"{chunk.place(last, name)}: {quoted(cell.strip())}"
        if choice == "error":
            raise BadInput(
                f"{found} looks like a row of totals; use --total-row drop or --total-row keep"
            )
        request.note(f"{found} marks a row of totals, which was dropped")
        return _without_total(
            chunk.keep(pl.int_range(last + 1, eager=True) < last), source, request
        )
    return chunk


def _is_number(cell: object) -> bool:
    if isinstance(cell, str):
        return parse_number(cell, "point") is not None
    return isinstance(cell, int | float)
