"""The error of increasing dose-response curves, beside that of R's scam on the same samples.

    python tests/benchmarks/shape_errors.py [SAMPLES]

Each sample has 100 uniform doses, and noise with a standard deviation of 0.5. It needs Rscript.
"""

import io
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd

import splinefit as sf

GRID = np.linspace(0.02, 0.98, 25)
CURVES = {
    "Emax": lambda x: 2 * x / (0.15 + x),
    "sigmoid": lambda x: 2 / (1 + np.exp(-20 * (x - 0.5))),
    "threshold": lambda x: 8 * np.maximum(x - 0.5, 0) ** 2,
    "straight": lambda x: 2 * x,
    "flat": lambda x: 0 * x,
}
SCAM = """
rows <- read.csv(file("stdin")); grid <- data.frame(x = seq(0.02, 0.98, length = 25))
for (own in split(rows, rows$seed)) {
  found <- predict(scam::scam(y ~ s(x, bs = "mpi"), data = own), grid, se.fit = TRUE)
  cat(found$fit, found$fit - 1.96 * found$se.fit, found$fit + 1.96 * found$se.fit, "\n")
}
"""


def simulated(curve, seed):
    rng = np.random.default_rng([seed, 1])
    x = rng.random(100)
    return pd.DataFrame({"x": x, "y": curve(x) + rng.normal(0, 0.5, 100), "seed": seed})


def scam_bands(samples):
    text = pd.concat(samples).to_csv()
    done = subprocess.run(
        ["Rscript", "-e", SCAM], input=text, capture_output=True, text=True, check=True
    )
    return np.loadtxt(io.StringIO(done.stdout)).reshape(len(samples), 3, -1)


def figures(bands, truth):
    estimate, low, high = np.moveaxis(bands, 1, 0)
    error, covered = np.sqrt(np.mean((estimate - truth) ** 2)), (low < truth) & (truth < high)
    return f"{error:.3f} | {100 * covered.mean():.1f}%"


def main(count=200):
    warnings.filterwarnings("ignore", "Beyond the training range")
    tested = "`p_value` < 0.05 | `p_nonlinear` < 0.05"
    print(f"| Curve | RMSE | Covered | scam's RMSE | Covered | {tested} |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, curve in CURVES.items():
        samples = [simulated(curve, seed) for seed in range(count)]
        fits = [sf.gam('y ~ s(x, shape="increasing")', sample) for sample in samples]
        ours = [f.predictions({"x": GRID})[["estimate", "conf_low", "conf_high"]].T for f in fits]
        tests = pd.concat(fit.summary().terms[["p_value", "p_nonlinear"]] for fit in fits)
        cells = [figures(np.array(bands), curve(GRID)) for bands in (ours, scam_bands(samples))]
        cells += [f"{100 * share:.1f}%" for share in (tests < 0.05).mean()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
