"""``labels=``: names and units, given once."""

import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import splinefit as sf

LABELS = {"bmi": "BMI (kg/m²)", "sex": "Sex", "sbp": "Pressure (mmHg)", "age": "Age (years)"}


@functools.cache
def data():
    rng, n = np.random.default_rng(0), 200
    bmi, sex = rng.uniform(18, 40, n), rng.choice(["f", "m"], n)
    columns = {"bmi": bmi, "sex": sex, "age": rng.uniform(20, 80, n)}
    return pd.DataFrame({**columns, "sbp": bmi + 5 * (sex == "m") + rng.normal(100, 3, n)})


@functools.cache
def fit():
    return sf.gam("sbp ~ ns(bmi, 3) * sex", data(), labels=LABELS)


def words(figure):
    found = " | ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))
    plt.close(figure)
    return found


@pytest.mark.parametrize(
    "draw",
    [
        lambda own: own.plot(),
        lambda own: own.plot(scale="response"),
        lambda own: sf.plot(own.curve("bmi")),
        lambda own: sf.plot(own.contrast("bmi", by="sex")),
        lambda own: sf.plot(own.difference("bmi", by="sex")),
        lambda own: sf.plot(own.slopes("bmi")),
        lambda own: sf.plot(own.peak("bmi", by="sex")),
    ],
)
def test_figures_have_labels_and_no_names_of_columns(draw):
    text = words(draw(fit()))
    assert "BMI (kg/m²)" in text
    assert not any(name in text for name in LABELS)


def test_tidy_tables_keep_their_names_and_printed_ones_have_labels():
    assert list(fit().curve("bmi", by="sex").columns[:2]) == ["bmi", "sex"]
    table = fit().effects()
    assert dict(zip(table.variable, table.label, strict=True)) == {
        "bmi": "BMI (kg/m²)",
        "sex": "Sex",
    }
    assert "We modelled Pressure (mmHg)" in table.attrs["methods"]
    assert "bmi: BMI (kg/m²)" in str(fit().summary())


def test_labels_survive_refits_searches_and_files(reloaded):
    wider = fit().refit(". ~ . + log(age)", data())
    for later in (wider, wider.step(), reloaded(wider), reloaded(wider, rows=True).refit()):
        assert later.labels == LABELS
    assert "a linear term in log(Age (years))" in wider.effects().attrs["methods"]
    assert fit().refit(labels=None).labels == {}
    assert fit().refit(labels={"age": "Years"}).labels == {"age": "Years"}


def test_an_expression_can_have_a_label_and_a_longer_name_borrows_none():
    rows = data().rename(columns={"age": "bmi before"})
    labels = {"I(sbp > 130)": "hypertension", "bmi": "BMI"}
    own = sf.gam("I(sbp > 130) ~ bmi + `bmi before`", rows, family="binomial", labels=labels)
    assert "log odds of hypertension" in words(own.plot())
    assert list(own.effects().label) == ["BMI", "bmi before"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"BMI": "x"}, "Did you mean 'bmi'"), (["bmi"], "dict by column"), ({"bmi": 3}, "some text")],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("sbp ~ bmi", data(), labels=labels)
