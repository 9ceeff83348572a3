"""JSON and JSON Lines, and the Python values that they hold."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import Any

import polars as pl

from nbcore.values import is_missing, spelling
from nbswarm.errors import BadInput
from nbswarm.tables.decoding import text_blocks, text_lines
from nbswarm.tables.layout import SAMPLE_ROWS, RowFitter, find_layout
from nbswarm.tables.limits import batch_rows, check_size, check_width
from nbswarm.tables.names import listed, quoted, tidy
from nbswarm.tables.source import Chunk, Request, Source

Numbered = Callable[[], Iterable[tuple[int, Any]]]
_DECODER = json.JSONDecoder(strict=False)
_MOST_WRAPPER_KEYS = 10  # an object with more objects than this holds the rows themselves
_SPACE = re.compile(r"\s*")


def series(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column. A mix of types becomes text, for the reader to judge."""
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if types == {int} and all(value is None or abs(value) < 2**63 for value in values):
        return pl.Series(name, values, pl.Int64)
    if types == {float}:
        return pl.Series(name, values, pl.Float64)
    if types & {list, tuple, dict}:
        nested = [[str(v)] if isinstance(v, list | tuple | dict) else None for v in values]
        return pl.Series(name, nested, pl.List(pl.String))
    return pl.Series(name, values if types <= {str} else list(map(_text, values)), pl.String)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None if is_missing(value) else spelling(value)


def flatten(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """{"size": {"cm": 3}} as {"size.cm": 3}."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def open_json_lines(request: Request) -> Source:
    start = [line for _, line in islice(text_lines(request), 2)]
    if len(start) < 2 or start[0] in ("[", "{"):  # one document after all
        return open_json(request)

    def values() -> Iterator[tuple[int, Any]]:
        for number, line in text_lines(request):
            for value in _decode(line, request, number):
                yield from ((number, row) for row in _rows_of_line(value))

    return _open_rows(values, request, "line")


def _rows_of_line(value: Any) -> list[Any]:
    return value if isinstance(value, list) and value and isinstance(value[0], dict) else [value]


def open_json(request: Request) -> Source:
    data = bytearray()
    for block in text_blocks(request):
        data += block
        check_size(request.name, len(data), loaded_whole=True)
    documents = list(_decode(data.decode(), request, 1))
    rows = _rows_of_document(documents[0], request) if len(documents) == 1 else documents
    return _open_rows(lambda: enumerate(rows, 1), request, "record")


def _decode(text: str, request: Request, first_line: int) -> Iterator[Any]:
    """Each value in `text`. Unlike faster parsers, this one takes the NaN that Python writes."""
    end = len(text) - len(text.lstrip())
    while end < len(text):
        try:
            value, end = _DECODER.raw_decode(text, end)
        except json.JSONDecodeError as error:
            raise BadInput(
                f"{request.name}, line {first_line + error.lineno - 1:,}: not valid JSON at "
                f"{quoted(text[error.pos : error.pos + 20])} ({error.msg})"
            ) from None
        except (RecursionError, ValueError):
            raise BadInput(
                f"{request.name} is nested too deeply or has too long a number"
            ) from None
        yield value
        end = space.end() if (space := _SPACE.match(text, end)) else end


def _rows_of_document(document: Any, request: Request) -> list[Any]:
    """The rows in any of the shapes that web APIs and pandas' `to_json` give a table."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if tables := dict(_tables(document)):
        key = max(tables, key=lambda key: len(tables[key]))
        if others := [other for other in tables if other != key]:
            request.note(
                f"{request.name}: read the longest list, {quoted(key)}, not {listed(others)}"
            )
        return tables[key]
    if parts and all(isinstance(p, list) and len(p) == len(parts[0]) for p in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(p, dict) for p in parts):
        if not all(key.isdecimal() for key in parts[0]):
            return parts
        return [{name: part.get(key) for name, part in document.items()} for key in parts[0]]
    return [document]


def _tables(document: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """The lists of rows under any keys. An API sends shorter ones too: fields, links, errors."""
    for key, part in document.items():
        if isinstance(part, list) and part and isinstance(part[0], dict | list):
            yield key, part
        elif isinstance(part, dict) and len(document) <= _MOST_WRAPPER_KEYS:
            yield from ((f"{key}.{inner}", rows) for inner, rows in _tables(part))


def _open_rows(rows: Numbered, request: Request, unit: str) -> Source:
    _, first = next(iter(rows()), (0, None))
    if first is None:
        raise BadInput(f"{request.name} is empty")
    return (_open_objects if isinstance(first, dict) else _open_arrays)(rows, request, unit)


def _open_objects(rows: Numbered, request: Request, unit: str) -> Source:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, row in rows():
            if not isinstance(row, dict):
                raise BadInput(f"{request.name}, {unit} {number:,}: {quoted(row)} is not an object")
            yield number, flatten(row) if dict in map(type, row.values()) else row

    keys: dict[str, Any] = {}
    for _, record in records():
        if not keys.keys() >= record.keys():
            # A key that the first records omit goes before the last one, the default target.
            last = dict([keys.popitem()]) if keys else {}
            keys = keys | {key: None for key in record if key not in last} | last
            check_width(request.name, len(keys))
    if not keys:
        raise BadInput(f"{request.name} is empty")

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        remaining = records()
        while batch := list(islice(remaining, batch_rows(4 * len(keys)))):
            cells = [series("", [record.get(key) for _, record in batch]) for key in keys]
            yield Chunk(cells, [number for number, _ in batch], request.name, unit)

    return Source(tidy(keys), chunks)


def _open_arrays(rows: Numbered, request: Request, unit: str) -> Source:
    def grid() -> Iterator[tuple[int, list[str]]]:
        for number, row in rows():
            cells = row if isinstance(row, list) else [row]
            if any(isinstance(cell, list | dict) for cell in cells):
                raise BadInput(
                    f"{request.name}, {unit} {number:,}: {quoted(row)} is not a flat row"
                )
            yield number, [_text(cell) or "" for cell in cells]

    layout = find_layout(list(islice(grid(), SAMPLE_ROWS)), request)

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        fitter = RowFitter(layout, request)
        remaining = (row for row in grid() if row[0] >= layout.first_line)
        yield from fitter.chunks(remaining, unit)

    return Source(layout.columns, chunks)
