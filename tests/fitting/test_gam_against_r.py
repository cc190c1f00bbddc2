import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

CASES = json.loads((Path(__file__).parents[1] / "r_values/gam.json").read_text())


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """Our fit, the rows at which R was asked, and R's answer."""
    r = CASES[request.param]
    data = sf.datasets.load(r["data"]).iloc[:: 7 if r["data"] == "bikeshare" else 1]
    return sf.gam(r["formula"], data, **dict(r["options"])), data.iloc[r["rows"]], r


def test_predictions_and_their_errors(case):
    fit, rows, r = case
    ours, tolerance = fit.predictions(rows, scale="link"), 1e-5 if r["is_glm"] else 1e-2
    assert np.max(np.abs(ours["estimate"] - r["link"]) / r["std_error"]) < tolerance
    assert_allclose(ours["std_error"], r["std_error"], rtol=tolerance)


def test_statistics(case):
    fit, _, r = case
    assert fit.converged
    tolerance = 1e-9 if r["is_glm"] else 1e-3
    assert fit.deviance == pytest.approx(r["deviance"], rel=tolerance)
    assert fit.null_deviance == pytest.approx(r["null_deviance"], rel=tolerance)
    assert fit.df_resid == pytest.approx(r["df_resid"], abs=30 * tolerance)
    if r["is_glm"]:
        assert_allclose(fit.params, r["params"], rtol=1e-6)
    if r["aic"] is None:
        assert np.isnan(fit.aic)
    else:
        assert fit.aic == pytest.approx(r["aic"], abs=1e-5 if r["is_glm"] else 1)


def test_residuals_and_leverage(case):
    fit, rows, r = case
    tolerance = 1e-5 if r["is_glm"] else 1e-2
    assert_allclose(fit.leverage[rows.index], r["leverage"], rtol=tolerance)
    assert fit.leverage.sum() == pytest.approx(fit.edf.sum())
    for kind, values in r["residuals"].items():
        assert_allclose(fit.residuals(kind)[rows.index], values, atol=tolerance * np.std(values))
