"""Showing a document: in the terminal, and as the file that --report names."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import clean, say, table
from nbswarm.errors import BadInput

if TYPE_CHECKING:
    from nbswarm.client.api import Client
    from nbswarm.reports.document import Block

WIDEST = 100


def _checked(path: Path | None) -> Path | None:
    """Before any work is done. The suffix keeps a slip from replacing the user's data."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--report {path}: its name must end in .html")
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise BadInput(f"--report {path}: give a file name in a folder that exists")
    return path


Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", callback=_checked, help="Also write a page, with plots."),
]


@contextmanager
def reporting(
    run: Invocation, path: Path | None, title: str, blocks: Iterable["Block"]
) -> Iterator[None]:
    """Write the report after the block, also if `| head` cut the block's output short."""
    try:
        yield
    finally:
        if path:
            _write(run, path, title, blocks)


def _write(run: Invocation, path: Path, title: str, blocks: Iterable["Block"]) -> None:
    from nbswarm.home import Home
    from nbswarm.reports.html import page
    from nbswarm.reports.svg import use_home

    use_home(Home(run.home))
    text = page(title, blocks)
    try:
        path.write_text(text, "utf-8", "backslashreplace")
    except OSError as error:
        raise BadInput(f"can't write {path}: {error.strerror}") from None
    print(clean(f"Wrote {path}"), file=sys.stderr)


async def traced(client: "Client", conversation: str) -> list["Block"]:
    """A report's last part: the sequence diagram of this very run."""
    from nbswarm.reports.document import Heading

    return [Heading("What the agents said"), *await client.trace(conversation)]


def print_blocks(blocks: Sequence["Block"]) -> None:
    from nbswarm.reports.document import Detail, Figure, Heading

    gap = False
    for block in blocks:
        if isinstance(block, Detail) or (isinstance(block, Figure) and not block.sketch):
            continue
        if gap:
            say()
        _print(block)
        gap = not isinstance(block, Heading) or block.level == 1


def _print(block: "Block") -> None:
    from nbswarm.acl.records import Conversation
    from nbswarm.reports.document import Figure, Heading, Table, Text
    from nbswarm.reports.sequence import as_text

    width = min(WIDEST, shutil.get_terminal_size((WIDEST, 0)).columns)
    lines: Sequence[str] = ()
    match block:
        case Heading(text, level):
            lines = textwrap.wrap(clean(text), width) or [""]
            lines = [*lines, "=-"[level > 1] * max(map(len, lines))]
        case Text(text):
            lines = textwrap.wrap(
                clean(text), width, break_long_words=False, break_on_hyphens=False
            )
        case Table(header, rows, caption):
            if caption:
                say(caption)
            table(header, rows)
        case Figure():
            lines = block.sketch
        case Conversation():
            lines = as_text(block)
    for line in lines:
        say(line)
