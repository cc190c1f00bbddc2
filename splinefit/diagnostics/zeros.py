"""Whether counts have more zeros than the fitted distribution expects."""

import numpy as np
from scipy import special

from splinefit.diagnostics.rows import FittedRows
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Verdict

CHECK = "excess zeros"
_INFLATED = {
    "poisson": "zero_inflated_poisson",
    "negative binomial": "zero_inflated_negative_binomial",
}
_MATERIAL_RATIO = 1.1


def check_zeros(rows: FittedRows, *, is_overdispersed: bool) -> list[Outcome]:
    """A verdict only if they have. It is cautious, as it takes the fitted chances to be known."""
    model = rows.model
    if model.family.name not in _INFLATED or rows.are_events or rows.is_robust:
        return []
    chances = model.likelihood.cdf(np.zeros(rows.count), rows.eta, rows.precisions, 1.0)
    found, expected = int(np.sum(rows.y == 0)), float(chances.sum())
    # Half a count makes the normal tail safe where hardly any zero is expected.
    z = (found - expected - 0.5) / np.sqrt(chances @ (1 - chances) + 0.5)
    p_value, ratio = float(special.ndtr(-z)), found / max(expected, 1e-300)
    if p_value > FALSE_ALARMS or ratio < _MATERIAL_RATIO:
        return []
    finding = f"There are {found:,} zeros, and the {model.family.name} fit expects {expected:,.0f}."
    remedy = f'Use family="{_INFLATED[model.family.name]}", with a formula for zero if need be.'
    if is_overdispersed:
        remedy = (
            'Overdispersion alone may explain that. Compare the AIC of family="negative_binomial", '
            '"zero_inflated_poisson" and "zero_inflated_negative_binomial".'
        )
    return [Verdict(CHECK, "", ratio, p_value, finding, remedy)]
