"""Random problems of tests/benchmarks that have a second minimum. The values are mgcv's."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.terms import parts


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


@pytest.fixture
def fitted(study):
    def fit(family, seed):
        convergence = study("convergence")
        one = convergence.problem(seed, convergence.FAMILIES[family])
        return sf.gam(one.formula, one.data, family=family, **one.options)

    return fit


def reml(fit):
    return fit._model.statistics.criterion[1]


@pytest.mark.parametrize(
    ("terms", "seed", "expected"), [("OTHER_OPTIONS", 7, 11.7398), ("OTHER_BASES", 11, 457.0763)]
)
def test_several_penalties_of_a_term_move_together(study, terms, seed, expected):
    problems = study("problems")
    one = problems.problem(seed, getattr(problems, terms), 500)
    fit = sf.gam(one.formula, one.data, weights="weight", **one.options)
    assert reml(fit) == pytest.approx(expected, abs=0.01)


def test_an_interaction_leaves_its_plateau(fitted):
    assert fitted("multinomial", 111).edf.sum() == pytest.approx(17.26, abs=0.05)


def test_a_t_follows_the_better_rows_of_a_corner(fitted):
    assert reml(fitted("student_t", 46)) == pytest.approx(-710.890, abs=0.1)


def test_the_search_for_many_rows_ends_where_the_exact_one_does(fitted, monkeypatch):
    exact = fitted("beta", 302)
    monkeypatch.setattr(parts, "LARGE_CELLS", 0)
    large = fitted("beta", 302)
    assert exact.converged and large.converged
    assert_allclose(large.edf, exact.edf, rtol=0.05)


def test_separated_ordered_classes_get_the_one_warning_of_a_binomial_fit():
    x = np.sort(np.random.default_rng(0).random(30))
    data = pd.DataFrame({"x": x, "y": 1 + np.arange(30) // 10})
    with pytest.warns(sf.FitWarning, match="x splits the classes") as caught:
        fit = sf.gam("y ~ x", data, family="ordinal")
    assert fit.converged and len(caught) == 1
    assert (fit.probabilities(data).to_numpy().argmax(axis=1) + 1 == data["y"]).all()
