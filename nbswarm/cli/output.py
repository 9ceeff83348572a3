"""Writing to the terminal. Users' text stays text: no markup is read, and no escape code passes."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress as Bars

    from nbswarm.acl.content import Progress

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def clean(value: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(line: str = "") -> None:
    print(clean(line), flush=True)


def note(lines: Iterable[str]) -> None:
    for line in lines:
        print("note:", clean(line), file=sys.stderr)


def complain(line: str) -> None:
    print("error:", clean(line), file=sys.stderr)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are set to the right; floats get four decimals."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        numeric = rows and all(isinstance(row[place], int | float | None) for row in rows)
        grid.add_column(Text(clean(name)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(grid)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "" if value is None else clean(value)


class ProgressBar:
    """Appears on standard error once the work has lasted a moment, if that is a terminal."""

    def __init__(self) -> None:
        self._bars: Bars | None = None
        self._task: Any = None
        self._stage = ""
        self._start: float | None = None

    def __call__(self, progress: "Progress") -> None:
        self._start = self._start or time.monotonic()
        if not sys.stderr.isatty() or time.monotonic() < self._start + 0.4:
            return
        bars = self._bars = self._bars or _bars()
        if progress.stage != self._stage:
            if self._stage:
                bars.remove_task(self._task)
            self._stage = progress.stage
            self._task = bars.add_task(clean(progress.stage), total=progress.total or None)
        bars.update(self._task, completed=progress.done)

    def clear(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars, self._stage = None, ""


def _bars() -> "Bars":
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
