import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import splinefit as sf
from splinefit.sklearn import FormulaTransformer, GAMClassifier, GAMRegressor

EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": "It fits 30 columns to 15 rows, which do not "
    "determine the unpenalized coefficients. Weights are tested against repeated rows below."
}


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")  # the checks' classes are separated
@pytest.mark.parametrize("estimator", [GAMRegressor(), GAMClassifier(), FormulaTransformer()])
def test_estimator_checks(estimator):
    checks = estimator_checks.estimator_checks_generator(estimator)
    for instance, check in checks:
        if check.func.__name__ not in {*EXEMPT, "check_array_api_input"}:  # that needs an opt-in
            check(instance)
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_output_checks(check):
    check("FormulaTransformer", FormulaTransformer())


def test_the_regressor_is_gam(auto):
    weights, X = auto.cylinders, auto[["weight", "year"]]
    model = GAMRegressor("s(weight) + year", family="gamma", link="log")
    model.fit(X, auto.mpg, sample_weight=weights.set_axis(weights.index[::-1]))
    want = sf.gam("mpg ~ s(weight) + year", auto, family="gamma", link="log", weights=weights)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), want.predict(auto))
    pd.testing.assert_series_equal(model.fit_.edf, want.edf)
    assert not hasattr(clone(model), "fit_")


def test_the_default_formula(wage):
    X = pd.DataFrame({"the age": wage.age, "y": wage.year % 3, "edu": wage.education, "one": 1})
    for frame in (X, pl.from_pandas(X)):
        assert GAMRegressor().fit(frame, wage.wage).fit_.formula == "y_ ~ s(`the age`) + y + edu"
    array = wage[["age", "year"]].to_numpy()
    assert GAMRegressor().fit(array, wage.wage).fit_.formula == "y ~ s(x0) + s(x1)"
    few = GAMRegressor().fit(array[:16], wage.wage[:16])
    assert few.fit_.formula == "y ~ s(x0, k=4) + s(x1, k=4)"


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_the_classifier_gives_labels_and_their_probabilities(auto, link):
    X, y = auto[["weight"]], np.where(auto.mpg > 22, "thrifty", "greedy")
    model = GAMClassifier(link=link).fit(X, y)
    want = sf.gam("mpg > 22 ~ s(weight)", auto, family="binomial", link=link).predict(auto)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], want)
    assert (model.predict(X) == np.where(want > 0.5, "thrifty", "greedy")).all()


@pytest.mark.parametrize("kind", [GAMRegressor, GAMClassifier])
def test_weights_repeat_rows_in_an_unpenalized_fit(auto, kind):
    X, y, repeats = auto[["weight"]], (auto.mpg > 22) * 1, auto.year % 3
    weighted = kind("poly(weight, 2)").fit(X, y, sample_weight=repeats)
    rows = auto.index.repeat(repeats)
    repeated = kind("poly(weight, 2)").fit(X.loc[rows], y.loc[rows])
    np.testing.assert_allclose(weighted.fit_.predict(X[:9]), repeated.fit_.predict(X[:9]))


@pytest.mark.parametrize("weight", [2.0, 3, np.float32(0.5), np.array(2.0)])
def test_one_number_weighs_every_row(auto, weight):
    model = GAMRegressor("weight", family="poisson").fit(auto, auto.cylinders, weight)
    plain = GAMRegressor("weight", family="poisson").fit(auto, auto.cylinders)
    np.testing.assert_allclose(model.fit_.bse, plain.fit_.bse / np.sqrt(weight), rtol=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [GAMClassifier(), *(GAMRegressor(family=f) for f in ("gaussian", "quasipoisson", "tweedie"))],
)
def test_only_the_ratios_of_weights_count(wage, estimator):
    X, y, weights = wage[["age"]][:600], wage.wage[:600], wage.year[:600] % 3
    y = y > 110 if isinstance(estimator, GAMClassifier) else y
    for first, second in [(None, 1 / 600), (weights, weights / 600), (weights, weights * 1e4)]:
        one, other = (clone(estimator).fit(X, y, sample_weight=w).fit_ for w in (first, second))
        np.testing.assert_allclose(one.edf, other.edf, rtol=1e-3)
        np.testing.assert_allclose(one.fittedvalues, other.fittedvalues, rtol=1e-3)


def test_a_classifiers_weight_of_zero_drops_the_row(auto):
    y, kept = auto.mpg > 22, auto.year % 3 > 0
    weighted = GAMClassifier("weight").fit(auto, y, sample_weight=kept)
    dropped = GAMClassifier("weight").fit(auto[kept], y[kept])
    np.testing.assert_allclose(weighted.fit_.bse, dropped.fit_.bse)
    with pytest.raises(sf.SplinefitError, match="negative"):
        GAMClassifier("weight").fit(auto, y, sample_weight=-1)


