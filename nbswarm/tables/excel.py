"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Set
from itertools import islice
from typing import TYPE_CHECKING, Literal

import polars as pl

from nbswarm.errors import BadInput
from nbswarm.tables.layout import SAMPLE_ROWS, Row, RowFitter, find_layout
from nbswarm.tables.limits import check_size, check_width
from nbswarm.tables.names import Names, listed, quoted
from nbswarm.tables.source import Chunk, Request, Source

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def open_excel(request: Request) -> Source:
    import fastexcel

    try:
        if zipfile.is_zipfile(request.path):
            with zipfile.ZipFile(request.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_size(request.name, size, loaded_whole=True)
        book = fastexcel.read_excel(request.path.read_bytes())
        grid = _cells(book, _choose_sheet(book, request), request)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise BadInput(
            f"{request.name} is not a workbook that can be read: it is damaged, has a password, "
            "or is a zip archive to unpack first"
        ) from None

    def rows(start: int) -> Iterator[Row]:
        return enumerate(map(list, grid.slice(start).iter_rows()), start + 1)

    layout = find_layout(list(islice(rows(request.options.skip_rows or 0), SAMPLE_ROWS)), request)

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        return RowFitter(layout, request).chunks(rows(layout.first_line - 1), "row")

    return Source(layout.columns, chunks)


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
        columns.append(cells.str.strip_suffix(" 00:00:00").fill_null(""))
    if request.options.decimal == "comma" or any(c.str.contains(r"\d,\d").any() for c in columns):
        # Beside numbers typed as text with decimal commas, a stored 1.234 would read as thousands,
        # where 1.2340 can't. Only stored numbers convert to booleans.
        columns = [
            cells.str.replace(r"\.\d{3}$", "${0}0").zip_with(stored.is_not_null(), cells)
            for cells, stored in zip(columns, load("boolean"), strict=True)
        ]
    return pl.DataFrame(columns)
