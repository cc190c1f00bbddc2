"""Rating tables, against the coefficients, the predictions and sums of the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture(scope="module")
def policies():
    rng, n = np.random.default_rng(0), 1500
    d = pd.DataFrame({"age": rng.integers(18, 81, n), "years": rng.uniform(0.1, 1, n)})
    d = d.assign(area=rng.choice(list("abc"), n, p=[0.2, 0.5, 0.3]), broker=rng.integers(0, 20, n))
    d["fuel"] = rng.choice(["diesel", "petrol"], n)
    rate = np.exp(np.exp((18 - d.age) / 10) + 0.3 * (d.area == "c") + np.sin(d.broker) / 3)
    return d.assign(claims=rng.poisson(rate * d.years))


def counts(terms, data):
    return sf.gam(f"claims ~ {terms} + offset(log(years))", data, family="poisson")


def test_bins_and_levels_multiply_to_the_predictions(policies):
    fit = counts("cut(age, c(17, 30, 50, 80)) + area * fuel + (1 | broker)", policies)
    table = fit.rating_table()
    factors = table.set_index(["variable", "band"])["estimate"]
    assert len(factors["age"]) == 3
    ages = factors["age"].to_numpy()[np.searchsorted([30, 50], policies.age)]
    cells = factors["area:fuel"][policies.area + " : " + policies.fuel].to_numpy()
    brokers = factors["broker"][policies.broker.astype(str)].to_numpy()
    assert_allclose(
        factors.iloc[0] * ages * cells * brokers * policies.years, fit.predict(policies)
    )
    cells = sf.plot(table).axes[1]
    assert [text.get_text() for text in cells.get_legend().get_texts()] == ["diesel", "petrol"]
    assert "broker" not in set(fit.rating_table(exclude="broker")["variable"])


def test_a_value_that_most_rows_share_has_a_band_of_its_own(policies):
    table = counts("older", policies.assign(older=policies.age.clip(50))).rating_table()
    assert table["band"][1] == "[50, 51)"


def test_levels_have_the_intervals_of_their_coefficients(policies):
    fit = counts("area", policies)
    table = fit.rating_table(ref={"area": "a"}).drop(1)
    assert_allclose(table["estimate"], np.exp(fit.params))
    assert_allclose(table[["conf_low", "conf_high"]], np.exp(fit.conf_int()))
    assert fit.rating_table()["estimate"][2] == 1  # b has the most exposure


def test_a_curve_is_averaged_over_each_bands_exposure(policies):
    fit = counts("s(age, k=6) + area", policies)
    table = fit.rating_table({"age": [25, 40]}, {"age": 30}).query("variable == 'age'")
    assert table["band"].tolist() == ["[18, 25)", "[25, 40)", "[40, 80]"]
    bands = np.searchsorted([25, 40], policies.age, side="right")
    in_one_area = policies.assign(area="a")
    sums = policies.assign(alike=fit.predict(in_one_area), fitted=fit.fittedvalues)
    sums = sums.groupby(bands).sum(numeric_only=True)
    rates = sums.div(sums.years, axis=0)
    assert_allclose(table["estimate"], rates.alike / rates.alike[1])
    assert_allclose(table["exposure"], sums.years)
    assert_allclose(table[["observed", "fitted"]], rates[["claims", "fitted"]])
    drawn = fit.draws(in_one_area, size=2000).groupby(bands).sum()
    error = np.log(drawn.loc[0] / drawn.loc[1]).std()
    assert table["std_error"].iloc[0] / table["estimate"].iloc[0] == pytest.approx(error, rel=0.06)
    assert [ax.get_xlabel() for ax in sf.plot(fit.rating_table()).axes] == ["age", "area"]


@pytest.mark.filterwarnings("ignore:The counts")
def test_exposure_may_be_weights_and_the_rows_may_be_on_dask(policies):
    import dask.dataframe as dd

    expected = counts("log(age) + area", policies).rating_table({"age": 4})
    assert len(expected) == 1 + 4 + 3
    rates = sf.gam(
        "I(claims / years) ~ log(age) + area", policies, family="poisson", weights="years"
    )
    for fit in (rates, counts("log(age) + area", dd.from_pandas(policies, npartitions=3))):
        pd.testing.assert_frame_equal(fit.rating_table({"age": 4}), expected)


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
def test_relativities_that_the_data_cannot_separate_are_missing(policies):
    fit = counts("area + town + fuel", policies.assign(town=policies.area == "c"))
    table = fit.rating_table().set_index(["variable", "band"])["estimate"]
    assert table["area"].isna().tolist() == [False, False, True]
    assert table["fuel"].notna().all()


def test_what_has_no_rating_table_is_refused(policies, reloaded):
    fit = counts("age + area", policies)
    for call, message in [
        (sf.gam("claims ~ age", policies).rating_table, "needs the log link"),
        (reloaded(fit).rating_table, "rows=True"),
        (lambda: fit.rating_table({"area": 2}), "has levels"),
        (lambda: fit.rating_table({"age": 2.5}), "places to cut"),
        (lambda: fit.rating_table({"agee": 2}), "not in the table"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            call()
