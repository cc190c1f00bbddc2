"""Every kind of model, through every method of a fit."""

import functools
import inspect

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::splinefit.FitWarning")

RING = {site: [(site - 1) % 11, (site + 1) % 11] for site in range(11)}


class Logistic(sf.Likelihood):
    name = "logistic"
    parameters = {"mu": "identity", "sigma": "log"}  # noqa: RUF012

    def log_density(self, y, mu, sigma):
        z = (y - mu) / sigma
        return -z - 2 * np.logaddexp(0, -z) - np.log(sigma)

    def cdf(self, y, mu, sigma):
        return (1 + np.tanh((y - mu) / (2 * sigma))) / 2

    def mean(self, mu, sigma):
        return mu


# The formula, the options, and the methods that refuse the model by name.
MODELS = {
    "differences": ("y ~ g + s(x, k=5) + s(x, k=5, by=ordered(g))", {}, ()),
    "smooth": ("y ~ s(x, k=6) + g", {}, ()),
    "rcs": ("y ~ rcs(x, 4) * g", {}, ()),
    "sp and pc": ("y ~ s(x, k=6, sp=0.1, pc=0.5) + g", {}, ()),
    "shared id": ("y ~ s(x, k=5, by=g, id=1) + s(w, id=1) + g", {}, ()),
    "space by time": ("y ~ te(x, w, time, d=c(2, 1), k=c(5, 3)) + g", {}, ()),
    "t2": ("y ~ t2(x, w, k=3) + g", {}, ()),
    "random t2": ('y ~ s(x) + g + t2(x, w, site, bs=c("cr", "tp", "re"), k=3, full=TRUE)', {}, ()),
    "counts": ("count ~ s(x, k=6) + g", {"family": "negative_binomial"}, ()),
    "beta": ("I(1 / (1 + exp(-y))) ~ s(x, k=6) + g + (1 | site)", {"family": "beta"}, ()),
    "student t": ("y ~ s(x, k=6) + g", {"family": "student_t", "cluster": "id"}, ()),
    "quantile": (
        "y ~ s(x, k=6) + g",
        {"family": sf.Quantile(0.8)},
        ("plot_centiles", "centiles", "predictions", "quantiles", "simulate", "step"),
    ),
    "inverse gaussian": ("exp(y / 4) ~ s(x, k=6) + g", {"family": "inverse_gaussian"}, ()),
    "ordinal": ("grade ~ s(x, k=6) + g + (1 | id)", {"family": "ordinal"}, ("smoother",)),
    "multinomial": (
        "grade ~ s(x, k=5) + g",
        {"family": "multinomial", "cluster": "id", "weights": "time + 1"},
        ("smoother", "quantiles", "centiles", "plot_centiles"),
    ),
    "lags": ("y ~ g + te(lags(x, 0:2, time=time, by=id), k=3)", {}, ()),
    "lags by level": ("y ~ g + s(lags(x, 0:2, time=time, by=id), by=g, k=4)", {"sp": [1, -1]}, ()),
    "local": ("y ~ lo(x) + g", {}, ("smoother",)),
    "location-scale": (["y ~ s(x, k=6) + g", "sigma ~ s(x, k=4)"], {}, ("smoother",)),
    "zero-inflated": (
        ["I(count * (w < 1.7)) ~ s(x, k=5) + g", "zero ~ x + (1 | site)"],
        {"family": "zero_inflated_poisson"},
        ("smoother",),
    ),
    "Box-Cox": (["exp(y) ~ x + g", "~ x"], {"family": "box_cox_normal"}, ("smoother",)),
    "Box-Cox t": (["exp(y) ~ x + g", "~ x", "~ g"], {"family": "box_cox_t"}, ("smoother",)),
    "zero-inflated negative binomial": (
        ["I(count * (w < 1.7)) ~ x + g", "zero ~ x", "theta ~ g"],
        {"family": "zero_inflated_negative_binomial"},
        ("smoother",),
    ),
    "quasi": (
        "exp(y) ~ s(x, k=5) + g",
        {"family": sf.Quasi("log", "mu^2")},
        ("plot_centiles", "centiles", "predictions", "quantiles", "simulate", "step"),
    ),
    "dispersion": (["exp(y) ~ x + g", "phi ~ x"], {"family": "gamma"}, ("smoother",)),
    "own likelihood": (["y ~ s(x, k=5) + g", "~ x"], {"family": Logistic()}, ("smoother",)),
    "correlated slopes": ("y ~ s(x, k=6) + g + (1 + x | id)", {}, ()),
    "nested": ("count ~ s(x, k=6) + g + (1 | site/g)", {"family": "poisson"}, ()),
    "crossed": (
        "y ~ s(x, k=6) + g + (1 + x | id) + (1 + x | factor(id %% 10 + 10 * time))",
        {},
        (),
    ),
    "factor smooth": ('y ~ s(x, k=6) + g + s(x, id, bs="fs", k=4, m=1)', {}, ()),
    "random tensor": ('y ~ s(x, k=6) + g + ti(x, site, bs=c("cr", "re"), k=4)', {}, ()),
    "shrinkage": ('y ~ te(x, w, bs="cs", k=4) + g', {}, ()),
    "adaptive": ('y ~ s(x, bs="ad", k=10, m=3) + g', {}, ()),
    "kriging": ('y ~ s(x, bs="gp", k=6, by=g) + g', {}, ()),
    "sphere": ('y ~ s(I(90 * x), I(90 * w), bs="sos", k=12) + g', {}, ()),
    "areas": ('y ~ s(x, k=6) + g + s(site, bs="mrf", xt=nb)', {"context": {"nb": RING}}, ()),
    "shape": ('y ~ s(x, k=6, shape="increasing") + g', {}, ("smoother",)),
    "shape and lo": ('y ~ s(x, k=6, shape="concave") + lo(w) + g', {}, ("smoother",)),
    "sum to zero": ('y ~ s(x, k=6) + g + s(factor(time), x, bs="sz", k=4)', {}, ()),
    "cox": (
        "Surv(exp(-y), w < 1.7) ~ s(x, k=6) + g + strata(time) + (1 | site)",
        {},
        ("smoother",),
    ),
    "matched sets": (
        "y > 0.5 ~ s(x, k=6) + g + strata(site)",
        {"family": "binomial"},
        ("smoother",),
    ),
    "clusters": ("y ~ s(x, k=6) + g", {"cluster": "id"}, ()),
    "HC3": ("count ~ s(x, k=6) + g", {"family": "poisson", "cov_type": "HC3"}, ()),
    "survey": (
        "y > 0 ~ s(x, k=6) + g",
        {"family": "binomial", "survey": sf.Survey(weights="w", clusters="id", strata="site")},
        (),
    ),
    "AR(1)": (
        "y ~ s(x, k=6) + g + (1 | id)",
        {"correlation": sf.AR1(time="time", by="id")},
        ("smoother",),
    ),
    "working AR(1)": (
        "count ~ s(x, k=6) + g",
        {"family": "poisson", "correlation": sf.AR1(by="id")},
        ("smoother", "step"),
    ),
}
IN_SETS = ("cox", "matched sets")
"""They have no distribution of a row, and need all the rows in memory."""


