"""A small fit of each kind of term, family and smoother, and the values that it gives."""

from contextlib import suppress
from dataclasses import dataclass
from unittest import mock
from unittest.mock import patch

import numpy as np
import pandas as pd

import splinefit as sf


class InverseGaussian(sf.Family):
    name = "inverse gaussian"
    links = ("log",)

    def variance(self, mu):
        return mu**3

    def unit_deviance(self, y, mu):
        return (y - mu) ** 2 / (y * mu**2)


class Logistic(sf.Likelihood):
    name = "logistic"
    parameters = {"mu": "identity", "sigma": "log"}  # noqa: RUF012

    def log_density(self, y, mu, sigma):
        return -2 * np.log(2 * np.cosh((y - mu) / sigma / 2)) - np.log(sigma)


@dataclass(frozen=True, kw_only=True)
class Clumped(sf.NegativeBinomial):
    name = "clumped"


def damped(x, rate=1.0):
    return np.exp(-rate * x)


CONTEXT = {"damped": damped, "inverse gaussian": InverseGaussian(), "logistic": Logistic()}
CONTEXT |= {"clumped": Clumped(), "side": lambda x: np.where(x > 2, "right", "left")}


@patch("splinefit.designs.grouping.ELIMINATED_FROM", 2)
def crossed(data):
    """Held as a large model would be, though it is small."""
    return sf.gam("y ~ x + (1 + z | code) + (1 | g)", data)


@patch("splinefit.linalg.CrossedBordered.is_worth_keeping_sparse", True)
def sparse(data):
    """And factorised as a larger one still."""
    return crossed(data)


def table(n=48, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.permutation(n) % 16 / 16, rng.permutation(n) % 12 / 12
    mean = np.exp(np.sin(5 * x) + z)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "t": np.arange(n),
            "day": pd.Timestamp("2021-03-20", tz="Europe/Paris") + pd.to_timedelta(x * 32, "D"),
            "g": np.resize(["b", "a", "<c>"], n),
            "code": np.resize([2003, 2004, 2**60, 2**60 + 1], n),
            "flag": rng.random(n) < 0.5,
            "w": rng.integers(1, 4, n),
            **{f"p{j}": rng.integers(0, 5, n) for j in range(1, 7)},
            "y": np.log(mean) + rng.normal(0, 0.3, n),
            "count": rng.poisson(mean * rng.gamma(2, 1, n)),
            "size": mean * rng.gamma(8, 1 / 8, n),
            "won": np.where(rng.random(n) < mean / (1 + mean), "yes", "no"),
        }
    )


def gam(formula, **options):
    return lambda data: sf.gam(formula, data, **options)


def with_index(make):
    """Every kind of index at once, and a row that is dropped."""

    def fit(data):
        n = len(data)
        levels = [
            pd.date_range("2020-01-01", periods=n, tz="Asia/Tokyo"),
            pd.period_range("2020-01", periods=n, freq="M"),
            pd.cut(data.x, 2),
            data.g,
        ]
        return make(data.assign(y=data.y.mask(data.t == 30)).set_index(levels))

    return fit


def interpolated_loess(data):
    """The form that a loess of very many points takes."""
    with mock.patch("splinefit.smoothers.loess.vertices.MAX_EXACT_POINTS", 10):
        return sf.loess("y ~ x + t", data)


