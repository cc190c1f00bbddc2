import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import splinefit as sf
from splinefit.fitting.backfitting import local_scoring as backfitting
from splinefit.inference.estimates import term_estimates
from splinefit.prediction.predictions import new_frame
from splinefit.smoothers.loess import vertices


def simulated(n=150, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n)
    z = (x - 0.5) ** 2 * 3 + rng.normal(0, 0.25, n)  # a curve of x, so that the terms interfere
    data = pd.DataFrame({"x": x, "z": z, "u": rng.uniform(size=n), "w": rng.uniform(0.3, 3, n)})
    data["g"] = np.arange(n) % 110
    data["f"] = rng.choice(["a", "b"], n)
    data["y"] = np.sin(6 * x) + z + rng.normal(0, 0.4, n)
    data["count"] = rng.poisson(np.exp(1 + np.sin(6 * x)) * rng.gamma(5, 0.2, n))
    return data


def remainder_matrix(x, at, weights, span, degree):
    """From the definition: loess at `at`, less the polynomial trend of its fit, centred."""

    def loess(places):
        rows = []
        for place in places:
            distance = np.abs(x - place)
            radius = np.sort(distance)[int(len(x) * span + 1e-5) - 1]
            root = np.sqrt(weights * np.maximum(1 - (distance / radius) ** 3, 0) ** 3)
            local = np.vander(x - place, degree + 1) * root[:, None]
            rows.append(np.linalg.pinv(local)[-1] * root)
        return np.array(rows)

    S, N, root = loess(x), np.vander(x, degree + 1), np.sqrt(weights)
    trend = np.linalg.pinv(N * root[:, None]) * root @ S
    fitted = S - N @ trend
    mean = fitted.mean(axis=0)
    return fitted - mean, loess(at) - np.vander(at, degree + 1) @ trend - mean


def exact_answer(formula, data, new, terms, lams):
    """Solve all the backfitting equations at once. A penalty acts as noisy prior observations."""
    design, w, n = sf.design(formula, data), data.w.to_numpy(), len(data)
    X, X_new = design.matrix(data).to_numpy(), design.matrix(new).to_numpy()
    penalty = linalg.block_diag(*(
        lams[label] * block.penalties[0] if block.penalties else np.zeros((len(block.columns),) * 2)
        for label, block in design.blocks.items()
    ))  # fmt: skip
    pairs = [
        remainder_matrix(data[v].to_numpy(), new[v].to_numpy(), w, *rest) for v, *rest in terms
    ]
    p, count = X.shape[1], len(terms)
    everything = np.hstack([X, *[np.eye(n)] * count])
    others = [np.hstack([X, *(np.eye(n) * (k != j) for k in range(count))]) for j in range(count)]
    left = np.vstack(
        [X.T * w @ everything, *(S @ rest for (S, _), rest in zip(pairs, others, strict=True))]
    )
    left += linalg.block_diag(penalty, np.eye(n * count))
    right = np.vstack([X.T * w, *(S for S, _ in pairs)])
    solution = np.linalg.solve(left, np.hstack([right, np.eye(len(left), p) @ np.sqrt(penalty)]))
    at_new = X_new @ solution[:p]
    for (_, S_new), rest in zip(pairs, others, strict=True):
        at_new += S_new @ (np.eye(n, n + p) - rest @ solution)
    sd = np.concatenate([1 / np.sqrt(w), np.ones(p)])
    return at_new[:, :n] @ data.y.to_numpy(), at_new * sd, solution[:p] * sd


