"""Reading a site's files for someone who may not see them.

Two things that the reader gives could hold a row's cells: its errors, and the column names of a
file whose first row it wrongly took for a header.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
import polars as pl
from msgspec.structs import replace

from nbcore import InputError
from nbswarm.errors import BadInput
from nbswarm.tables import formats
from nbswarm.tables.agreement import AbsentColumn
from nbswarm.tables.names import Names, loose, quoted
from nbswarm.tables.numerals import parse_number, split_unit
from nbswarm.tables.options import ReadOptions
from nbswarm.tables.reader import Table, read_training
from nbswarm.tables.source import Request, Source

SAMPLE = 50  # cells of a column that show whether it holds numbers

# A phrase of the detailed error, and all that is told in its place.
_PROBLEMS = {
    "not a finite number": "a cell is not a number (see --missing and --column)",
    "not a number": "a cell is not a number (see --missing and --column)",
    "Negative values": "a count is negative",
    "thousands or decimals": "the decimal mark is unclear (see --decimal)",
    "--force-target": "the target does not look like classes (see --target and --force-target)",
    "by a full stop": "two labels differ only by a full stop (see --trim-labels)",
    "holds no labels": "the target is empty",
    "is the target": "the target can't be given a kind",
    "--ragged": "a row has too few or too many cells (see --ragged)",
    "--total-row": "the last row looks like a total (see --total-row)",
    "--encoding": "the text encoding is unclear (see --encoding)",
    "only one column": "there is only one column (see --delimiter)",
    "but no rows": "there are no rows",
    "is empty": "there are no rows",
    "learned no rows": "there are too few rows",
    "same type as the classes": "the labels are not of the model's type",
    "too many": "there are too many different values",
}


class Refusal(BadInput):
    """An error that quotes no cell, and so may leave the site."""


class PrivateFile:
    """One data set, for one request."""

    def __init__(self, path: Path, own: ReadOptions, asked: ReadOptions) -> None:
        if asked.skip_rows is not None:
            # Two jobs that differ by one skipped line would give that line away.
            raise Refusal("only the site's operator may set --skip-rows")
        default = ReadOptions()
        fixed = {k: v for k, v in msgspec.structs.asdict(own).items() if v != getattr(default, k)}
        self._path, self._options, self._declared = path, replace(asked, **fixed), own.header
        self._columns: list[str] = []  # once they are known to be names

    def seal(self, site: str) -> str:
        """A proof that `site` has these column names, for whoever has the same."""
        return _seal(site, self._open(self._options).columns)

    def read(
        self, target: str | None, kinds: Mapping[str, str], seals: Mapping[str, str], scratch: Path
    ) -> Table:
        """The rows. `seals` are those of other sites."""
        source = self._open(self._options)
        if not self._has_names(source, target, seals):
            raise Refusal(
                "its first row may be data, so it is not sent as column names; name the target "
                "with --target, or have the site started with --header or --no-header"
            )
        self._columns, names = source.columns, Names(source.columns)
        for name, kind in [*kinds.items(), *([(target, "")] if target else [])]:
            if names.find(name) is None and kind != "ignore":
                raise Refusal(f"there is no column {quoted(name)}")
        # The reader takes a row that holds the names it is given for the header: so give it real
        # ones only, and see that it found the same.
        table = read_training(
            self._path,
            self._options,
            target=target and names.find(target),
            kinds={found: kind for name, kind in kinds.items() if (found := names.find(name))},
            scratch=scratch,
        )
        if table.info.columns != source.columns:
            table.close()
            raise Refusal("the header is unclear; have the site started with --skip-rows")
        return table

    @contextmanager
    def discreet(self) -> Iterator[None]:
        """Errors leave the block as a column and a kind of problem, with the detail as cause."""
        try:
            yield
        except Refusal:
            raise
        except AbsentColumn as error:  # it quotes only the name that was asked for
            raise Refusal(str(error)) from None
        except (BadInput, InputError) as error:
            text = str(error)
            told = (told for phrase, told in _PROBLEMS.items() if phrase in text)
            named = (name for name in self._columns if f"column {quoted(name)}" in text)
            place = "".join(f"in column {quoted(name)}, " for name in list(named)[:1])
            problem = next(told, "the data can't be used as asked")
            raise Refusal(f"{place}{problem}; the site's operator sees the details") from error

    def _open(self, options: ReadOptions) -> Source:
        return formats.open_source(Request(self._path, str(self._path), options))

    def _has_names(self, source: Source, target: str | None, seals: Mapping[str, str]) -> bool:
        """Whether it is beyond doubt that the column names are not one of the rows."""
        names = source.columns
        if self._declared or self._open(replace(self._options, header=False)).columns == names:
            return True
        if any(_seal(site, names) == seal for site, seal in seals.items()):
            return True
        if (first := next(source.chunks(frozenset()), None)) is None:
            raise Refusal("there are no rows")
        over_numbers, recurs = [], False
        for name, cells in zip(names, first.cells, strict=True):
            if cells.dtype.is_nested():
                continue
            texts = cells.cast(pl.String).drop_nulls().str.strip_chars().str.to_lowercase()
            recurs |= (texts == name.lower()).any()
            numbers = sum(map(_is_number, texts.head(SAMPLE)))
            if numbers > min(len(texts), SAMPLE) / 2:
                over_numbers.append(parse_number(split_unit(name)[0], "point") is None)
        named = Names(names).match(target or "") or ""
        vouched = bool(named) and parse_number(named, "point") is None
        return not recurs and (vouched or (bool(over_numbers) and all(over_numbers)))


def _is_number(text: str) -> bool:
    number = parse_number(split_unit(text)[0], "point")
    return number is not None and number == number


def _seal(site: str, names: list[str]) -> str:
    return hashlib.sha256(msgspec.json.encode([site, sorted(map(loose, names))])).hexdigest()[:32]