FITS = {
    "parametric": gam("y ~ poly(x, 2) + bs(z, df=4) + C(g, contr.sum) + flag + C(code) + w:g"),
    "expressions": gam("log(size) ~ ns(day, df=3) + cut(z, 3) + scale(t) + I(g %in% c('a', 'b'))"),
    "spellings": gam(
        "y ~ poly(x, z, degree=2) + paste(g, flag) + round(t / 20, 1) + factor(w / 10)"
    ),
    "smooths": gam("y ~ s(x, k=5) + s(z, bs='cr', k=4) + s(t, bs='ps', k=5)", select=True),
    "given_df": gam("y ~ s(x, 3) + s(z, bs='cc', k=4, period=1)", weights="w", method="GCV"),
    "by": gam("y ~ g + s(x, by=g, k=3) + s(z, by=w, k=3)", method="ML"),
    "differences": gam("y ~ g + s(x, k=3) + s(x, by=ordered(g), k=3) + s(flag:g, bs='re')"),
    "surface": gam("y ~ s(p1, p2, k=6) + s(x, k=4)"),
    "kernels": gam("y ~ s(x, bs='gp', k=4) + s(p1, p2, bs='sos', k=4) + te(z, t, bs='cs', k=3)"),
    "areas": gam("y ~ s(flag, bs='mrf', xt=nb)", context={"nb": {True: [False], False: [True]}}),
    "tensor": gam("y ~ te(x, z, k=3) + ti(t, p1, k=3)"),
    "shared_id": gam("y ~ s(x, k=4, id=1, pc=0.5) + s(z, id=1) + rcs(t, 3)"),
    "random": gam("y ~ x + s(code, bs='re') + s(g, z, bs='re')"),
    "many_groups": lambda _: sf.gam("y ~ x + s(t, bs='re')", table(200).eval("t = t // 2")),
    "correlated": gam("y ~ x + (1 + z | code) + (1 | g:flag)"),
    "merged": lambda _: sf.gam("y ~ (x || t) + s(z, k=4)", table(200).eval("t = t // 2")),
    "crossed": crossed,
    "many_slopes": lambda _: sf.gam("y ~ x + (x | t)", table(200).eval("t = t // 4")),
    "factor_smooth": gam("y ~ x + s(x, g, bs='fs', k=4)"),
    "nested": gam("y ~ x * flag + g + (1 | paste(g, w))"),
    "shaped": gam("y ~ s(x, k=6, shape=['increasing', 'concave'])"),
    "sum_to_zero": gam("y ~ x + s(g, x, bs='sz', k=3)"),
    "location_scale": gam(["y ~ s(x, k=5)", "sigma ~ z"]),
    "clusters_with_rows": gam("y ~ ns(x, 3) + g", cluster="t %/% 2"),
    "labels": gam("y ~ x", labels={"x": "Dose (µg)"}),
    "survey": gam("y ~ s(x, k=4)", survey=sf.Survey(weights="w", clusters="t", strata="flag")),
    "ar1": gam("y ~ s(x, k=4)", correlation=sf.AR1(by="g")),
    "ar1_with_rows": lambda data: sf.gam(
        "y ~ z", data.drop_duplicates(["g", "day"]), correlation=sf.AR1(time="day", by="g", rho=0.4)
    ),
    "lags": gam("y ~ lags(z, 0:2, time=t) + te(cbind(p1, p2, p3), 0:2, k=3)"),
    "given_sp": gam("y ~ g + s(cbind(p1, p2), by=g, k=3, id=1) + lsp(x, 0.5)", sp=[0.1]),
    "lags_with_rows": gam("y ~ lags(z, 0:2, by=g)"),
    "signal": gam("y ~ x + signal(p1, p6, k=4)"),
    "local": gam("y ~ lo(x, span=0.7) + z"),
    "stepwise": lambda data: sf.gam("y ~ ns(x, df=3) + z + p1", data).step(),
    "binomial": gam("won ~ x", family="binomial", link="cloglog"),
    "quasibinomial": gam("cbind(count, w) ~ x", family="quasibinomial"),
    "poisson": gam("count ~ x + offset(log(w))", family="poisson"),
    "quasipoisson": gam("count ~ x", family="quasipoisson", link="sqrt"),
    "gamma": gam("size ~ x", family="gamma"),
    "negative_binomial": gam("count ~ x", family="negative_binomial"),
    "tweedie": gam("size ~ x", family="tweedie"),
    "inverse_gaussian": gam("size ~ x", family="inverse_gaussian"),
    "beta": gam("I(size / (1 + size)) ~ x", family="beta"),
    "student_t": gam("size ~ x", family="student_t"),
    "ordinal": gam("cut(y, 3) ~ s(x, k=4)", family="ordinal"),
    "multinomial": gam("g ~ s(x, k=4)", family="multinomial"),
    "cox": gam("Surv(size, flag) ~ s(x, k=4) + strata(g)", family=sf.Cox(ties="breslow")),
    "cox_clusters": gam("Surv(count, flag) ~ x + count:z", cluster="t %/% 2"),
    "matched_sets": gam("won ~ x + strata(t %/% 4)", family="binomial"),
    "quantile": gam("size ~ x", family=sf.Quantile(0.7)),
    "quasi": gam("size ~ x", family=sf.Quasi("log", "mu^2")),
    "own_density": gam("y ~ x", family=Logistic()),
    "t_with_sigma": gam(["y ~ x", "~ z"], family="student_t"),
    "box_cox_normal": gam("size ~ x", family="box_cox_normal"),
    "box_cox_t": gam("size ~ x", family="box_cox_t"),
    "inflated_poisson": gam(["count ~ x", "~ z"], family="zero_inflated_poisson"),
    "inflated_negative_binomial": gam("count ~ x", family="zero_inflated_negative_binomial"),
    "own_code": gam("size ~ damped(x, rate=2)", family=InverseGaussian(), context=CONTEXT),
    "smooth_spline": lambda data: sf.smooth_spline("count ~ x", data, family="poisson"),
    "loess": lambda data: sf.loess("y ~ x", data, span="GCV"),
    "interpolated_loess": interpolated_loess,
    "wavelet": lambda data: sf.wavelet_smooth("y ~ t", data, wavelet="haar"),
    "gam_with_rows": with_index(gam("y ~ s(x, k=4) + g + flag")),
    "loess_with_rows": lambda data: sf.loess("y ~ x + z", data, robust=True),
}


