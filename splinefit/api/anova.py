"""`anova`: tests between nested fits."""

from itertools import pairwise

import numpy as np
import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit import Fit
from splinefit.data.source import InMemory
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.selection.anova import analysis_of_deviance
from splinefit.selection.comparability import different_rows, require_comparable


@public
def anova(*fits: Fit) -> pd.DataFrame:
    """Test each fit against the one before it. One of each pair must be nested in the other.

    Parameters
    ----------
    *fits : Fit
        Two or more results of `gam`, for the same rows, response, weights, family and link.

    Returns
    -------
    pandas.DataFrame
        A row for each fit, by formula, with ``df_resid`` and ``deviance``, then ``df`` and
        ``delta_deviance``, which are their falls from the row above, and the test's ``statistic``
        and ``p_value``. The statistic is F, on the largest fit's scale, if the scale is estimated,
        and otherwise chi-square. If the family's shape is estimated, or a fit has several formulas
        or an estimated rho, ``deviance`` is minus twice the log likelihood, and the test is of the
        likelihood ratio. With a given rho it is that of the whitened residuals.

    Raises
    ------
    SplinefitError
        If the fits differ in anything but their terms, and whether they estimate rho.

    Warns
    -----
    FitWarning
        If a pair differ by under half a df, which leaves no p-value, or may not be nested.

    Examples
    --------
    >>> import splinefit as sf
    >>> wage = sf.datasets.load("wage")
    >>> table = sf.anova(sf.gam("wage ~ age", wage), sf.gam("wage ~ poly(age, 2)", wage))
    >>> round(float(table["statistic"].iloc[1]), 1)
    143.1
    """
    for fit in fits:
        if not isinstance(fit, Fit):
            remedy = "Write anova(*fits)." if isinstance(fit, list | tuple) else "Fit it with gam."
            raise SplinefitError(f"anova takes fits from gam, not {type(fit).__name__}. {remedy}")
        if fit._model.is_robust:
            raise SplinefitError(
                f"anova compares likelihoods, which {fit._model.specification.sampling.option} "
                "does not trust. Use the Wald tests of summary() or drop1() in the larger fit."
            )
    if len(fits) < 2:
        raise SplinefitError(
            "anova compares two or more fits. For tests of one fit's terms, use "
            "fit.summary().terms or fit.drop1()."
        )
    for j, (first, second) in enumerate(pairwise(fits), start=1):
        pair = f"Fits {j} and {j + 1}"
        require_comparable(pair, first._model, second._model)
        if _dropped_different_rows(first, second):
            raise different_rows(pair)
    with collecting_notes():
        columns = analysis_of_deviance([fit._model for fit in fits])
    return pd.DataFrame(
        columns, index=pd.Index([fit._model.specification.text for fit in fits], name="formula")
    )


def _dropped_different_rows(first: Fit, second: Fit) -> bool:
    """Each for a column of its own. The columns that both use may be too coarse to show it."""
    sources = [fit._model.training and fit._model.training.rows for fit in (first, second)]
    kept = [source.whole.kept for source in sources if isinstance(source, InMemory)]
    if len(kept) < 2 or first._index is None or not first._index.equals(second._index):
        return False
    ours, theirs = (set(fit._model.specification.columns) for fit in (first, second))
    return not (ours <= theirs or theirs <= ours or np.array_equal(*kept))
