"""What running a demo gives."""

from dataclasses import dataclass
from typing import Any

from nbswarm.reports.document import Block


@dataclass(frozen=True)
class Outcome:
    name: str
    ok: bool  # whether every answer was the expected one
    answers: dict[str, Any]  # as computed, unrounded, in types that JSON has
    blocks: list[Block]  # what people see; the command puts the name and `title` above them
    title: str = ""
