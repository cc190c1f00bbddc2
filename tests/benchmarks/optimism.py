"""The bootstrap's correction for optimism, beside that of rms and beside the truth.

python tests/benchmarks/optimism.py [DATA_SETS]
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import splinefit as sf

SCORES = ["c_index", "brier", "calibration_intercept", "calibration_slope"]


def beside_rms(resamples):
    """rms keeps the knots of all the rows, so they are given here."""
    stored = Path(__file__).parents[1] / "r_values/validation.json"
    rms = json.loads(stored.read_text())["logistic"]["optimism"]
    cars = sf.datasets.load("auto")[::3]
    knots = {"a": np.quantile(cars.weight, [0.05, 0.35, 0.65, 0.95])}
    knots["b"] = np.quantile(cars.mpg, [0.1, 0.5, 0.9])
    formula = "origin > 1 ~ rcs(weight, a) + rcs(mpg, b) + acceleration + year"
    ours = sf.gam(formula, cars, family="binomial", context=knots).validate(resamples=resamples)
    theirs = [rms["Dxy"] / 2, rms["B"], rms["Intercept"], rms["Slope"]]
    return pd.DataFrame({"splinefit": ours.optimism[SCORES], "rms": theirs})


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
    n_sets = int(sys.argv[1]) if sys.argv[1:] else 30
    print(beside_rms(30 * n_sets).round(3), flush=True)
    for formula, size in [
        ("y ~ rcs(x, 5) + rcs(z, 4) + rcs(noise, 4)", 1),
        ("y ~ s(x) + s(z) + s(noise)", 1),
        ("y ~ s(x) + z + (1 | id)", 6),
    ]:
        print(formula, beside_truth(formula, size, n_sets).round(3), sep="\n", flush=True)