def with_matrix(data):
    return {name: column.to_numpy() for name, column in data.items()} | {
        "P": data[["p1", "p2", "p3"]].to_numpy()
    }


def with_named_index(data):
    levels = [pd.Index(data.t / 2, name="half"), pd.Index(data.g, dtype="string", name="g")]
    return sf.gam("y ~ lags(code, 0:2, k=3) + C(paste(code > 2003))", data.set_index(levels))


OF_SHARES = "sqrt cbrt square exp expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh"
OF_SHARES += " asinh atanh lgamma pnorm plogis qnorm qlogis log"
OF_ANY = "abs sign floor ceiling trunc round np.round as.integer as.numeric"
EVERY_FUNCTION = (
    f"y ~ I({' + '.join(f'{name}(x / 2 + 0.1)' for name in OF_SHARES.split())})"
    f" + I({' + '.join(f'{name}(t / 4 - 3)' for name in OF_ANY.split())})"
    " + I(acosh(w) * atan2(x, w) + t^2 %% 7 + t %/% 5 + pmin(x, z) - pmax(x, z) + np.clip(t, 3, 9))"
    " + ifelse(!(x < z | x <= 0.2) & t != 4 | t == 7 | is.na(x) | as.logical(p1), 1, 0)"
    " + I(as.Date(day) >= '2021-04-01') + interaction(flag, w > 1) + as.numeric(factor(g))"
    " + paste0(as.character(p2 > 2), '!') + relevel(as.factor(g == 'a'), 2):z"
    " + as.numeric(as.character(p3)) + side(p4)"
)
FURTHER_FITS = {
    "functions": gam(EVERY_FUNCTION, context=CONTEXT),
    "sparse": sparse,
    "more_bases": gam(
        "y ~ s(x, bs='bs', k=5) + s(z, bs='cp', k=4, period=1) + s(t, bs='ad', k=8, m=2)"
        " + s(p1, p2, bs='ds', k=5) + piecewise(p3, 2, degree=1) + truncated_power(p4, 2, 1)"
    ),
    "t2": gam("y ~ t2(x, z, k=3) + ti(t, g, bs=c('cr', 're'), k=3)"),
    "matrix_with_rows": lambda data: sf.gam("y ~ x + s(P, k=3) + C(code)", with_matrix(data)),
    "named_index_with_rows": with_named_index,
    "sandwich": gam("count ~ s(x, k=4)", family="poisson", cov_type="HC3"),
    "working_ar1": gam("count ~ x", family="poisson", correlation=sf.AR1(time="t")),
    "late_entry_with_rows": gam("Surv(x, size + 1, flag) ~ z + (1 | g)", weights="w"),
    "absorbed": gam("Surv(size, flag) ~ x + w + strata(w)"),
    "gamma_with_phi": gam(["size ~ x", "~ z + (1 | g)"], family="gamma", link="log"),
    "inverse_gaussian_with_phi": gam(["size ~ x", "~ z"], family="inverse_gaussian", link="log"),
    "tweedie_with_phi": gam(["I(size * count) ~ x", "~ z"], family="tweedie"),
    "beta_with_phi": gam(["I(size / (1 + size)) ~ x", "~ z"], family="beta", link="probit"),
    "counts_with_theta": gam(["count ~ x", "~ z"], family="negative_binomial"),
    "own_shape": gam("count ~ x", family=Clumped()),
    "gaussian_spline": lambda data: sf.smooth_spline("y ~ day", data),
}
"""These complete the samples of a format. The other tests of saving do without them."""


