"""Importing pyjabber, which importing SPADE does, leaves a folder in the system's temporary one."""

import sys
from contextlib import suppress
from pathlib import Path


def import_pyjabber_tidily() -> None:
    """Call this before importing either. A program that imported them itself keeps its folder."""
    if "pyjabber" not in sys.modules:
        from pyjabber.plugins.xep_0363.upload_server import TEMP_DIR

        with suppress(OSError):
            Path(TEMP_DIR).rmdir()
