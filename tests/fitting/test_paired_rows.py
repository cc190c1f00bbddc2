"""Each row combined with the one before it, in every representation of a model matrix."""

import numpy as np
import pandas as pd
import pytest

import splinefit as sf
from splinefit.designs.layout import Layout, stacked_columns


@pytest.mark.parametrize(
    ("formula", "large"),
    [("y ~ s(x)", False), ("y ~ s(x, bs='ps', k=100)", True), ("y ~ s(x) + (1 + x | g)", False)],
)
def test_paired_rows_have_the_products_of_the_matrix_that_they_stand_for(formula, large):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(240), "y": rng.random(240), "g": np.arange(240) // 4})
    model = sf.gam(formula, data)._model
    design, frame, whitening = model.design, model.training.frames.whole, model.posterior.whitening
    layout = Layout(design, large, whitening)
    later = np.flatnonzero(np.arange(240) % 4)
    own, before, weights = rng.normal(size=(3, len(later)))
    X = (whitening.T @ stacked_columns(design.all_terms, frame)).T
    X = own[:, None] * X[later] + before[:, None] * X[later - 1]

    rows = layout.rows(frame).paired(later, own, before)

    cross = layout.cross_from_rows(rows.cross(weights[None, None])).scaled(3.0)
    assert np.allclose(cross @ np.eye(design.size), 3 * (X.T * weights) @ X)
    assert np.allclose(layout.from_rows(rows.transpose_times(weights[None])), weights @ X)