@pytest.mark.parametrize(
    ("formula", "terms", "n", "tolerance"),
    [
        ("y ~ lo(x)", [("x", 0.5, 1)], 150, 0.002),
        ("y ~ z + f + lo(x, span=0.3)", [("x", 0.3, 1)], 150, 0.002),
        ("y ~ lo(x, degree=2) + lo(z, span=0.4)", [("x", 0.5, 2), ("z", 0.4, 1)], 150, 0.002),
        ("y ~ lo(x) + s(z) + s(g, bs='re', lam=5)", [("x", 0.5, 1)], 150, 0.002),
        ("y ~ lo(x, span=0.3) + lo(z)", [("x", 0.3, 1), ("z", 0.5, 1)], 600, 0.02),  # by cells
    ],
)
def test_estimates_and_their_covariance_are_those_of_the_linear_smoother(
    formula, terms, n, tolerance
):
    data = simulated(n)
    new = data.head(20).assign(x=np.linspace(data.x.min(), data.x.max(), 20))
    fit = sf.gam(formula, data, weights="w")
    values, root, coefficients_root = exact_answer(formula, data, new, terms, fit.lam)
    errors = np.sqrt(fit.scale) * np.linalg.norm(root, axis=1)
    found = fit.predictions(new)
    assert np.abs((found.estimate - values) / errors).max() < 1e-3
    assert_allclose(found.std_error, errors, rtol=tolerance)
    assert_allclose(
        fit.bse, np.sqrt(fit.scale) * np.linalg.norm(coefficients_root, axis=1), rtol=tolerance
    )
    # Differences, slopes and simultaneous bands rest on the covariance between rows.
    design = fit._model.design
    joint = term_estimates(fit._model, design.all_terms, new_frame(design, new, design.variables))
    steps = np.diff(np.eye(20), axis=0)
    expected = np.sqrt(fit.scale) * np.linalg.norm(steps @ root, axis=1)
    assert_allclose(joint.combined(steps).std_errors(), expected, rtol=2 * tolerance)


@pytest.mark.parametrize(
    ("case", "formula", "options"),
    [
        ("gaussian", "mpg ~ year + lo(weight) + lo(horsepower, span=0.7, degree=2)", {}),
        (
            "gamma",
            "mpg ~ year + lo(weight) + lo(horsepower, span=0.7, degree=2)",
            {"family": "gamma", "link": "log"},
        ),
        (
            "binomial",
            "I(origin == 1) ~ year + lo(mpg, acceleration, span=0.8)",
            {"family": "binomial"},
        ),
    ],
)
def test_local_scoring_equals_r_with_direct_loess(r_values, auto, case, formula, options):
    r = r_values("backfitting")
    fit, expected = sf.gam(formula, auto, **options), r["exact"][case]
    assert fit.converged
    assert_allclose(fit.predict(auto.iloc[r["rows"]], scale="link"), expected["link"], rtol=1e-5)
    assert_allclose([fit.deviance, fit.edf.sum()], [expected["deviance"], expected["edf"]], 1e-6)
    assert_allclose(fit.df_resid, len(auto) - expected["edf"])


@pytest.mark.parametrize("case", range(2))
def test_fits_are_near_those_of_rs_interpolating_lo(r_values, case):
    r = r_values("backfitting")
    expected = r["lo"][case]
    data = sf.datasets.load(expected["data"])
    fit = sf.gam(expected["formula"], data, family=expected["family"])
    found = fit.predictions(data.iloc[r["rows"]], scale="link")
    assert np.abs((found.estimate - expected["link"]) / found.std_error).max() < 0.5
    assert_allclose(fit.deviance, expected["deviance"], rtol=0.005)
    assert_allclose(fit.aic, expected["aic"], atol=1)


def nonparametric_parts(fit):
    return [term.fitted for term in fit._model.design.terms if not term.has_basis]


def test_the_statistic_for_nonlinearity_is_near_rs(r_values, auto):
    expected = r_values("backfitting")["lo"][0]
    fit = sf.gam(expected["formula"], auto)
    chi_squares = [own.nonlinear.deviance / fit.scale for own in nonparametric_parts(fit)]
    assert_allclose(chi_squares, np.multiply(expected["statistic"], expected["df"]), rtol=0.05)


def test_the_rises_are_those_of_fitting_the_smaller_models():
    data = simulated()
    fit = sf.gam("y ~ z + lo(x, degree=2)", data, weights="w")
    (remainder,) = nonparametric_parts(fit)
    for rise, smaller in ((remainder.nonlinear, "y ~ z + x"), (remainder.whole, "y ~ z")):
        assert_allclose(rise.deviance, sf.gam(smaller, data, weights="w").deviance - fit.deviance)


def test_the_df_of_a_rise_are_its_mean_under_the_null():
    # A quadratic form's mean for white noise is its sum over the unit vectors.
    data = simulated(30)
    fits = [sf.gam("y ~ lo(x)", data.assign(y=unit)) for unit in np.eye(30)]
    remainders = [nonparametric_parts(fit)[0] for fit in fits]
    for rises in ([own.nonlinear for own in remainders], [own.whole for own in remainders]):
        assert_allclose(rises[0].df, sum(own.deviance for own in rises), rtol=1e-3)


