"""Where the table is in a grid of text: below which titles, under which header, how wide."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest

from nbswarm.errors import BadInput
from nbswarm.tables.limits import batch_rows, check_width
from nbswarm.tables.names import Names, counted, listed, loose, positions, quoted, tidy
from nbswarm.tables.numerals import MISSING_WORDS, parse_number, split_unit
from nbswarm.tables.source import Chunk, Request, text_cells

Row = tuple[int, list[str]]  # a line number and the cells that start on it

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_USUAL_NAMES = frozenset(
    {"id", "name", "label", "class", "target", "category", "text", "message", "review", "sentiment"}
)


@dataclass(frozen=True)
class Layout:
    columns: list[str]
    used: list[int]  # the place in a row of each column; the other places are empty margins
    first_line: int  # of the data
    width: int  # the cells in a typical row, margins included
    kinds: dict[str, str] = field(default_factory=dict)


def find_layout(sample: Sequence[Row], request: Request) -> Layout:
    options = request.options
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample]
    rows = [(line, cells) for line, cells in rows if any(cells) and line > (options.skip_rows or 0)]
    if not rows:
        raise BadInput(f"{request.name} is empty")
    check_width(request.name, max(_filled(cells) for _, cells in rows))
    places = set(positions(max(len(request.known_columns), len(rows[0][1]))))
    known = Names(name for name in request.known_columns if name not in places)

    if options.skip_rows is None and (titles := _count_titles(rows, known)):
        rows = rows[titles:]
        request.note(
            f"{request.name}: the table starts on line {rows[0][0]}, and what is above it was "
            "skipped (--skip-rows changes that)"
        )
    first, *rest = (cells for _, cells in rows)
    has_header = options.header
    if has_header is None:
        has_header = _is_header(first, rest, known, request)
    if not has_header and options.header is None:
        request.note(f"{request.name} has no header, so columns go by position (or use --header)")
    body = rows[1:] if has_header else rows
    extra = [at for at, cells in enumerate(rest[:2], 1) if _ends_header(cells, at)]
    if has_header and extra:
        request.note(f"{request.name}: skipped {counted(extra[0], 'more header row')}")
        body = body[extra[0] :]
    elif has_header and body and _is_units(rest[0], rest[1:]):
        request.note(
            f"{request.name}: skipped line {body[0][0]}, which reads as a second header row "
            f"({listed([cell for cell in rest[0] if cell], 3)})"
        )
        body = body[1:]

    width = _commonest([len(cells) for _, cells in body or rows])
    if has_header and width == len(first) + 1 and _has_row_names([cells for _, cells in body]):
        first = ["", *first]
    span = len(first) if has_header else width
    used = [
        place
        for place in range(span)
        if any(place < len(cells) and cells[place] for _, cells in rows)
    ]
    if not has_header and request.for_model and span <= len(request.known_columns):
        used = list(range(span))  # then an empty column is missing values, not a margin
    elif not has_header:
        used = list(range(used[0], used[-1] + 1))
    columns = tidy(first[place] for place in used) if has_header else positions(len(used))
    # Row numbers with gaps look like a measurement, and give away the labels of a sorted file.
    indexed = has_header and not request.for_model and len(used) > 2 and used[0] == 0
    indexed = indexed and first[0] in ("", "Unnamed: 0") and _are_row_numbers(body)
    indexed = indexed and Names(request.known_columns).match(columns[0]) is None
    if indexed:
        request.note(f"column {quoted(columns[0])} is ignored: it holds row numbers")
    return Layout(
        columns=columns,
        kinds={columns[0]: "ignore"} if indexed else {},
        used=used,
        first_line=body[0][0] if body else rows[0][0] + 1 + "".join(first).count("\n"),
        width=width,
    )


def _ends_header(cells: list[str], below: int) -> bool:
    """Whether this is the last of the header rows that Qualtrics or Orange write."""
    roles = below == 2 and "" in cells and set(cells) <= {"", "class", "meta", "ignore"}
    return roles or cells[0].startswith('{"ImportId"')


def _has_row_names(rows: Sequence[list[str]]) -> bool:
    """Whether each row starts with its number, for which R's write.table has no header cell."""
    numbered = all(cells[0] == str(number) for number, cells in enumerate(rows, 1))
    return numbered and len(rows) > 2 and any(cells[-1] for cells in rows)


