"""Fits keep the numbers that version 0.1.0 gave them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from released_fits import CASES, NUMBERS, REVISED, numbers_of

RELEASED = json.loads(NUMBERS.read_text())


@pytest.mark.parametrize("name", CASES)
def test_a_fit_has_its_released_numbers(name):
    found, released = numbers_of(name), RELEASED[name]
    assert found.keys() == released.keys()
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
