"""The benchmark's jobs: their data, their models, their peers and their targets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import splinefit as sf

OURS = "splinefit"
PEERS = ("gam", "bam", "smooth.spline", "loess", "pygam", "whittaker", "mssm")
IN_R = PEERS[:4]
ADDITIVE = ("bam", "pygam", "whittaker", "mssm")


@dataclass(frozen=True)
class Job:
    """`terms` are (kind, columns, k), from which each package's own model is written."""

    title: str
    rows: int
    terms: tuple = ()
    family: str = "gaussian"
    method: str = "gam"
    peers: tuple = ()
    against: str | None = None
    times_faster: float | None = None
    levels: int = 0
    with_bands: bool = False
    """Whether predictions with bands for every row are measured too."""

    @property
    def formula(self):
        """As splinefit, mgcv and whittaker all read it."""
        return "y ~ " + " + ".join(_written(*term) for term in self.terms)

    @property
    def columns(self):
        return [name for _, names, _ in self.terms for name in names]


def _written(kind, names, k):
    inside = ", ".join(names)
    return {
        "plain": inside,
        "ns": f"ns({inside}, df={k})",
        "tp": f"s({inside}, k={k})",
        "cr": f"s({inside}, bs='cr', k={k})",
        "te": f"te({inside}, k={k})",
        "re": f"s({inside}, bs='re')",
    }[kind]


def _four(kind, k):
    return tuple((kind, (name,), k) for name in "xzwv")


def _cubic(rows, family, target):
    peers = ("gam", *ADDITIVE) if rows <= 100_000 else ADDITIVE
    title = f"Four cr smooths, k=20, {family}"
    bands = rows > 100_000 and family == "gaussian"
    return Job(title, rows, _four("cr", 20), family, "gam", peers, "bam", target, with_bands=bands)


_WAGE = (("ns", ("age",), 4), ("tp", ("year",), 7), ("plain", ("education",), None))
_TENSOR = (("te", ("x", "z"), 10), ("tp", ("w",), 10))
_GROUPED = (("tp", ("x",), 10), ("re", ("g",), None))
_CURVE = (("plain", ("x",), None),)

JOBS = {
    "wage": Job("The Wage formula", 3000, _WAGE, peers=("gam",), against="gam", times_faster=2),
    "gaussian-100k": _cubic(100_000, "gaussian", 3),
    "binomial-100k": _cubic(100_000, "binomial", 2),
    "gaussian-1m": _cubic(1_000_000, "gaussian", 8),
    "binomial-1m": _cubic(1_000_000, "binomial", 4),
    "default-1m": Job(
        "Four default s(x)", 1_000_000, _four("tp", 10),
        peers=ADDITIVE, against="bam", times_faster=5,
    ),
    "tensor": Job(
        "te(x, z, k=10) + s(w)", 100_000, _TENSOR, peers=ADDITIVE, against="bam", times_faster=1.5
    ),
    "random": Job(
        "s(x) and 2,000 random intercepts", 50_000, _GROUPED,
        peers=("bam", "whittaker", "mssm"), against="bam", times_faster=20, levels=2000,
    ),
    "smooth-spline": Job(
        "smooth_spline by GCV", 100_000, _CURVE, method="smooth_spline",
        peers=("smooth.spline",), against="smooth.spline", times_faster=2,
    ),
    "loess": Job(
        "loess, with its df", 100_000, _CURVE, method="loess",
        peers=("loess",), against="loess", times_faster=10,
    ),
    "gaussian-10m": Job("Four cr smooths, k=20, gaussian", 10_000_000, _four("cr", 20)),
    "random-100k": Job("s(x) and 100,000 random intercepts", 1_000_000, _GROUPED, levels=100_000),
}  # fmt: skip

_CURVES = {
    "x": lambda x: 2 * np.sin(np.pi * x),
    "z": lambda z: np.exp(2 * z) / 2,
    "w": lambda w: np.exp(-80 * (w - 0.3) ** 2) + np.sin(9 * w) / 2,
    "v": lambda v: np.cos(5 * v) / 3,
}


def true_effects(job, data):
    """The linear predictor, without any random effects."""
    curves = [(_CURVES[name], data[name]) for name in job.columns if name in _CURVES]
    eta = sum(curve(x) - curve(np.linspace(0, 1)).mean() for curve, x in curves)
    return eta + np.sin(6 * data["x"] * data["z"]) if job.terms[0][0] == "te" else eta


def simulated(job, rows, seed=0):
    """Uniform predictors, each with a curve of its own, and the response `y`."""
    rng = np.random.default_rng(seed)
    data = {name: rng.random(rows) for name in job.columns if name in _CURVES}
    eta = true_effects(job, data)
    if job.levels:
        levels = max(job.levels * rows // job.rows, 2)
        codes = rng.permutation(rows) % levels
        eta += rng.normal(0, 0.5, levels)[codes]
        data["g"] = pd.Categorical(codes)
    if job.family == "binomial":
        return pd.DataFrame({**data, "y": (rng.logistic(size=rows) < eta).astype(float)})
    return pd.DataFrame({**data, "y": eta + rng.normal(size=rows)})


def data_of(job, scale):
    """The job's rows, or `scale` times as many."""
    if job.terms is not _WAGE:
        return simulated(job, max(round(job.rows * scale), 500))
    wage = sf.datasets.load("wage").rename(columns={"wage": "y"})
    return wage[[*job.columns, "y"]].astype({"education": "category"})
