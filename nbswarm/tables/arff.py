"""Weka's ARFF: declared columns, then dense or sparse rows."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from nbswarm.errors import BadInput
from nbswarm.tables.decoding import text_lines
from nbswarm.tables.layout import Layout, RowFitter
from nbswarm.tables.limits import check_width
from nbswarm.tables.names import quoted, tidy
from nbswarm.tables.source import Chunk, Request, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "numeric": "gaussian",
    "real": "gaussian",
    "integer": "gaussian",
    "string": "text",
    "date": "ignore",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: dict[str, None]  # of a nominal attribute, in order

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return next(iter(self.values), "0" if self.kind == "gaussian" else "")


def open_arff(request: Request) -> Source:
    attributes, data_line = _read_header(request)
    names = tidy(attribute.name for attribute in attributes)
    layout = Layout(names, list(range(len(names))), data_line + 1, len(names))

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        rows = (
            (number, _cells(line, attributes, f"{request.name}, line {number:,}"))
            for number, line in text_lines(request)
            if number > data_line and not line.startswith("%")
        )
        for chunk in RowFitter(layout, request).chunks(rows):
            _check_declared(chunk, attributes)
            yield chunk

    kinds = {name: attribute.kind for name, attribute in zip(names, attributes, strict=True)}
    return Source(names, chunks, kinds, declares_missing=True)


def _read_header(request: Request) -> tuple[list[_Attribute], int]:
    attributes: list[_Attribute] = []
    for number, line in text_lines(request):
        if line.lower().startswith("@data") and attributes:
            return attributes, number
        if line.lower().startswith(("%", "@relation")):
            continue
        found = _ATTRIBUTE.fullmatch(line)
        if found and found[2].startswith("{"):
            values = dict.fromkeys(_unquote(t) for t in _tokens(found[2]) if t not in ",{}")
            attributes.append(_Attribute(_unquote(found[1]), "categorical", values))
        elif found and (kind := _KINDS.get(re.split(r"\W", found[2].lower())[0])):
            attributes.append(_Attribute(_unquote(found[1]), kind, {}))
            if kind == "ignore":
                request.note(f"column {quoted(attributes[-1].name)} holds dates, and is ignored")
        else:
            raise BadInput(
                f"{request.name}, line {number:,}: expected @data, or an @attribute that is "
                f"numeric, nominal, string or date, not {quoted(line)}"
            )
        check_width(request.name, len(attributes))
    raise BadInput(f"{request.name} has no @data section")


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _unquote(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return token


def _value(token: str) -> str:
    return "" if token == "?" else _unquote(token)


def _cells(line: str, attributes: list[_Attribute], place: str) -> list[str]:
    tokens = _tokens(line)
    if "{" in tokens[1:]:
        raise BadInput(f"{place}: rows with a weight in braces are not supported")
    if tokens[0] != "{":
        cells, previous = [], ","
        for token in tokens:  # commas and spaces both separate, but two commas hold an empty cell
            if token != "," or previous == ",":
                cells.append("" if token == "," else _value(token))
            previous = token
        return cells
    cells = [attribute.omitted for attribute in attributes]
    pairs = [token for token in tokens if token not in ",{}"]
    try:
        for index, token in zip(pairs[::2], pairs[1::2], strict=True):
            cells[int(index)] = _value(token)
    except (ValueError, IndexError):
        raise BadInput(f"{place}: {quoted(line)} is not a sparse row of this table") from None
    return cells


def _check_declared(chunk: Chunk, attributes: list[_Attribute]) -> None:
    for cells, attribute in zip(chunk.cells, attributes, strict=True):
        if attribute.values and len(rows := (~cells.is_in(["", *attribute.values])).arg_true()):
            raise BadInput(
                f"{chunk.place(rows[0], attribute.name)}: {quoted(cells[rows[0]])} is not among "
                "the values that its @attribute line declares; add it there, or correct the row"
            )
