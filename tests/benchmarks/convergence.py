"""Fit seeded random problems in awkward units, and count the fits that fail.

    python tests/benchmarks/convergence.py [FAMILY ...] [--problems 200] [--rscript PATH]
                                           [--keep FOLDER] [--seconds 10]

With --rscript, each fit is compared with mgcv's. Where the two part, mgcv is run at our smoothing
parameters, so that its own criterion judges the two optima.
"""

import argparse
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from caps import capped
from differential import AGREEMENT, Mgcv, distance, penalty_sizes
from problems import TERMS, Problem, predictors
from scipy import special, stats

import splinefit as sf

MOST_ROWS = 600
CLEARLY_WORSE = 0.1
"""In units of log likelihood."""


class Row(NamedTuple):
    family: object
    links: list
    """Each is drawn equally often. None is the default."""
    response: Callable
    """From a generator, the link, and a signal of about unit size for each formula."""
    r_family: str | None = None
    """mgcv's call, with {link} for the link, if it has this model."""
    further: tuple = ()
    """The right-hand sides of any formulas after the first, in x and z."""


def in_any_unit(rng, y, *, shifted=False):
    return 10.0 ** rng.choice([-6, 0, 0, 6]) * (y + shifted * rng.choice([0, 0, 1e6]))


def beta(rng, link, signal):
    mean, phi = special.expit(1.5 * signal + rng.choice([-3, 0, 1])), rng.choice([2, 10, 100, 1e4])
    return np.clip(rng.beta(phi * mean, phi * (1 - mean)), 1e-12, 1 - 1e-12)


def student_t(rng, link, signal):
    noise = rng.choice([0.003, 0.1, 0.5]) * rng.standard_t(
        rng.choice([1.5, 3, 6, 1e3]), len(signal)
    )
    if link == "log":
        return in_any_unit(rng, np.exp(signal + 2) + noise)
    return in_any_unit(rng, signal + noise, shifted=True)


def inverse_gaussian(rng, link, signal):
    mean = np.exp(signal) if link == "log" else 2 + np.tanh(signal)
    return in_any_unit(rng, rng.wald(mean, rng.choice([2, 20, 500])))


def positive(rng, link, signal):
    shape = rng.choice([1, 5, 100])
    return in_any_unit(rng, rng.gamma(shape, np.exp(signal) / shape))


def clumped(rng, link, signal):
    theta, mean = rng.choice([0.3, 3, 1e6]), np.exp(signal) * rng.choice([1, 10, 1000])
    return rng.poisson(rng.gamma(theta, mean / theta))


def claims(rng, link, signal):
    shape, rate = rng.choice([0.3, 1, 5]), np.exp(signal / 2) * rng.choice([0.5, 3, 30])
    return in_any_unit(rng, rng.gamma(shape * rng.poisson(rate), np.exp(signal / 2)))


def skewed(rng, link, signal):
    noise = rng.gamma(rng.choice([1, 3, 30]), size=len(signal)) * np.exp(signal / 2)
    return in_any_unit(rng, signal + rng.choice([0.01, 0.3, 1]) * noise / noise.std(), shifted=True)


def ordered_classes(rng, link, signal):
    """Up to 8, of very unequal sizes."""
    latent = rng.choice([1, 2, 6]) * signal + rng.logistic(size=len(signal))
    shares = rng.dirichlet(np.full(rng.integers(3, 9), 2.0))
    classes = np.searchsorted(np.quantile(latent, np.cumsum(shares)[:-1]), latent)
    return 1 + np.unique(classes, return_inverse=True)[1]


def unordered_classes(rng, link, *signals):
    eta = rng.choice([1, 2, 4]) * np.array([0 * signals[0], *signals])
    eta += rng.normal(0, 0.7, (len(eta), 1)) - eta.mean(axis=1, keepdims=True)
    classes = (eta + rng.gumbel(size=eta.shape)).argmax(axis=0)
    classes[: len(eta)] = np.arange(len(eta))  # each formula needs a class
    return classes


def normal_with_sigma(rng, link, signal, spread):
    noise = rng.choice([0.003, 0.1, 0.5]) * np.exp(spread) * rng.normal(size=len(signal))
    return in_any_unit(rng, signal + noise, shifted=True)


def t_with_sigma(rng, link, signal, spread):
    noise = np.exp(spread) * rng.standard_t(rng.choice([3, 6, 1e3]), len(signal))
    return in_any_unit(rng, signal + rng.choice([0.003, 0.1, 0.5]) * noise, shifted=True)


def gumbel(rng, link, signal, spread):
    noise = rng.choice([0.003, 0.1, 0.5]) * np.exp(spread) * rng.gumbel(size=len(signal))
    return in_any_unit(rng, signal + noise, shifted=True)


def gamma_with_phi(rng, link, signal, spread):
    shape = rng.choice([1, 5, 100]) * np.exp(-spread)
    return in_any_unit(rng, rng.gamma(shape, np.exp(signal) / shape))


