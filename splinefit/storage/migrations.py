"""The format's version, and the steps that bring an older document up to it.

To change a saved dataclass, or what one of its fields means:

1. append a function to `MIGRATIONS` that turns a document of the present format into the next;
2. run ``python tests/saved/write.py``, which adds samples of the new format beside the old;
3. list the new format in docs/saving.md.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from splinefit.storage.faults import RefusalError, require

Migration = Callable[[dict[str, Any], list[NDArray[Any]]], None]
"""Changes a document and its arrays in place. It uses no class, since classes change."""

MIGRATIONS: list[Migration] = []
"""The first turns format 1 into format 2, and so on."""


def current_format() -> int:
    return len(MIGRATIONS) + 1


def require_readable(document: dict[str, Any]) -> None:
    version = document["format"]
    require(type(version) is int and version >= 1, "the number of its format")
    if version > current_format():
        raise RefusalError(
            f"It is in format {version}, from a newer splinefit, and this one reads up to format "
            f"{current_format()}. Upgrade splinefit."
        )


def migrate(document: dict[str, Any], arrays: list[NDArray[Any]]) -> None:
    for migration in MIGRATIONS[document["format"] - 1 :]:
        migration(document, arrays)
