"""Covariances that do not trust the likelihood's variance, or its independent rows.

With V the inverse of the information plus the penalty S, and J the variance of the scores, each is
V (J + S) V. S carries the bias of smoothing, as in the Bayesian covariance, which is this one if J
is the information. A term's S is multiplied by any design effect that chose its smoothness.
"""

from dataclasses import replace

import numpy as np

from splinefit.designs.sampling_units import Units
from splinefit.fitting.model import FittedModel
from splinefit.fitting.score_variance import Scores
from splinefit.linalg import GroupBlocks, Root, covariance_root, triangle


def with_sandwich(model: FittedModel, units: Units) -> FittedModel:
    design, posterior, cov_type = (
        model.design,
        model.posterior,
        model.specification.sampling.cov_type,
    )
    factorization, effects = posterior.factorization, model.statistics.design_effects
    whitening, extra_root, size = posterior.whitening, model.covariance.extra_root, design.size
    n_rows, with_extra = model.statistics.n_rows, extra_root is not None
    scores = Scores(
        design, model.likelihood, whitening, posterior.whitened, factorization, n_rows, with_extra
    )
    J = scores.variance(units, cov_type, is_jackknifed=bool(effects)) / model.scale
    if cov_type == "HC1":  # clusters have a factor G / (G - 1) already
        J *= (n_rows - (units.df is not None)) / model.df_resid
    precisions, axes = posterior.penalty.eigen()
    for label, effect in effects.items():
        precisions[design.slices[label]] *= effect
    score_root, R = covariance_root(J), factorization.root.shared
    shared = posterior.inverse_root.shared
    if extra_root is not None:  # V is then that of the extra parameters too
        shared = model.covariance.root.shared
        R = np.vstack([whitening.triangular_inverse() @ shared, extra_root])
    prior = np.sqrt(np.maximum(precisions, 0))[:, None] * (axes.T @ R[:size])
    middle = triangle(np.vstack([score_root.T @ R, prior]))
    root = Root(shared @ middle.T, GroupBlocks.none())
    df = model.test_df if units.df is None else float(units.df)
    covariance = replace(model.covariance, root=root, df=df, description=units.description)
    if extra_root is not None:
        covariance = replace(covariance, extra_root=extra_root @ middle.T)
    return model.with_covariance(covariance, score_root[:size])
