"""A wide spread of fits, and the numbers of each that a change to the fitter must not move.

    python tests/release/released_fits.py

writes `numbers.json` from the splinefit that is installed. That file holds those of version 0.1.0.
Write it again only to take in a result that was corrected on purpose.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import splinefit as sf

NUMBERS = Path(__file__).with_name("numbers.json")
REVISED = np.inf
"""In place of a statistic that has been changed on purpose."""
LATER_NOTE = "is estimated at zero"
"""Version 0.1.0 did not remark on a variance of zero."""

TERMS = {
    "lines": "poly(x, 3) + g * z",
    "raw powers": "year + I(year^2) + ns(x, df=4):g",
    "aliased": "x + I(2 * x) + s(x) + g",
    "thin plates": "s(x) + s(z) + s(noise)",
    # Even knots would repeat the penalty's eigenvalues, so the search's start would vary by BLAS.
    "bases": 's(x, bs="cr") + s(z, bs="ps") + s(noise, bs="cc", knots=[0, .1, .3, .4, .6, .85, 1])',
    "given": "s(x, df=4) + s(z, lam=0.01) + s(noise, k=4, fx=True)",
    "by": "g + s(x, by=g, k=6) + s(z, by=w, k=5)",
    "tensor": "te(x, z, k=4) + ti(x, noise, k=3)",
    "surface": "s(x, z, k=20)",
    "few groups": 's(x) + s(site, bs="re") + s(site, z, bs="re")',
    "many groups": 's(x, bs="cr") + g + s(id, bs="re") + s(site, bs="re")',
    "local": "lo(x, span=0.5) + s(z, k=6) + g",
    "signal": "x + signal(p1, p6, k=4)",
}
RESPONSES = {
    "gaussian": ("normal", {}),
    "weighted": ("normal", {"weights": "w"}),
    "binomial": ("event", {"family": "binomial"}),
    "poisson": ("count", {"family": "poisson"}),
    "gamma": ("positive", {"family": "gamma", "link": "log"}),
}
OTHER_RESPONSES = {
    "log link": ("positive", {"link": "log"}),
    "probit": ("event", {"family": "binomial", "link": "probit"}),
    "trials": ("cbind(count, w)", {"family": "quasibinomial"}),
    "quasipoisson": ("count", {"family": "quasipoisson", "link": "sqrt"}),
    "inverse": ("positive", {"family": "gamma"}),
    "negative binomial": ("clumped", {"family": "negative_binomial"}),
    "tweedie": ("claims", {"family": "tweedie"}),
}
OPTIONS = {
    "ML": {"method": "ML"},
    "GCV": {"method": "GCV"},
    "select": {"select": True},
    "gamma": {"gamma": 1.4},
}
MANY_ROWS = 60_000


def simulated(n=500):
    rng = np.random.default_rng(n)
    x, z, noise = np.round(rng.uniform(size=(3, n)), 3)
    ids, sites, g = rng.integers(120, size=n), rng.integers(8, size=n), rng.integers(3, size=n)
    f = np.sin(5 * x) / 2 + 2 * (z - 0.5) ** 2 + x * g / 3
    f += rng.normal(0, 0.3, 120)[ids] + rng.normal(0, 0.3, 8)[sites] * (1 + z)
    mean = np.exp(f)
    columns = {"x": x, "z": z, "noise": noise, "id": ids, "site": sites, "year": 2000 + 20 * z}
    return pd.DataFrame(columns).assign(
        g=np.array(["a", "b", "c"])[g],
        w=rng.integers(1, 4, n),
        **{f"p{j}": rng.normal(size=n) + f * j / 6 for j in range(1, 7)},
        normal=f + rng.normal(0, 0.5, n),
        event=rng.random(n) < mean / (1 + mean),
        count=rng.poisson(2 * mean),
        clumped=rng.poisson(2 * mean * rng.gamma(3, 1 / 3, n)),
        positive=rng.gamma(6, (1 + mean) / 6),
        claims=rng.gamma(2 * rng.poisson(mean), 1.0),
    )


def _cases():
    """By name: the number of rows, the formula and the options."""
    for kind, (y, options) in RESPONSES.items():
        for name, terms in TERMS.items():
            yield f"{kind}, {name}", (500, f"{y} ~ {terms}", options)
    for kind, (y, options) in OTHER_RESPONSES.items():
        for name in ("lines", "thin plates", "many groups"):
            yield f"{kind}, {name}", (500, f"{y} ~ {TERMS[name]}", options)
    for option, chosen in OPTIONS.items():
        for kind in ("gaussian", "binomial", "gamma"):
            y, options = RESPONSES[kind]
            for name in ("bases", "many groups"):
                yield f"{kind}, {name}, {option}", (500, f"{y} ~ {TERMS[name]}", options | chosen)
    yield "offset", (500, "count ~ 0 + g + s(x) + offset(log(w))", {"family": "poisson"})
    yield "separated", (500, "I(event & g != 'a') ~ g + s(x)", {"family": "binomial"})
    for kind in ("gaussian", "binomial"):
        y, options = RESPONSES[kind]
        for name in ("bases", "tensor", "many groups"):
            yield f"{kind}, {name}, many rows", (MANY_ROWS, f"{y} ~ {TERMS[name]}", options)


CASES = dict(_cases())


def _unrevised_checks(fit, formula):
    """0.1.0 sought correlation only in the rows' order, judged the bases without regard to any
    that it found, and grouped Poisson counts by their exposure. It did not count zeros."""
    table = fit.check().table.query("check != 'excess zeros'")
    revised = ["autocorrelation"] + ["changing variance"] * ("offset" in formula)
    if "autocorrelation" in set(table["check"][table["fired"]]):
        revised.append("basis size")
    return table["statistic"].mask(table["check"].isin(revised), REVISED)


def all_checks(fit, formula):
    return fit.check().table["statistic"]


def numbers_of(name, checks=_unrevised_checks):
    n_rows, formula, options = CASES[name]
    data = simulated(n_rows)
    with warnings.catch_warnings(action="ignore"):
        fit, rows = sf.gam(formula, data, **options), data.iloc[:4]
        summary, predictions = fit.summary(), fit.predictions(rows, scale="link")
        found = {
            "estimate": predictions["estimate"],
            "std_error": predictions["std_error"],
            "edf": fit.edf,
            "statistics": [fit.deviance, fit.null_deviance, fit.scale, fit.llf, fit.aic],
            "p_value": summary.terms["p_value"],
            "p_nonlinear": summary.terms["p_nonlinear"],
            "random_effects": summary.random_effects.to_numpy().ravel(),
            "leverage": fit.leverage.iloc[:4],
            "counts": [fit.converged, sum(LATER_NOTE not in note for note in fit.notes)],
        }
        if fit.method != "GCV":
            band = fit.contrast("x", at=[0.2, 0.9], ref=0.5, band="simultaneous")
            found["band"] = band["conf_high"] - band["estimate"]
        if n_rows < MANY_ROWS:
            found["checks"] = checks(fit, formula)
    return {key: [float(f"{v:.9g}") for v in np.array(own, float)] for key, own in found.items()}


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(numbers_of(name, all_checks))}" for name in CASES)
    NUMBERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
