"""Say when a spread or a shape has run to a limit, or has taken the place of the mean."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.response import Response, y_of
from splinefit.errors import counted, note, warn
from splinefit.fitting.solver import Solution
from splinefit.likelihoods.densities.dispersion import Dispersion


def note_limits(solution: Solution) -> None:
    """Of parameters whose likelihood levels off, which leaves a simpler distribution."""
    likelihood, n_rows = solution.loss.likelihood, solution.totals.n_rows
    if not (texts := likelihood.limits(solution.totals.constants[:, None])):
        return
    counts = solution.predicted().total(
        lambda _, eta: np.array([own.sum() for own in likelihood.limits(eta).values()])
    )
    for text, count in zip(texts, counts, strict=True):
        if count == n_rows:
            note(f"{text.format(where='')}. Its own intervals and tests mean nothing.")
        elif count:
            where = f" in {counted(int(count), 'row')}"
            note(f"{text.format(where=where)}. Its intervals there mean nothing.")


def note_negative_edf(design: Design, edf: Floats) -> None:
    """The observed information of a few rows need not be positive, as the expected is."""
    for term in design.all_terms:
        if edf[design.slices[term.label]].sum() < -0.005:
            note(
                f"{term.label} has a negative edf: the log likelihood is not concave along it, so "
                "only its penalty holds it. Its intervals and tests mean nothing. Leave it out."
            )


def warn_of_no_spread(response: Response, solution: Solution) -> None:
    likelihood = solution.loss.likelihood
    if len(likelihood.parameters) == 1:
        return
    if count := solution.predicted().total(lambda _, eta: int(likelihood.has_no_spread(eta).sum())):
        spread = likelihood.parameters[1]
        limit = "infinity" if likelihood.family.name == "beta" else "zero"
        warn(
            f"{spread} runs to {limit} in {counted(count, 'row')}, where the mean fits "
            f"{response.label} exactly. Intervals and tests there mean nothing. Drop those rows, "
            f"or simplify the formula for {spread}."
        )


def warn_of_abandoned_rows(response: Response, solution: Solution) -> None:
    """A large phi can excuse a mean that is far too high, and then the mean need not bend."""
    likelihood, n_rows = solution.loss.likelihood, solution.totals.n_rows
    if not isinstance(likelihood, Dispersion):
        return

    def sums(frame: Table, eta: Floats) -> Floats:
        ratios = y_of(frame) / likelihood.link.mean(eta[0])
        return np.array([ratios.sum(), ratios @ ratios])

    mean, square = solution.predicted().total(sums) / n_rows
    if mean < 0.8 and n_rows * (1 - mean) ** 2 > 6**2 * (square - mean**2):
        warn(
            f"On average {response.label} is only {mean:.0%} of its fitted mean: where the formula "
            "for mu cannot follow the data, a large phi makes up for it. Do not rely on the mean "
            "there. Give its terms a larger k, or simplify the formula for phi."
        )