def test_leverage_of_one_term_is_the_response_of_a_fitted_value_to_its_own_row():
    data = simulated(60)
    fit = sf.gam("y ~ lo(x, u)", data, weights="w")
    for row in (0, 17, 42):
        moved = sf.gam("y ~ lo(x, u)", data.assign(y=data.y + (data.index == row)), weights="w")
        assert_allclose(fit.leverage[row], (moved.fittedvalues - fit.fittedvalues)[row], rtol=1e-6)
    both = sf.gam("y ~ lo(x) + lo(u) + s(z)", data, weights="w")
    assert_allclose(both.leverage.sum(), both.edf.sum())


def test_partial_effects_are_centred_and_add_up_to_the_fit():
    data = simulated()
    fit = sf.gam("y ~ lo(x, degree=2) + lo(z, u)", data, weights="w")
    effects = [fit.partial_effect(term, at=data).estimate for term in ("x", "lo(z, u)")]
    assert_allclose([effect.mean() for effect in effects], 0, atol=1e-10)
    assert_allclose(fit.params["Intercept"] + sum(effects), fit.fittedvalues, atol=1e-10)
    assert_allclose(fit.partial_residuals("x"), effects[0] + fit.residuals("working"), atol=1e-10)
    assert_allclose(data.w @ fit.residuals("response") ** 2, fit.deviance)
    assert np.isfinite(fit.partial_effect("lo(z, u)").std_error).all()


def test_a_prediction_does_not_depend_on_the_other_rows():
    data = simulated(2000)
    fit = sf.gam("y ~ lo(x) + z", data)
    new = data.head(50).assign(x=lambda rows: rows.x.mask(rows.index == 3))
    together = fit.predictions(new)
    assert together.loc[3].isna().all()
    assert_allclose(fit.predictions(new.loc[[7]]), together.loc[[7]], rtol=1e-8)
    assert_allclose(fit.predictions(new.assign(x=new.x + 1e-12)), together, atol=1e-8)
    with pytest.warns(sf.FitWarning, match="Beyond the training range"):
        assert np.isfinite(fit.predictions({"x": [1.5], "z": [0.0]})).all(axis=None)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_smoothing_and_shape_are_those_chosen_beside_the_final_curve(family):
    data, others = simulated(300), "f + s(z, by=f) + offset(log(w))"
    fit = sf.gam(f"count ~ lo(x) + {others}", data, family=family)
    data["curve"] = fit.partial_effect("x", at=data).estimate
    held = sf.gam(f"count ~ x + {others} + offset(curve)", data, family=family)
    assert fit.converged
    assert_allclose(held.fittedvalues, fit.fittedvalues, rtol=1e-3)


def test_uncertain_smoothness_elsewhere_widens_the_errors_only_a_little():
    data = simulated()
    fit = sf.gam("y ~ lo(x) + s(z)", data)
    ratio = fit.predictions(data, smoothing_uncertainty=True).std_error
    ratio /= fit.predictions(data).std_error
    assert ratio.min() > 1 - 1e-9
    assert ratio.median() < 1.1


def test_the_null_deviance_has_the_offset_but_not_the_curve():
    data = simulated()
    fit = sf.gam("count ~ lo(x) + offset(log(w))", data, family="poisson")
    null = sf.gam("count ~ offset(log(w))", data, family="poisson")
    assert_allclose(fit.null_deviance, null.deviance)


@pytest.mark.parametrize(
    "formula",
    ["I(y * 1e-6) ~ lo(x) + lo(z)", "I(y + 1e9) ~ lo(x) + lo(z)", "y ~ lo(z) + lo(1e9 + 1e7 * x)"],
)
def test_units_and_order_do_not_matter(formula):
    data = simulated()
    plain, other = sf.gam("y ~ lo(x) + lo(z)", data), sf.gam(formula, data.iloc[::-1])
    assert other.converged
    standardised = [fit.residuals().sort_index() / fit.scale**0.5 for fit in (plain, other)]
    assert_allclose(*standardised, atol=1e-4)


def test_rows_of_no_weight_have_no_influence():
    data = simulated().assign(w=lambda rows: rows.w * (rows.index % 5 > 0))
    fit = sf.gam("y ~ lo(x) + z", data, weights="w")
    spoilt = sf.gam("y ~ lo(x) + z", data.assign(y=data.y.where(data.w > 0, 99)), weights="w")
    assert_allclose(fit.fittedvalues, spoilt.fittedvalues)
    assert fit.nobs == 120
    assert (fit.leverage[data.w == 0] == 0).all()


