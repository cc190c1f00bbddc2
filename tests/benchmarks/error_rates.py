"""How often 95% bands hold the truth, and how often tests at 5% reject a true null.

python tests/benchmarks/error_rates.py [bands] [terms] [variables] [--replicates 500]

It prints the tables of docs/coverage.md. A replicate's number is its seed.
"""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import splinefit as sf
from splinefit.prediction.effects.variable_tests import tests_of_variable

N_ROWS = 400
FAMILIES = {
    "gaussian": lambda rng, eta: rng.normal(eta, 0.5),
    "binomial": lambda rng, eta: rng.logistic(eta) > 0,
}
CURVES = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "bump": lambda x: 2 * np.exp(-50 * (x - 0.5) ** 2) - 0.5,
    "nearly straight": lambda x: (2 * x - 1) + 0.3 * (2 * x - 1) ** 2,
}
SMOOTH, REGRESSION_SPLINE = "s(x)", "ns(x, 8)"
TERMS = [SMOOTH, REGRESSION_SPLINE, "s(x, 4)", "lo(x)"]
SHARED_TERMS = [
    ("g + s(x, by=g)", "g"),
    ("s(x) + g + s(z, by=g)", "z"),
    ("s(x) + s(z) + ti(x, z)", "z"),
    ("te(x, z)", "z"),
]
WARNED = Counter()


def fitted(terms, family, truth, seed):
    """A fit to a new sample, in which only x matters. One that warns counts like any other."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, N_ROWS))
    data = pd.DataFrame({"x": x, "z": z, "g": rng.choice(list("abc"), N_ROWS)})
    data["y"] = FAMILIES[family](rng, truth(x))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", sf.FitWarning)
        fit = sf.gam(f"y ~ {terms}", data, family=family)
    WARNED[terms, family] += bool(caught)
    return fit, data


def band_coverage(term, family, truth, seed):
    """The share of a grid that each pointwise band holds, and whether the others hold it all."""
    fit, data = fitted(term, family, truth, seed)
    x = np.linspace(data["x"].min(), data["x"].max(), 100)
    found = []
    for band, summarise in (("pointwise", np.mean), ("simultaneous", np.all)):
        for uncertainty in (False, True) if term == SMOOTH else (False,):
            table = fit.predictions(
                {"x": x}, scale="link", band=band, smoothing_uncertainty=uncertainty
            )
            found.append(
                summarise(table["conf_low"].le(truth(x)) & table["conf_high"].ge(truth(x)))
            )
    return found


def bands(seeds):
    yield (
        ["Term", "Family", "Curve"],
        ["Pointwise", "with uncertainty", "Simultaneous", "with uncertainty"],
    )
    for term in (SMOOTH, REGRESSION_SPLINE):
        for family in FAMILIES:
            for name, truth in CURVES.items():
                found = [band_coverage(term, family, truth, seed) for seed in seeds]
                cells = percentages(found)
                cells = cells if term == SMOOTH else [cells[0], "", cells[1], ""]
                yield [f"`{term}`", family, name], cells


def terms(seeds):
    yield ["Term", "Family"], ["`p_value`", "`p_nonlinear`"]
    nulls = {"p_value": np.zeros_like, "p_nonlinear": lambda x: 2 * x - 1}
    for term in TERMS:
        for family in FAMILIES:
            p_values = [
                [
                    fitted(term, family, truth, seed)[0].summary().terms[test].item()
                    for test, truth in nulls.items()
                ]
                for seed in seeds
            ]
            yield [f"`{term}`", family], rejections(p_values)


def variable_p_values(formula, variable, family, seed):
    """Those of `fit.effects()`, without the time that its other rows and columns take."""
    model = fitted(formula, family, CURVES["sine"], seed)[0]._model
    terms = [term for term in model.design.terms if variable in term.data_columns]
    found = tests_of_variable(model, variable, terms)
    return found.p_overall, found.p_nonlinear


def variables(seeds):
    yield ["Terms", "Variable", "Family"], ["`p_overall`", "`p_nonlinear`"]
    for formula, variable in SHARED_TERMS:
        for family in FAMILIES:
            p_values = [variable_p_values(formula, variable, family, seed) for seed in seeds]
            yield [f"`{formula}`", variable, family], rejections(p_values)


def rejections(p_values):
    """A test that is ever missing gets an empty cell, so that it cannot pass for a cautious one."""
    return percentages(np.where(np.isnan(p_values), np.nan, np.less(p_values, 0.05)))


def percentages(outcomes):
    return ["" if np.isnan(share) else f"{share:.1%}" for share in np.mean(outcomes, axis=0)]


def print_table(rows):
    for number, (labels, figures) in enumerate(rows):
        print("| " + " | ".join(labels + figures) + " |", flush=True)
        if number == 0:
            print("|" + "---|" * len(labels) + "---:|" * len(figures))
    print()


if __name__ == "__main__":
    studies = {study.__name__: study for study in (bands, terms, variables)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(studies)}; by default all")
    parser.add_argument("--replicates", type=int, default=500)
    options = parser.parse_args()
    for name in options.studies or studies:
        print_table(studies[name](range(options.replicates)))
    print("Fits that warned:", dict(+WARNED) or "none")
