"""Seeded random GAM problems, each written for splinefit and for mgcv."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

# Our family and link, and R's call.
FAMILIES = [
    ("gaussian", "identity", "gaussian()"),
    ("gaussian", "identity", "gaussian()"),
    ("gaussian", "log", "gaussian('log')"),
    ("binomial", "logit", "binomial()"),
    ("binomial", "logit", "binomial()"),
    ("binomial", "probit", "binomial('probit')"),
    ("binomial", "cloglog", "binomial('cloglog')"),
    ("quasibinomial", "logit", "quasibinomial()"),
    ("poisson", "log", "poisson()"),
    ("poisson", "sqrt", "poisson('sqrt')"),
    ("quasipoisson", "log", "quasipoisson()"),
    ("gamma", "log", "Gamma('log')"),
    ("gamma", "inverse", "Gamma()"),
    ("negative_binomial", "log", "nb()"),
    ("tweedie", "log", "tw()"),
]

# Right-hand sides, with the fewest rows that each is tried on.
TERMS = [
    ("s(x)", 30),
    ('s(x, bs="cr")', 30),
    ('s(x, bs="ps")', 30),
    ('s(x, bs="cc", k=8)', 30),
    ("s(x, k=5) + z", 30),
    ('s(x, bs="cr", k=20) + g', 60),
    ("s(x) + s(z)", 60),
    ('s(x, bs="cr") + ns(z, df=3) + g', 60),
    ('s(x, bs="ps") + s(z, bs="cr") + s(w)', 100),
    ("s(x, by=g, k=6) + g", 100),
    ("s(x, by=w) + s(z)", 100),
    ('s(x) + s(id, bs="re")', 60),
    ("s(x, z)", 100),
    ("te(x, z)", 100),
    ("te(x, z, k=4) + s(w)", 100),
    ("s(x) + s(z) + ti(x, z, k=4)", 150),
]

OTHER_BASES = [
    ('s(x, bs="ts") + s(z, bs="ts")', 60),
    ('s(x, bs="cs") + s(z, bs="cs")', 60),
    ('s(x, bs="cp", k=8)', 30),
    ('s(x, bs="bs", by=g, k=6) + g', 100),
    ("x + s(x, m=c(2, 0))", 30),
    ('s(x, z, bs="ds", m=c(1, 0.5))', 100),
    ('s(x, bs="gp") + s(z)', 60),
    ('s(x, bs="ad", k=15, m=3)', 150),
    ('s(x, z, bs="sos", k=25)', 100),
    ('s(x) + s(id, bs="mrf", xt=list(nb=nb))', 100),
    ('te(x, z, bs=c("ts", "bs"), k=4)', 100),
    ('s(x, bs="ad", k=12, m=3, xt=list(bs="cr"))', 150),
    ('s(x, bs="bs", m=c(3, 2, 1))', 60),
]

OTHER_OPTIONS = [
    ("s(x, sp=0.1) + s(z)", 60),
    ('te(x, z, bs=c("ps", "tp"), m=list(c(2, 1), 2), sp=c(1, -1))', 100),
    ("s(x, by=g, k=6, id=1) + g", 100),
    ("s(x, id=1) + s(z, id=1)", 60),
    ("s(x, pc=1) + s(z)", 60),
    ("te(x, z, w, d=c(2, 1), k=c(8, 3))", 150),
    ('t2(x, z, bs="tp", k=4)', 100),
    ('t2(x, z, g, bs=c("tp", "tp", "re"), k=3, full=TRUE)', 150),
    ('s(x, k=5) + s(x, by=g, k=5, m=1) + s(g, bs="re", k=3)', 100),
    ("rcs(x, 4) + s(z)", 60),
    ("te(x, z, by=g, k=3, id=1) + g", 150),
    ("t2(x, z, k=4)", 100),
    ('s(x, k=5) + s(x, g, bs="fs", k=5)', 100),
    ('s(x, k=5) + s(x, g, bs="fs", k=5, m=1)', 100),
    ('s(x, k=5) + s(x, g, bs="sz", k=5, id=1)', 100),
    ("s(x) + ti(x, z, k=4, mc=c(0, 1))", 150),
    ('te(x, z, bs="ps", np=FALSE)', 100),
]

SHAPES = [
    lambda u: np.sin(2 * np.pi * u),
    lambda u: 2 * u - 1,
    lambda u: 2 * np.exp(-30 * (u - 0.4) ** 2) - 0.6,
    lambda u: 4 * (u - 0.5) ** 2 - 0.3,
    lambda u: np.tanh(8 * (u - 0.6)),
    lambda u: 0 * u,
]

# Each takes a uniform variable to a predictor.
SPREADS = {
    "uniform": lambda u: u,
    "normal": lambda u: 50 + 10 * special.ndtri(u),
    "skewed": lambda u: stats.gamma.ppf(u, 1.5),
    "tied": lambda u: np.round(40 * u),
}


@dataclass(frozen=True)
class Problem:
    seed: int
    formula: str
    data: pd.DataFrame
    options: dict
    r_family: str

    @property
    def neighbours(self):
        """The ids lie in a row."""
        ids = sorted(set(self.data["id"]))
        return {own: ids[max(i - 1, 0) : i] + ids[i + 1 : i + 2] for i, own in enumerate(ids)}

    def __str__(self):
        options = ", ".join(f"{name}={value}" for name, value in self.options.items())
        return f"{self.seed}: {self.formula}, {len(self.data)} rows, {options}"


def problem(seed, right_sides=TERMS, most_rows=5000):
    rng = np.random.default_rng(seed)
    family, link, r_family = FAMILIES[seed % len(FAMILIES)]
    terms, least = right_sides[seed % len(right_sides)]
    n = round(np.exp(rng.uniform(np.log(least), np.log(most_rows))))
    data, signal = predictors(rng, n, terms)
    strength = rng.choice([0.1, 0.5, 1.0])
    data["y"], data["weight"] = _response(rng, family, link, strength * signal)
    has_shape = family in ("negative_binomial", "tweedie")
    method = str(rng.choice(["REML", "ML", "REML" if has_shape else "GCV"], p=[0.7, 0.15, 0.15]))
    options = {"family": family, "link": link, "method": method, "select": bool(rng.random() < 0.1)}
    return Problem(seed, f"y ~ {terms}", data, options, r_family)


def predictors(rng, n, terms):
    correlation = rng.choice([0.0, 0.5, 0.85])
    normal = np.sqrt(correlation) * rng.normal(size=n)
    x, z, w = special.ndtr(normal + np.sqrt(1 - correlation) * rng.normal(size=(3, n)))
    spreads = rng.choice(list(SPREADS), size=3)
    if "s(x, z" in terms or "d=c(2" in terms:  # a thin plate's variables share their units
        spreads[1] = spreads[0]
    data = pd.DataFrame(
        {name: SPREADS[how](u) for name, how, u in zip("xzw", spreads, (x, z, w), strict=True)}
    )
    if '"sos"' in terms:
        data["x"], data["z"] = 160 * x - 80, 360 * z - 180
    g, groups = rng.integers(3, size=n), rng.integers(min(n // 4, 120), size=n)
    data["g"], data["id"] = np.array(["a", "b", "c"])[g], [f"id{i:03}" for i in groups]
    first, second, third = (SHAPES[i] for i in rng.integers(len(SHAPES), size=3))
    parts = {
        "x": first(x),
        "z": second(z) / 2,
        "w": third(w) / 2,
        "x, z": 2 * (x - 0.5) * np.sin(3 * z),
        "g": 0.3 * (g - 1),
        "id": rng.normal(0, 0.5, size=n)[groups],
    }
    return data, sum(part for name, part in parts.items() if name in terms)


def _response(rng, family, link, signal):
    """The response and the prior weights."""
    n = len(signal)
    weights = np.ones(n)
    if "binomial" in family and family != "negative_binomial":
        is_rare = n >= 500 and rng.random() < 0.4
        p = special.expit(2 * signal - 3.5 * is_rare)
        if family == "quasibinomial":
            weights, p = rng.integers(2, 20, size=n), rng.beta(10 * p, 10 * (1 - p))
        return rng.binomial(weights.astype(int), p) / weights, weights
    mean = np.exp(signal + rng.choice([0.0, 2.0]))
    if family == "gaussian":
        weights = rng.choice([0.5, 1.0, 3.0], size=n) if rng.random() < 0.3 else weights
        noise = rng.normal(size=n) / np.sqrt(weights)
        return (signal + noise / 2 if link == "identity" else abs(mean + 1 + noise / 2)), weights
    if family == "poisson":
        return rng.poisson(mean + 3 * (link == "sqrt")), weights
    if family == "gamma":
        return rng.gamma(4, (mean + 2 * (link == "inverse")) / 4), weights
    if family == "tweedie":
        return rng.gamma(1.5 * rng.poisson(1.5 * mean**0.6), mean**0.4 / 2.25), weights
    return rng.poisson(mean * rng.gamma(3, 1 / 3, size=n)), weights
