"""The penalized likelihood problem: the same smoother inside IRLS (ESL 5.6), and its criteria."""

import math

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError, note, warn
from splinefit.likelihoods import ExponentialFamily
from splinefit.smoothers.spline.chain import is_large
from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.knots import Knots
from splinefit.smoothers.spline.least_squares import Solution, profiled_reml
from splinefit.smoothers.spline.rows import Rows
from splinefit.smoothers.spline.search import CriterionPath, Point, best_lam, lam_with_df, scan

MOST_ITERATIONS = 100
MOST_HALVINGS = 30
# A curve that still takes long steps when they no longer lower the objective is off to infinity.
MOST_IDLE_STEPS = 3
IDLE_STEP_TOLERANCE = 1e-4
STEP_TOLERANCE = 1e-7
OBJECTIVE_TOLERANCE = 1e-12
# Relative to a level curve's. The floor changes the steps, but not the curve that they end at.
LEAST_WEIGHT = 1e-14
SATURATED_WEIGHT = 1e-10


class Likelihood:
    """Minimises deviance + lam * integral of f''^2. A fit starts from the last, if that helps."""

    def __init__(self, rows: Rows, model: ExponentialFamily) -> None:
        self.rows, self.model = rows, model
        eta = model.starting_eta(rows.y, rows.weights)
        self.eta_size = float(np.abs(eta).max())
        level = Curve(rows.x, np.zeros((3, len(rows.x))))
        level.derivatives[0] = np.average(eta, weights=rows.weights)
        deviance, _, self.starting_weights = model.working(
            rows.y, self._eta(level), rows.weights, observed=False
        )
        self.resolution = OBJECTIVE_TOLERANCE * float(deviance)
        self.starts = [level]
        self.line = self._iterate(math.inf)

    def solve(self, lam: float) -> Solution:
        """The final fit, with its warnings."""
        solution = self._iterate(lam)
        if np.any(solution.weights < SATURATED_WEIGHT * self.starting_weights):
            warn(
                "Some fitted means are at the edge of their range, such as probabilities of 0 or "
                "1: x separates the responses there. The curve and its standard errors mean little "
                "in that region. Use fewer df or a narrower range of x."
            )
        if not solution.converged:
            warn("The fit did not converge. If x separates the responses, no finite curve is best.")
        return solution

    def lam_for(self, df: float) -> float:
        def df_at(lam: float) -> float:
            solution = self._iterate(lam)
            if not solution.converged:
                raise SplinefitError(
                    f"df={df:g} cannot be reached, because a curve that rough separates the "
                    "responses. Use a smaller df."
                )
            return solution.knots.df(lam)

        # The line is not penalized, so if it has no best fit then no curve has.
        return lam_with_df(df, self.line.knots, df_at) if self.line.converged else math.inf

    def choose(self, method: str) -> tuple[float, CriterionPath | None]:
        if not self.line.converged or self.line.deviance <= self.resolution:
            return math.inf, None

        remls: list[float] = []
        saturated: list[bool] = []

        def trial(lams: Floats) -> tuple[Floats, Floats, Booleans]:
            fit = self._iterate(lams.item())
            df, score = self._score(fit, method)
            remls.append(self._score(fit, "REML")[1])
            saturated.append(bool(np.any(fit.weights < SATURATED_WEIGHT * self.line.weights)))
            return np.array([df]), np.array([score]), np.array(saturated[-1:])

        per_decade = 1 if is_large(len(self.rows.x)) else 2
        scanned = scan(trial, self.line.knots, per_decade=per_decade, batch=1)
        while hump := _hump_before_separation(scanned, remls, saturated):
            note(
                f"{method} falls again for very rough curves, which only separate the responses. "
                "The search left those out."
            )
            scanned = scanned[: hump + 1]
        return best_lam(trial, scanned, method, len(self.rows))

    def _score(self, fit: Solution, method: str) -> tuple[float, float]:
        """The df and the criterion."""
        rows, scale = self.rows, self.model.family.known_scale
        precision, mean = fit.chain.left_out()
        df = float(np.sum(fit.knots.weights / (fit.knots.weights + precision)))
        if not fit.converged:
            return df, math.nan
        if method == "LOOCV":
            weights, totals = self._working(fit.curve)
            eta = rows.predicted_without(weights, totals, precision, mean)
            with np.errstate(all="ignore"):
                deviances = self.model.deviance_rows(rows.y, eta, rows.weights)
            return df, float(deviances.sum() / rows.weights.sum())
        if method == "REML":
            penalized = fit.deviance + fit.lam * fit.curve.roughness()
            if scale is not None:
                return df, float(penalized / scale + fit.chain.log_determinant()) / 2
            return df, float(profiled_reml(penalized, len(rows), fit.chain))
        if scale is not None:
            return df, (fit.deviance + 2 * df * scale) / len(rows) - scale
        return df, fit.deviance / rows.weights.sum() / (1 - df / len(rows)) ** 2

    def _iterate(self, lam: float) -> Solution:
        """Fisher scoring with step halving."""
        starts = [(self._objective(curve, lam), curve) for curve in self.starts]
        objective, curve = min(starts, key=lambda start: start[0])
        idle_steps, converged = 0, False
        for _ in range(MOST_ITERATIONS):
            weights, totals = self._working(curve)
            knots = Knots(self.rows.x, self.rows.pooled(weights))
            chain = knots.chain(lam, self.rows.pooled(totals))
            proposal = Curve(knots.x, chain.derivatives())
            eta, proposed_eta = curve.derivatives[0], proposal.derivatives[0]
            size = np.abs(eta).max() + self.eta_size
            if np.abs(proposed_eta - eta).max() <= STEP_TOLERANCE * size:
                curve, converged = proposal, True
                break
            curve, lowered = self._step(curve, proposal, lam, objective)
            idle_steps = idle_steps + 1 if objective - lowered <= self.resolution else 0
            objective = lowered
            if idle_steps == MOST_IDLE_STEPS:
                converged = bool(np.abs(proposed_eta - eta).max() <= IDLE_STEP_TOLERANCE * size)
                break
        if converged:
            self.starts = [curve, self.starts[-1]]
        deviance, score, _ = self.model.working(
            self.rows.y, self._eta(curve), self.rows.weights, observed=False
        )
        pearson = float(np.sum(score**2 / weights))
        return Solution(lam, curve, knots, weights, chain, float(deviance), pearson, converged)

    def _step(
        self, curve: Curve, proposal: Curve, lam: float, objective: float
    ) -> tuple[Curve, float]:
        for _ in range(MOST_HALVINGS):
            lowered = self._objective(proposal, lam)
            if lowered <= objective + self.resolution:
                return proposal, lowered
            proposal = Curve(curve.knots, (curve.derivatives + proposal.derivatives) / 2)
        return curve, objective

    def _objective(self, curve: Curve, lam: float) -> float:
        """Infinite or NaN for a curve that gives impossible means."""
        with np.errstate(all="ignore"):
            deviances = self.model.deviance_rows(self.rows.y, self._eta(curve), self.rows.weights)
        roughness = curve.roughness()
        return float(deviances.sum()) + (lam * roughness if roughness else 0)

    def _working(self, curve: Curve) -> tuple[Floats, Floats]:
        """Each row's working weight, and that weight times its working response."""
        eta = self._eta(curve)
        _, score, weights = self.model.working(self.rows.y, eta, self.rows.weights, observed=False)
        weights = np.maximum(weights, LEAST_WEIGHT * self.starting_weights)
        return weights, weights * eta + score

    def _eta(self, curve: Curve) -> Floats:
        return curve.derivatives[0, self.rows.knot]


def _hump_before_separation(scanned: list[Point], remls: list[float], saturated: list[bool]) -> int:
    """Where a false descent to the lowest score begins, or else 0.

    On untied binary rows, UBRE is often lowest for a curve that goes to 0 and 1 at every run of
    responses. Such a descent ends in saturated means, and REML sees no gain anywhere along it.
    """
    scores = np.array(scanned)[:, 2]
    best = int(np.argmin(scores))
    humps = np.flatnonzero(np.diff(scores[: best + 1]) > 0) + 1
    if not saturated[best] or len(humps) == 0:
        return 0
    hump = int(humps[-1])
    return hump if min(remls[hump : best + 1]) > min(remls[:hump]) else 0
