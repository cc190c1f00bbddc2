"""Format 1, which splinefit 0.1 wrote, as the description that format 2 holds.

Those files never change, and this knows nothing of the live classes. The result is validated like
any other description.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from splinefit.storage.faults import DamageError, require, require_within
from splinefit.storage.records import Record, mapped

MOST_PENALIZED = 100_000_000
"""Coefficients, counted for each penalty. One array may serve many penalties, which copy it."""

_LINKS = "identity", "log", "logit", "probit", "cloglog", "cauchit", "inverse", "sqrt"
_UNCHANGED = (
    *("contents", "formula", "factor", "constant", "name", "call", "context call", "trial"),
    *("own function", "own family", "gaussian family", "binomial family", "poisson family"),
    *("gamma family", "quasipoisson family", "quasibinomial family", "tweedie family"),
    *("negative_binomial family", "response", "variable", "column kind", "linear part"),
    *("indicators part", "contrasts part", "curve part", "spline part", "signal part"),
    *("local trend part", "piecewise basis", "polynomial basis", "finding", "move", "iteration"),
    *("spline smooth", "spline curve", "spline posterior", "spline knots", "spline path"),
    *("loess smooth", "loess neighbourhoods", "loess points", "loess vertices", "loess path"),
    *("wavelet smooth", "wavelet fit", "wavelet level", "numbers", "logicals", "dates", "labels"),
    *("table", "range index", "number index", "object index", "time index", "period index"),
    *("interval index", "category index", "nested index"),
)
_ABSORBED = (
    *("smoothness selection", "smooth settings", "penalty", "estimate", "arrow matrix"),
    *("inverse matrix", "remainder", "evaluated rows", "observations", "row results"),
)
"""Their entries go to the records that hold them."""


def upgraded(records: list[Record]) -> Record:
    """The contents of the file, with all that they hold."""
    penalties = (own for block in records if block.kind == "block" for own in block["penalties"])
    count = sum(own["roughness"].size for own in penalties)
    require_within(count, MOST_PENALIZED, "penalized coefficients")
    new: dict[Record, Any] = {}
    for record in records:
        if record.kind not in _READERS:
            raise DamageError(f"it has a record of the unknown kind {record.kind!r:.60}")
        entries = mapped(lambda own: new[own] if isinstance(own, Record) else own, record.entries)
        new[record] = _READERS[record.kind](**entries)
    require(records[-1].kind == "contents", "its last record")
    return new[records[-1]]


def _renamed(kind: str, /, **names: str) -> Callable[..., Record]:
    return lambda **old: Record(kind, **{names.get(key, key): old[key] for key in old})


def _specification(model: Record, selection: Record, smooths: Record, **same: Any) -> Record:
    return Record("specification", likelihood=model, **selection.entries, **smooths.entries, **same)


def _term(kind: str, penalties: tuple[Record, ...], by: object, term: str, **same: Any) -> Record:
    require(kind in ("parametric", "smooth", "random"), "the type of kind in the block")
    parts = same["parts"]
    require(by is None or by is parts[-1], "the by variable of a term")
    if parts:
        kind = {"signal part": "signal", "local trend part": "local"}.get(parts[0].kind, kind)
    penalty = _penalty(penalties) if penalties else None
    return Record(f"{kind} term", source=term, has_by=by is not None, penalty=penalty, **same)


def _penalty(penalties: tuple[Record, ...]) -> Record:
    roughness = np.stack([own["roughness"] for own in penalties])
    lams = np.array([np.nan if own["lam"] is None else own["lam"] + 0.0 for own in penalties])
    return Record("diagonal penalty", roughness=roughness, lams=lams, df=penalties[0]["df"])


def _design(blocks: tuple[Record, ...], offsets: object, **same: Any) -> Record:
    """A last random effect of 100 coefficients or more was eliminated."""
    predictor = Record("predictor", parameter="mu", terms=blocks, offsets=offsets)
    large = [own for own in blocks[-1:] if own.kind == "random term" and len(own["means"]) >= 100]
    eliminated = tuple(own["label"] for own in large)
    return Record("design", predictors=(predictor,), eliminated=eliminated, **same)


def _gam(estimate: Record, training: object, kept_profiles: object, **same: Any) -> Record:
    terms = {term["label"]: term for term in same["design"]["predictors"][0]["terms"]}
    for remainder in estimate["remainders"]:
        term = terms[remainder.entries.pop("label")]
        require(term.kind == "local term", "the lo() terms")
        term.entries["nonparametric"] = _nonparametric(**remainder.entries)
    criterion, value = estimate["criterion"]
    return Record(
        "gam",
        likelihood=estimate["model"],
        posterior=_posterior(estimate, estimate["information"], estimate["inverse"]),
        statistics=estimate["goodness"],
        criterion=criterion,
        criterion_value=value,
        converged=estimate["converged"],
        history=estimate["history"],
        marginals=kept_profiles,
        rows=training,
        **same,
    )


def _stepwise_gam(criterion: str, path: object, **rest: Any) -> Record:
    search = Record("stepwise search", criterion=criterion, path=path)
    return _gam(stepwise=search, **rest)


def _posterior(estimate: Record, information: Record, inverse: Record) -> Record:
    """Its eliminated term had one coefficient a group, so each block is one number."""
    corner, border, blocks = (information[key] for key in ("corner", "border", "tail"))
    group_roots = np.sqrt(inverse["tail"])[:, None, None]
    same = "coefficients", "active", "whitening", "is_estimated", "edf"
    return Record(
        "posterior",
        information=Record(
            "information", corner=corner, border=border, blocks=blocks[:, None, None]
        ),
        penalty_parameters=estimate["lams"],
        parameter_hessian=estimate["log_lam_hessian"],
        covariance=Record("covariance", root=inverse["root"], group_roots=group_roots),
        **{key: estimate[key] for key in same},
    )


def _rows(rows: Record, frames: Record, n_kept: int, n_dropped: int) -> Record:
    require((n_kept, n_kept + n_dropped) == (frames["n_rows"], len(rows["kept"])), "the kept rows")
    return Record("rows", kept_frame=frames, **rows.entries)


def _smoother_rows(observed: Record, results: Record) -> Record:
    return Record("smoother rows", observed=observed["training"], **results.entries)


_nonparametric = _renamed("nonparametric fit", own="leverage", wobble="noise", root="error_root")

_READERS: dict[str, Callable[..., Any]] = {
    **{kind: partial(Record, kind) for kind in (*_UNCHANGED, *_ABSORBED)},
    **{f"{name} link": partial(str, name) for name in _LINKS},
    "in memory": lambda whole: whole,
    "term": _renamed("interaction"),
    "response model": _renamed("family likelihood"),
    "thin plate surface": _renamed("thin plate basis"),
    "goodness": _renamed("fit statistics"),
    "profile": _renamed("marginal"),
    "rise": _renamed("deviance test", rise="deviance"),
    "wobble": _renamed("local noise", hoods="neighbourhoods"),
    "loess curve": _renamed("loess curve", hoods="neighbourhoods"),
    "smoother": _renamed("smoother", training="rows", kept_profiles="marginals"),
    "specification": _specification,
    "block": _term,
    "design": _design,
    "gam": _gam,
    "stepwise gam": _stepwise_gam,
    "training": _rows,
    "smoother rows": _smoother_rows,
}
