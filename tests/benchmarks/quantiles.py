"""Compare `sf.Quantile` with qgam on skewed, heteroscedastic simulations.

    python tests/benchmarks/quantiles.py [--repeats 50] [--rscript PATH] [--r-repeats 5]

The pinball loss is that of 20,000 new rows, over the true quantile's. The coverage is that of 95%
pointwise bands, averaged over 500 of those rows. qgam is fitted to the first few samples, both with
its default constant spread and with the same terms for the spread.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import splinefit as sf

TERMS = "s(x) + s(z)"
SETTINGS = [(0.9, 500), (0.5, 500), (0.1, 1000)]
"""The quantile and the number of rows."""

# The distribution of the error, given x and z. In the last, its shape changes too.
ERRORS = {
    "gamma": lambda x, z: stats.gamma(3, scale=0.1 + 0.5 * x),
    "lognormal": lambda x, z: stats.lognorm(0.7, scale=np.exp(np.sin(5 * z)) / 2),
    "changing skew": lambda x, z: stats.skewnorm(6 * (x - 0.5), scale=0.4 + x),
}

_IN_R = """
suppressMessages(library(qgam))
a <- commandArgs(TRUE); d <- read.csv(a[1]); new <- read.csv(a[2])
formulas <- list(y ~ %s, list(y ~ %s, ~ %s))
found <- lapply(split(d, d$sample), function(own) lapply(formulas, function(f) {
  time <- system.time(capture.output(fit <- qgam(f, own, qu = as.numeric(a[3]))))
  band <- predict(fit, new[1:500, ], se.fit = TRUE)
  list(estimate = c(predict(fit, new)), std_error = c(band$se.fit), seconds = time[[1]])
}))
cat(jsonlite::toJSON(unname(found), digits = 8, auto_unbox = TRUE))
""" % (TERMS, TERMS, TERMS)  # noqa: UP031


def simulated(errors, p, n_rows, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n_rows))
    centre, error = np.sin(2 * np.pi * x) + 2 * z**2, errors(x, z)
    y = centre + error.rvs(n_rows, random_state=rng)
    return pd.DataFrame({"x": x, "z": z, "y": y, "truth": centre + error.ppf(p)})


def measured(new, p, estimate, std_error, seconds):
    def pinball(quantile):
        return np.mean((new["y"] - quantile) * (p - (new["y"] < quantile)))

    error = np.abs(np.array(estimate) - new["truth"])[:500]
    return (
        pinball(estimate) / pinball(new["truth"]),
        np.mean(error < 1.96 * np.array(std_error[:500])),
        seconds,
    )


def ours(data, new, p):
    started = time.process_time()
    fit = sf.gam(f"y ~ {TERMS}", data, family=sf.Quantile(p))
    seconds = time.process_time() - started
    assert fit.converged
    estimate = fit.predict(new)
    bands = (fit.predictions(new[:500], smoothing_uncertainty=own) for own in (False, True))
    return [measured(new, p, estimate, band["std_error"], seconds) for band in bands]


def qgam(rscript, samples, new, p):
    """For each of its two models, the means over the samples."""
    with tempfile.TemporaryDirectory() as folder:
        script, data, rows = (Path(folder, name) for name in ("fit.R", "data.csv", "new.csv"))
        script.write_text(_IN_R)
        pd.concat(own.assign(sample=k) for k, own in enumerate(samples)).to_csv(data)
        new.to_csv(rows)
        text = subprocess.check_output([rscript, script, data, rows, str(p)], text=True)
    return np.mean([[measured(new, p, **one) for one in own] for own in json.loads(text)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--rscript")
    parser.add_argument("--r-repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("Each cell: pinball loss, coverage, CPU seconds")
    for name, errors in ERRORS.items():
        for p, n_rows in SETTINGS:
            new = simulated(errors, p, 20_000, seed=10**6)
            samples = [simulated(errors, p, n_rows, seed) for seed in range(options.repeats)]
            found, wider = np.swapaxes([ours(data, new, p) for data in samples], 0, 1)
            cells = {"all samples": found.mean(axis=0), "with uncertainty": wider.mean(axis=0)}
            if options.rscript:
                cells["qgam's samples"] = found[: options.r_repeats].mean(axis=0)
                theirs = qgam(options.rscript, samples[: options.r_repeats], new, p)
                cells["qgam"], cells["qgam with a spread"] = theirs
            text = (f"{key} {a:.4f} {b:.3f} {c:.2f}" for key, (a, b, c) in cells.items())
            print(f"{name}, p = {p}, {n_rows} rows:", " | ".join(text), flush=True)


if __name__ == "__main__":
    main()
