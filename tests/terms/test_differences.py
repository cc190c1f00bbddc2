"""Difference smooths, and the combinations of two factors as ``by=``."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

FORMULA = "y ~ g + s(x, k=6) + s(x, k=6, by=ordered(g))"


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 300
    x, g = rng.random(n), rng.choice(["a", "b", "c"], n)
    y = np.sin(5 * x) + (g == "c") * np.cos(6 * x) + rng.normal(0, 0.3, n)
    return pd.DataFrame({"x": x, "g": g, "h": rng.choice(["u", "v"], n), "y": y})


def levels_with_a_curve(fit):
    return [label[-2] for label in fit.edf.index if label.startswith("s(x):")]


def test_only_a_level_that_differs_from_the_first_is_significant(data):
    fit = sf.gam(FORMULA, data)
    p = fit.summary().terms["p_value"]
    assert levels_with_a_curve(fit) == ["b", "c"]
    assert p["s(x):ordered(g)[b]"] > 0.05 > 1e-10 > p["s(x):ordered(g)[c]"]
    assert any("difference from 'a'" in note for note in fit.notes)


def test_without_penalties_the_differences_span_a_curve_for_each_level(data):
    fit = sf.gam("y ~ g + s(x, k=6, fx=True) + s(x, k=6, fx=True, by=ordered(g))", data)
    assert_allclose(
        fit.predict(data), sf.gam("y ~ g + s(x, k=6, fx=True, by=g)", data).predict(data)
    )


@pytest.mark.parametrize(
    ("by", "levels"),
    [
        ("as.ordered(g)", "bc"),
        ("factor(g, ordered=TRUE)", "bc"),
        ("ordered(g, levels=c('c', 'a', 'b'))", "ab"),
        ("factor(g)", "abc"),
    ],
)
def test_r_has_several_ways_to_order_a_factor(data, by, levels):
    assert levels_with_a_curve(sf.gam(f"y ~ g + s(x, k=4) + s(x, k=4, by={by})", data)) == [*levels]


def test_the_meaning_is_fixed_when_the_formula_is_read(data, reloaded):
    fit = reloaded(sf.gam(FORMULA, data), rows=True)
    smaller = fit.refit(". ~ . - s(x, k=6)")
    assert levels_with_a_curve(smaller) == levels_with_a_curve(smaller.refit(". ~ . + h", data))
    assert levels_with_a_curve(smaller) == levels_with_a_curve(fit.step()) == ["b", "c"]
    alone = fit.refit("y ~ g + s(x, k=6, by=ordered(g))")
    assert levels_with_a_curve(alone) == ["a", "b", "c"]
    assert any("difference from the first" in note for note in alone.notes)
    with pytest.warns(sf.FitWarning, match="a curve for every level"):
        assert levels_with_a_curve(alone.refit(". ~ . + s(x, k=6)")) == ["a", "b", "c"]


def test_an_ordered_categorical_keeps_a_curve_for_each_level_and_says_so(data):
    ordered = data.astype({"g": pd.CategoricalDtype(["a", "b", "c"], ordered=True)})
    with pytest.warns(sf.FitWarning, match=r"by=ordered\(g\)"):
        fit = sf.gam("y ~ g + s(x, k=4) + s(x, k=4, by=g)", ordered)
    assert levels_with_a_curve(fit) == ["a", "b", "c"]


def test_a_colon_crosses_two_factors_in_the_order_of_r(data):
    fit = sf.gam("y ~ g * h + s(x, k=4, by=g:h)", data)
    joined = sf.gam("y ~ both + s(x, k=4, by=both)", data.assign(both=data.g + data.h))
    assert list(fit.edf.filter(like="s(x)").index[:2]) == ["s(x):g:h[a:u]", "s(x):g:h[a:v]"]
    assert fit.deviance == pytest.approx(joined.deviance)
    with pytest.raises(sf.SplinefitError, match="varies by row"):
        sf.gam("y ~ g + s(x, by=g:x)", data)
