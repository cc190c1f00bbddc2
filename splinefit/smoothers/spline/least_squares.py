"""The penalized least-squares problem, and its criteria."""

import math
from functools import partial

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import note
from splinefit.records import value_record
from splinefit.smoothers.spline.chain import Chain, batches, is_large
from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.knots import Knots
from splinefit.smoothers.spline.rows import Rows
from splinefit.smoothers.spline.search import CriterionPath, best_lam, lam_with_df, scan


@value_record
class Solution:
    """The fit at one lam. `weights` are the rows' working weights, and `knots` pools them."""

    lam: float
    curve: Curve
    knots: Knots
    weights: Floats
    chain: Chain
    deviance: float
    pearson: float
    converged: bool = True


class LeastSquares:
    """The rows reduced to a mean at each knot, and the squares within knots that no curve fits."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.knots = Knots(rows.x, rows.pooled(rows.weights))
        self.centre = np.average(rows.y, weights=rows.weights)
        self.y = rows.y - self.centre
        # Summing shares makes the mean of an untied row exactly its response.
        means = rows.pooled(rows.weights / self.knots.weights[rows.knot] * self.y)
        self.totals = self.knots.weights * means
        self.within = rows.weights @ (self.y - means[rows.knot]) ** 2

    def solve(self, lam: float) -> Solution:
        chain = self.knots.chain(lam, self.totals)
        derivatives = chain.derivatives()
        derivatives[0] += self.centre
        squares = float(self._squares(chain, *chain.left_out()))
        curve = Curve(self.knots.x, derivatives)
        return Solution(lam, curve, self.knots, self.rows.weights, chain, squares, squares)

    def lam_for(self, df: float) -> float:
        return lam_with_df(df, self.knots, self.knots.df)

    def choose(self, method: str) -> tuple[float, CriterionPath | None]:
        rounding = 16 * np.finfo(float).eps * np.abs(self.rows.y).max()
        if self.solve(math.inf).deviance <= rounding**2 * self.rows.weights.sum():
            note("The response is exactly a straight line in x, so every lam gives that line.")
            return math.inf, None
        per_decade, batch = (1, 1) if is_large(len(self.knots)) else (4, 80)
        trial = partial(self._trial, method=method)
        scanned = scan(trial, self.knots, per_decade=per_decade, batch=batch)
        return best_lam(trial, scanned, method, len(self.rows))

    def _trial(self, lams: Floats, method: str) -> tuple[Floats, Floats, Booleans]:
        dfs, scores = np.empty((2, len(lams)))
        for batch in batches(len(lams), len(self.knots)):
            chain = self.knots.chain(lams[batch], self.totals)
            precision, mean = chain.left_out()
            # Counted down from the most df, since GCV needs the shortfall near interpolation.
            shortfall = (precision / (chain.weights + precision)).sum(axis=0)
            dfs[batch] = len(self.knots) - shortfall
            if method == "GCV":
                df_resid = len(self.rows) - len(self.knots) + shortfall
                mean_square = self._squares(chain, precision, mean) / self.rows.weights.sum()
                scores[batch] = mean_square * (len(self.rows) / df_resid) ** 2
            elif method == "LOOCV":
                scores[batch] = self._leave_one_out(precision, mean)
            else:
                squares = self.within + chain.penalized_squares()
                scores[batch] = profiled_reml(squares, len(self.rows), chain)
        return dfs, scores, np.zeros(len(lams), bool)

    def _squares(self, chain: Chain, precision: Floats, mean: Floats) -> Floats:
        weights = chain.weights
        residuals = (chain.totals / weights - mean) * precision / (weights + precision)
        return self.within + (weights * residuals**2).sum(axis=0)

    def _leave_one_out(self, precision: Floats, mean: Floats) -> Floats:
        if precision.ndim > 1:
            pairs = zip(precision.T, mean.T, strict=True)
            return np.array([self._leave_one_out(*pair) for pair in pairs])
        weights = self.rows.weights
        predicted = self.rows.predicted_without(weights, weights * self.y, precision, mean)
        return np.asarray(np.average((self.y - predicted) ** 2, weights=weights))


def profiled_reml(penalized_deviance: Floats | float, nobs: int, chain: Chain) -> Floats:
    """Minus the restricted log-likelihood at the best scale, less a constant."""
    return ((nobs - 2) * np.log(penalized_deviance / (nobs - 2)) + chain.log_determinant()) / 2
