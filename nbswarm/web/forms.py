"""Form fields, made from the structs that declare options and actions, and from a model."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

import nbcore
from nbswarm.acl import actions
from nbswarm.acl.content import Preamble, Request, decode
from nbswarm.acl.federation import FederationOptions
from nbswarm.errors import BadInput, Forbidden, not_found
from nbswarm.tables.names import quoted
from nbswarm.tables.options import ReadOptions

MAX_CHOICES = 100
_COLUMN = "column:"  # before a column's name, which could otherwise be that of another field

# The gateway's account may do more than a user's, so the dummy agent sends only these.
USER_ACTIONS: dict[str, type[Request[Any]]] = {
    kind.action(): kind
    for _, kind in inspect.getmembers(actions, inspect.isclass)
    if issubclass(kind, Request) and "user" in (kind.roles or ())
}


class Field(Struct):
    name: str
    label: str
    hint: str = ""
    blank: str = ""  # what leaving it empty means
    choices: dict[str, str] = {}  # labels by value
    widget: Literal["line", "lines", "select"] = "line"


SITE_SOURCE = Field("site_source", "Data set at the sites", blank="the one chosen above")


def option_fields(defaults: Struct) -> list[Field]:
    fields = []
    for declared in msgspec.structs.fields(defaults):
        kind, meta = get_args(declared.type)[:2]
        default = getattr(defaults, declared.name)
        label = declared.name.replace("_", " ").capitalize()
        field = Field(declared.name, label, meta.description.rstrip("."))
        if default not in (None, [], {}):
            field.blank = default if isinstance(default, str) else _json(default)
        if kind in (bool, bool | None):
            field.widget, field.choices = "select", {"true": "yes", "false": "no"}
            field.blank = field.choices.get(field.blank, "detect")
        elif get_origin(kind) is Literal:
            field.widget, field.choices = "select", {each: each for each in get_args(kind)}
        elif kind == dict[str, str]:
            field.widget = "lines"
            field.hint = f"One COLUMN=KIND a line: {', '.join(nbcore.options.KINDS)}"
        elif kind == list[str]:
            field.widget, field.hint = "lines", f"{field.hint}; one a line"
        if field.widget == "select":
            field.blank = f"default ({field.blank})"
        fields.append(field)
    return fields


def options_of(form: Mapping[str, str], struct: type[Struct]) -> dict[str, Any]:
    """The options that were filled in, as keywords."""
    return {
        field.name: _option(field.name, get_args(field.type)[0], text)
        for field in msgspec.structs.fields(struct)
        if (text := form.get(field.name, "").strip())
    }


def all_options(form: Mapping[str, str]) -> dict[str, Any]:
    return options_of(form, nbcore.Options) | options_of(form, ReadOptions)


def federation_of(form: Mapping[str, str]) -> FederationOptions:
    try:
        return msgspec.convert(options_of(form, FederationOptions), FederationOptions)
    except msgspec.ValidationError as error:
        raise BadInput(f"bad federated option: {error}") from None


def _option(name: str, kind: Any, text: str) -> Any:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if kind == str | None or get_origin(kind) is Literal:
        return text
    if kind == list[str]:
        return lines
    if kind == dict[str, str]:
        pairs = [line.rpartition("=") for line in lines]
        if not all(column for column, _, _ in pairs):
            raise BadInput(f"{name} takes one COLUMN=KIND a line, not {quoted(text)}")
        return {column.strip(): value.strip().lower() for column, _, value in pairs}
    for attempt in text, f"[{text}]":
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(attempt)
    raise BadInput(f"{name} can't be {quoted(text)}: write a number such as 0.5, or JSON")


def column_fields(model: nbcore.Model) -> list[Field]:
    fields = []
    for column in model.describe(MAX_CHOICES).columns:
        field = Field(_COLUMN + column.name, column.name, column.kind, "(not known)")
        if column.kind == "categorical":
            field.choices = {value: value for value in sorted(v.value for v in column.values)}
            field.widget = "select" if column.distinct <= MAX_CHOICES else "line"
        elif column.kind == "bernoulli":
            field.widget, field.choices = "select", {"1": "yes (1)", "0": "no (0)"}
        elif column.kind == "text":
            field.widget = "lines"
        elif means := [mean for mean in column.means or () if mean == mean]:
            field.hint += f"; means {min(means):.4g} to {max(means):.4g}"
        fields.append(field)
    return fields


def row_of(form: Mapping[str, str]) -> dict[str, str | None]:
    return {
        name.removeprefix(_COLUMN): text.strip() or None
        for name, text in form.items()
        if name.startswith(_COLUMN)
    }


def examples() -> dict[str, str]:
    """For each action, a request with the fields that it must have."""
    samples = {"model": "iris", "source": "iris", "rows": [{"petal_length": 1.4}]}
    found = {}
    for action, kind in sorted(USER_ACTIONS.items()):
        needed = [field.name for field in msgspec.structs.fields(kind) if field.required]
        found[action] = _json({"action": action} | {name: samples.get(name, "") for name in needed})
    return found


def user_request(content: str) -> Request[Any]:
    action = decode(content, Preamble).action
    if not action:
        raise BadInput('the content needs an "action", such as "models"')
    if action not in USER_ACTIONS:
        raise Forbidden(str(not_found("user's action", action, USER_ACTIONS)))
    return decode(content, USER_ACTIONS[action])


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
