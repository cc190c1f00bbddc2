"""The pages that follow the books: their printed numbers, and what their words claim."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


def names_of(path):
    return pytest.fixture(lambda page: type("Names", (), page(path).names))


lab = names_of("docs/isl-lab.md")
comparisons = names_of("docs/isl-comparisons.md")
tour = names_of("docs/esl.md")
rentals = names_of("docs/bikeshare.md")


def test_the_polynomials_have_the_books_coefficients_and_tests(lab):
    assert_allclose(lab.quartic.params, [111.70, 447.07, -478.32, 125.52, -77.91], atol=0.005)
    assert_allclose(lab.degrees.statistic[1:], [143.59, 9.89, 3.81, 0.80], atol=0.005)


def test_the_logistic_band_is_the_transformed_band_of_the_log_odds(lab):
    ends = ["conf_low", "conf_high"]
    log_odds = lab.chance.curve("age", scale="link")[ends]
    assert_allclose(lab.chance.curve("age")[ends], 1 / (1 + np.exp(-log_odds)))


def test_a_steep_logistic_polynomial_is_not_said_to_lack_an_estimate(wage):
    with pytest.warns(sf.FitWarning, match="infinite or huge"):
        fit = sf.gam("I(wage > 250) ~ poly(age, 10)", wage, family="binomial")
    assert fit.deviance == pytest.approx(695.8891, abs=1e-3)  # R's glm converges to this


def test_the_steps_are_the_means_of_their_bins(lab):
    means = lab.wage.wage.groupby(np.searchsorted([33.5, 49, 64.5], lab.wage.age)).mean()
    assert_allclose(lab.steps.params, [means[0], *(means[1:] - means[0])])


def test_leaving_one_out_chooses_the_books_df(lab):
    assert round(lab.chosen.df, 1) == 6.8
    # R's search leaves out whole ages, and with all.knots=TRUE it ends on 6.798.
    ages = lab.wage.groupby("age", as_index=False).wage.agg(["mean", "size"])
    by_age = sf.smooth_spline("mean ~ age", ages, weights="size", method="LOOCV")
    assert by_age.df == pytest.approx(6.798, abs=0.003)


def test_the_additive_models_have_the_books_tests_and_deviance(lab):
    assert_allclose(lab.years.statistic[1:], [14.48, 1.10], atol=0.005)
    assert lab.smooths.df_resid == pytest.approx(2986)
    # R's s(age, 5) has 4.9997 df, not 5. The gap is 4 parts in 10^7.
    assert lab.smooths.deviance == pytest.approx(3689770, abs=2)


def test_the_level_without_events_is_named_and_leaves_the_other_terms_alone(lab):
    assert "no events in '1. < HS Grad'" in lab.everyone.notes[0]
    assert not lab.graduates.notes
    effects = lab.everyone.partial_effect("education")
    assert effects.std_error[0] > 100
    assert_allclose(
        effects.iloc[1:, 1:], lab.graduates.partial_effect("education").iloc[:, 1:], atol=1e-3
    )
    assert lab.graduates.partial_effect("education").std_error.max() < 0.5
    with_, without = (fit.contrast("age", [30, 60], 45) for fit in (lab.everyone, lab.graduates))
    assert_allclose(with_.estimate, without.estimate, atol=1e-3)


def test_each_constraint_at_a_knot_costs_one_df(comparisons):
    free, joined, spline, _ = fits = comparisons.pieces.values()
    assert_allclose([fit.edf.sum() for fit in fits], [8, 7, 5, 3])
    sides = {"age": [50 - 1e-6, 50 + 1e-6]}
    assert np.ptp(free.predict(sides)) > 10
    assert np.ptp(joined.predict(sides)) < 1e-3
    cubic = sf.gam("wage ~ bs(age, knots=50)", comparisons.few)
    assert_allclose(spline.fittedvalues, cubic.fittedvalues)


def test_natural_splines_are_surer_at_the_ends(comparisons):
    cubic, natural = (fit.curve("age").std_error.iloc[[0, -1]] for fit in comparisons.ends.values())
    assert (natural < 0.8 * cubic).all()
    spline, polynomial = (fit.curve("age", range(70, 81)) for fit in comparisons.flexible.values())
    assert polynomial.std_error.max() > 3 * spline.std_error.max()
    assert spline.estimate.is_monotonic_decreasing
    assert polynomial.estimate.diff().max() > 10


def test_the_held_out_error_is_flat_from_three_df(comparisons):
    natural, cubic = comparisons.errors.values()
    flat = np.r_[natural.error[2:], cubic.error]
    assert np.ptp(flat) < 0.01 * flat.min()
    assert natural.error.iloc[0] > 1.04 * flat.max()
    assert natural.one_se.iloc[0]


def test_truncated_powers_and_b_splines_span_the_natural_splines_and_each_other(tour):
    columns = np.column_stack([np.ones(len(tour.grid)), *tour.bases.values()])
    assert [basis.shape[1] for basis in tour.bases.values()] == [6, 6, 4]
    assert np.linalg.matrix_rank(columns, tol=1e-9) == 7


def test_the_cubic_spline_has_the_most_variance_at_the_ends(tour):
    assert_allclose(tour.variance.sum(), [2, 4, 6, 6])
    assert set(tour.variance.iloc[[0, -1]].idxmax(axis=1)) == {"cubic spline, 6 df"}
    fit = sf.gam("y ~ poly(x, 3)", tour.sample)
    assert_allclose(fit.predictions(tour.sample).std_error ** 2 / fit.scale, fit.leverage)


def test_the_search_drops_only_the_idle_term_and_a_line_catches_little_of_the_curved_one(tour):
    assert tour.kept.path().term.tolist()[1:] == ["ns(alcohol, 4)"]
    line = tour.kept.refit(". ~ . - ns(weight, 4) + weight")
    assert line.drop1().statistic["weight"] < tour.kept.drop1().statistic["ns(weight, 4)"] / 4


def test_filtering_trades_training_error_for_test_error(tour):
    free, filtered = tour.wrong.loc["free"], tour.wrong.loc["filtered"]
    assert free.train < filtered.train
    assert free.test > filtered.test


@pytest.mark.parametrize("df", [5, 11])
def test_the_smoother_matrix_keeps_lines_and_shrinks_the_rest(tour, df):
    matrix = tour.smoothers[df].matrix().to_numpy()
    assert_allclose(matrix, matrix.T, atol=1e-9)
    assert np.trace(matrix) == pytest.approx(df)
    values = np.linalg.eigvalsh(matrix)[::-1]
    assert_allclose(values[:2], 1)
    assert values[2] < 1 - 1e-4
    assert_allclose(tour.smoothers[df].eigenvalues().shrinkage[:25], values[:25], atol=1e-6)


def test_bias_falls_as_variance_rises_and_cross_validation_finds_the_balance(tour):
    errors = tour.errors
    assert errors["bias²"].is_monotonic_decreasing
    assert errors["variance"].is_monotonic_increasing
    assert 5 < errors.expected.idxmin() < 20
    assert abs(errors.LOOCV.idxmin() - errors.expected.idxmin()) <= 1
    searched = sf.smooth_spline("y ~ x", tour.noisy, method="LOOCV")
    assert abs(searched.df - errors.LOOCV.idxmin()) < 1


def test_the_logistic_splines_band_holds_the_true_log_odds(tour):
    inside = tour.grid[5:-5]  # the training range
    band = tour.logistic.predictions(inside, scale="link")
    truth = tour.truth(inside.x)
    assert truth.between(band.conf_low, band.conf_high).mean() > 0.9


def test_surfaces_come_near_the_bayes_error_and_an_additive_model_does_not(tour):
    unseen = tour.unseen
    bayes = ((tour.saddle[unseen.index] > 0) != unseen.orange).mean()
    additive, tensor, plate = (
        ((fit.predict(unseen) > 0.5) != unseen.orange).mean() for fit in tour.surfaces.values()
    )
    assert max(tensor, plate) < bayes + 0.02 < additive - 0.05
    assert tour.parts.summary().terms.p_value["ti(u, v)"] < 1e-6


def test_wavelets_win_on_spikes_and_the_spline_on_a_smooth_curve(tour):
    assert tour.missed["spiky"]["wavelet"] < 0.75 * tour.missed["spiky"]["spline"]
    assert tour.missed["smooth"]["spline"] < tour.missed["smooth"]["wavelet"]


def test_the_hours_join_at_midnight_and_working_days_have_rush_hours(rentals):
    fit = rentals.fit
    midnight = fit.curve("hr", [0, 24], by="kind").groupby("kind", observed=True).estimate
    assert_allclose(midnight.first(), midnight.last())
    ranges = sf.significant_ranges(rentals.ratio)
    busier = ranges[ranges.direction == "above"]
    assert [((busier.start < h) & (h < busier.end)).any() for h in (8, 13, 18)] == [1, 0, 1]
    assert fit.aic < rentals.poisson.aic


def test_selection_removes_the_noise_and_keeps_the_weather(rentals):
    edf = rentals.mixed.edf
    assert edf["s(noise)"] < 0.01
    assert (edf[["s(temp)", "s(hum)", "s(windspeed)"]] > 1).all()


def test_a_new_day_has_a_wider_prediction_interval_than_a_known_one(rentals):
    new, known = (
        rentals.mixed.predictions(rows, interval="prediction").eval("pred_high / pred_low")
        for rows in (rentals.morning, rentals.morning.assign(day=166))
    )
    assert (new > known).all()