def wald_with_phi(rng, link, signal, spread):
    return in_any_unit(rng, rng.wald(np.exp(signal), rng.choice([2, 20, 500]) * np.exp(-spread)))


def tweedie_with_phi(rng, link, signal, spread):
    mean, power = np.exp(signal), rng.uniform(1.2, 1.8)
    rate = mean ** (2 - power) / (rng.choice([0.3, 1, 2]) * np.exp(spread) * (2 - power))
    shape = (2 - power) / (power - 1)
    return in_any_unit(rng, rng.gamma(shape * rng.poisson(rate), mean / (shape * rate)))


def beta_with_phi(rng, link, signal, spread):
    mean = special.expit(1.5 * signal + rng.choice([-3, 0, 1]))
    phi = rng.choice([3, 10, 100, 1e4]) * np.exp(spread)
    return np.clip(rng.beta(phi * mean, phi * (1 - mean)), 1e-12, 1 - 1e-12)


def counts_with_theta(rng, link, signal, spread):
    theta = rng.choice([0.7, 3, 20]) * np.exp(spread)
    return rng.poisson(rng.gamma(theta, rng.choice([2, 10, 1e3]) * np.exp(signal) / theta))


def inflated(thetas):
    def response(rng, link, signal, zeros):
        theta = rng.choice(thetas)
        counts = rng.poisson(rng.gamma(theta, rng.choice([2, 10, 1e3]) * np.exp(signal) / theta))
        is_zero = rng.random(len(signal)) < special.expit(zeros + rng.choice([-3, -1, 0.5]))
        return counts * ~is_zero

    return response


def box_cox(taus):
    def response(rng, link, signal, spread):
        sigma, nu = rng.choice([0.02, 0.1, 0.2]) * np.exp(spread / 2), rng.choice([-1, 0.1, 1])
        tau, edge = rng.choice(taus), 1 / (sigma * abs(nu))
        z = np.sign(nu) * special.stdtrit(tau, rng.uniform(special.stdtr(tau, -edge), 1))
        return in_any_unit(rng, np.exp(signal / 2) * (1 + nu * sigma * z) ** (1 / nu))

    return response


class Gumbel(sf.Likelihood):
    name = "gumbel"
    parameters = {"mu": "identity", "sigma": "log"}  # noqa: RUF012

    def log_density(self, y, mu, sigma):
        return stats.gumbel_r.logpdf(y, mu, sigma)


SMOOTH = ("s(x, k=6)",)

FAMILIES = {
    "gaussian+sigma": Row("gaussian", ["identity"], normal_with_sigma, "gaulss(b=0)", SMOOTH),
    "gamma+phi": Row(
        "gamma", ["log"], gamma_with_phi, "gammals(list('identity', 'identity'))", SMOOTH
    ),
    "inverse_gaussian+phi": Row("inverse_gaussian", ["log"], wald_with_phi, None, SMOOTH),
    "tweedie+phi": Row("tweedie", ["log"], tweedie_with_phi, None, SMOOTH),
    "negative_binomial+theta": Row("negative_binomial", ["log"], counts_with_theta, None, SMOOTH),
    "beta+phi": Row("beta", ["logit"], beta_with_phi, None, SMOOTH),
    "student_t+sigma": Row("student_t", ["identity"], t_with_sigma, None, SMOOTH),
    "zero_inflated_poisson": Row("zero_inflated_poisson", ["log"], inflated([1e9]), None, SMOOTH),
    "zero_inflated_negative_binomial": Row(
        "zero_inflated_negative_binomial", ["log"], inflated([1, 4, 30]), None, SMOOTH
    ),
    "box_cox_normal": Row("box_cox_normal", ["log"], box_cox([1e9]), None, SMOOTH),
    "box_cox_t": Row("box_cox_t", ["log"], box_cox([4, 10, 1e3]), None, SMOOTH),
    "own": Row(Gumbel(), ["identity"], gumbel, "gumbls(list('identity', 'identity'))", SMOOTH),
    "ordinal": Row("ordinal", [None], ordered_classes, "ocat(R=max(data$y))"),
    "multinomial": Row(
        "multinomial", [None], unordered_classes, "multinom(K=3)", ("s(x) + z", "s(x, k=5)")
    ),
    "beta": Row(
        "beta", ["logit", "logit", "probit", "cloglog"], beta, "betar(link='{link}', eps=1e-13)"
    ),
    "student_t": Row(
        "student_t", ["identity"] * 3 + ["log"], student_t, "scat(link='{link}', min.df=2)"
    ),
    "inverse_gaussian": Row(
        "inverse_gaussian",
        ["1/mu^2", "log", "inverse"],
        inverse_gaussian,
        "inverse.gaussian('{link}')",
    ),
    "quasi": Row("quasi(variance=mu^2)", ["log"], positive, "quasi('{link}', 'mu^2')"),
    "negative_binomial": Row("negative_binomial", ["log"], clumped, "nb(link='{link}')"),
    "tweedie": Row("tweedie", ["log"], claims, "tw(link='{link}')"),
    "median": Row(sf.Quantile(0.5), [None], skewed),
    "quantile": Row(sf.Quantile(0.95), [None], skewed),
}


