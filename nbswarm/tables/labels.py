"""The target column: one spelling and one type for each class, and doubts about the choice."""

import re
import unicodedata
from collections import Counter

import polars as pl

from nbcore.values import category_key, folds_case, spelling
from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables.columns import CODE, Rules, are_codes, flat_cells
from nbswarm.tables.limits import MAX_CLASSES
from nbswarm.tables.names import counted, listed, plain_text, quoted
from nbswarm.tables.numerals import parse_number
from nbswarm.tables.options import Expect, Label
from nbswarm.tables.source import Chunk, Request

_NUMBER = re.compile(r"[+-]?\d{0,15}(\.\d+)?([eE][+-]?\d\d?)?")


class Labels:
    """Like `Column`, it reads by the best judgement so far, and says when that went stale."""

    def __init__(
        self, name: str, request: Request, rules: Rules, expect: Expect | None, typed: bool
    ) -> None:
        self.name, self._request, self._rules = name, request, rules
        self._classes = expect.classes if expect else []
        self._closed = bool(expect and expect.closed)
        self.stale = False
        self._judged = False
        self._boolean = True
        self._typed, self._is_text = typed, False
        self._counts: Counter[str] = Counter()  # by the cell as written
        self._places: dict[str, tuple[Chunk, int]] = {}
        self._meanings: dict[str, Label | None] = {}
        self._dtype: pl.DataType | None = None

    def read(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        cells = flat_cells(cells, chunk, self.name)
        self._boolean &= cells.dtype == pl.Boolean or cells.null_count() == len(cells)
        self._is_text |= self._typed and cells.dtype == pl.String and cells.count() > 0
        cells = cells.cast(pl.String)
        if not self._judged:
            self._count(cells, chunk)
        if not self._meanings:
            return cells.alias(self.name)
        return cells.replace_strict(
            pl.Series(list(self._meanings), dtype=pl.String),
            pl.Series(list(self._meanings.values()), dtype=self._dtype, strict=False),
            default=None,
        ).alias(self.name)

    def _count(self, cells: pl.Series, chunk: Chunk) -> None:
        rows = pl.DataFrame({"cell": cells}).with_row_index().drop_nulls()
        groups = rows.group_by("cell", maintain_order=True).agg(pl.len(), pl.col("index").first())
        places = Chunk([], chunk.numbers, chunk.file, chunk.unit)  # without holding on to the cells
        for cell, count, row in groups.head(2 * MAX_CLASSES).iter_rows():
            self._counts[cell] += count
            self._places.setdefault(cell, (places, row))
        if len(self._counts) > MAX_CLASSES:
            raise TooLarge(
                f"{self._request.name}: the target column {quoted(self.name)} has more than "
                f"{MAX_CLASSES:,} different values; choose a column of classes with --target"
            )
        meanings = self._interpret()
        dtype = _dtype([*meanings.values(), *self._classes])
        self.stale |= any(meanings[cell] != label for cell, label in self._meanings.items())
        self.stale |= self._dtype not in (None, dtype)
        self._meanings, self._dtype = meanings, dtype

    def _clean(self, label: Label) -> str:
        text = " ".join(plain_text(spelling(label) or "").split())
        return text.rstrip(". ") if self._request.options.trim_labels else text

    def _number(self, text: str) -> int | float | None:
        if self._rules.decimal == "comma":
            text = text.replace(",", ".")
        number = parse_number(text) if _NUMBER.fullmatch(text) else None
        if number is None or number != number:
            return None
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def _interpret(self) -> dict[str, Label | None]:
        """The class that each cell seen so far stands for; None for a missing label."""
        texts = {cell: self._clean(cell) for cell in self._counts}
        known = {self._clean(label): label for label in self._classes}
        codes = are_codes(pl.Series([*texts.values(), *known], dtype=pl.String))
        missing = self._rules.markers_among(codes).difference(known)
        texts = {cell: text for cell, text in texts.items() if text not in missing}
        meanings: dict[str, Label | None] = dict.fromkeys(self._counts)

        numbers = {cell: self._number(text) for cell, text in texts.items()}
        if self._classes:
            numeric = not isinstance(self._classes[0], str | bool)
        else:
            coded = any(map(CODE.fullmatch, texts.values()))
            numeric = None not in numbers.values() and not (coded or self._is_text)
        if numeric:
            return meanings | {cell: texts[cell] if n is None else n for cell, n in numbers.items()}
        if self._boolean and not self._classes:
            return meanings | {cell: text == "true" for cell, text in texts.items()}

        fold = folds_case(known or texts.values())
        spellings: Counter[str] = Counter()
        for cell, text in texts.items():
            spellings[text] += self._counts[cell]
        chosen = {_key(text, fold): label for text, label in known.items()}
        for text, _ in spellings.most_common():
            chosen.setdefault(_key(text, fold), text)
        return meanings | {cell: chosen[_key(text, fold)] for cell, text in texts.items()}

    def judge(self) -> None:
        """Question the target, once the whole file has been seen."""
        self._judged = True
        classes: Counter[Label] = Counter()
        spellings: dict[Label, set[str]] = {}
        for cell, label in self._meanings.items():
            if label is not None:
                classes[label] += self._counts[cell]
                spellings.setdefault(label, set()).add(cell.strip())
        if not classes:
            raise BadInput(
                f"{self._request.name}: the target column {quoted(self.name)} holds no labels; "
                "choose another with --target"
            )
        if self._classes:
            self._check_new([label for label in classes if label not in self._classes])
        elif not self._request.options.force_target:
            self._check_categorical(classes)
        self._check_full_stops([*self._classes, *classes], list(classes))
        for written in spellings.values():
            if len({re.sub(r"[.,]0+$", "", cell) for cell in written}) > 1:
                self._request.note(f"the labels {listed(sorted(written))} were read as one class")
        cases = Counter(str(label).casefold() for label in classes)
        if twins := [label for label in classes if cases[str(label).casefold()] > 1]:
            self._request.note(f"the labels {listed(twins)} were kept apart, as short codes")
        lost = [cell.strip() for cell, label in self._meanings.items() if label is None]
        if words := [cell for cell in lost if cell.isalpha() and cell not in self._rules.missing]:
            self._request.note(f"{listed(words)} was read as no label (--not-missing changes that)")

    def _place(self, label: Label) -> str:
        cell = next(cell for cell, meaning in self._meanings.items() if meaning == label)
        chunk, row = self._places[cell]
        return f"{chunk.place(row, self.name)}: the label {quoted(label)}"

    def _check_new(self, new: list[Label]) -> None:
        self._check_full_stops(self._classes, new)
        is_text = isinstance(self._classes[0], str)
        for label in new:
            unseen = f"{self._place(label)} is not among the model's ({listed(self._classes)})"
            if isinstance(label, str) != is_text:
                raise BadInput(f"{unseen}; correct it, or pass --missing {quoted(label)}")
            if self._closed and not self._request.options.allow_new_labels:
                raise BadInput(f"{unseen}; correct it, or accept it with --allow-new-labels")
        if new:
            self._request.note(f"labels that the model has not seen before: {listed(new)}")

    def _check_full_stops(self, known: list[Label], labels: list[Label]) -> None:
        if self._request.options.allow_new_labels or self._request.options.trim_labels:
            return
        spelled = {str(label).casefold(): label for label in known}
        trimmed = {text.rstrip("."): label for text, label in spelled.items()}
        for label in labels:
            text = str(label).casefold()
            twin = spelled.get(text.rstrip(".")) if text.endswith(".") else trimmed.get(text)
            if twin is not None and twin != label and (text.endswith(".") or text not in spelled):
                raise BadInput(
                    f"{self._place(label)} differs from {quoted(twin)} only by a full stop; join "
                    "them with --trim-labels, or keep both with --allow-new-labels"
                )

    def _check_categorical(self, classes: Counter[Label]) -> None:
        count, rows = len(classes), classes.total()
        numbers = [label for label in classes if not isinstance(label, str)]
        if any(isinstance(number, float) for number in numbers):
            doubtful = count > 10 or (count > 3 and count > rows / 2)
        else:
            numbered = bool(numbers) and max(numbers) <= count and min(numbers) >= 0
            doubtful = count > 20 and (count > rows / 2 or (bool(numbers) and not numbered))
        if doubtful:
            raise BadInput(
                f"{self._request.name}: the target column {quoted(self.name)} looks like "
                f"{'a measurement' if numbers else 'text or an identifier'}, with {count:,} "
                f"different values in {counted(rows, 'row')} ({listed(list(classes), 2)}); choose "
                "a column of classes with --target, or insist with --force-target"
            )


def _key(text: str, fold: bool) -> str | None:
    return category_key(unicodedata.normalize("NFKC", text), fold)


def _dtype(labels: list[Label | None]) -> pl.DataType:
    types = set(map(type, labels)) - {type(None)}
    if not types or str in types:
        return pl.String()
    return pl.Boolean() if bool in types else pl.Float64() if float in types else pl.Int64()
