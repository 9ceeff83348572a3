"""Command-line flags, made from the structs that declare the options."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import msgspec
import typer

from nbcore.options import KINDS, Options
from nbswarm.acl.federation import FederationOptions
from nbswarm.errors import BadInput
from nbswarm.tables.options import ReadOptions


class Flag(NamedTuple):
    name: str
    annotation: Any
    store: Callable[[Any, dict[str, Any]], None]

    def collect(self, value: Any, options: dict[str, Any]) -> None:
        """Only flags that were given count, so that the settings file's defaults hold."""
        if value is not None and value != []:
            self.store(value, options)


def flags_of(struct: type[msgspec.Struct], without: Sequence[str] = ()) -> list[Flag]:
    fields = msgspec.structs.fields(struct)
    return [_flag(field) for field in fields if field.name not in without]


def _flag(field: msgspec.structs.FieldInfo) -> Flag:
    kind, meta = get_args(field.type)[:2]
    name = "--" + field.name.replace("_", "-")
    text = meta.description.rstrip(".")
    convert: Callable[[Any], Any] = lambda value: value  # noqa: E731
    if any(get_origin(choice) is dict for choice in get_args(kind)):
        kind, convert = (
            list[str],
            lambda texts: numbers(name, texts, single=field.name != "class_prior"),
        )
        option = typer.Option(name, metavar="N,N|NAME=N,...", help=text)
    elif kind in (bool, bool | None):
        negative = f"/--no-{name[2:]}" if field.default is not False else ""
        option = typer.Option(name + negative, help=text, show_default=False)
    else:
        has_default = field.default not in (None, msgspec.NODEFAULT)
        option = typer.Option(name, help=text + (f" [{field.default}]" if has_default else ""))

    def store(value: Any, options: dict[str, Any]) -> None:
        options[field.name] = convert(value)

    return Flag(field.name, Annotated[kind | None, option], store)


def numbers(flag: str, texts: list[str], *, single: bool = False) -> Any:
    """`1,2` as a list, `a=1,b=2` as a mapping, and with `single`, `1` as a number."""
    parts = [part.rpartition("=") for text in texts for part in text.strip("[]").split(",")]
    try:
        values = [int(text) if text.strip().isdigit() else float(text) for _, _, text in parts]
    except ValueError:
        raise BadInput(f"{flag} takes numbers, not {','.join(texts)!r}") from None
    if all(name for name, _, _ in parts):
        return {name.strip(): value for (name, _, _), value in zip(parts, values, strict=True)}
    if any(equals for _, equals, _ in parts):
        raise BadInput(f"{flag} takes names for all of its numbers or for none")
    return values[0] if single and len(values) == 1 else values


def _store_kinds(pairs: list[str], options: dict[str, Any]) -> None:
    for pair in pairs:
        column, _, kind = pair.rpartition("=")
        if not column:
            raise BadInput(f"--column takes COL=KIND, not {pair!r}")
        options.setdefault("columns", {})[column] = kind.strip().lower()


_COLUMN = typer.Option("--column", metavar="COL=KIND", help=f"A column's kind: {', '.join(KINDS)}")
_IGNORE = typer.Option("--ignore", metavar="COL", help="Leave a column out")

FEDERATION = flags_of(FederationOptions)
READING = flags_of(ReadOptions)
MODEL = [
    Flag("column", Annotated[list[str] | None, _COLUMN], _store_kinds),
    Flag(
        "ignore",
        Annotated[list[str] | None, _IGNORE],
        lambda names, options: _store_kinds([f"{name}=ignore" for name in names], options),
    ),
    *flags_of(Options, without=["columns"]),
]

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A file, a folder or a data set.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL[@VERSION]")]
Target = Annotated[
    str | None,
    typer.Option(metavar="COL", help="The column to predict: a name, or a position [the last]"),
]
