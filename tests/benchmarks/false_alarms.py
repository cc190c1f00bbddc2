"""How often `fit.check()` fires on data that the model describes.

python tests/benchmarks/false_alarms.py [REPLICATES]
"""

import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import splinefit as sf

sys.path.insert(0, str(Path(__file__).parents[1] / "diagnostics"))
from diagnostic_data import autoregression, claims, panel, person_time, series

CURVES = "y ~ s(x) + s(z) + g"
SETTINGS = {
    "gaussian": (CURVES, "gaussian", 300, lambda rng, eta, d: eta + rng.normal(0, 0.5, len(d))),
    "gaussian, 60 rows": (CURVES, "gaussian", 60, lambda rng, eta, d: rng.normal(eta, 0.5)),
    "gaussian, skewed x": (
        "y ~ s(x) + s(exp(z)) + g",
        "gaussian",
        300,
        lambda rng, eta, d: rng.normal(eta, 0.5),
    ),
    "binomial": (CURVES, "binomial", 400, lambda rng, eta, d: rng.logistic(eta) > 0),
    "binomial, rare": (CURVES, "binomial", 800, lambda rng, eta, d: rng.logistic(eta) > 3.5),
    "poisson": (CURVES, "poisson", 300, lambda rng, eta, d: rng.poisson(np.exp(eta))),
    "poisson, sparse": (CURVES, "poisson", 600, lambda rng, eta, d: rng.poisson(np.exp(eta - 3))),
    "quasipoisson": (CURVES, "quasipoisson", 300, lambda rng, eta, d: 2 * rng.poisson(np.exp(eta))),
    "gamma": (CURVES, "gamma", 300, lambda rng, eta, d: rng.gamma(2, np.exp(eta) / 2)),
    "random intercepts": (
        'y ~ s(x) + g + s(pair, bs="re")',
        "gaussian",
        300,
        lambda rng, eta, d: rng.normal(eta + rng.normal(size=len(d))[d["pair"]], 0.5),
    ),
}


def of_independent_rows(setting, rng, seed):
    """Every other sample is sorted by x."""
    formula, family, n, draw = setting
    x = np.sort(rng.random(n)) if seed % 2 else rng.random(n)
    data = pd.DataFrame(
        {"x": x, "z": rng.normal(size=n), "g": rng.choice(["a", "b"], n), "pair": np.arange(n) // 2}
    )
    data["y"] = draw(rng, np.sin(2 * np.pi * x) + 0.5 * (data["g"] == "b"), data)
    return sf.gam(formula, data, family=family, link="log" if family == "gamma" else None)


RATE, TREND = "y ~ s(x) + offset(log(years))", "y ~ s(day) + x"
FITS = {name: partial(of_independent_rows, setting) for name, setting in SETTINGS.items()} | {
    "person-time": lambda rng, _: sf.gam(RATE, person_time(rng, 1000), family="poisson"),
    "claims": lambda rng, _: sf.gam(RATE, claims(rng, 1000), family="poisson"),
    "series": lambda rng, _: sf.gam(TREND, series(rng, rng.normal(size=300))),
    "series, AR(1)": lambda rng, _: sf.gam(
        TREND, series(rng, autoregression(rng, 300, 0.6)), correlation=sf.AR1(time="day")
    ),
    "panel": lambda rng, _: sf.gam("y ~ x + day + (1 | id)", panel(rng)),
    "panel, clusters": lambda rng, _: sf.gam("y ~ x + day", panel(rng, rho=0.5), cluster="id"),
}


if __name__ == "__main__":
    warnings.simplefilter("ignore", sf.FitWarning)
    replicates = int(sys.argv[1]) if sys.argv[1:] else 200
    for name, fitted in FITS.items():
        fits = (fitted(np.random.default_rng(seed), seed) for seed in range(replicates))
        fired = [set(fit.check().findings["check"]) for fit in fits]
        counts = Counter(check for checks in fired for check in checks)
        print(
            f"{name:20}{np.mean([bool(checks) for checks in fired]):6.1%}  {dict(counts)}",
            flush=True,
        )
