"""An answer is about rows that could exist, and says which of them lie outside the data."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import splinefit as sf

FORMULAS = [
    "g * h + x + x:gh",
    "g + h + s(x, by=gh, k=4)",
    "g * h * x",
    "g + C(id) + x",
    "g + x * h + (1 | school) + (1 | id) + (1 | id:h)",
    "size + g + x + (1 + x | id)",
    'g + s(x, k=4) + s(x, id, bs="fs", k=3)',
    "paste(g, h) + x",
]
RESULTS = ["estimate", "std_error"]


def quiet_fit(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return sf.gam(*arguments, **options)


def study(seed=0):
    """Subjects in schools, each in one arm g, and seen under each h. Counts do not tie."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(12), np.arange(12) + 12)
    n = len(subject)
    data = pd.DataFrame(
        {"id": [f"s{i}" for i in subject], "school": [f"k{i // 3}" for i in subject]}
    )
    data["g"], data["h"] = np.where(subject % 3, "a", "b"), rng.choice(["u", "v"], n, p=[0.7, 0.3])
    data["gh"], data["x"], data["size"] = data["g"] + data["h"], rng.random(n), subject**2.0
    effects = rng.normal(size=12)[subject] + rng.normal(size=4)[subject // 3]
    return data.assign(y=effects + (data["g"] == "b") * data["x"] + rng.normal(0, 0.3, n))


def factors_in(fit):
    columns = fit._model.specification.columns
    return [name for name in ("g", "h", "gh", "id", "school") if name in columns]


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
@pytest.mark.parametrize("terms", FORMULAS)
def test_a_row_exists_and_is_its_own_prediction(terms):
    data = study()
    fit = sf.gam(f"y ~ {terms}", data)
    factors = factors_in(fit)

    @settings(max_examples=8)
    @given(st.lists(st.sampled_from(factors), unique=True, max_size=2), st.floats(0.1, 0.9))
    def check(by, x):
        table = fit.curve("x", x, by=by)
        shown = [name for name in ("g", "h", "gh", "id", "school", "size") if name in table]
        if "id" not in table and "size" in shown:
            shown.remove("size")
        assert len(table.merge(data[shown].drop_duplicates())) == len(table)
        new_groups = {name: "new" for name in factors if name not in table}
        assert_allclose(table[RESULTS], fit.predictions(table.assign(**new_groups))[RESULTS])

    check()


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
@pytest.mark.parametrize("terms", FORMULAS[:5])
@settings(max_examples=3)
@given(seed=st.integers(1, 1000), has_empty_cell=st.booleans())
def test_no_answer_depends_on_the_names_or_order_of_levels(terms, seed, has_empty_cell):
    data, rng = study(), np.random.default_rng(seed)
    data = data[data["gh"] != "bv"] if has_empty_cell else data
    old = list(pd.unique(data[["g", "h", "gh", "id", "school"]].to_numpy().ravel()))
    names = dict(zip(old, (f"level {i}" for i in rng.permutation(len(old))), strict=True))
    renamed = data.replace(names)
    renamed["g"] = pd.Categorical(renamed["g"], rng.permutation([names["a"], names["b"]]))

    def answers(data, name):
        fit = sf.gam(f"y ~ {terms}", data)
        by = {"g": [name("a"), name("b")]}
        by |= {"h": [name("u"), name("v")]} if "h" in factors_in(fit) else {}
        tables = [
            fit.curve("x", [0.01, 0.5], by=by),
            fit.slopes("x", 0.5, by=by),
            fit.difference("x", 0.5, name("a"), by=by),
        ]
        return pd.concat(tables)[[*RESULTS, "extrapolated"]].astype(float)

    assert_allclose(answers(renamed, names.get), answers(data, str), rtol=1e-3, atol=1e-4)


def test_a_contrast_moves_the_factor_that_joins_others():
    fit = quiet_fit("y ~ g * h + s(x, by=gh, k=4)", study())
    table = fit.difference("x", 0.3, by=["g", "h"])
    a, b = (
        fit.predict({"x": 0.3, "g": g, "h": ["u", "v"], "gh": [g + "u", g + "v"]}) for g in "ab"
    )
    assert_allclose(table["estimate"], b - a)


def test_a_crossover_keeps_its_period_out_of_the_contrast():
    rng = np.random.default_rng(0)
    sequence, period = rng.random((2, 80)) < 0.5
    data = {"sequence": sequence, "period": period, "drug": sequence ^ period, "y": rng.random(80)}
    fit = sf.gam("y ~ sequence + period + drug", data)
    assert_allclose(fit.effects()["estimate"], fit.params.iloc[1:])


def test_cells_of_fixed_factors_stay_the_error_of_their_contrast():
    fit = sf.gam("y ~ school + g + (1 | school:g)", study())
    found = fit.contrast("g", "b")[RESULTS].iloc[0]
    assert_allclose(found, [fit.params["g[b]"], fit.bse["g[b]"]])


def test_levels_of_one_row_determine_nothing():
    data = study().iloc[::4].assign(visit=lambda own: np.arange(len(own)).clip(1))
    fit = quiet_fit("y ~ x + size + (1 | visit)", data)
    assert fit.curve("x", 0.5, given={"visit": 3})["size"].item() == data["size"].median()


def test_saved_and_partitioned_fits_know_the_same_rows(reloaded):
    data, formula = study(), "y ~ size + g + x:gh + h + (1 | id)"
    fit = sf.gam(formula, data)
    for other in (reloaded(fit), sf.gam(formula, dd.from_pandas(data, 3))):
        tables = (own.curve("x", by=["id", "h"]) for own in (fit, other))
        pd.testing.assert_frame_equal(*tables, rtol=1e-4, atol=1e-6)


@pytest.fixture(scope="module")
def generations():
    rng = np.random.default_rng(0)
    age = np.r_[rng.integers(20, 41, 200), rng.integers(35, 81, 200)]
    data = {"g": ["young"] * 200 + ["old"] * 200, "age": age, "y": rng.normal(age / 5)}
    return sf.gam("y ~ g + s(age, by=g)", data)


def test_rows_outside_their_own_level_are_marked(generations):
    for method in (generations.curve, generations.slopes):
        table = method("age", by="g")
        outside = np.where(table["g"] == "young", table["age"] > 40, table["age"] < 35)
        assert table["extrapolated"].tolist() == outside.tolist()
    gap = generations.difference("age", by="g")
    assert gap["extrapolated"].equals(~gap["age"].between(35, 40))
    with pytest.warns(sf.FitWarning, match="g = young, which has 20 to 40"):
        assert generations.contrast("age", 75, 38, given={"g": "young"})["extrapolated"].all()


def test_peaks_and_ranges_skip_them(generations):
    assert generations.peak("age", by="g")["estimate"].tolist() == [80, 40]
    ranges = sf.significant_ranges(generations.slopes("age", by="g"))
    assert_allclose(ranges[["start", "end"]], [[35, 80], [20, 40]], atol=0.31)


def test_plots_draw_them_faintly(generations):
    lines = sf.plot(generations.curve("age", given={"g": "young"})).axes[0].lines
    drawn = {line.get_alpha(): line.get_xdata()[np.isfinite(line.get_ydata())] for line in lines}
    assert drawn[None].max() == drawn[0.3].min() == pytest.approx(40, abs=0.31)


def test_default_values_stay_in_the_domain_of_the_formula():
    data = study().assign(start=lambda own: own["size"], end=lambda own: own["size"] + 9 * own["x"])
    fit = sf.gam("y ~ log(end - start)", data)
    table = fit.slopes("end", band="simultaneous")
    assert_allclose(table["estimate"], fit.params.iloc[1] / (table["end"] - table["start"]), 1e-4)
    assert 0 < fit.peak("end").eval("estimate - start").item() < 9
    assert fit.effects()["estimate"].notna().all()
    with pytest.raises(sf.SplinefitError, match="undefined"):
        fit.curve("end", 5)


@pytest.mark.parametrize("response", ["log10(wage)", "log2(wage)", "log(wage, 3)"])
def test_any_logarithm_gives_the_ratio_of_geometric_means(wage, response):
    ours, natural = (
        sf.gam(f"{y} ~ age", wage).contrast("age", 60, exponentiate=True)
        for y in (response, "log(wage)")
    )
    pd.testing.assert_frame_equal(ours, natural)


def test_a_function_with_several_columns_is_shown_along_its_arguments():
    context = {"both": lambda a, b: np.column_stack([a * b, a + b, a * a])}
    table = sf.gam("y ~ both(x, size)", study(), context=context).partial_effect("x")
    assert list(table)[:3] == ["x", "size", "estimate"]


@pytest.mark.parametrize("terms", FORMULAS[4:7])
def test_a_curve_can_be_drawn_from(terms):
    data = study().rename(columns={"x": "estimate"})
    fit = quiet_fit(f"y ~ {terms.replace('x', 'estimate')}", data)
    for options in ({}, {"given": {"id": "s11"}}):
        table = fit.curve("estimate", [0.3, 0.6], **options)
        drawn = fit.draws(table, size=4000)
        assert_allclose(drawn.mean(axis=1), table["estimate"], atol=0.05)
        assert_allclose(drawn.std(axis=1), table["std_error"], rtol=0.05)


@pytest.mark.parametrize("terms", ["x + (1 | id)", *FORMULAS[5:7]])
def test_draws_for_a_new_group_have_the_spread_between_groups(terms):
    fit = quiet_fit(f"y ~ {terms}", study())
    new = pd.DataFrame({"id": ["p", "p", "q", "q"], "x": [0.2, 0.2, 0.2, 0.9], "g": "a", "size": 9})
    drawn, errors = fit.draws(new, size=8000), fit.predictions(new)["std_error"]
    median, above = fit.quantiles(new, [0.5, 0.841345]).to_numpy().T
    assert_allclose(drawn.var(axis=1), (above - median) ** 2 - fit.scale + errors**2, rtol=0.06)
    assert_allclose(drawn.iloc[0], drawn.iloc[1])
    shared = np.cov(drawn.iloc[0], drawn.iloc[2])[0, 1]
    assert shared == pytest.approx(errors[0] ** 2, abs=0.05 * drawn.iloc[0].var())
    assert_allclose(fit.draws(new[3:], size=8000), drawn[3:])
