"""A scenario's file: data, model settings, questions and expected answers. See docs/demos.md."""

import os
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from nbswarm.errors import BadInput, TooLarge, not_found
from nbswarm.tables.decoding import text_blocks
from nbswarm.tables.options import ReadOptions
from nbswarm.tables.source import Request

FOLDER = Path(__file__).parent / "scenarios"
BUNDLED = Path(__file__).parent.parent / "tables" / "bundled"
COURSE = (
    "colours",
    "fruit",
    "duck",
    "golf",
    "orchard",
    "counts",
    "iris",
    "points",
    "words",
    "assignment",
)
MAX_BYTES = 2**20
MAX_QUESTIONS = 100

Value = str | bool | int | float
ByClass = dict[str, Decimal] | list[Decimal]  # a Decimal remembers how many digits were written


class Expected(Struct, forbid_unknown_fields=True, omit_defaults=True):
    label: Value | None = None
    priors: ByClass | None = None
    joint: ByClass | None = None
    evidence: Decimal | None = None
    probabilities: ByClass | None = None
    rows: int | None = None
    wrong: int | None = None
    accuracy: Decimal | None = None
    log_loss: Decimal | None = None
    regions: int | None = None

    def given(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self)
        return {key: value for key, value in fields.items() if value is not None}


_OF_A_SCORE = ("rows", "wrong", "accuracy", "log_loss")
_EXPECTABLE = {
    "row": ("label", "priors", "joint", "evidence", "probabilities"),
    "test": _OF_A_SCORE,
    "hold_out": _OF_A_SCORE,
    "grid": ("regions",),
}


class Question(Struct, forbid_unknown_fields=True):
    name: str = ""
    text: str = ""
    model: dict[str, Any] = {}
    row: dict[str, Value] | list[Value] | None = None
    test: str | None = None
    hold_out: Annotated[list[int], Meta(min_length=1)] | None = None
    grid: tuple[str, str] | None = None
    brief: bool = False
    words: bool = False
    expect: Expected = msgspec.field(default_factory=Expected)

    def check(self) -> None:
        kinds = [kind for kind in _EXPECTABLE if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise BadInput(f"question {self.name!r} needs exactly one of {', '.join(_EXPECTABLE)}")
        allowed = _EXPECTABLE[kinds[0]]
        for key in sorted(self.expect.given().keys() - set(allowed)):
            raise BadInput(
                f"question {self.name!r} can't expect {key}: with {kinds[0]}, "
                f"expect {', '.join(allowed)}"
            )
        if self.row is None and (self.brief or self.words):
            raise BadInput(f"question {self.name!r} needs a row for brief or words")


class Content(Struct, forbid_unknown_fields=True):
    data: str
    question: Annotated[list[Question], Meta(min_length=1, max_length=MAX_QUESTIONS)]
    title: str = ""
    about: str = ""
    note: str = ""
    target: str | int | None = None
    kind: str | None = None
    model: dict[str, Any] = {}
    conversation: bool = False


class Scenario(Struct):
    path: Path
    content: Content

    @property
    def name(self) -> str:
        return self.path.stem

    def locate(self, data: str) -> Path:
        """A file beside the scenario, or a bundled table. Never the swarm's data set of that
        name, which may be someone's own."""
        known = {path.stem: path for path in BUNDLED.glob("*.csv")}
        found = self.path.parent / data
        if os.path.isfile(found):  # noqa: PTH113 (pathlib raises for a name that is too long)
            return found
        if data not in known:
            raise BadInput(f"there is no file {str(found)[:200]}, and no such bundled data set")
        return known[data]


def find(name: str, others: tuple[str, ...] = ()) -> Scenario:
    """One of the course's scenarios, or else a file. `others` are more names to suggest."""
    if name in COURSE:
        return load(FOLDER / f"{name}.toml")
    if os.path.isfile(name):  # noqa: PTH113
        return load(Path(name))
    if set(name) & set("./\\"):
        raise BadInput(f"there is no file {name}")
    raise not_found("demo", name, COURSE + others)


def load(path: Path) -> Scenario:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"it is over {MAX_BYTES >> 20} MiB; keep data in a file beside it")
        content = _parse(b"".join(text_blocks(Request(path, "it", ReadOptions()))).decode())
        for place, question in enumerate(content.question, 1):
            question.name = question.name or str(place)
            question.check()
        if len({question.name for question in content.question}) < len(content.question):
            raise BadInput("two questions have the same name")
    except (BadInput, OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        reason = str(error).replace("`$.", "`").replace("`", "'")
        raise BadInput(f"{path} is not a scenario: {reason}") from None
    return Scenario(path, content)


def _parse(text: str) -> Content:
    content = msgspec.convert(tomllib.loads(text), Content)
    exact = tomllib.loads(text, parse_float=Decimal)["question"]
    for question, written in zip(content.question, exact, strict=True):
        label = {"label": question.expect.label}
        question.expect = msgspec.convert(written.get("expect", {}) | label, Expected)
    return content
