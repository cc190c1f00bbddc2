"""Error rates with `cluster=`: 80 clusters of 8 rows, and a predictor that is constant within each.

    python tests/benchmarks/clustered_rates.py [SAMPLES]

The clusters' effects are as large as the rows' errors. The fit to the 80 cluster means, which are
independent, shows the least error that any choice of smoothness could be expected to have.
"""

import sys

import numpy as np

import splinefit as sf

FORMULA = "y ~ s(x)"
GRID = {"x": np.linspace(0.05, 0.95, 19)}
CURVES = {
    "flat": lambda x: 0 * x,
    "gentle": lambda x: 2 * (x - 0.5) ** 2,
    "sine": lambda x: np.sin(2 * np.pi * x),
}


def simulated(curve, seed):
    rng, cluster = np.random.default_rng(seed), np.repeat(np.arange(80), 8)
    x = np.append([0, 1], rng.random(78))[cluster]
    y = curve(x) + rng.normal(size=80)[cluster] + rng.normal(size=640)
    return {"x": x, "y": y, "cluster": cluster}


FITS = {
    "As if independent": lambda data: sf.gam(FORMULA, data),
    "`cluster=`": lambda data: sf.gam(FORMULA, data, cluster="cluster"),
    "The cluster means": lambda data: sf.gam(
        FORMULA, {name: values.reshape(80, 8).mean(axis=1) for name, values in data.items()}
    ),
}


def measures(fit, truth):
    band, tests = fit.predictions(GRID), fit.summary().terms.iloc[0]
    covered = (band["conf_low"] < truth) & (truth < band["conf_high"])
    squares = (band["estimate"] - truth) ** 2
    return squares.mean(), covered.mean(), tests["p_value"] < 0.05, tests["p_nonlinear"] < 0.05


def main(samples=400):
    print("| Curve | Fit | RMSE | Covered | `p_value` < 0.05 | `p_nonlinear` < 0.05 |")
    print("|---|---|---:|---:|---:|---:|")
    for name, curve in CURVES.items():
        for label, fit in FITS.items():
            found = [measures(fit(simulated(curve, s)), curve(GRID["x"])) for s in range(samples)]
            squares, *shares = np.mean(found, axis=0)
            figures = " | ".join(f"{100 * share:.1f}%" for share in shares)
            print(f"| {name} | {label} | {np.sqrt(squares):.3f} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
