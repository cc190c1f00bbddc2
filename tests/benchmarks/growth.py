"""What ten times the rows, or ten times the levels of a factor, costs each kind of model.

python tests/benchmarks/growth.py [--rows N] [MODEL ...]

It prints a table of docs/performance.md. Each time is the CPU time of a fit and its summary.
"""

import argparse
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import splinefit as sf

CURVES = "s(x) + s(z)"
BY_LEVEL = 'y ~ g + s(x, by=g, bs="cr", k=6)'
SURVEY = sf.Survey(weights="w", clusters="g")


class Model(NamedTuple):
    formula: str | list[str]
    options: dict | None = None
    levels: int = 0
    """Of the factor g, at the smaller size."""


def family(name, response, **options):
    return Model(f"{response} ~ {CURVES}", {"family": name, **options})


MODELS = {
    "gaussian": family("gaussian", "y"),
    "binomial": family("binomial", "yes"),
    "negative binomial": family("negative_binomial", "count"),
    "Tweedie": family("tweedie", "amount"),
    "beta": family("beta", "share"),
    "t": family("student_t", "heavy"),
    "zero-inflated Poisson": family("zero_inflated_poisson", "inflated"),
    "Box-Cox normal": family("box_cox_normal", "positive"),
    "ordinal": family("ordinal", "grade"),
    "multinomial": family("multinomial", "grade"),
    "quantile": family(sf.Quantile(0.9), "y"),
    "location-scale": Model([f"y ~ {CURVES}", "~ s(z)"]),
    "increasing": Model('y ~ s(x) + s(z, shape="increasing")'),
    "lo": Model("y ~ lo(x) + z"),
    "Cox": Model(f"Surv(time, yes) ~ {CURVES}"),
    "Cox with strata": Model(f"Surv(time, yes) ~ {CURVES} + strata(g)", levels=100),
    "matched sets": Model(f"case ~ {CURVES} + strata(four)", {"family": "binomial"}),
    "AR(1) in groups": Model(f"y ~ {CURVES}", {"correlation": sf.AR1(by="g")}, 100),
    "clusters": Model(f"y ~ {CURVES}", {"cluster": "g"}, 100),
    "survey, binomial": Model(f"yes ~ {CURVES}", {"family": "binomial", "survey": SURVEY}, 100),
    "random intercepts": Model(f"y ~ {CURVES} + (1 | g)", levels=300),
    "random slopes": Model(f"y ~ {CURVES} + (1 + z | g)", levels=200),
    "random slopes, binomial": Model("yes ~ s(x) + z + (1 + z | g)", {"family": "binomial"}, 200),
    "random intercepts, ordinal": Model("grade ~ s(x) + (1 | g)", {"family": "ordinal"}, 200),
    "random intercepts, location-scale": Model(["y ~ s(x) + (1 | g)", "~ z"], levels=200),
    "crossed with 200 items": Model("y ~ s(x) + (1 | g) + (1 | item)", levels=300),
    "nested in 20 centres": Model("y ~ s(x) + (1 | centre / g)", levels=300),
    "fs curves": Model('y ~ s(x) + s(x, g, bs="fs", k=6)', levels=100),
    "a curve by each level": Model(BY_LEVEL, levels=10),
    "the same, with more levels": Model(BY_LEVEL, levels=30),
}


def simulated(n_rows, n_levels):
    rng = np.random.default_rng(0)
    x, z, u = rng.random((3, n_rows))
    g, item = rng.permutation(n_rows) % max(n_levels, 1), rng.integers(200, size=n_rows)
    own = rng.normal(0, 0.4, (3, max(n_levels, 1)))[:, g] * bool(n_levels)
    eta = np.sin(6 * x) + z**2 + own[0] + 2 * own[1] * (z - 0.5) + own[2] * np.cos(3 * x)
    eta += rng.normal(0, 0.2, 200)[item]
    mean, chance, risk = np.exp(eta), special.expit(eta), eta + rng.gumbel(size=n_rows)
    four = np.arange(n_rows) // 4
    columns = {
        "y": eta + rng.normal(0, np.exp(z - 0.5)),
        "yes": u < chance,
        "count": rng.poisson(mean * rng.gamma(3, 1 / 3, n_rows)),
        "amount": rng.gamma(2.0 * rng.poisson(np.sqrt(mean)), np.sqrt(mean) / 2),
        "share": rng.beta(20 * chance, 20 * (1 - chance)).clip(1e-6, 1 - 1e-6),
        "heavy": eta + rng.standard_t(4, n_rows),
        "inflated": rng.poisson(2 * mean) * (u < 0.7),
        "positive": mean * rng.gamma(20, 1 / 20, n_rows),
        "grade": pd.cut(eta + rng.logistic(size=n_rows), [-np.inf, 0, 1, np.inf], labels=[*"abc"]),
        "time": rng.exponential(1 / mean),
        "case": risk == pd.Series(risk).groupby(four).transform("max"),
    }
    factors = {"g": g, "item": item, "centre": g % 20, "four": four}
    factors = {name: pd.Categorical(codes) for name, codes in factors.items()}
    return pd.DataFrame({"x": x, "z": z, "w": 1 + rng.random(n_rows), **columns, **factors})


def seconds(model, n_rows, n_levels):
    """The best of up to three runs, so that none counts the loading of code."""
    data, times = simulated(n_rows, n_levels), []
    while len(times) < 3 and (len(times) < 2 or min(times) < 0.3):
        started = time.process_time()
        str(sf.gam(model.formula, data, **model.options or {}).summary())
        times.append(time.process_time() - started)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="at the smaller size")
    parser.add_argument("models", nargs="*", default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", sf.FitWarning)
    print("| Model | Seconds | Ten times the rows | Levels | Ten times the levels |")
    print("|---|---:|---:|---:|---:|")
    for name in options.models:
        model, n_rows = MODELS[name], options.rows
        more_rows = seconds(model, 10 * n_rows, model.levels)
        base, by_levels = seconds(model, n_rows, model.levels), " | "
        if model.levels:
            ratio = seconds(model, n_rows, 10 * model.levels) / base
            by_levels = f"{model.levels} | {ratio:.1f}x"
        print(f"| {name} | {base:.2f} | {more_rows / base:.1f}x | {by_levels} |", flush=True)


if __name__ == "__main__":
    main()
