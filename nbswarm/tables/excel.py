"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Set
from itertools import islice
from typing import TYPE_CHECKING, Literal

import polars as pl

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables.layout import SAMPLE_ROWS, Row, RowFitter, find_layout
from nbswarm.tables.limits import MAX_EMPTY_CELLS, check_size, check_width
from nbswarm.tables.names import Names, listed, quoted
from nbswarm.tables.source import Chunk, Request, Source

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_FILLED_CELL = r"<(?:\w+:)?c\s[^>]*[^/]><[^/]"


def open_excel(request: Request) -> Source:
    import fastexcel

    try:
        if zipfile.is_zipfile(request.path):
            with zipfile.ZipFile(request.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                check_size(request.name, size, loaded_whole=True)
                for part in archive.namelist():
                    if re.search(r"worksheets/[^/]+\.xml$", part):
                        _check_extent(archive.read(part), request)
        book = fastexcel.read_excel(request.path.read_bytes())
        grid = _cells(book, _choose_sheet(book, request), request)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise BadInput(
            f"{request.name} is not a workbook that can be read: it is damaged or has a password"
        ) from None

    def rows(start: int) -> Iterator[Row]:
        numbered = grid.with_row_index("row", 1).slice(start)
        filled = numbered.filter(pl.any_horizontal(pl.exclude("row") != "")) if grid.width else grid
        return ((number, cells) for number, *cells in filled.iter_rows())

    layout = find_layout(list(islice(rows(request.options.skip_rows or 0), SAMPLE_ROWS)), request)

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        return RowFitter(layout, request).chunks(rows(layout.first_line - 1), "row")

    return Source(layout.columns, chunks, layout.kinds)


def _check_extent(sheet: bytes, request: Request) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    tags = pl.Series([sheet.decode(errors="replace")]).str.extract_all(_FILLED_CELL).explode()
    cells = tags.str.extract(r'\sr=["\']([A-Z]{1,3}\d{1,9})').drop_nulls()
    if cells.is_empty():
        return
    rows = cells.str.extract(r"(\d+)").cast(pl.Int64)
    columns = cells.str.extract(r"([A-Z]+)").str.pad_start(3, "@")  # @ comes just before A
    lowest, widest = rows.arg_max() or 0, columns.arg_max() or 0
    width = sum((ord(c) - ord("@")) * 26**at for at, c in enumerate(columns[widest][::-1]))
    if rows[lowest] * width - len(cells) > MAX_EMPTY_CELLS:
        far = listed(list(dict.fromkeys([cells[lowest], cells[widest]])))
        raise TooLarge(
            f"{request.name} has a sheet that is nearly empty but reaches as far as {far}; "
            "delete the stray cells, or copy the table to a new workbook"
        )


def _choose_sheet(book: "ExcelReader", request: Request) -> str:
    if request.options.sheet is not None:
        return Names(book.sheet_names).require(request.options.sheet, "sheet")
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
    sizes = {s.name: (s.visible == "visible", s.height * s.width) for s in sheets if s.height}
    chosen = max(sizes, key=sizes.__getitem__, default=book.sheet_names[0])
    if others := [name for name in sizes if name != chosen]:
        request.note(
            f"{request.name}: read the largest sheet, {quoted(chosen)}; "
            f"choose {listed(others)} with --sheet"
        )
    return chosen


def _cells(book: "ExcelReader", sheet: str, request: Request) -> pl.DataFrame:
    """The sheet as text, from its first row, so that row numbers are the spreadsheet's own."""

    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    text = load("string")
    check_width(request.name, text.width)
    columns = []
    for words, numbers in zip(text, load("float"), strict=True):
        # As text, fastexcel rounds a number to nine decimals.
        rounded = (words.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        cells = numbers.cast(pl.String).zip_with(rounded, words)
        cells = cells.str.strip_prefix("1899-12-31 ")  # the day on which a bare time falls
        columns.append(cells.str.strip_suffix(" 00:00:00").fill_null(""))
    if request.options.decimal == "comma" or any(c.str.contains(r"\d,\d").any() for c in columns):
        # Beside numbers typed as text with decimal commas, a stored 1.234 would read as thousands,
        # where 1.2340 can't. Only stored numbers convert to booleans.
        columns = [
            cells.str.replace(r"\.\d{3}$", "${0}0").zip_with(stored.is_not_null(), cells)
            for cells, stored in zip(columns, load("boolean"), strict=True)
        ]
    return pl.DataFrame(columns)
