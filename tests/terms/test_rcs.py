import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

CASES = json.loads((Path(__file__).parents[1] / "r_values/rcs.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_knots_and_columns_are_harrells(name, boston):
    r = CASES[name]
    design = sf.design(r["formula"], boston[: r["n_rows"]])
    assert_allclose(design.blocks[r["formula"]].knots, r["knots"])
    assert_allclose(np.asarray(design.matrix(boston[:5]))[:, 1:], r["first_rows"], atol=1e-9)


def test_given_knots_span_the_natural_spline(wage):
    fit = sf.gam("wage ~ rms::rcs(age, parms=c(25, 40, 50, 65))", wage)
    natural = sf.gam("wage ~ ns(age, knots=c(40, 50), Boundary.knots=c(25, 65))", wage)
    assert_allclose(fit.predictions(wage), natural.predictions(wage))
    assert_allclose(fit.effects()["p_nonlinear"], natural.effects()["p_nonlinear"], rtol=1e-6)


def test_the_knots_are_stated(wage, tmp_path):
    fit = sf.gam("wage ~ rcs(age, 3) * jobclass + year", wage)
    sentence = "The knots of rcs(age, 3) are at 27, 42, and 58."
    assert_allclose(wage["age"].quantile([0.1, 0.5, 0.9]), [27, 42, 58])
    assert str(fit.summary()).count(sentence) == 1
    effects = fit.effects()
    assert sentence in effects.attrs["methods"]
    assert effects.set_index("variable")["knots"].to_dict() == {
        "age": "27, 42, and 58",
        "jobclass": "",
        "year": "",
    }
    fit.report(tmp_path / "report.html")
    assert sentence in (tmp_path / "report.html").read_text()


def test_knots_of_dates_are_dates():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=300), "y": np.arange(300) % 7})
    fit = sf.gam("y ~ rcs(day, c('2020-02-01', '2020-05-01', '2020-09-01'))", data)
    assert fit.effects()["knots"][0] == "2020-02-01, 2020-05-01, and 2020-09-01"


def test_a_function_in_the_context_keeps_the_name(wage):
    fit = sf.gam("wage ~ rcs(age)", wage, context={"rcs": np.sqrt})
    assert_allclose(fit.params, sf.gam("wage ~ sqrt(age)", wage).params)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("rcs(age, 2)", "number of knots must be a whole number from 3"),
        ("rcs(age, c(30, 50))", "at least 3 values"),
        ("rcs(age, c(0.1, 0.5, 0.9))", "variable's units"),
        ("rcs(year %% 3)", "too few distinct values"),
    ],
)
def test_bad_knots_are_refused(term, message, wage):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"wage ~ {term}", wage)