def problem(seed, row):
    rng = np.random.default_rng(seed)
    terms, least = TERMS[seed % len(TERMS)]
    n = round(np.exp(rng.uniform(np.log(max(least, 100)), np.log(MOST_ROWS))))
    data, signal = predictors(rng, n, terms)
    further = [np.sin(rng.uniform(1, 6) * data["x"].rank(pct=True).to_numpy()) for _ in row.further]
    link, strength = row.links[rng.integers(len(row.links))], rng.choice([0.1, 0.5, 1.0])
    data["y"] = row.response(rng, link, *(strength * own for own in (signal, *further)))
    data[["x", "z"]] *= 10.0 ** rng.choice([-4, 0, 5])
    data["weight"] = 1.0
    formula = [f"y ~ {terms}", *(f"~ {own}" for own in row.further)]
    options = {"link": link, "method": "REML", "select": False}
    r_family = row.r_family and row.r_family.format(link=link)
    return Problem(seed, formula if row.further else formula[0], data, options, r_family)


def plain_units(one):
    """The origin and unit of the response for mgcv, whose fits of a spread need ordinary ones."""
    y = one.data["y"]
    if isinstance(one.formula, str) or one.options["link"] is None:
        return 0, 1
    return (y.mean(), y.std()) if one.options["link"] == "identity" else (0, y.mean())


def for_mgcv(one):
    origin, unit = plain_units(one)
    return replace(one, data=one.data.assign(y=(one.data["y"] - origin) / unit))


def against_mgcv(one, fit, theirs, mgcv):
    """A verdict, and the details if the fit may be at fault."""
    if "error" in theirs:
        return "converged, and mgcv failed", ""
    ours = fit.predictions(one.data, scale="link")["estimate"].to_numpy()
    (origin, unit), lam = plain_units(one), np.array(fit.lam)
    if one.options["link"] == "identity":
        ours = (ours - origin) / unit
        lam[:-1] *= unit**2  # the last is the spread's
    else:
        ours = ours - np.log(unit)
    first = {
        name: np.asarray(theirs[name][: len(ours)], float) for name in ("estimate", "std_error")
    }
    if (gap := distance(ours, first)) <= AGREEMENT:
        return "converged, and agrees with mgcv", ""
    again = mgcv.refit(for_mgcv(one), sp=list(lam * penalty_sizes(fit) / theirs["sizes"]))
    if "error" in again:
        return "converged, and mgcv failed", ""
    _, own = fit._model.statistics.criterion
    # At the same smoothing the t may have other coefficients, and mgcv's value is then not ours.
    judged = own if fit._model.likelihood.has_several_maxima else again["criterion"]
    if judged < theirs["criterion"] + CLEARLY_WORSE:
        return "converged, at a criterion as good as mgcv's or better", ""
    criteria = f"{again['criterion']:.3f} (our own {own:.3f}) against {theirs['criterion']:.3f}"
    return "converged, at a worse criterion", f"{gap:.2f} se apart, criterion {criteria}"


def study(row, seeds, mgcv, most_seconds):
    problems, verdicts, seconds = [problem(seed, row) for seed in seeds], Counter(), 0.0
    is_compared = mgcv and row.r_family
    answers = mgcv.fit(map(for_mgcv, problems)) if is_compared else [None] * len(problems)
    for one, theirs in zip(problems, answers, strict=True):
        started = time.process_time()
        try:
            with capped(most_seconds):
                fit = sf.gam(one.formula, one.data, family=row.family, **one.options)
        except TimeoutError as error:
            verdict, details, seconds = "stopped", error, seconds + most_seconds
        except Exception as error:
            verdict = "refused" if isinstance(error, sf.SplinefitError) else "crashed"
            details = repr(error)
        else:
            seconds += time.process_time() - started
            if not fit.converged:
                verdict, details = "said that it did not converge", fit.notes[-1]
            elif theirs is None:
                verdict, details = "converged", ""
            else:
                verdict, details = against_mgcv(one, fit, theirs, mgcv)
        verdicts[verdict] += 1
        if details:
            print(f"{one}\n    {verdict}: {details}", flush=True)
    return verdicts, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"out of {', '.join(FAMILIES)}")
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rscript", help="compare with mgcv, which this program runs")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep mgcv's answers")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU for one fit; 0 is any")
    options = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", sf.FitWarning)
    seeds = range(options.first_seed, options.first_seed + options.problems)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.families or FAMILIES:
            mgcv = options.rscript and Mgcv(options.rscript, (options.keep or Path(scratch)) / name)
            verdicts, seconds = study(FAMILIES[name], seeds, mgcv, options.seconds)
            print(f"{name}, {seconds:.0f} s of CPU")
            for verdict, count in verdicts.most_common():
                print(f"{count:4} {verdict}", flush=True)


if __name__ == "__main__":
    main()
