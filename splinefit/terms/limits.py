"""The largest models that are attempted. Past these, a fit would exhaust memory or patience."""

from splinefit.bases.options import MOST_FUNCTIONS, is_number
from splinefit.errors import SplinefitError

MOST_COEFFICIENTS = 5_000
"""Apart from large random effects. Time grows as the cube of this number."""

MOST_RANDOM_EFFECTS = 5_000_000
"""Coefficients of the largest grouping factor, which are eliminated a group at a time."""

MOST_CROSSED = 10_000
"""Coefficients of the other large grouping factors. Their part of the inverse is dense."""

MOST_FRAILTIES = 2_000
"""Coefficients of all the random effects of a Cox model, whose information is dense."""

MOST_EFFECTS_A_GROUP = 10
"""Correlated effects, as in ``(1 + x | g)``. Their covariance has 55 parameters."""

MOST_LEVELS_OF_BY = 50
"""Of a random effect's ``by=``, once its terms have more than `MOST_COEFFICIENTS` together."""

MOST_BORDER_CELLS = 50_000_000
"""The largest grouping factor's coefficients times those that are held densely."""

MOST_BLOCK_CELLS = 25_000_000
"""Its groups times the square of the coefficients that each has."""

MOST_MATRIX_CELLS = 500_000_000
"""Entries of a model matrix or a covariance matrix that is handed to the user whole."""


def asked_size(option: object, default: int = 1) -> int:
    """The functions that ``k=`` or ``df=`` asks for. The basis itself refuses any other value."""
    return int(option) if is_number(option) and 1 <= option <= MOST_FUNCTIONS else default


def require_size(
    size: int, remedy: str, *, most: int = MOST_COEFFICIENTS, at_least: bool = False
) -> None:
    if size > most:
        needed = f"{'at least ' * at_least}{size:,} coefficients"
        raise SplinefitError(f"this needs {needed}; the limit is {most:,}. {remedy}")


def require_matrix(n_rows: int, n_columns: int, remedy: str) -> None:
    if n_rows * n_columns > MOST_MATRIX_CELLS:
        raise SplinefitError(
            f"A matrix of {n_rows:,} by {n_columns:,} is past the limit of "
            f"{MOST_MATRIX_CELLS:,} entries. {remedy}"
        )
