"""CSV, TSV and their relatives.

Polars splits a block of lines when the block is regular. Any other block goes through the `csv`
module a row at a time, which is slower but knows each row's line and copes with stray quotes.
"""

import csv
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from nbswarm.errors import BadInput
from nbswarm.tables.decoding import text_blocks
from nbswarm.tables.layout import SAMPLE_ROWS, Layout, Row, RowFitter, find_layout
from nbswarm.tables.limits import MAX_ROW_BYTES, WIDE_BLOCK_BYTES
from nbswarm.tables.names import Names, quoted
from nbswarm.tables.source import Chunk, Request, Source

if TYPE_CHECKING:
    from _csv import Reader

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))

_NO_DELIMITER = "\x1f"
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "none": _NO_DELIMITER}
_QUOTES = {"double": '"', "single": "'", "none": None}
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_SINGLE_QUOTED = re.compile(r"(?<![^,;\t|\n]) ?'(?:[^'\n]|'')*+'(?![^,;\t|\n])")
_FENCE = re.compile(r"```\w*\s*|\x1a")  # around a pasted table; DOS's end of file


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str | None

    def split(self, lines: Sequence[str], first_line: int, more: bool) -> Iterator[Row | int]:
        """Rows; then, if a quoted cell goes on in `more` lines, the index of its first line."""
        index = 0
        while index < len(lines):
            line, taken = lines[index], 1
            if self.quote is None or self.quote not in line:
                cells = [] if _FENCE.fullmatch(line) else self._literal(line)
            else:
                reader = self._reader(
                    (self._ended(lines[at]) for at in range(index, len(lines))), True
                )
                try:
                    cells, taken = next(reader), reader.line_num
                except csv.Error:
                    if more and index + reader.line_num == len(lines):
                        yield index
                        return
                    cells = self._stray_quotes(line)
                if taken > 1 and self._are_whole_rows(lines[index : index + taken], cells):
                    cells, taken = self._literal(line), 1
            yield first_line + index, cells
            index += taken

    def _ended(self, line: str) -> str:
        return (line.rstrip() if self.delimiter == " " else line) + "\n"

    def _reader(self, lines: Iterator[str], strict: bool) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )

    def _literal(self, line: str) -> list[str]:
        return line.split(None if self.delimiter == " " else self.delimiter)

    def _stray_quotes(self, line: str) -> list[str]:
        if self.delimiter == "\t" or line.count(self.quote or "") % 2:
            return self._literal(line)
        return next(self._reader(iter([line]), False))

    def _are_whole_rows(self, lines: Sequence[str], cells: list[str]) -> bool:
        """Two stray quotes can look like one long cell, but then every line has all its tabs."""
        tabs = lines[0].count("\t")
        swallowed = self.delimiter == "\t" and any("\t" in cell for cell in cells)
        return swallowed and tabs > 0 and lines[-1].count("\t") == tabs


def open_delimited(request: Request) -> Source:
    blocks = text_blocks(request)
    *lines, rest = next(blocks, b"").decode().split("\n", 10 * SAMPLE_ROWS)
    more = bool(rest or next(blocks, b""))
    declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
    if declared:
        lines[0] = ""
    chosen = request.options.delimiter or (declared and declared[1])
    if not chosen and _names_one_column(lines, request) and not request.one_feature:
        chosen = "none"
    dialect = _Dialect(
        _named_delimiter(chosen) if chosen else _sniff(lines, request),
        _quote(lines, request),
    )
    sample = _sample(dialect, lines, more)
    if not chosen and request.one_feature and not _is_table(sample, request):
        # In a line or two, the commas of a text can outnumber the tab beside its label.
        tabbed = _is_table(_sample(_Dialect("\t", dialect.quote), lines, more), request)
        dialect = _Dialect("\t" if tabbed else _NO_DELIMITER, dialect.quote)
        sample = _sample(dialect, lines, more)
    elif not chosen and all(len(cells) == 1 for _, cells in sample):
        spaced = _Dialect(" ", dialect.quote)
        rows = _sample(spaced, lines, more)
        if _is_even(rows):
            request.note(f"{request.name} was split into columns at spaces (or use --delimiter)")
            dialect, sample = spaced, rows
    layout = find_layout(sample, request)
    return Source(
        layout.columns,
        lambda plain: _chunks(request, dialect, layout, plain),
        layout.kinds,
        delimiter=dialect.delimiter,
    )


def _is_even(rows: Sequence[Row]) -> bool:
    """Whether rows have one number of cells, under a header that may lack the first."""
    widths = {len(cells) for _, cells in rows[1:]}
    return (
        len(rows) > 2 and len(widths) == 1 and max(*widths, 3) - 1 <= len(rows[0][1]) <= min(widths)
    )


def _quote(lines: Sequence[str], request: Request) -> str | None:
    """Single quotes need no flag if the file has no others, and all of them surround cells."""
    text = "\n".join(lines[:SAMPLE_ROWS])
    if request.options.quotes == "double" and "'" in text and '"' not in text:
        rest, cells = _SINGLE_QUOTED.subn("", text)
        if cells > 1 and "'" not in rest:
            return "'"
    return _QUOTES[request.options.quotes]


def _names_one_column(lines: Sequence[str], request: Request) -> bool:
    """Whether the whole first line is one of a model's columns, so that nothing separates."""
    known = Names(name for name in request.known_columns if not name.isdecimal())
    return request.for_model and bool(lines and known.match(lines[0].strip('" ')))


