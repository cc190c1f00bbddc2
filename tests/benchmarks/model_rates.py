"""How often 95% bands cover and 5% tests reject, for each kind of model and covariance.

python tests/benchmarks/model_rates.py [--samples N] [SCENARIO ...]

It prints a table of docs/coverage.md. In every scenario x acts through a curve, and neither the
number z nor the two-valued g has an effect. A sample's seed is its number and the scenario's name.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from error_rates import percentages, print_table
from scipy import signal, special, stats

import splinefit as sf

N_ROWS = 400
GRID = np.linspace(0.01, 0.99, 50)
FORMULA = "y ~ s(x) + s(z) + g"
SHOWN = slice(0, None, 10)
"""The rows that are predicted."""


def sine(x):
    return np.sin(2 * np.pi * x)


def sigmoid(x):
    return 2 * special.expit(10 * (x - 0.5))


def rows(rng, n_groups=40, n_rows=N_ROWS, between=""):
    """Uniform predictors. Those named in `between` are constant within a group."""
    ids = np.arange(n_rows) // (n_rows // n_groups)
    x, z, g = (rng.random(n_rows)[ids if name in between else ...] for name in "xzg")
    data = pd.DataFrame({"x": x, "z": z, "g": 1.0 * (g > 0.5), "id": ids})
    return data if data["g"].nunique() == 2 else rows(rng, n_groups, n_rows, between)


# Each of these makes a sample. Its column "truth" is what should be predicted of each row.


def independent(mean_of, draw, curve=sine):
    def sample(rng):
        data = rows(rng)
        mean = mean_of(curve(data["x"].to_numpy()))
        return data.assign(y=draw(rng, mean, data["x"].to_numpy()), truth=mean)

    return sample


def counts(eta):
    return np.exp(1 + eta)


def normal(rng, mean, x):
    return rng.normal(mean, 0.5)


def spreading(rng, mean, x):
    return rng.normal(mean, np.exp(sine(x) - 1))


def yes_or_no(rng, mean, x):
    return 1.0 * (rng.random(len(mean)) < mean)


def overdispersed(rng, mean, x):
    return rng.poisson(mean * rng.gamma(3, 1 / 3, len(mean)))


def compound_poisson(rng, mean, x):
    """A Tweedie variable with the power 1.5 and the scale 1."""
    return rng.gamma(rng.poisson(2 * np.sqrt(mean)), np.sqrt(mean) / 2)


def zero_inflated(rng, mean, x):
    return rng.poisson(mean / 0.7) * (rng.random(len(mean)) < 0.7)


def zero_inflated_overdispersed(rng, mean, x):
    return overdispersed(rng, mean / 0.7, x) * (rng.random(len(mean)) < 0.7)


def box_cox(noise):
    return lambda rng, median, x: median * (1 + 0.5 * 0.15 * noise(rng, len(x))) ** 2


def skewed(p):
    """Errors that grow with x, and whose quantile p is zero."""
    return lambda rng, mean, x: (
        mean + (0.2 + 0.3 * x) * (rng.gamma(3, size=len(x)) - stats.gamma.ppf(p, 3))
    )


def grouped(effects, mean_of=np.positive, draw=normal, n_groups=40):
    def sample(rng):
        data = rows(rng, n_groups, between="g")
        x, z, ids = (data[name].to_numpy() for name in ("x", "z", "id"))
        mean = mean_of(sine(x) + effects(rng.normal(0, 0.5, (4, n_groups))[:, ids], x, z))
        return data.assign(y=draw(rng, mean, x), truth=mean)

    return sample


def intercepts(u, x, z):
    return u[0]


def slopes(u, x, z):
    return u[0] + (u[0] + 2 * u[1]) * (x - 0.5) + 2 * u[2] * (z - 0.5)


def own_curves(u, x, z):
    return u[0] + sum(u[k] * np.cos(k * np.pi * x) / k for k in (1, 2, 3))


def serial(mean_of, quantile):
    """x is the time. z and g drift too, and so do the errors, by a Gaussian copula."""

    def sample(rng):
        noise = signal.lfilter([0.8], [1, -0.6], rng.normal(size=(3, N_ROWS + 50)))[:, 50:]
        (z, g, u), x = special.ndtr(noise), np.linspace(0, 1, N_ROWS)
        mean = mean_of(sine(x))
        columns = {"x": x, "z": z, "g": 1.0 * (g > 0.5), "y": quantile(u, mean), "truth": mean}
        return pd.DataFrame(columns)

    return sample


def clustered(n_clusters, mean_of, quantile):
    """z and g belong to the clusters, which have 30% of the errors' variance."""

    def sample(rng):
        data = rows(rng, n_clusters, n_rows=10 * n_clusters, between="zg")
        shared, own = rng.normal(size=(2, len(data)))
        u = special.ndtr(np.sqrt(0.3) * shared[data["id"]] + np.sqrt(0.7) * own)
        mean = mean_of(sine(data["x"].to_numpy()))
        return data.assign(y=quantile(u, mean), truth=mean)

    return sample


