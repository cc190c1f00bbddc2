"""The cluster-robust covariance of Liang and Zeger (1986, Biometrika 73, 13-22).

With V the inverse of the information plus the penalty S, and J the variance of the scores, it is
V (J + S) V. J is estimated from each cluster's total score. S carries the bias of smoothing, as in
the Bayesian covariance, which is this one if J is the information.
"""

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats
from splinefit.data.chunks import chunk_rows, total
from splinefit.data.columns import Table
from splinefit.data.levels import codes_in, levels_of
from splinefit.designs.design import Design
from splinefit.designs.layout import stacked_columns
from splinefit.designs.response import Response, weights_of, with_weight, y_of
from splinefit.errors import SplinefitError, listing, warn
from splinefit.fitting.model import FittedModel
from splinefit.fitting.posterior import Covariance
from splinefit.linalg import GroupBlocks, Root, triangle
from splinefit.terms.limits import require_matrix
from splinefit.terms.variables import Variable

_FEW_CLUSTERS = 20


def require_clusterable(design: Design, response: Response) -> None:
    if response.cluster is None:
        return
    if design.random:
        raise SplinefitError(
            f"cluster= and the random effect {design.random[0].label} are two ways to allow for "
            "dependent rows. Use one of them."
        )
    if labels := [term.label for term in design.terms if not term.has_basis]:
        raise SplinefitError(
            f"{listing(labels)} is backfitted, so it has no cluster-robust covariance. Use s()."
        )


def with_clusters(model: FittedModel) -> FittedModel:
    """The model as it is if it has no clusters."""
    if (cluster := model.response.cluster) is None:
        return model
    scores = _cluster_scores(model, cluster)
    n_clusters, posterior = len(scores), model.posterior
    _check_clusters(model, cluster.label, n_clusters)
    scores = scores * np.sqrt(n_clusters / (n_clusters - 1) / model.scale)
    score_root = (triangle(scores) if n_clusters > scores.shape[1] else scores).T
    R = posterior.factorization.root.shared
    prior = np.sqrt(posterior.penalty.diagonal)[:, None] * R
    root = posterior.inverse_root.shared @ triangle(np.vstack([score_root.T @ R, prior])).T
    covariance = Covariance(
        Root(root, GroupBlocks.none()), model.scale, float(n_clusters - 1), "cluster-robust"
    )
    return model.with_covariance(covariance, score_root)


def _cluster_scores(model: FittedModel, cluster: Variable) -> Floats:
    """A row a cluster, in the fitter's coordinates. Rows of no weight make no cluster."""
    design, posterior, likelihood = model.design, model.posterior, model.likelihood
    frames = model.rows_for("cluster=").frames.map(with_weight)
    levels = levels_of(frames.map(lambda frame: frame[cluster.key]))
    require_matrix(len(levels), design.size, "Use fewer terms, or larger clusters.")
    coefficients, whitening = posterior.coefficients, posterior.whitening
    positions = [design.positions(predictor.all_terms) for predictor in design.predictors]

    def of_chunk(frame: Table) -> Floats:
        columns = stacked_columns(design.all_terms, frame)
        eta = design.offset(frame) + [coefficients[own] @ columns[own] for own in positions]
        scores = likelihood.working(y_of(frame), eta, weights_of(frame), observed=False).scores
        columns = whitening.T @ columns
        for own, score in zip(positions, scores, strict=True):
            columns[own] *= score
        places = codes_in(frame[cluster.key], levels, cluster.label), np.arange(frame.n_rows)
        members = sparse.csr_array((np.ones(frame.n_rows), places), (len(levels), frame.n_rows))
        return members @ columns.T

    return total(frames, of_chunk, rows=max(chunk_rows(design.size), len(levels)))


def _check_clusters(model: FittedModel, label: str, n_clusters: int) -> None:
    if n_clusters == 1:
        raise SplinefitError(
            f"cluster= needs several clusters, but {label} has one value in all the rows that are "
            "used. Name another column, or leave it out."
        )
    if n_clusters < _FEW_CLUSTERS:
        warn(
            f"{label} has only {n_clusters} clusters. With under {_FEW_CLUSTERS}, cluster-robust "
            f"intervals tend to be too narrow. A random effect, (1 | {label}), may do better."
        )
    if model.posterior.is_estimated.any():
        warn(
            f"The smoothness was chosen as if the rows of each {label} were independent, so the "
            "curves may follow the clusters' noise. Fix it with ns() or df=, or use a random "
            f"effect, (1 | {label}), in place of cluster=."
        )
