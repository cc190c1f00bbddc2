"""Fits keep the numbers that version 0.1.0 gave them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from released_fits import CASES, NUMBERS, REVISED, numbers_of

from splinefit.inference import smoothing_uncertainty

RELEASED = json.loads(NUMBERS.read_text())


@pytest.mark.parametrize("name", CASES)
def test_a_fit_has_its_released_numbers(name, monkeypatch):
    # The simultaneous band of 0.1.0 missed bumps too often, and now allows for the smoothing bias.
    # All the rest of it is held to the released width.
    monkeypatch.setattr(smoothing_uncertainty, "_BIAS_MULTIPLE", 0.0)
    found, released = numbers_of(name), RELEASED[name]
    assert found.keys() == released.keys()
    if "s(x, df=4)" in CASES[name][1]:  # whose test in 0.1.0 rejected 1 to 2% of true nulls at 5%
        found, released = (own | {"p_value": own["p_value"][1:]} for own in (found, released))
    # 0.1.0 found a family's shape only to within a hundredth of its standard error.
    rtol = 1e-3 if CASES[name][2].get("family") in ("negative_binomial", "tweedie") else 1e-5
    for key, values in released.items():
        if key.startswith("p_"):
            logs = (np.log(np.maximum(p, 1e-30)) for p in (found[key], values))
            assert_allclose(*logs, rtol=rtol, atol=rtol, err_msg=key)
        elif key == "checks":
            kept = np.array(found[key]) != REVISED
            assert_allclose(*(np.array(own)[kept] for own in (found[key], values)), rtol, 1e-6)
        else:
            assert_allclose(found[key], values, rtol=rtol, atol=1e-6, err_msg=key)
