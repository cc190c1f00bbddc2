"""What a summary says, and how it is laid out."""

import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import splinefit as sf

HEADLINE = "wage ~ ns(age, df=4) + s(year) + C(education)"


def words(summary):
    return " ".join(str(summary).split())


def cells(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def test_tables_and_facts(wage):
    wage.loc[:4, "age"] = np.nan
    fit = sf.gam(HEADLINE, wage)
    summary = fit.summary()
    assert list(summary.terms.columns) == [
        "basis", "size", "edf", "ref_df", "statistic", "p_value", "p_nonlinear"
    ]  # fmt: skip
    assert summary.terms["edf"].to_dict() == fit.edf.drop("Intercept").to_dict()
    assert summary.terms["p_nonlinear"].isna().to_dict() == {
        "ns(age, df=4)": False, "C(education)": True, "s(year)": False
    }  # fmt: skip
    assert list(summary.coefficients.index) == [n for n in fit.params.index if n[0] in "IC"]
    assert summary.random_effects.empty
    for phrase in ["2,995 used, 5 dropped", "REML; converged", "is a straight line", *fit.notes]:
        assert phrase in words(summary)
    assert repr(summary) == str(summary)


def test_a_changed_table_leaves_the_summary_alone(wage):
    summary = sf.gam("wage ~ age", wage).summary()
    table = summary.coefficients
    table.iloc[:, :] = 0.0
    assert summary.coefficients.to_numpy().all()


def test_level(wage):
    fit = sf.gam("wage ~ age + race", wage)
    found = fit.summary(level=0.8).coefficients[["conf_low", "conf_high"]]
    assert found.to_numpy() == pytest.approx(fit.conf_int(level=0.8).to_numpy())
    with pytest.raises(sf.SplinefitError, match="between 0 and 1"):
        fit.summary(level=95)


@pytest.mark.parametrize(
    ("formula", "family", "phrase"),
    [
        ("I(wage > 150) ~ age", "binomial", "I(wage > 150) is True"),
        ("health_ins ~ age", "binomial", "health_ins is 2. No"),
        ("wage ~ s(age, by=logwage)", "gaussian", "logwage is a multiplier"),
        ("age ~ maritl", "negative_binomial", "theta = "),
        ("wage ~ 1", "gaussian", "Intercept"),
        ("wage ~ 0 + s(age, by=year)", "gaussian", "s(age):year"),
        ("wage ~ lo(age, span=0.5)", "gaussian", "backfitting"),
    ],
)
def test_it_says_what_was_modelled(wage, formula, family, phrase):
    assert phrase in words(sf.gam(formula, wage[:500], family=family).summary())


def test_names_stay_text_and_columns_line_up(wage):
    levels = ["<script>alert(1)</script>", "北京市", "$a$ & b", "two\nlines", "long " * 30 + "name"]
    data = pd.DataFrame({"y": wage["wage"], "年齢": wage["age"], "g": np.resize(levels, len(wage))})
    summary = sf.gam("y ~ 0 + g + s(年齢)", data).summary()
    lines = str(summary).splitlines()
    assert max(map(cells, lines)) <= 100
    table = [line for line in lines if line.startswith("g[") and "e-16" in line]
    assert len(table) == 4
    assert len(set(map(cells, table))) == 1
    page = ElementTree.fromstring(summary._repr_html_())
    assert not list(page.iter("script"))
    assert all(f"g[{level}]" in "".join(page.itertext()) for level in levels)


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ s(x) + s(z)", "y ~ ns(x, 3) + z"])
def test_an_exact_fit_has_no_tests(formula, slope):
    x, z = np.random.default_rng(0).uniform(size=(2, 50))
    summary = sf.gam(formula, {"x": x, "z": z, "y": 3 + slope * x}).summary()
    assert "The fit is exact" in words(summary)
    assert not {"nan", "inf", "p_value"} & set(str(summary).lower().split())
    assert summary.terms["p_value"].isna().all()


def test_an_aliased_term_has_no_numbers(wage):
    with pytest.warns(sf.FitWarning, match="Aliased"):
        summary = sf.gam("wage ~ age + I(2 * age)", wage).summary()
    assert summary.coefficients.loc["I(2 * age)"].isna().all()
    assert np.isnan(summary.terms.loc["I(2 * age)", "p_value"])
    assert "I(2 * age) aliased" in words(summary)


def test_a_separated_level(wage):
    with pytest.warns(sf.FitWarning, match="Separation"):
        summary = sf.gam("I(wage > 250) ~ year + education", wage, family="binomial").summary()
    assert (summary.coefficients["p_value"].filter(like="education") > 0.9).all()
    assert "Intercept separated" in words(summary)
    assert "year separated" not in words(summary)


@pytest.mark.parametrize("family", ["binomial", "quasibinomial"])
@pytest.mark.parametrize("term", ["x", "s(x)"])
def test_complete_separation_has_no_small_p_value(family, term):
    x = np.linspace(0, 1, 60)
    with pytest.warns(sf.FitWarning):
        summary = sf.gam(f"y ~ {term}", {"x": x, "y": x > 0.5}, family=family).summary()
    assert not (summary.terms[["p_value", "p_nonlinear"]] < 0.05).any(axis=None)
    assert not (summary.coefficients["p_value"] < 0.05).any()


def test_it_needs_no_rows(wage, reloaded):
    fit = sf.gam("wage ~ ns(age, 3) + s(year, 3) + s(logwage) + s(race, bs='re')", wage[:300])
    assert str(reloaded(fit).summary()) == str(fit.summary())
