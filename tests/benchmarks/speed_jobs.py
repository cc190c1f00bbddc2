"""The benchmark's jobs: their data, their models, their peers and their targets."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import splinefit as sf

OURS = "splinefit"
PEERS = ("gam", "bam", "lmer", "coxph", "smooth.spline", "loess", "pygam", "whittaker", "mssm")
IN_R = PEERS[:6]
IN_PYTHON = PEERS[6:]


@dataclass(frozen=True)
class Job:
    """`terms` are (kind, columns, k), from which each package's own model is written."""

    title: str
    rows: int
    terms: tuple = ()
    response: str = "gaussian"
    """A key of `_RESPONSES`."""
    against: str | None = None
    times_faster: float | None = None
    other_peers: tuple = ()
    method: str = "gam"
    levels: int = 0
    is_script: bool = False
    """Whether the time is that of the whole process, from start-up."""
    with_bands: bool = False
    """Whether predictions with bands for every row are measured too."""
    grows: bool = False
    """Whether a tenth of the rows and of the levels is timed too. growth.py has smaller jobs."""
    data_in_r: str = ""
    """An R expression for real data, if they are not simulated."""

    @property
    def right_side(self):
        """As splinefit, mgcv and whittaker all read it."""
        return " + ".join(_written(*term) for term in self.terms)

    @property
    def columns(self):
        return list(dict.fromkeys(name for _, names, _ in self.terms for name in names))

    @property
    def peers(self):
        return tuple(peer for peer in (self.against, *self.other_peers) if peer)


def _written(kind, names, k):
    inside = ", ".join(names)
    return {
        "plain": inside,
        "ns": f"ns({inside}, df={k})",
        "tp": f"s({inside}, k={k})",
        "cr": f"s({inside}, bs='cr', k={k})",
        "te": f"te({inside}, k={k})",
        "re": f"s({inside}, bs='re')",
        "fs": f"s({inside}, bs='fs', k={k})",
        "by": f"s({names[0]}, by={names[-1]}, bs='cr', k={k})",
        "bar": f"({' + '.join(['1', *names[:-1]])} | {names[-1]})",
    }[kind]


def _each(kind, k, names="xzwv"):
    return tuple((kind, (name,), k) for name in names)


def _cubic(rows, response, target, **options):
    others = ("gam", *IN_PYTHON) if rows <= 100_000 else IN_PYTHON
    title = f"Four cr smooths, k=20, {response}"
    return Job(title, rows, _each("cr", 20), response, "bam", target, others, **options)


def _script(rows, target):
    title = "A whole script with four cr smooths, k=20"
    return replace(_cubic(rows, "gaussian", target), title=title, other_peers=(), is_script=True)


_WAGE = (("ns", ("age",), 4), ("tp", ("year",), 7), ("plain", ("education",), None))
_TENSOR = (("te", ("x", "z"), 10), ("tp", ("w",), 10))
_GROUPED = (("tp", ("x",), 10), ("re", ("g",), None))
_BY_LEVEL = (("plain", ("g",), None), ("by", ("x", "g"), 6))
_GROUP_CURVES = (("tp", ("x",), 10), ("fs", ("x", "g"), 6))
_SLOPES = (("ns", ("z",), 4), ("plain", ("x",), None), ("bar", ("x", "g"), None))
_CROSSED = (("plain", ("service",), None), ("bar", ("s",), None), ("bar", ("d",), None))
_CURVE = (("plain", ("x",), None),)
_TWO, _THREE = _each("tp", 10, "xz"), _each("tp", 10, "xzw")

JOBS = {
    "script-3k": _script(3000, 1.3),
    "script-100k": _script(100_000, 1.8),
    "script-1m": _script(1_000_000, 4),
    "wage": Job("The Wage formula", 3000, _WAGE, "gaussian", "gam", 2),
    "gaussian-100k": _cubic(100_000, "gaussian", 3),
    "binomial-100k": _cubic(100_000, "binomial", 2),
    "gaussian-1m": _cubic(1_000_000, "gaussian", 8, with_bands=True),
    "binomial-1m": _cubic(1_000_000, "binomial", 10, grows=True),
    "default-1m": Job(
        "Four default s(x)", 1_000_000, _each("tp", 10), "gaussian", "bam", 10, IN_PYTHON
    ),
    "negative-binomial": Job(
        "Two smooths, negative binomial", 1_000_000, _TWO, "negative_binomial", "bam", 10,
        grows=True,
    ),
    "tweedie": Job("Two smooths, Tweedie", 300_000, _TWO, "tweedie", "bam", 10),
    "weighted-tweedie": Job("The same with weights", 300_000, _TWO, "weighted_tweedie", "bam", 10),
    "tensor": Job("te(x, z, k=10) + s(w)", 100_000, _TENSOR, "gaussian", "bam", 1.5, IN_PYTHON),
    "by-level": Job(
        "A curve of k=6 by each of 100 levels", 20_000, _BY_LEVEL, "gaussian", "bam", 8,
        levels=100,
    ),
    "group-curves": Job(
        "s(x) and 300 fs curves of k=6", 15_000, _GROUP_CURVES, "gaussian", "bam", 20,
        levels=300,
    ),
    "random": Job(
        "s(x) and 2,000 random intercepts", 50_000, _GROUPED, "gaussian", "bam", 20,
        ("whittaker", "mssm"), levels=2000,
    ),
    "slopes": Job(
        "ns(z, 4) + x and slopes for 20,000 subjects", 200_000, _SLOPES, "gaussian", "lmer", 5,
        levels=20_000,
    ),
    "crossed": Job(
        "InstEval's students crossed with lecturers", 73_421, _CROSSED, "gaussian", "lmer", 2,
        data_in_r="lme4::InstEval",
    ),
    "location-scale": Job(
        "Location-scale, three smooths", 50_000, _THREE, "location_scale", "gam", 10
    ),
    "cox-splines": Job("Cox, two ns(x, 6)", 300_000, _each("ns", 6, "xz"), "cox", "coxph", 3),
    "cox-smooths": Job("Cox, three smooths", 100_000, _THREE, "cox", "gam", 10),
    "ar1": Job(
        "Two smooths and AR(1) errors", 1_000_000, _TWO, "serial", "bam", 5, grows=True
    ),
    "smooth-spline": Job(
        "smooth_spline by GCV", 100_000, _CURVE, "gaussian", "smooth.spline", 2,
        method="smooth_spline",
    ),
    "loess": Job("loess, with its df", 100_000, _CURVE, "gaussian", "loess", 10, method="loess"),
    "gaussian-10m": Job("Four cr smooths, k=20, gaussian", 10_000_000, _each("cr", 20), grows=True),
    "cox-1m": Job("Cox, three smooths", 1_000_000, _THREE, "cox", grows=True),
    "random-100k": Job(
        "s(x) and 100,000 random intercepts", 1_000_000, _GROUPED, levels=100_000, grows=True
    ),
}  # fmt: skip

