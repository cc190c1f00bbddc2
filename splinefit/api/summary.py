"""What `summary()` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from splinefit.errors import SplinefitError
from splinefit.summaries.document import Document
from splinefit.summaries.html import as_html
from splinefit.summaries.text import as_text


class NoSuchTableError(SplinefitError, AttributeError):
    """A table that this kind of fit does not have."""


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """An account of a fit, which prints as text and shows as HTML in a notebook.

    The ``summary`` method of a fit makes it. Its tables are also DataFrames, unrounded.
    """

    _document: Document
    _tables: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)

    @property
    def terms(self) -> pd.DataFrame:
        """A row for each term, by label.

        The columns are ``basis``, ``size`` (the number of coefficients), ``edf``, then ``ref_df``,
        ``statistic`` and ``p_value`` of the test that the term is zero, and ``p_nonlinear`` of the
        test that a curve is a straight line. A test that has no meaning is NaN.
        """
        return self._table("terms")

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each coefficient that has a meaning of its own. ``params`` has them all.

        The columns are ``estimate``, ``std_error``, ``statistic``, ``p_value``, and ``conf_low``
        and ``conf_high``, on the link scale.
        """
        return self._table("coefficients")

    @property
    def random_effects(self) -> pd.DataFrame:
        """The random effects' standard deviations, on the link scale, and their correlations.

        The columns are ``estimate``, ``conf_low`` and ``conf_high``.
        """
        return self._table("random_effects")

    @property
    def cuts(self) -> pd.DataFrame:
        """Of an ordinal fit, a row for each cut between two classes. The first is fixed at -1.

        The columns are ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``.
        """
        if "cuts" not in self._tables:
            raise NoSuchTableError("This summary has no cuts. That of an ordinal fit has.")
        return self._table("cuts")

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise NoSuchTableError(f"This summary has no {name}. That of a fit from gam() has.")
        return self._tables[name]()

    def __repr__(self) -> str:
        return as_text(self._document)

    def _repr_html_(self) -> str:
        return as_html(self._document)
