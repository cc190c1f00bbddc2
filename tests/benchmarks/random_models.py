"""Small random models from all the terms, families, dependence and options together."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd

import splinefit as sf


class Gumbel(sf.Likelihood):
    name = "gumbel"
    parameters = {"mu": "identity", "sigma": "log"}  # noqa: RUF012

    def log_density(self, y, mu, sigma):
        z = (y - mu) / sigma
        return -z - np.exp(-z) - np.log(sigma)

    def cdf(self, y, mu, sigma):
        return np.exp(-np.exp((mu - y) / sigma))

    def mean(self, mu, sigma):
        return mu + np.euler_gamma * sigma


class Cubic(sf.Family):
    name = "cubic"
    links = ("log",)

    def variance(self, mu):
        return mu**3

    def unit_deviance(self, y, mu):
        return (y - mu) ** 2 / (y * mu**2)


# The response, the family, its other links, and the parameters that can have a formula.
FAMILIES = [
    ("y", "gaussian", (), ("sigma",)),
    ("y", "gaussian", (), ()),
    ("y", "student_t", (), ("sigma",)),
    ("y", sf.Quantile(0.7), (), ()),
    ("y", Gumbel(), (), ("sigma",)),
    ("size", "gaussian", ("log", "inverse"), ("sigma",)),
    ("size", "student_t", ("log", "inverse"), ("sigma",)),
    ("size", "gamma", ("log", "identity"), ("phi",)),
    ("size", "inverse_gaussian", ("log", "log", "inverse", "identity"), ("phi",)),
    ("size", "box_cox_normal", ("log",), ("sigma", "nu")),
    ("size", "box_cox_t", ("log",), ("sigma", "nu", "tau")),
    ("size", sf.Quasi("log", "mu^2"), (), ()),
    ("size", Cubic(), (), ()),
    ("I(count * size)", "tweedie", ("sqrt", "identity", "inverse"), ("phi",)),
    ("I(count * size)", sf.Tweedie(power=1.5), (), ("phi",)),
    ("share", "beta", ("probit", "cloglog", "cauchit"), ("phi",)),
    ("share", "quasibinomial", ("probit",), ()),
    ("count", "poisson", ("sqrt", "identity"), ()),
    ("count", "quasipoisson", (), ()),
    ("count", "negative_binomial", ("sqrt", "identity"), ("theta",)),
    ("count", sf.NegativeBinomial(theta=3), (), ()),
    ("I(count * dead)", "zero_inflated_poisson", (), ("zero",)),
    ("I(count * dead)", "zero_inflated_negative_binomial", (), ("zero", "theta")),
    ("case", "binomial", ("probit", "cloglog", "cauchit", "log"), ()),
    ("case", "binomial", (), ()),
    ("cbind(count, 3)", "binomial", ("probit",), ()),
    ("grade", "ordinal", (), ()),
    ("grade", "multinomial", (), ()),
    ("Surv(days, dead)", "cox", (), ()),
    ("Surv(days, dead)", "cox", (), ()),
    ("Surv(days / 3, days, dead)", sf.Cox(ties="breslow"), (), ()),
]
OF_X = [
    *(f's(x, k=5, bs="{name}")' for name in "tp cr ts cs ps bs gp ds ss cc cp".split()),  # noqa: SIM905
    *("x", "ns(x, 3)", "rcs(x, 4)", "poly(x, 2)", "x * g", "s(x, 3)", "lo(x)", "x + s(x, k=5)"),
    *("bs(x, 4) * g", "pol(x, 2)", "lsp(x, 0.45)", "piecewise(x, 0.45, degree=2)", "lo(x, w)"),
    *("truncated_power(x, 0.45)", "poly(x, w, degree=2)", "scale(x) + I(x^2)", "0 + s(x, k=5)"),
    *("s(x, k=4, by=g)", "s(x, k=4, by=g, id=1)", "s(x, k=4) + s(x, k=4, by=ordered(g))"),
    *('s(x, k=5, shape="increasing")', 's(x, k=5, shape="concave", by=g)', "s(x, k=5, fx=TRUE)"),
    *('s(x, k=5, shape=c("increasing", "concave"))', 's(x, k=5, shape="decreasing")'),
    *(
        "s(x, k=5, sp=0.1, pc=0.5)",
        's(x, bs="ad", k=9, m=3)',
        "s(x, k=4, by=w)",
        "s(x, k=5, lam=1)",
    ),
    *("te(x, w, k=3)", "t2(x, w, k=3)", "s(x, w, k=8)", "s(x, k=4) + ti(x, w, k=3)"),
    *("te(x, w, day, d=c(2, 1), k=c(5, 3))", 's(x, w, k=8, bs="gp")', "te(x, w, k=3, by=g)"),
    *('s(x, k=4) + s(g, x, bs="sz", k=4)', 's(I(80 * x), I(90 * w), bs="sos", k=8)'),
    "s(x, k=4, by=g:factor(visit > 2))",
]
OTHERS = [
    *("w", "s(w, k=4)", "cut(w, 3)", "s(day, k=4)", "offset(log(w))", "factor(visit)", "g:w"),
    *("qcut(w, 3)", "C(visit, contr.sum)", "cbind(w, visit)", 's(w, k=5, shape="convex")'),
    *('s(w, bs="cc", k=5, period=c(1, 2))', 's(site, bs="mrf", xt=ring)'),
    *("s(lags(w, 0:2, time=visit, by=id), k=3)", "lags(w, 0:2, time=visit, by=id, k=3)"),
    *("te(lags(w, 0:2, time=visit, by=id), k=3)", "s(cbind(v0, v1), k=4)"),
    *("signal(v0, v3, k=3)", "s(0:3, by=cbind(v0, v1, v2, v3), k=3)"),
]
OF_TIME = ["s(days, by=w, k=3)", "w:log(days)", "s(days, by=g, k=3)"]
GROUPS = [
    *("(1 | site)", "(1 | id)", "(1 + x | site)", "(1 + x || site)", "(1 | site/g)"),
    *("(1 + x | id)", "(1 | id) + (1 | visit)", "(0 + x | site)", "(0 + g | site)"),
    *("(1 | pair)", "(1 | id/pair)", "(1 | pair) + (1 | other)", 's(site, bs="re")'),
    *('s(x, site, bs="fs", k=4, m=1)', 's(x, id, bs="fs", k=3)', 's(site, x, bs="re")'),
    *('ti(x, site, bs=c("cr", "re"), k=3)', 't2(x, site, bs=c("cr", "re"), k=3, full=TRUE)'),
]
OF_PARAMETERS = [
    *("1", "w", "x + g", "x * g", "s(x, k=4) + g", "s(w, k=4) + x + g", "x + g + (1 | site)"),
    *("x + g + offset(log(w))", 's(x, k=4, shape="increasing") + g', "te(x, w, k=3) + g"),
]
DEPENDENCE = [
    *({"cov_type": f"HC{number}"} for number in range(4)),
    *({"cluster": name} for name in ("id", "id", "site")),
    {"cluster": "id", "cov_type": "HC3"},
    {"survey": sf.Survey(weights="weight", clusters="id", strata="site")},
    {"survey": sf.Survey(weights="weight * (visit > 0)", clusters="id")},
    {"survey": sf.Survey(weights="weight")},
    {"correlation": sf.AR1(time="visit", by="id")},
    {"correlation": sf.AR1(time="visit", by="id", rho=0.3)},
    {"correlation": sf.AR1(time="hour")},
    {"correlation": sf.AR1(time="hour"), "cluster": "id"},
]
OPTIONS = [
    *({"method": name} for name in ("ML", "ML", "GCV")),
    *({"weights": name} for name in ("weight", "weight", "weight * (visit > 0)")),
    {"select": True},
    {"gamma": 1.4},
    {"labels": {"x": "<script>$x_{ 5% | y$", "g": "<script>$g^^$"}},
]
OWN_CODE = {"gumbel": Gumbel(), "cubic": Cubic()}
CONTEXT = {"ring": {site: [(site - 1) % 10, (site + 1) % 10] for site in range(10)}}
LEVELS = ["a", "b|<script>$\\no_{ 5%$"]


def table(seed, n=250, tail_df=100):
    rng, ids = np.random.default_rng(seed), np.arange(n) // 5
    sites = np.arange(n) * 10 // n
    x, w, second = rng.uniform(size=n), rng.uniform(1, 2, n), rng.integers(2, size=n)
    eta = np.sin(2.5 * x) + 0.4 * second + 0.3 * w + rng.normal(0, 0.3, n)[ids] - 1
    eta += rng.normal(0, 0.3, n)[sites]
    y = eta + (0.3 + x / 4) * rng.standard_t(tail_df, n)
    grades = [f"{name}|<script>$^^$" for name in ("low", "mid", "high")]
    return pd.DataFrame({"x": x, "w": w, "id": ids, "site": sites, "y": y}).assign(
        visit=np.arange(n) % 5,
        ward=np.arange(n) % 7,
        pair=2 * ids + (np.arange(n) % 5 > 2),
        other=rng.permutation(n) // 2,
        hour=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n) + ids, "h"),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D"),
        g=np.take(LEVELS, second),
        weight=rng.integers(1, 4, n),
        size=np.exp(1 + y / 3),
        share=1 / (1 + np.exp(-y)),
        count=rng.poisson(np.exp(1 + eta) * rng.gamma(5, 1 / 5, n)),
        case=eta + rng.logistic(size=n) > 0,
        grade=pd.cut(eta + rng.logistic(size=n), [-99, -0.5, 1, 99], labels=grades),
        days=np.ceil(50 * rng.exponential(np.exp(-eta))),
        dead=(rng.uniform(size=n) < 0.7).astype(int),
        **{f"v{number}": rng.normal(size=n) for number in range(4)},
    )


def untidy(data, rng):
    """The same table as it might come: shuffled, with gaps, other dtypes and a repeated index."""
    data = data.sample(frac=1, random_state=rng.randrange(1000)).convert_dtypes()
    for row, name in enumerate(["x", "w", "g", "y", "size", "count", "grade", "dead", "id"]):
        data.loc[data.index[-1 - row], name] = None
    return data.set_axis(np.arange(len(data))[::-1] // 2)


@dataclass
class Problem:
    formulas: list[str]
    options: dict
    parameters: list[str]
    data: pd.DataFrame

    def fit(self, data):
        formula = self.formulas if self.parameters else self.formulas[0]
        return sf.gam(formula, data, context=CONTEXT, **self.options)

    def __str__(self):
        kind = "untidy" if self.data.index.has_duplicates else "tidy"
        return f"{self.formulas} {self.options} {kind}"


def problem(seed):
    """Combinations that have no meaning are drawn too, but less often."""
    rng = random.Random(seed)
    response, family, links, parameters = rng.choice(FAMILIES)
    terms = [rng.choice(OF_X)]
    terms += ["g"] * ('"sz"' not in terms[0])  # that term has the levels' own intercepts
    terms += [rng.choice(OTHERS)] * (rng.random() < 0.45)
    terms += [rng.choice(GROUPS)] * (has_groups := rng.random() < 0.4)
    terms += ["strata(ward)"] * (response.startswith(("Surv", "case")) and rng.random() < 0.4)
    terms += [rng.choice(OF_TIME)] * (response.startswith("Surv") and rng.random() < 0.25)
    parameters = [name for name in parameters if rng.random() < 0.45]
    formulas = [f"{response} ~ {' + '.join(terms)}"]
    formulas += [f"{name} ~ {rng.choice(OF_PARAMETERS)}" for name in parameters]
    options = {"family": family}
    for choices, share in (
        ([{"link": link} for link in links], 0.5),
        (DEPENDENCE, 0.15 if has_groups or parameters else 0.5),
        (OPTIONS, 0.35),
        (OPTIONS, 0.2),
        ([{"knots": {"x": [0, 0.2, 0.5, 0.7, 1]}}, {"sp": [0.5]}], 0.15 * ("k=5" in terms[0])),
    ):
        if choices and rng.random() < share:
            options |= rng.choice(choices)
    data = table(seed, rng.choice([100, 250]), rng.choice([3, 100]))
    return Problem(formulas, options, parameters, untidy(data, rng) if rng.random() < 0.3 else data)
