"""The compiled search for intervals, against NumPy's."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from splinefit.compiled import LOADING
from splinefit.terms.compiled.breaks import BreakIndex

FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(FINITE | st.floats(0, 1) | st.integers(0, 3)), st.lists(st.floats()))
@example([0.0, 5e-324], [])
@example([-1.7e308, 0.0, 1.7e308], [])
@example(list(np.geomspace(1e-9, 1e9, 500)), [])
def test_intervals_are_those_of_a_sorted_search(breaks, others):
    breaks = np.sort(np.array(breaks, dtype=float))
    with np.errstate(over="ignore"):
        beside = [np.nextafter(breaks, side) for side in (-np.inf, np.inf)]
    x = np.concatenate([breaks, *beside, others, [np.nan, np.inf, -np.inf]])
    expected = np.where(np.isnan(x), 0, np.searchsorted(breaks, x, side="right"))
    with pytest.MonkeyPatch.context() as patch:
        for is_compiled in (False, True):
            patch.setattr(LOADING, "is_repaid", is_compiled)
            assert_array_equal(BreakIndex.of(breaks).intervals(x), expected)