def answers_of(fit, new, *, rows):
    """`values_of`, and those that use the rest of a file. What a model refuses is left out."""
    new = with_matrix(new) if "s(P" in str(fit.formula) else new
    found = values_of(fit, new, rows=rows)
    if not isinstance(fit, sf.Fit):
        return found
    questions = {
        "statistics": lambda: [fit.llf, fit.null_deviance, fit.df_resid],
        "bse": lambda: fit.bse,
        "lam": lambda: fit.lam,
        "population": lambda: fit.predict(new, scale="link", random_effects=False),
        "curve": lambda: fit.curve("x", [0.2, 0.7], scale="link")[["estimate", "std_error"]],
        "quantiles": lambda: fit.quantiles(new, 0.8, weights=1).select_dtypes("number"),
        "group_effects": lambda: fit.group_effects()[:4][["estimate", "std_error"]],
        "variances": lambda: fit.summary().random_effects["estimate"],
        "rho": lambda: fit.correlation and [fit.correlation.rho, *fit.correlation.conf_int()],
    }
    for name in ("sigma", "phi", "theta", "zero", "nu", "tau"):
        questions[name] = lambda name=name: fit.predictions(new, parameter=name).iloc[:, :2]
    for name, ask in questions.items():
        with suppress(sf.SplinefitError):
            if (answer := ask()) is not None and np.size(answer):
                found[name] = np.asarray(answer, float).ravel().tolist()
    return found


def values_of(fit, new, *, rows):
    """What a file promises, as lists of numbers."""
    found = {"predict": fit.predict(new), "scale": [fit.scale], "nobs": [fit.nobs]}
    if not isinstance(fit, sf.WaveletFit):
        found["std_error"] = fit.predictions(new)["std_error"]
    if isinstance(fit, sf.Fit):
        found |= {"params": fit.params, "edf": fit.edf, "deviance": [fit.deviance]}
    if isinstance(getattr(fit, "family", None), sf.Cox):
        curves = fit.survival(new, [1, 2])
        found |= {"survival": curves["estimate"], "survival_error": curves["std_error"]}
    if isinstance(fit, sf.Fit) and hasattr(fit.family, "classes"):
        found["predict"] = fit.probabilities(new).to_numpy().ravel()
    if rows:
        found["residuals"] = fit.residuals()
    return {name: np.asarray(values, float).tolist() for name, values in found.items()}
