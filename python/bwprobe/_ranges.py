"""Marks regions of a program."""

from contextlib import AbstractContextManager
from typing import cast


def range(name: str) -> AbstractContextManager[object]:
    """An NVTX range for a `with` block. `--range NAME` selects the work issued in it."""
    # Imported late, so that reading reports does not load it.
    import nvtx

    return cast(AbstractContextManager[object], nvtx.annotate(name, domain="bwprobe"))


def window() -> AbstractContextManager[object]:
    """Marks the `with` block that `bwprobe diagnose --window` records."""
    return range("bwprobe.window")
