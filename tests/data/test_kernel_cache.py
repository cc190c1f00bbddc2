"""Compiled loops, with and without a folder for numba's cache."""

import runpy

import numba
import numpy as np
import pytest

from splinefit.compiled import Kernel


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_loop_is_cached_only_where_it_can_be(is_writable, tmp_path, monkeypatch):
    (source := tmp_path / "loop.py").write_text("def first(x):\n    return x[0]\n")
    folder = tmp_path / "__pycache__"
    if not is_writable:
        folder.touch()  # a file in its place stops even a user whom permissions do not
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setenv("HOME", str(folder))
    assert Kernel(runpy.run_path(str(source))["first"]).compiled(np.array([7.0])) == 7
    assert any(tmp_path.rglob("*.nbi")) == is_writable
