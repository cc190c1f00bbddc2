"""The bootstrap's correction for optimism, beside the scores of new rows.

python tests/benchmarks/optimism.py [DATA_SETS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special

import splinefit as sf

SCORES = ["c_index", "brier", "calibration_intercept", "calibration_slope"]


def sample(rng, n_rows, size):
    """In groups of `size` rows, if that is above 1."""
    data = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 3)), columns=["x", "z", "noise"])
    ids = np.arange(n_rows) // size
    eta = np.sin(3 * data.x) + data.z + (size > 1) * rng.normal(size=n_rows)[ids]
    return data.assign(id=ids, y=rng.random(n_rows) < special.expit(eta))


def beside_truth(formula, size, n_sets):
    rng, found = np.random.default_rng(0), []
    for seed in range(n_sets):
        fit = sf.gam(formula, sample(rng, 300, size), family="binomial")
        table = fit.validate(resamples=15, seed=seed).loc[SCORES, ["apparent", "corrected"]]
        new = sample(rng, 5000, size)
        found.append(table.assign(new_rows=fit.score(new.assign(id=-1)).iloc[0]))
    every = pd.concat(found).rename_axis(columns=None)
    errors = (every.corrected - every.new_rows).groupby("score", sort=False).sem()
    return every.groupby("score", sort=False).mean().assign(error_of_gap=errors)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sf.FitWarning)
    n_sets = int(sys.argv[1]) if sys.argv[1:] else 20
    for formula, size in [
        ("y ~ rcs(x, 5) + rcs(z, 4) + rcs(noise, 4)", 1),
        ("y ~ s(x) + s(z) + s(noise)", 1),
        ("y ~ s(x) + z + (1 | id)", 6),
    ]:
        print(formula, beside_truth(formula, size, n_sets).round(3), sep="\n", flush=True)