@functools.cache
def data():
    rng, n = np.random.default_rng(0), 300
    x, ids = rng.uniform(size=n), np.arange(n) // 5
    eta = np.sin(4 * x) + rng.normal(0, 0.4, 60)[ids] + rng.normal(0, 0.4, 60)[ids] * x
    return pd.DataFrame({"x": x, "id": ids, "site": ids // 6, "time": np.arange(n) % 5}).assign(
        g=rng.choice(["a", "b"], n),
        w=rng.uniform(1, 2, n),
        y=eta + rng.normal(0, 0.2 + x / 3),
        count=rng.poisson(np.exp(1 + eta)),
        grade=pd.cut(
            2 * eta + rng.logistic(size=n), [-99, 0, 2, 99], labels=["low", "mid", "high"]
        ),
    )


@functools.cache
def fitted(name):
    formula, options, _ = MODELS[name]
    return sf.gam(formula, data(), **options)


def arguments(folder):
    """For the methods that need some."""
    rows = data()[:20]
    return {
        **{name: ((rows,), {}) for name in ("predict", "probabilities", "score")},
        **{name: (("x",), {}) for name in ("curve", "contrast", "slopes", "peak")},
        **{name: (("g",), {}) for name in ("partial_effect", "partial_residuals")},
        "predictions": ((rows,), {"interval": "prediction", "band": "simultaneous"}),
        **{name: ((rows,), {}) for name in ("quantiles", "centiles")},
        "plot_centiles": (("x",), {}),
        "simulate": ((rows,), {"size": 5, "coefficient_uncertainty": True}),
        "validate": ((), {"resamples": 1}),
        "crossing": (("x", 0.01), {"ref": 0.1, "scale": "link"}),
        "subgroups": (("x",), {"by": "g"}),
        "draws": ((rows,), {"size": 5}),
        "difference": (("x",), {"by": "g"}),
        "report": ((folder / "report.md",), {}),
        "save": ((folder / "fit.splinefit",), {}),
    }


@pytest.mark.parametrize("name", MODELS)
def test_every_method_answers_or_refuses_by_name(name, tmp_path, monkeypatch):
    # A report's figures are still drawn, but not arranged or ruled, which takes most of the time.
    monkeypatch.setattr("matplotlib.axis.Axis.draw", lambda *_: None)
    monkeypatch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)
    fit, refusing, needed = fitted(name), MODELS[name][2], arguments(tmp_path)
    assert fit.converged
    if not name.startswith("lags"):
        refusing = (*refusing, "lag_effect", "cumulative_effect")
    if fit.link != "log" or fit._model.likelihood.couples_rows or fit._model.likelihood.predicted:
        refusing = (*refusing, "rating_table")
    if name != "cox":
        refusing = (*refusing, "survival")
    if name in IN_SETS:
        needed["predictions"][1].pop("interval")
        refusing = (*refusing, "calibration", "quantiles", "simulate", "centiles", "plot_centiles")
    if not (hasattr(fit.family, "classes") or fit.family.takes_trials):
        refusing = (*refusing, "probabilities")
    for method in (member for member in dir(sf.Fit) if not member.startswith("_")):
        if not inspect.isfunction(getattr(sf.Fit, method)):
            assert getattr(fit, method) is not None or method == "correlation"
            continue
        positional, options = needed.get(method, ((), {}))
        if method in (*refusing, "path"):
            with pytest.raises(sf.SplinefitError):
                getattr(fit, method)(*positional, **options)
            continue
        answer = getattr(fit, method)(*positional, **options)
        if isinstance(answer, pd.DataFrame):
            if method == "effects":  # an interaction's row is only a test
                answer = answer[answer["contrast"] != ""]
            if method == "crossing":  # a flat or falling curve has none
                assert answer["direction"].all()
                continue
            if name.startswith("lags") and method in ("augment", "predictions"):
                answer = answer[data().time[: len(answer)] >= 2]  # the others have no past
            numbers = answer.filter(["estimate", "std_error", "pred_low", "rmse", "aic", "edf"])
            numbers = numbers.select_dtypes(exclude="category")
            if np.isnan(fit.llf):
                numbers = numbers.drop(columns="aic", errors="ignore")
            assert len(answer) or method == "group_effects"
            assert np.isfinite(numbers).all(axis=None), method
    plt.close("all")


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in IN_SETS and "quantiles" not in MODELS[name][2]]
)
def test_simulated_responses_follow_the_quantiles_in_old_and_new_groups(name):
    fit, rows = fitted(name), data()[:20]
    for random_effects in (True, False):
        upper = fit.quantiles(rows, 0.8, random_effects=random_effects).dropna()
        drawn = fit.simulate(rows, size=600, random_effects=random_effects).loc[upper.index]
        if hasattr(fit.family, "classes"):
            codes = {label: code for code, label in enumerate(fit.family.classes)}
            upper, drawn = upper.map(codes.get), drawn.map(codes.get)
        gaps = drawn.to_numpy() - upper.to_numpy()
        assert np.mean(gaps < 0) - 0.035 < 0.8 < np.mean(gaps <= 0) + 0.035


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_same_answers(name, reloaded):
    fit, reloaded = fitted(name), functools.partial(reloaded, context={"logistic": Logistic()})
    loaded = reloaded(fit)
    assert str(loaded.summary()) == str(fit.summary())
    has_no_interval = name in IN_SETS or "predictions" in MODELS[name][2]
    for options in ({"interval": "prediction"}, {"band": "simultaneous"})[has_no_interval:]:
        ours, theirs = (own.predictions(data(), **options) for own in (loaded, fit))
        assert_frame_equal(ours, theirs, rtol=1e-7, atol=0)
    assert_allclose(reloaded(fit, rows=True).refit().params, fit.params, atol=1e-8)


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in ("local", "shape and lo", *IN_SETS)]
)
def test_a_dask_frame_gives_the_same_fit(name):
    import dask.dataframe as dd

    formula, options, _ = MODELS[name]
    fit = sf.gam(formula, dd.from_pandas(data(), npartitions=3), **options)
    ours, theirs = (own.predictions(data()) for own in (fit, fitted(name)))
    assert_frame_equal(ours, theirs, rtol=1e-7, atol=1e-5)
