"""Why a model cannot be written or read."""

from typing import Any

from numpy.typing import NDArray


class RefusalError(Exception):
    """Whole sentences with a cause and a remedy. The caller adds the name of the file."""


class DamageError(Exception):
    """A clause that says what is wrong with a file's contents."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise DamageError(f"there is a fault in {what}")


def require_within(count: int, most: int, unit: str) -> None:
    if count > most:
        raise RefusalError(f"It has {count:,} {unit}, which is past the limit of {most:,}.")


def require_shapes(record: object, known: dict[str, int] | None = None, **shapes: str) -> None:
    """Each field's shape is given as a letter or a digit an axis. A letter stands for one length.

    A field that is None has any shape.
    """
    lengths = {str(digit): digit for digit in range(10)} | (known or {})
    for name, letters in shapes.items():
        array: NDArray[Any] | None = getattr(record, name)
        if array is not None:
            require(array.ndim == len(letters), f"the shape of {name}")
            for letter, length in zip(letters, array.shape, strict=True):
                require(lengths.setdefault(letter, length) == length, f"the shape of {name}")


def require_distinct(levels: tuple[object, ...]) -> None:
    known = {level for level in levels if level == level}  # NaN is no level
    require(len(known) == len(levels), "the levels of a factor")


def require_between(values: NDArray[Any], low: int, high: int, what: str) -> None:
    require(not values.size or low <= int(values.min()) <= int(values.max()) <= high, what)
