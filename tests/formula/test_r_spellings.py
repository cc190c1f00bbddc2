"""R's spellings in whole models: each gives the fit of another, and serves wherever that does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


def waves(z):
    return np.column_stack([np.sin(3 * z), np.cos(3 * z)])


CONTEXT = {"waves": waves, "upright": lambda z: z[:, None] ** 2, "edges": [0.2, 0.4, 0.6, 0.8]}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 200
    frame = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "g": rng.choice(list("abc"), n)})
    frame["visit"] = rng.choice([1, 2, 10], n)
    frame["dose"] = rng.choice([0.1, 0.3, 0.1 + 0.2, 0.5], n)
    return frame.assign(y=np.sin(4 * frame.x) + frame.z + rng.normal(0, 0.3, n))


@pytest.mark.parametrize(
    ("written", "same", "column"),
    [
        ("ns(x, knots=quantile(x)[2:4])", "ns(x, 4)", "x"),
        ("ns(x, knots=edges[-1])", "ns(x, knots=c(0.4, 0.6, 0.8))", "x"),
        ("poly(x, z, degree=2)", "x * z + I(x^2) + I(z^2)", "x"),
        ("g * poly(x, 2, simple=TRUE)", "g * poly(x, 2)", "x"),
        ("as.character(visit)", "factor(visit)", "visit"),
        ("paste(g, visit)", "g * factor(visit)", "g"),
        ("factor(dose)", "factor(round(dose, 1))", "dose"),
        ("C(dose)", "factor(round(dose, 1))", "dose"),
        ("waves(z)", "sin(3 * z) + cos(3 * z)", "z"),
        ("g * waves(z)", "g * (sin(3 * z) + cos(3 * z))", "z"),
        ("waves(z)[, 2] + s(upright(x))", "cos(3 * z) + s(I(x^2))", "z"),
        ("s(d$x) + d$g", "s(x) + g", "x"),
    ],
)
def test_a_spelling_serves_wherever_its_equal_does(data, tmp_path, written, same, column):
    fit, equal = (sf.gam(f"y ~ {terms}", data, context=CONTEXT) for terms in (written, same))
    assert_allclose(fit.fittedvalues, equal.fittedvalues, atol=1e-6)
    fit.save(tmp_path / "model")
    fit = sf.load(tmp_path / "model", context=CONTEXT)
    assert_allclose(fit.predict(data[:1]), equal.fittedvalues[:1], atol=1e-6)
    curve = fit.curve(column)
    assert_allclose(curve.estimate, equal.curve(column, at=curve[column]).estimate, atol=1e-6)
    assert len(fit.effects())
    assert fit.plot().axes
    assert all(label in str(fit.summary()) for label in fit.edf.index[1:])


def test_polynomials_of_several_variables_are_those_of_r(r_values):
    points = r_values("formula")["points"]
    for case in r_values("formula")["polynomials"]:
        matrix = sf.design(f"~ 0 + {case['text']}", pd.DataFrame(points)).matrix(
            pd.DataFrame(points)
        )
        assert_allclose(matrix, case["columns"], atol=1e-10, err_msg=case["text"])


@pytest.mark.parametrize(
    ("written", "same"),
    [
        ("s(x, k=2)", "s(x, k=3)"),
        ("s(x, k=1, bs='cr')", "s(x, k=3, bs='cr')"),
        ("s(x, k=2, bs='cc')", "s(x, k=4, bs='cc')"),
        ("s(x, k=3, m=3)", "s(x, k=4, m=3)"),
        ("s(x, z, k=3)", "s(x, z, k=4)"),
        ("te(x, z, k=c(2, 4))", "te(x, z, k=5)"),
    ],
)
def test_too_small_a_k_is_raised_as_by_mgcv(data, written, same):
    with pytest.warns(sf.FitWarning, match="too small"):
        fit = sf.gam(f"y ~ {written}", data)
    assert_allclose(fit.fittedvalues, sf.gam(f"y ~ {same}", data).fittedvalues)


def test_a_prefixed_formula_can_be_rewritten(data):
    fit, plain = sf.gam("d$y ~ s(d$x) + d$g + d$`z`", data), sf.gam("y ~ s(x) + g + z", data)
    assert any("d$" in line for line in fit.notes)
    pd.testing.assert_frame_equal(fit.drop1(), plain.drop1())
    assert fit.step().deviance == pytest.approx(plain.step().deviance)
    smaller = fit.refit(". ~ . - d$g + I(d$z^2)")
    assert smaller.deviance == pytest.approx(plain.refit("y ~ s(x) + z + I(z^2)").deviance)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("d$y ~ e$x", "two tables"),
        ("y ~ d$pi", "no column 'pi'"),
        ("y ~ d$edges", "no column 'edges'"),
        ("y ~ x$", "backticks"),
        ("y ~ s(waves(z))", "one value a row"),
        ("y ~ poly(x, z, x * z, degree=30)", "limits are"),
    ],
)
def test_refusals_name_the_cause(data, formula, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, data, context=CONTEXT)


def test_subscripts_of_a_python_list_get_a_note(data):
    fit = sf.gam("y ~ ns(x, knots=edges[1:2])", data, context=CONTEXT)
    assert any("count from 1" in line for line in fit.notes)


def test_every_column_of_a_function_must_be_row_wise(data):
    with pytest.raises(sf.SplinefitError, match="depends on the other rows"):
        sf.gam("y ~ f(x)", data, context={"f": lambda x: np.column_stack([x, x - x.mean()])})


@pytest.mark.parametrize("name", ["polym", "paste", "paste0", "as.character"])
def test_a_function_of_the_context_comes_before_a_newer_name(data, tmp_path, name):
    sf.gam(f"y ~ {name}(z)", data, context={name: np.exp}).save(tmp_path / "model")
    fit = sf.load(tmp_path / "model", context={name: np.exp}).refit(". ~ . + x", data=data)
    assert fit.deviance == pytest.approx(sf.gam("y ~ exp(z) + x", data).deviance)