def _are_row_numbers(rows: Sequence[Row]) -> bool:
    cells = [cells[0] for _, cells in rows]
    if len(cells) > 2 and any(cells == [str(n + at) for n in range(len(cells))] for at in (0, 1)):
        return True
    return all(map(str.isdecimal, cells)) and len(set(cells)) > max(len(cells) / 4, 5)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _commonest(sizes: Sequence[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))


def _count_titles(rows: Sequence[Row], known: Names) -> int:
    """How many rows at the top are a title, notes, or headings over groups of columns."""
    grid = [cells for _, cells in rows]
    top = grid[:_MOST_TITLE_ROWS]
    matches = [len({known.match(cell) for cell in cells} - {None}) for cells in top]
    if max(matches) >= 2:
        return matches.index(max(matches))

    width = _commonest([len(cells) for cells in grid[len(grid) // 2 :]])
    filled = _commonest([_filled(cells) for cells in grid[len(grid) // 2 :]])
    titles = 0
    for index, (above, cells) in enumerate(pairwise(top), 1):
        narrow = _filled(above) < filled
        set_apart = rows[index][0] > rows[index - 1][0] + 1 + "".join(above).count("\n")
        if not (narrow or set_apart):
            continue
        body = grid[index + 1 :]
        spans = len(cells) >= filled and _filled(cells) >= max(filled - 1, 2)
        # A full first row gives way only to a sure header, not to a row of rare categories.
        if spans and _header_score(cells, body) >= (3 if _filled(top[0]) >= filled else 1):
            # A header that lacks a name or two, over a row of units, is still the header.
            sparse = _filled(above) < _filled(cells) - 1 or _filled(above) == 1
            is_title = set_apart or sparse or len(above) < filled
            wide = (row for row in top[:index] if _filled(row) > 2)
            if is_title and all(_header_score(row, body) >= 0 for row in wide):
                return index
        elif titles == index - 1 and _filled(above) == 1:
            padded_title = filled > 2 and _header_score(above, [cells, *body]) > 0
            titles += len(above) < width or padded_title
    return titles


def _is_header(row: list[str], body: Sequence[list[str]], known: Names, request: Request) -> bool:
    matched = [cell for cell in row if known.match(cell)]
    if len(matched) > len(row) / 2:
        return True
    if any(not _is_number(cell) and not any(cell in other for other in body) for cell in matched):
        return True
    if score := _header_score(row, body):
        return score > 0
    if any(_is_number(cell) or cell in request.known_labels for cell in row):
        return False
    if request.for_model:
        # Unknown names must end in an error, not in a prediction for them as if they were a row.
        return bool(known.names) and not request.one_feature
    request.note(f"{request.name}: the first row was taken as the header (or use --no-header)")
    return True


def _is_number(cell: str) -> bool:
    number = parse_number(split_unit(cell)[0], "point")
    return number is not None and number == number


def _mostly_numbers(column: Sequence[str]) -> bool:
    tried = column[:12]
    return bool(tried) and sum(map(_is_number, tried)) >= 0.75 * len(tried)


def _columns_under(row: list[str], body: Sequence[list[str]]) -> list[tuple[str, list[str]]]:
    """Each filled cell of `row`, with the filled cells below it. A hundred are enough to judge."""
    columns = zip_longest(*(cells[:100] for cells in (row, *body)), fillvalue="")
    return [
        (head, [cell for cell in cells if cell not in MISSING_WORDS])
        for head, *cells in columns
        if head not in MISSING_WORDS
    ]


def _header_score(row: list[str], body: Sequence[list[str]]) -> int:
    """Above zero if `row` looks like the names of what is below it; below zero if like more."""
    # Years, wavelengths and pandas' 0, 1, 2 are names, though they are numbers.
    whole = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in pairwise(whole)}
    numbered = len(steps) == 1 and min(steps) > 0 and (len(whole) > 2 or 1900 < whole[0] < 2100)
    if len(row) > 3 and whole == list(range(len(row))):
        return 1
    if not any(map(_is_number, row)) and any(map(_is_number, body[0][:100] if body else ())):
        body = [other for other in body if other != row]  # where files were joined
    score = 0
    for head, cells in _columns_under(row, body):
        counts = Counter(cell.casefold() for cell in cells)
        if _is_number(head):
            score -= not numbered
        elif head.casefold() in counts:
            score -= 2
        elif loose(head) in _USUAL_NAMES:
            score += 3
        elif _mostly_numbers(cells):
            score += 3 * (parse_number(head, "point") is None)
        elif cells and sum(map(len, cells)) > 25 * len(cells):
            score -= len(head) > 25
        elif len(cells) >= 4 and sum(count == 1 for count in counts.values()) <= len(cells) / 8:
            score += 1  # the values below repeat, and this one is not among them
    return score


def _is_units(row: list[str], body: Sequence[list[str]]) -> bool:
    """Whether the row under the header has only words where all the others have numbers."""
    columns = _columns_under(row, body)
    if any(head in cells or _is_number(head) for head, cells in columns):
        return False
    words = [head for head, cells in columns if _mostly_numbers(cells)]
    words = [head for head in words if parse_number(head, "point") is None]
    only_dashes = all(head in "-–—" or head in words for head, _ in columns)
    return len(words) >= 2 or any(h[0] in "([" for h in words) or (only_dashes and "-" in row)


class RowFitter:
    """Cuts rows to the layout's columns, and deals with those that don't fit."""

    def __init__(self, layout: Layout, request: Request) -> None:
        self._layout, self._request = layout, request
        self._skipped: list[int] = []

    def chunks(self, rows: Iterator[Row], unit: str = "line") -> Iterator[Chunk]:
        while batch := list(islice(rows, batch_rows(2 * self._layout.width))):
            if chunk := self.chunk(batch, unit):
                yield chunk
        self.finish()

    def chunk(self, rows: Sequence[Row], unit: str = "line") -> Chunk:
        fitted = self._fit(rows)
        cells = text_cells([cells for _, cells in fitted])
        return Chunk(cells, [line for line, _ in fitted], self._request.name, unit)

    def _fit(self, rows: Sequence[Row]) -> list[Row]:
        used, ragged = self._layout.used, self._request.options.ragged
        fitted = []
        for line, cells in rows:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) == len(used) == used[-1] + 1:
                fitted.append((line, cells))
                continue
            kept = [cells[place] if place < len(cells) else "" for place in used]
            too_long = _filled([c.strip() for c in cells]) > _filled([c.strip() for c in kept])
            too_short = len(cells) <= used[-1] and ragged != "pad"
            if not (too_long or too_short):
                fitted.append((line, kept))
            elif ragged == "skip":
                self._skipped.append(line)
            else:
                raise self._ragged(line, cells, too_long)
        return fitted

    def finish(self) -> None:
        self._request.note_skipped(self._skipped, "ragged row")

    def _ragged(self, line: int, cells: list[str], too_long: bool) -> BadInput:
        other = "put quotes around text that holds the separator"
        return BadInput(
            f"{self._request.name}, line {line:,}: {counted(len(cells), 'cell')} "
            f"({listed(cells, 3)}) where the table has {counted(len(self._layout.used), 'column')}"
            f"; {other if too_long else 'fill short rows with --ragged pad'}, "
            "or leave such rows out with --ragged skip"
        )
