"""The names of models and data sets."""

import re
import secrets

from nbswarm.errors import BadInput

MAX_NAME = 100
SCRATCH = "~"  # starts a name that is never listed, and that is swept away if left behind
SCRATCH_SECONDS = 24 * 3600
SWEEP_SECONDS = 3600


def check_name(what: str, name: str) -> str:
    fits = 0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()
    if not fits or set(name) & set("@/\\") or not name.strip("."):
        raise BadInput(
            f"{name[:MAX_NAME]!r} can't name a {what}: use 1 to {MAX_NAME} printable characters, "
            "without @, / or \\"
        )
    if name.startswith(SCRATCH) and not re.match(f"{SCRATCH}[0-9a-f]{{16}}", name):
        raise BadInput(f"{name!r} can't name a {what}: names that start with ~ are temporary")
    return name


def scratch_name() -> str:
    return SCRATCH + secrets.token_hex(8)


def split_version(reference: str) -> tuple[str, int | None]:
    """`iris@2` as ("iris", 2), and `iris` as ("iris", None)."""
    name, at, version = reference.partition("@")
    if not at:
        return name, None
    if not (version.isascii() and version.isdigit() and len(version) < 10):
        raise BadInput(f"{reference[:MAX_NAME]!r}: a version is a whole number, as in MODEL@2")
    return name, int(version)