def test_shares_are_questioned_where_the_size_of_weights_counts(auto):
    with pytest.warns(sf.FitWarning, match="sums to 1"):
        GAMRegressor("weight", family="poisson").fit(auto, auto.cylinders, 1 / len(auto))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_keep_their_names(auto, convert):
    X = auto[["weight", "year"]]
    model = GAMRegressor("weight").fit(convert(X), auto.mpg)
    assert list(model.feature_names_in_) == ["weight", "year"]
    np.testing.assert_allclose(model.predict(convert(X)), model.predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(X[["year", "weight"]]))


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_more_classes_are_those_of_gam_with_the_columns_sorted(auto, family):
    y = pd.cut(auto.mpg, [0, 18, 27, 50], labels=["low", "medium", "high"])
    model = GAMClassifier("acceleration", ordered=family == "ordinal").fit(auto, y)
    fit = sf.gam("y ~ acceleration", auto.assign(y=y), family=family)
    expected = fit.probabilities(auto)[["high", "low", "medium"]]
    np.testing.assert_allclose(model.predict_proba(auto), expected, atol=1e-6)
    assert model.predict(auto).tolist() == fit.predict(auto).tolist()


def test_more_classes_go_through_one_vs_rest(auto):
    model = OneVsRestClassifier(GAMClassifier()).fit(auto[["weight"]], auto.origin)
    assert model.predict_proba(auto[["weight"]]).shape == (len(auto), 3)


def test_searches_agree_with_cross_validate_and_do_not_warn(auto):
    labels, X = np.arange(len(auto)) % 4, auto[["weight", "year"]]
    options = {"cv": PredefinedSplit(labels), "scoring": "neg_mean_squared_error"}
    want = sf.cross_validate("mpg ~ s(weight)", auto, folds="loo", groups=labels).error.item()
    scores = cross_val_score(GAMRegressor("s(weight)"), X, auto.mpg, **options)
    assert -scores.mean() == pytest.approx(want)
    pipeline = make_pipeline(StandardScaler(), GAMRegressor()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"gamregressor__formula": ["year", "s(weight)"]}, **options)
    assert -search.fit(X, auto.mpg).best_score_ == pytest.approx(want, rel=1e-4)


def test_the_transformer_gives_the_model_matrix(wage):
    formula, new = "ns(age, df=3) + education", wage[10:13]
    pipeline = make_pipeline(FormulaTransformer(formula), LinearRegression())
    pipeline.set_output(transform="pandas").fit(wage, wage.wage)
    fit = sf.gam(f"wage ~ {formula}", wage)
    np.testing.assert_allclose(pipeline.predict(new), fit.predict(new))
    want = sf.design(formula, wage).matrix(new).drop(columns="Intercept")
    pd.testing.assert_frame_equal(pipeline[0].transform(new), want)


def test_only_the_columns_that_are_used_must_be_complete(auto):
    X = auto[["weight", "year"]].assign(year=np.nan)
    assert np.isfinite(GAMRegressor("weight").fit(X, auto.mpg).predict(X)).all()
    with pytest.raises(sf.SplinefitError, match="'year' is missing"):
        GAMRegressor().fit(X, auto.mpg)


def test_refusals(auto):
    with pytest.raises(sf.SplinefitError, match=r"Write 's\(weight\)'"):
        GAMRegressor("mpg ~ s(weight)").fit(auto, auto.mpg)
    with pytest.raises(sf.SplinefitError, match="GAMClassifier"):
        GAMRegressor("weight", family="ordinal").fit(auto, auto.origin)
    with pytest.raises(sf.SplinefitError, match="offset has no column"):
        FormulaTransformer("weight + offset(year)").fit(auto)
    with pytest.raises(sf.SplinefitError, match="outside the bins"):
        FormulaTransformer("cut(year, [69, 72, 75])").fit(auto[auto.year < 76]).transform(auto)


def test_a_missing_scikit_learn_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "splinefit.sklearn")
    with pytest.raises(ImportError, match=r"pip install .\.\[sklearn\]"):
        importlib.import_module("splinefit.sklearn")


def test_a_local_regression_has_no_columns_to_give(wage):
    with pytest.raises(sf.SplinefitError, match=r"lo\(age\) is a smoother"):
        FormulaTransformer("lo(age)").fit(wage)
    assert "only its polynomial part" in sf.design("~ lo(age)", wage).notes[0]