def _named_delimiter(name: str) -> str:
    delimiter = _DELIMITERS.get(name.lower(), name)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in "\"'\r\n":
        raise BadInput(
            f"--delimiter is one character, 'tab', 'space' or 'none', not {quoted(name)}"
        )
    return delimiter


def _sniff(lines: Sequence[str], request: Request) -> str:
    filled = [line for line in lines[request.options.skip_rows or 0 :] if line.strip()][:40]
    shown = max(3, 40_000 // (1 + max(map(len, filled), default=0)))
    sample = "\n".join(line[:20_000] for line in filled[:shown]).replace("\0", "")
    candidates = [delimiter for delimiter in ",;\t|" if delimiter in sample] or [","]
    if len(candidates) == 1:  # nothing to choose, and the import takes longer than a small file
        return candidates[0]

    from clevercsv import Detector

    found = Detector().detect(sample, delimiters=candidates)
    return str((found and found.delimiter) or candidates[0])


def _sample(dialect: _Dialect, lines: Sequence[str], more: bool) -> list[Row]:
    rows = dialect.split(lines, 1, more)
    filled = (row for row in rows if not isinstance(row, int) and any(row[1]))
    return list(islice(filled, SAMPLE_ROWS))


def _is_table(sample: Sequence[Row], request: Request) -> bool:
    """Whether a file for a one-column model has several columns, which it then has to show."""
    known = {name.casefold() for name in (*request.known_columns, *request.known_labels)}
    split = [cells for _, cells in sample if len(cells) > 1]
    return any(
        cell.strip().casefold() in known and (cells is sample[0][1] or 2 * len(split) > len(sample))
        for cells in split[:5]
        for cell in cells
    )


def _chunks(
    request: Request, dialect: _Dialect, layout: Layout, plain: Set[int]
) -> Iterator[Chunk]:
    fitter, suspect = RowFitter(layout, request), None
    blocks = _tall(text_blocks(request), layout.width)
    line, block, carried = 1, next(blocks, b""), b""
    while block:
        following = next(blocks, b"")
        if line < layout.first_line:
            *above, block = block.split(b"\n", layout.first_line - line)
            line += len(above)
        if cells := _regular(block, dialect, layout, plain):
            yield Chunk(cells, range(line, line + len(cells[0])), request.name)
            line, block, carried = line + len(cells[0]), following, b""
            continue

        lines = block.decode().split("\n")[:-1]
        found = list(dialect.split(lines, line, bool(following) and len(carried) < MAX_ROW_BYTES))
        done = found[-1] if found and isinstance(found[-1], int) else len(lines)
        rows = [row for row in found if not isinstance(row, int)]
        suspect = suspect or next((row for row in rows if _holds_rows(row[1], dialect)), None)
        if chunk := fitter.chunk(rows):
            yield chunk
        line += done
        carried = "".join(rest + "\n" for rest in lines[done:]).encode()
        block = carried + following
    fitter.finish()
    if suspect:
        request.note(
            f"{request.name}, line {suspect[0]:,}: a quoted cell runs over lines that look like "
            "whole rows; if its quotes are strays, use --quotes none"
        )


def _holds_rows(cells: list[str], dialect: _Dialect) -> bool:
    """Whether a row is several lines that each have all of a row's separators."""
    lines = dialect.delimiter.join(cells).split("\n")
    enough = len(lines) > 1 and len(lines) + len(cells) > 4  # fewer would match by chance
    return enough and all(line.count(dialect.delimiter) == len(cells) - 1 for line in lines)


def _tall(blocks: Iterator[bytes], width: int) -> Iterator[bytes]:
    """Each column of each block has a fixed cost, so a wide table needs larger blocks."""
    yield from islice(blocks, 1)
    for block in blocks:
        parts = [block]
        while sum(map(len, parts)) < min(width << 13, WIDE_BLOCK_BYTES) and width > 500:
            if not (part := next(blocks, b"")):
                break
            parts.append(part)
        yield b"".join(parts)


def _regular(
    block: bytes, dialect: _Dialect, layout: Layout, plain: Set[int]
) -> list[pl.Series] | None:
    """The block's columns, if each of its lines is one whole row."""
    delimiter = dialect.delimiter.encode()
    has_quotes = dialect.quote is not None and dialect.quote.encode() in block
    if not block or layout.width <= layout.used[-1] or delimiter in (b" ", b"\x1f"):
        return None
    if has_quotes and f"{dialect.delimiter} {dialect.quote}".encode() in block:
        return None
    floats = {place for index, place in enumerate(layout.used) if index in plain}
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=dialect.delimiter,
            quote_char=dialect.quote if has_quotes else None,
            schema={
                str(place): pl.Float64 if place in floats else pl.String
                for place in range(layout.width)
            },
        )
    except pl.exceptions.PolarsError:
        return _regular(block, dialect, layout, frozenset()) if floats else None

    columns = frame.get_columns()
    if has_quotes and frame.height != block.count(b"\n"):
        return None
    for margin in set(range(layout.width)).difference(layout.used):
        if columns[margin].null_count() < frame.height:
            return None
    # Polars pads a short or blank row without a word. Either leaves the last cell empty.
    last = columns[layout.used[-1]]
    if last.has_nulls() or (last.dtype == pl.String and layout.width == 1):
        separators = block.count(delimiter)
        for column in columns if has_quotes else ():
            if column.dtype == pl.String:
                separators -= int(column.str.count_matches(dialect.delimiter, literal=True).sum())
        blank = frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        if blank or layout.width == 1 or separators != frame.height * (layout.width - 1):
            return None
    return [columns[place] for place in layout.used]
