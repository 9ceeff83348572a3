"""How a function becomes a command: shared flags, the event loop, errors and exit status."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from nbcore.errors import InputError
from nbswarm.cli.flags import Flag
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import complain, say
from nbswarm.errors import BadInput, SwarmError

F = TypeVar("F", bound=Callable[..., Any])

PLAIN: dict[str, Any] = {"rich_markup_mode": None, "no_args_is_help": True}
app = typer.Typer(
    **PLAIN,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
HomeFlag = Annotated[Path | None, typer.Option("--home", help="In place of NBSWARM_HOME.")]
Config = Annotated[Path | None, typer.Option("--config", help="A TOML settings file.")]
_SHARED = {"json": (Json, False), "home": (HomeFlag, None), "config": (Config, None)}
_before_command: dict[str, Any] = {}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        say(f"nbswarm {next((d.version for d in distributions(name='nbswarm')), 'unknown')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, help="Print the version.")
]


@app.callback()
def _root(
    json: Json = False, home: HomeFlag = None, config: Config = None, version: Version = False
) -> None:
    """Naive Bayes classification as a multi-agent system. Try: nbswarm demo iris"""
    _before_command.update(json=json, home=home, config=config)


def command(
    name: str | None = None, *, flags: Sequence[Flag] = (), group: typer.Typer = app
) -> Callable[[F], F]:
    """Register a function whose first parameter is the Invocation. It may be async."""

    def register(function: F) -> F:
        def invoke(**given: Any) -> None:
            shared = {key: given.pop(key) or _before_command[key] for key in _SHARED}
            options: dict[str, Any] = {}
            for flag in flags:
                flag.collect(given.pop(flag.name), options)
            outcome = function(Invocation(options=options, **shared), **given)
            if inspect.iscoroutine(outcome):
                from nbswarm.launch.loop import run

                run(outcome)

        added = {flag.name: (flag.annotation, None) for flag in flags} | _SHARED
        parameters = list(inspect.signature(function).parameters.values())[1:] + [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for key, (kind, default) in added.items()
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {each.name: each.annotation for each in parameters}
        group.command(name or function.__name__, help=function.__doc__)(invoke)
        return function

    return register


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the shell closed it
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    status = _status()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # Everything is closed by now, but an interrupted job's thread may still be inside polars.
        os._exit(status)


def _status() -> int:
    try:
        return app(prog_name="nbswarm", standalone_mode=False) or 0
    except (BadInput, InputError) as error:
        complain(str(error))
        return 2
    except (SwarmError, OSError) as error:
        complain(str(error))
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer doesn't export its usage errors
            raise
        if len(sys.argv) <= 2 and "Usage:" in error.format_message():
            print(error.format_message(), file=sys.stderr)
        else:
            complain(error.format_message().replace("\n\t", " "))  # choices come one to a line
        return 2
