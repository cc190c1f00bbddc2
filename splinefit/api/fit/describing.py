"""A fit's summary."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.core import FitCore
from splinefit.api.summary import Summary
from splinefit.inference.intervals import require_level
from splinefit.inference.summary_tables import Labelled, TermRow, summary_tables
from splinefit.summaries.gam import describe_gam


class Describing(FitCore):
    @public
    def summary(self, *, level: float = 0.95) -> Summary:
        """What was modelled, how well it fits, and a test of each term.

        Parameters
        ----------
        level : float, default 0.95
            Of the intervals for coefficients and for the standard deviations of random effects.

        Returns
        -------
        Summary
            Print it, or take its DataFrames ``terms``, ``coefficients`` and ``random_effects``.

        Examples
        --------
        >>> import splinefit as sf
        >>> fit = sf.gam("wage ~ s(year, 4) + s(age, 5) + education", sf.datasets.load("wage"))
        >>> round(float(fit.summary().terms.loc["s(year)", "p_nonlinear"]), 2)
        0.35
        """
        tables = summary_tables(self._model, require_level(level))
        frames = {
            "terms": partial(_terms_frame, tables.terms),
            "coefficients": partial(_frame, tables.coefficients),
            "random_effects": partial(_frame, tables.random_effects),
        }
        return Summary(describe_gam(self._model, tables), frames)


def _terms_frame(terms: Sequence[TermRow]) -> pd.DataFrame:
    columns = {
        "basis": [term.block.description for term in terms],
        "size": np.array([term.block.size for term in terms], dtype=int),
        "edf": [term.edf for term in terms],
        "ref_df": [term.test.ref_df or np.nan for term in terms],
        "statistic": [term.test.statistic for term in terms],
        "p_value": [term.test.p_value for term in terms],
        "p_nonlinear": [term.nonlinearity.p_value for term in terms],
    }
    return pd.DataFrame(columns, index=pd.Index([term.block.label for term in terms], name="term"))


def _frame(table: Labelled) -> pd.DataFrame:
    return pd.DataFrame(table.columns, index=pd.Index(table.labels, name="term"), copy=True)