def normal_quantile(u, mean):
    return mean + 0.5 * special.ndtri(u)


def binary_quantile(u, mean):
    return 1.0 * (u < mean)


def surveyed(mean_of, quantile):
    """Ten strata of six clusters. Rows with a high y and g = 1 are the likeliest to be taken."""

    def sample(rng):
        data = clustered(60, mean_of, quantile)(rng)
        chance = np.where((data["y"] > data["truth"]) & (data["g"] == 1), 1.0, 0.6)
        data = data.assign(w=1 / chance, stratum=data["id"] // 6)
        return data[rng.random(len(data)) < chance]

    return sample


def ordered_classes(rng):
    data = rows(rng)
    eta, cuts = sine(data["x"]), [-1, 0, 1.5]
    y = pd.cut(eta + rng.logistic(size=N_ROWS), [-np.inf, *cuts, np.inf], labels=list("abcd"))
    return data.assign(y=y, truth=special.expit(cuts[1] - eta) - special.expit(cuts[0] - eta))


def unordered_classes(rng):
    data = rows(rng)
    eta = np.column_stack([0 * data["x"], sine(data["x"]), data["x"] - 0.5])
    y = np.array(list("abc"))[np.argmax(eta + rng.gumbel(size=eta.shape), axis=1)]
    return data.assign(y=y, truth=special.softmax(eta, axis=1)[:, 1])


def lifetimes(rng):
    """The truth is survival to time 0.5."""
    data = rows(rng)
    hazard = np.exp(sine(data["x"]))
    death, end = rng.exponential(1 / hazard), rng.exponential(2, N_ROWS)
    return data.assign(time=np.minimum(death, end), dead=death < end, truth=np.exp(-hazard / 2))


def matched_sets(rng):
    data = rows(rng, n_groups=200, n_rows=800)
    risk = sine(data["x"]) + rng.gumbel(size=len(data))
    return data.assign(y=risk == risk.groupby(data["id"]).transform("max"))


def confounded(rng):
    """A further predictor w goes with x, and has an effect."""
    data = rows(rng)
    w = data["x"] - 0.5 + rng.normal(size=N_ROWS)
    mean = special.expit(sine(data["x"]) + w)
    return data.assign(w=w, y=yes_or_no(rng, mean, None), truth=mean)


# Each of these asks a fit for a table, and gives the truth beside it.


def effect_of_x(curve=sine, **options):
    def ask(fit, data, **band):
        x = data["x"].min() + np.ptp(data["x"]) * GRID
        table = fit.partial_effect("s(x)", x, **band, **options)
        return table, curve(x) - curve(data["x"]).mean()

    return ask


def true_risks(data):
    return special.expit(sine(GRID) + data[["w"]].to_numpy()).mean(axis=0)


def average_risk(fit, data, **band):
    return fit.curve("x", GRID, average=True, **band), true_risks(data)


def predicted(**options):
    def ask(fit, data, **band):
        return fit.predictions(data[SHOWN], **band, **options), data["truth"][SHOWN]

    return ask


def survival(fit, data, **band):
    return fit.survival(data[SHOWN], times=0.5, **band), data["truth"][SHOWN]


def risk_differences(fit, data, **band):
    table = fit.contrast("x", GRID, ref=0.5, average=True, scale="response", **band)
    return table, true_risks(data) - special.expit(data["w"]).mean()


class Scenario(NamedTuple):
    sample: Callable
    options: dict | None = None
    formula: str | list[str] = FORMULA
    curve: Callable = effect_of_x()
    prediction: Callable | None = predicted()
    tested: str = ""
    """What the labels of the tested terms start with."""


def family(name, mean_of, draw, **options):
    return Scenario(independent(mean_of, draw), {"family": name, **options})


SURVEY = sf.Survey(weights="w", clusters="id", strata="stratum")
SHAPE = 's(x, shape="increasing")'
SCENARIOS = {
    "gaussian": family("gaussian", np.positive, normal),
    "binomial": family("binomial", special.expit, yes_or_no),
    "Poisson": family("poisson", counts, lambda rng, mu, x: rng.poisson(mu)),
    "quasi-Poisson": family("quasipoisson", counts, lambda rng, mu, x: 2 * rng.poisson(mu / 2)),
    "gamma": family("gamma", np.exp, lambda rng, mu, x: rng.gamma(2, mu / 2), link="log"),
    "Tweedie": family("tweedie", np.exp, compound_poisson),
    "negative binomial": family("negative_binomial", counts, overdispersed),
    "beta": family("beta", special.expit, lambda rng, mu, x: rng.beta(8 * mu, 8 * (1 - mu))),
    "student t": family(
        "student_t", np.positive, lambda rng, mu, x: mu + rng.standard_t(4, len(x))
    ),
    "inverse gaussian": family(
        "inverse_gaussian", np.exp, lambda rng, mu, x: rng.wald(mu, 4), link="log"
    ),
    "zero-inflated Poisson": family("zero_inflated_poisson", counts, zero_inflated),
    "zero-inflated negative binomial": family(
        "zero_inflated_negative_binomial", counts, zero_inflated_overdispersed
    ),
    "Box-Cox normal": family("box_cox_normal", np.exp, box_cox(lambda rng, n: rng.normal(size=n))),
    "Box-Cox t": family("box_cox_t", np.exp, box_cox(lambda rng, n: rng.standard_t(6, n))),
    "two formulas, mu": Scenario(
        independent(np.positive, spreading), formula=[FORMULA, "sigma ~ s(x)"]
    ),
    "two formulas, sigma": Scenario(
        independent(np.positive, spreading),
        formula=["y ~ s(x)", "sigma ~ s(x) + s(z) + g"],
        curve=effect_of_x(parameter="sigma"),
        prediction=lambda fit, data, **band: (
            fit.predictions(data[SHOWN], parameter="sigma", **band),
            np.exp(sine(data["x"][SHOWN]) - 1),
        ),
        tested="sigma: ",
    ),
    "ordinal": Scenario(
        ordered_classes, {"family": "ordinal"}, prediction=predicted(parameter="b")
    ),
    "multinomial": Scenario(
        unordered_classes,
        {"family": "multinomial"},
        curve=effect_of_x(parameter="b"),
        prediction=predicted(parameter="b"),
        tested="b: ",
    ),
    "quantile 0.5": family(sf.Quantile(0.5), np.positive, skewed(0.5)),
    "quantile 0.9": family(sf.Quantile(0.9), np.positive, skewed(0.9)),
    "Cox": Scenario(lifetimes, formula="Surv(time, dead) ~ s(x) + s(z) + g", prediction=survival),
    "matched sets": Scenario(
        matched_sets, {"family": "binomial"}, f"{FORMULA} + strata(id)", prediction=None
    ),
    "averages": Scenario(
        confounded, {"family": "binomial"}, f"{FORMULA} + w", average_risk, risk_differences
    ),
    "increasing": Scenario(
        independent(np.positive, normal, sigmoid),
        formula=f"y ~ {SHAPE} + s(z) + g",
        curve=effect_of_x(sigmoid),
    ),
    "random intercepts, binomial": Scenario(
        grouped(intercepts, special.expit, yes_or_no),
        {"family": "binomial"},
        f"{FORMULA} + (1 | id)",
    ),
    "random intercepts, binomial, 10 groups": Scenario(
        grouped(intercepts, special.expit, yes_or_no, n_groups=10),
        {"family": "binomial"},
        f"{FORMULA} + (1 | id)",
    ),
    "random slopes": Scenario(grouped(slopes), formula=f"{FORMULA} + (1 + x + z | id)"),
    "random slopes, 10 groups": Scenario(
        grouped(slopes, n_groups=10), formula=f"{FORMULA} + (1 + x + z | id)"
    ),
    "random slopes, 10 groups, g:x + g:z": Scenario(
        grouped(slopes, n_groups=10), formula=f"{FORMULA} + g:x + g:z + (1 + x + z | id)"
    ),
    "factor smooths": Scenario(
        grouped(own_curves), formula=f'{FORMULA} + s(x, id, bs="fs", k=5, m=1)'
    ),
    "AR(1)": Scenario(serial(np.positive, normal_quantile), {"correlation": sf.AR1()}),
    "AR(1), Poisson": Scenario(
        serial(counts, stats.poisson.ppf), {"family": "poisson", "correlation": sf.AR1()}
    ),
    "HC3": Scenario(independent(np.positive, spreading), {"cov_type": "HC3"}),
    "60 clusters": Scenario(clustered(60, np.positive, normal_quantile), {"cluster": "id"}),
    "60 clusters, binomial": Scenario(
        clustered(60, special.expit, binary_quantile), {"family": "binomial", "cluster": "id"}
    ),
    "15 clusters": Scenario(clustered(15, np.positive, normal_quantile), {"cluster": "id"}),
    "15 clusters, binomial": Scenario(
        clustered(15, special.expit, binary_quantile), {"family": "binomial", "cluster": "id"}
    ),
    "survey": Scenario(surveyed(np.positive, normal_quantile), {"survey": SURVEY}),
    "survey, binomial": Scenario(
        surveyed(special.expit, binary_quantile), {"family": "binomial", "survey": SURVEY}
    ),
}


def covered(table, truth):
    truth = np.asarray(truth)
    return (table["conf_low"].to_numpy() <= truth) & (truth <= table["conf_high"].to_numpy())


def fitted(name, number):
    """The fit, its sample, and whether it warned. One that warns counts like any other."""
    scenario = SCENARIOS[name]
    data = scenario.sample(np.random.default_rng([zlib.crc32(name.encode()), number]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", sf.FitWarning)
        fit = sf.gam(scenario.formula, data, **(scenario.options or {}))
    return fit, data, bool(caught)


def outcomes(scenario, fit, data, warned):
    """One sample's part in each column."""

    def pointwise(ask):
        return [
            covered(*ask(fit, data, smoothing_uncertainty=own)).mean() if ask else np.nan
            for own in (None, True)
        ]

    with warnings.catch_warnings(action="ignore"):
        whole = covered(*scenario.curve(fit, data, band="simultaneous")).all()
        bands = [*pointwise(scenario.curve), whole, *pointwise(scenario.prediction)]
        terms = fit.summary().terms
    smooth, factor = (terms.loc[scenario.tested + label] for label in ("s(z)", "g"))
    p_values = [smooth["p_value"], smooth["p_nonlinear"], factor["p_value"]]
    return [*bands, *np.where(np.isnan(p_values), np.nan, np.less(p_values, 0.05)), warned]


def table(names, samples):
    bands = ["Pointwise", "with uncertainty", "Simultaneous", "Predictions", "with uncertainty"]
    yield ["Model"], ["Samples", *bands, "`s(z)`", "Its bend", "`g`", "Warned"]
    for name in names:
        found = [outcomes(SCENARIOS[name], *fitted(name, number)) for number in range(samples)]
        yield [name], [f"{samples:,}", *percentages(found)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", help=f"any of: {'; '.join(SCENARIOS)}")
    parser.add_argument("--samples", type=int, default=400)
    options = parser.parse_args()
    print_table(table(options.scenarios or SCENARIOS, options.samples))
