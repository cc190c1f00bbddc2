import numpy as np
import pandas as pd
import pytest

import splinefit as sf


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 120)
    mu = np.exp(1.5 + 1.5 * np.sin(5 * x))
    return pd.DataFrame(
        {"x": x, "y": rng.negative_binomial(5, 5 / (5 + mu)), "fold": x.argsort() % 3}
    )


def by_hand(formula, data, labels, **options):
    """Each row's mean, from a fit to the rows that have other labels."""
    parts = [
        sf.gam(formula, data[labels != label], **options).predict(data[labels == label])
        for label in np.unique(labels)
    ]
    return pd.concat(parts).reindex(data.index)


def test_given_folds_agree_with_refitting_in_r(auto, r_values):
    want, options = r_values("selection")["folds"], {"folds": "loo"}
    options["groups"] = np.arange(1, len(auto) + 1) % 5
    table = sf.cross_validate(["mpg ~ bs(weight, df=6)", "mpg ~ s(weight)"], auto, **options)
    np.testing.assert_allclose(table.error, [want["bs"], want["smooth"]], rtol=1e-5)
    table = sf.cross_validate("mpg > 25 ~ ns(weight, 2)", auto, family="binomial", **options)
    np.testing.assert_allclose(table.error, want["binomial"], rtol=1e-6)


def test_leave_one_out_gives_the_errors_of_isl_section_5_3(auto):
    formulas = [f"mpg ~ poly(horsepower, {degree})" for degree in range(1, 6)]
    table = sf.cross_validate(formulas, auto, folds="loo")
    assert table.error.round(2).tolist() == [24.23, 19.25, 19.33, 19.42, 19.03]
    assert list(table.columns) == ["edf", "error", "std_error", "best", "one_se"]
    assert table.index[table.best].tolist() == [formulas[4]]
    assert table.index[table.one_se].tolist() == [formulas[1]]


@pytest.mark.parametrize("term", ["poly(weight, 2)", 's(weight, bs="cr", lam=1e8)'])
def test_the_closed_form_is_refitting_with_the_same_knots_and_smoothing(auto, term):
    data, formula = auto.iloc[::12], f"mpg ~ {term} + offset(year / 10)"
    knots = {"weight": [1500, 2500, 3500, 5200]} if "s(" in term else None
    options = {"folds": "loo", "weights": "cylinders", "knots": knots}
    closed = sf.cross_validate(formula, data, **options)
    refitted = sf.cross_validate(formula, data, groups=np.arange(len(data)), **options)
    np.testing.assert_allclose(closed[["error", "std_error"]], refitted[["error", "std_error"]])


def test_other_families_are_refitted_for_each_row(counts):
    data = counts[:25]
    mu = by_hand("y ~ x", data, data.index, family="poisson")
    deviance = 2 * (data.y * np.log(np.maximum(data.y, 1) / mu) - data.y + mu)
    table = sf.cross_validate("y ~ x", data, folds="loo", family="poisson")
    np.testing.assert_allclose(table.iloc[0, 1:3].tolist(), [deviance.mean(), deviance.sem()])


def test_the_standard_error_is_that_of_the_folds_means(counts):
    by_fold = ((counts.y - by_hand("y ~ x", counts, counts.fold)) ** 2).groupby(counts.fold).mean()
    table = sf.cross_validate("y ~ x", counts, folds=3, groups="fold")
    np.testing.assert_allclose(table.iloc[0, 1:3].tolist(), [by_fold.mean(), by_fold.sem()])


@pytest.mark.filterwarnings("ignore:Beyond the training range")
def test_an_estimated_shape_is_the_same_in_every_deviance(counts):
    formulas, family = ["y ~ 1", "y ~ ns(x, 3)"], "negative_binomial"
    table = sf.cross_validate(formulas, counts, folds="loo", groups="fold", family=family)
    common = sf.gam(formulas[1], counts, family=family).family
    for formula in formulas:
        mu = by_hand(formula, counts, counts.fold, family=family)
        want = common.unit_deviance(counts.y.to_numpy(float), mu.to_numpy()).mean()
        assert table.error[formula] == pytest.approx(want)
    assert table.error.iloc[0] > 2 * table.error.iloc[1]


def test_the_seed_alone_decides_the_folds(auto):
    def errors(formulas, **options):
        return sf.cross_validate(formulas, auto, folds=4, **options).error.iloc[-1]

    assert errors("mpg ~ weight") == errors(["mpg ~ year", "mpg ~ weight"])
    assert errors("mpg ~ weight") != errors("mpg ~ weight", seed=1)


@pytest.mark.parametrize("folds", [3, "loo"])
def test_rows_that_one_formula_lacks_or_that_have_no_weight_count_in_none(auto, folds):
    auto = auto.assign(z=auto.year.where(auto.weight < 4000), w=(auto.year > 71) * 1.0)
    formulas = ["mpg ~ weight", "mpg ~ z"]
    table = sf.cross_validate(formulas, auto.set_index("origin"), folds=folds, weights="w")
    want = sf.cross_validate(formulas, auto.dropna().query("w > 0"), folds=folds)
    pd.testing.assert_frame_equal(table, want)