def test_polynomials_of_its_degree_are_fitted_exactly():
    data = simulated()
    fit = sf.gam("I(x^2 + 2 * z) ~ lo(x, degree=2) + lo(z)", data)
    assert fit.converged
    assert_allclose(fit.residuals(), 0, atol=1e-10)


def test_a_repeated_polynomial_changes_nothing():
    data = simulated()
    alone, both = (sf.gam(f"y ~ {more}lo(x, degree=2)", data) for more in ("", "x + I(x^2) + "))
    assert_allclose(both.predictions(data), alone.predictions(data), atol=1e-8)
    assert_allclose(both.df_resid, alone.df_resid)
    assert any("aliased" in line for line in both.notes)


def test_a_small_span_on_few_values_gives_their_means(wage):
    fit = sf.gam("wage ~ lo(year, span=0.05)", wage)
    means = sf.gam("wage ~ C(year)", wage)
    assert_allclose(fit.predictions(wage.head(30)), means.predictions(wage.head(30)))
    assert np.isfinite(fit.predictions({"year": [2004.3, 2004.5]})).all(axis=None)
    with pytest.warns(sf.FitWarning, match="another term repeats a curve"):
        sf.gam("wage ~ lo(year, span=0.05) + C(year)", wage)


def test_a_stretch_without_events_is_named_and_stays_finite():
    data = simulated(300).assign(event=lambda rows: (rows.x > 0.5) & (rows.u > 0.5))
    with pytest.warns(sf.FitWarning, match=r"Separation: lo\(x\)"):
        fit = sf.gam("event ~ lo(x, span=0.2)", data, family="binomial")
    assert fit.fittedvalues[data.x < 0.2].max() < 1e-4
    assert abs(fit.fittedvalues[data.x > 0.6].mean() - data.event[data.x > 0.6].mean()) < 0.03


def test_the_record_of_convergence(monkeypatch):
    data = simulated()
    fit = sf.gam("count ~ lo(x) + lo(z)", data, family="poisson")
    record = fit.convergence()
    assert list(record) == ["round", "cycles", "deviance", "change"]
    assert record.change.iloc[-1] < 1e-5 < 1 < record.change.iloc[0]
    assert_allclose(record.deviance.iloc[-1], fit.deviance)
    plain = sf.gam("y ~ s(x)", data)
    assert plain.convergence().deviance.tolist() == [plain.deviance]

    monkeypatch.setattr(backfitting, "_MOST_ITERATIONS", 2)
    with pytest.warns(sf.FitWarning, match="backfitting had not settled"):
        cut_short = sf.gam("count ~ lo(x) + lo(z)", data, family="poisson")
    assert not cut_short.converged
    assert len(cut_short.convergence()) == 2


def test_interpolation_is_noted_and_close(monkeypatch):
    data = simulated(500)
    exact = sf.gam("y ~ lo(x, u) + f", data).predictions(data)
    monkeypatch.setattr(vertices, "MAX_EXACT_POINTS", 400)
    monkeypatch.setattr(vertices, "MAX_VERTICES", 350)
    fit = sf.gam("y ~ lo(x, u) + f", data)
    assert any(line.startswith("lo(x, u): The surface is interpolated") for line in fit.notes)
    assert np.abs((fit.fittedvalues - exact.estimate) / exact.std_error).max() < 0.5
    assert_allclose((fit.residuals() ** 2).sum(), fit.deviance)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("lo(x):f", r"cannot be part of an interaction.*lo\(x, z\)"),
        ("lo(x, by=f)", "no by="),
        ("lo(x, 0.3)", "by name"),
        ("lo(x, spam=0.3)", "Did you mean 'span'"),
        ("lo(x, span=0)", "span must be a positive number"),
        ("lo(x, span=u)", "fixed value"),
        ("lo(x, span=0.01)", r"lo\(x\): .*Use span=0.03 or more"),
        ("lo(x, degree=3)", "degree must be 1 or 2"),
        ("lo(x, x)", "given twice"),
        ("lo(x, z, u, w, g)", "at most 4"),
        ("lo()", "needs a column"),
        ("lo(f)", r"\bf\b"),
        ("lo(x, 0 * z)", "constant"),
        ("lo(g > 50)", "only two distinct values"),
    ],
)
def test_bad_terms_are_refused(term, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {term}", simulated())