_CURVES = {
    "x": lambda x: 2 * np.sin(np.pi * x),
    "z": lambda z: np.exp(2 * z) / 2,
    "w": lambda w: np.exp(-80 * (w - 0.3) ** 2) + np.sin(9 * w) / 2,
    "v": lambda v: np.cos(5 * v) / 3,
}
RHO = 0.6


def _tweedie(rng, eta, weights):
    """Of power 1.5 and scale 2, which is a Poisson sum of exponentials."""
    root = np.exp(eta / 2)
    return rng.gamma(rng.poisson(root * weights), root / weights)


def _weighted_tweedie(rng, eta, data):
    weights = rng.uniform(0.1, 1, len(eta))
    return {"y": _tweedie(rng, eta, weights), "weight": weights}


def _survival(rng, eta, data):
    event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, len(eta))
    return {"y": np.minimum(event, censoring), "event": event < censoring}


def _serial(rng, eta, data):
    from scipy.signal import lfilter

    return {"y": eta + lfilter([1], [1, -RHO], rng.normal(size=len(eta)))}


_RESPONSES = {
    "gaussian": lambda rng, eta, data: {"y": eta + rng.normal(size=len(eta))},
    "binomial": lambda rng, eta, data: {"y": rng.logistic(size=len(eta)) < eta},
    "negative_binomial": lambda rng, eta, data: {"y": rng.poisson(rng.gamma(2, np.exp(eta) / 2))},
    "tweedie": lambda rng, eta, data: {"y": _tweedie(rng, eta, 1.0)},
    "weighted_tweedie": _weighted_tweedie,
    "location_scale": lambda rng, eta, data: {"y": rng.normal(eta, np.exp(np.sin(4 * data["w"])))},
    "cox": _survival,
    "serial": _serial,
}


def true_effects(job, data):
    """The linear predictor, without any random effects."""
    curves = [(_CURVES[name], data[name]) for name in job.columns if name in _CURVES]
    if job.response == "location_scale":
        curves.pop()
    eta = sum(curve(x) - curve(np.linspace(0, 1)).mean() for curve, x in curves)
    return eta + np.sin(6 * data["x"] * data["z"]) if job.terms[0][0] == "te" else eta


def _group_effects(rng, job, data, codes):
    """An intercept for each level, and a slope or a wave in x if the model has one."""
    levels, x = codes.max() + 1, data["x"]
    shapes = {"re": [1], "bar": [1, x]}.get(job.terms[-1][0], [1, x, np.sin(6 * x)])
    return sum(rng.normal(0, 0.5, levels)[codes] * shape for shape in shapes)


def simulated(job, rows, seed=0):
    """Uniform predictors, each with a curve of its own, and the response `y`."""
    rng = np.random.default_rng(seed)
    data = {name: rng.random(rows) for name in job.columns if name in _CURVES}
    eta = true_effects(job, data)
    if job.levels:
        codes = rng.permutation(rows) % max(job.levels * rows // job.rows, 2)
        eta += _group_effects(rng, job, data, codes)
        data["g"] = pd.Categorical(codes)
    drawn = _RESPONSES[job.response](rng, eta, data)
    return pd.DataFrame(data | {name: values.astype(float) for name, values in drawn.items()})


def data_of(job, scale):
    """The job's rows, or `scale` times as many."""
    if job.terms is not _WAGE:
        return simulated(job, max(round(job.rows * scale), 500))
    wage = sf.datasets.load("wage").rename(columns={"wage": "y"})
    return wage[[*job.columns, "y"]].astype({"education": "category"})