def test_a_response_that_learns_is_the_same_in_every_fold(auto):
    table = sf.cross_validate("scale(mpg) ~ weight", auto, folds=3)
    plain = sf.cross_validate("mpg ~ weight", auto, folds=3)
    assert table.error.item() == pytest.approx(plain.error.item() / auto.mpg.var())


def test_every_kind_of_term_predicts_rows_beyond_a_fold_without_a_warning(auto):
    terms = [
        *(
            "cut(weight, 4)",
            "qcut(weight, 4)",
            "cut(weight, quantile(weight), include.lowest=TRUE)",
            "bs(weight, df=5)",
            "s(weight, 4)",
            "lo(weight)",
        ),
        *(
            "te(weight, year, k=3)",
            'weight + s(name, bs="re")',
            "C(origin) + s(weight, by=C(origin))",
        ),
    ]
    table = sf.cross_validate([f"mpg ~ {term}" for term in terms], auto, folds=3)
    assert table.error.between(7, 0.4 * auto.mpg.var()).all()


def test_knots_go_to_the_formulas_that_have_the_smooth(auto):
    formulas, knots = ["mpg ~ year", 'mpg ~ s(weight, bs="cr")'], [1600, 3000, 5200]
    assert sf.cross_validate(formulas, auto, folds=2, knots={"weight": knots}).edf.max() <= 3
    with pytest.raises(sf.SplinefitError, match="knots= names 'wait'"):
        sf.cross_validate(formulas, auto, knots={"wait": knots})


@pytest.mark.parametrize("groups", [None, np.arange(30)])
def test_a_level_in_one_fold_is_left_out_of_every_error(counts, groups):
    data = counts[:30].assign(g=["rare"] + ["a", "b"] * 14 + ["a"])
    with pytest.warns(sf.FitWarning, match="1 row of 30 cannot be predicted") as caught:
        table = sf.cross_validate(["y ~ x", "y ~ g"], data, folds="loo", groups=groups)
    assert len(caught) == 1
    squares = (data.y - by_hand("y ~ x", data, data.index)) ** 2
    assert table.error.iloc[0] == pytest.approx(squares[1:].mean())


def test_a_combination_of_levels_in_one_fold_is_warned_of(counts):
    data = counts.assign(a=counts.index % 2 == 0, b=(counts.index % 4 == 1) | (counts.index == 0))
    with pytest.warns(sf.FitWarning, match="1 row of 120 .*a combination of values"):
        sf.cross_validate("y ~ a * b", data, folds=3)


def test_a_mean_that_the_family_cannot_have_is_an_infinite_error():
    data = {"x": [1, 2, 3, 4, 5, 6, 40], "y": [12, 11, 8, 7, 5, 4, 1]}
    with pytest.warns(sf.FitWarning, match="error is infinite"):
        table = sf.cross_validate(
            ["y ~ x", "y ~ 1"], data, folds="loo", family="poisson", link="identity"
        )
    assert np.isinf(table.error.iloc[0])
    assert table.best.tolist() == table.one_se.tolist() == [False, True]


@pytest.mark.parametrize(
    ("formulas", "options", "message"),
    [
        (["mpg ~ year", "log(mpg) ~ year"], {}, "different responses"),
        ([], {}, "no formulas"),
        ("~ year", {}, "no response"),
        (3, {}, "A formula is text"),
        ("mpg ~ year", {"folds": 1}, "folds must be"),
        ("mpg ~ year", {"folds": [0, 1]}, "as groups="),
        ("mpg ~ year", {"folds": 500}, "392 rows cannot make 500 folds"),
        ("mpg ~ year", {"groups": "origin"}, "3 groups cannot make 10 folds"),
        ("mpg ~ year", {"groups": [1, 2]}, "groups must be"),
        ("mpg ~ year", {"groups": [None] + [1] * 391}, "groups is missing in 1 row"),
        ("mpg ~ year", {"seed": -1}, "seed must be"),
        ("mpg ~ year", {"fold": 5}, "Did you mean 'folds'"),
        ("mpg ~ C(origin)", {"groups": "origin", "folds": 3}, r"origin\[1\] in one fold only"),
        ("mpg ~ s(year, k=13)", {"groups": "year"}, "when fold 1 is held out"),
        (["mpg ~ year", "mpg ~ s(year, k=20)"], {}, r"In mpg ~ s\(year, k=20\)"),
    ],
)
def test_refusals(auto, formulas, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.cross_validate(formulas, auto, **options)


def test_the_table_can_be_drawn(auto):
    table = sf.cross_validate(["mpg ~ year", "mpg ~ weight"], auto, folds="loo")
    (ax,) = sf.plot(table).axes
    assert "mean squared error" in ax.get_xlabel() + ax.get_ylabel()
