"""What a fit knows of its coefficients."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.fitting.penalties import Penalties
from splinefit.linalg import BlockDiagonal, Bordered, Factorization, Root, triangle
from splinefit.records import record


@record
class Covariance:
    """Of the coefficients: `scale` times the square of `root`. Every interval is made from it."""

    root: Root
    scale: float
    df: float | None
    """The denominator df of F and t, or None for chi-square and the normal."""
    description: str = ""
    """Of its estimator, unless it is the Bayesian one."""
    extra_root: Floats | None = None
    """If it allows for the errors of extra parameters, their rows of the root's last columns."""

    def rows(self, at: slice | Integers) -> Floats:
        """Of a root, for coefficients that are not those of an eliminated term."""
        return np.sqrt(self.scale) * self.root.rows(at)

    def extra_rows(self) -> Floats:
        """Of the same root, for the extra parameters whose errors it allows for."""
        own = np.empty((0, 0)) if self.extra_root is None else np.sqrt(self.scale) * self.extra_root
        return np.pad(own, [(0, 0), (self.root.n_shared - own.shape[1], 0)])

    def variances(self) -> Floats:
        return self.scale * self.root.square_diagonal()

    def matrix(self) -> Floats:
        return self.scale * self.root.square.dense()

    def plus(self, root: Floats) -> "Covariance":
        """With the square of `root` added, at unit scale. Its own columns stay the last."""
        if root.shape[1] > len(root):
            root = triangle(root.T).T
        return replace(self, root=self.root.beside(root, last=False))


@record
class Posterior:
    """The coefficients, their covariance, and the curvature of the fit that gave them.

    The curvature is in the fitter's coordinates, which `whitening` turns into the coefficients. The
    two are the same for a smooth.
    """

    coefficients: Floats
    """Zero where not `active`."""
    covariance: Covariance
    edf: Floats
    """Of each coefficient. A term's first also carries those of any nonparametric part."""
    whitening: BlockDiagonal
    information: Bordered
    """X'WX."""
    penalties: Penalties
    penalty_parameters: Floats
    """The smoothing parameters, and those of random effects' covariances."""
    parameter_hessian: Floats | None
    """Of REML or ML, in the point of the search. GCV is no likelihood, so it has none."""
    null_space: Floats | None = None
    """Columns: the changes of the coefficients that neither the data nor the penalty can see.

    They are scaled so that an estimable row's product with them is below 1.
    """
    score_root: Floats | None = None
    """Of the variance of the scores at unit scale, if that is not taken to be the information."""

    @property
    def active(self) -> Booleans:
        return self.penalties.active

    @property
    def is_estimated(self) -> Booleans:
        """Whether each of the `penalty_parameters` is."""
        return self.penalties.is_free

    @cached_property
    def penalty(self) -> BlockDiagonal:
        return self.penalties.matrix(self.penalty_parameters)

    @cached_property
    def factorization(self) -> Factorization:
        """Of the information plus the penalty."""
        return Factorization.of(self.information.plus(self.penalty), self.active)

    @cached_property
    def inverse_root(self) -> Root:
        """Of the inverse of that matrix for the coefficients themselves, as in the hat matrix."""
        return self.factorization.root.transformed(self.whitening)

    @cached_property
    def whitened(self) -> Floats:
        """The coefficients in the fitter's coordinates."""
        return self.whitening.triangular_inverse() @ self.coefficients

    def score_variance(self, directions: Floats) -> Floats:
        """Of the data's scores along these columns, at unit scale."""
        if self.score_root is None:
            return directions.T @ (self.information @ directions)
        along = directions.T @ self.score_root
        return along @ along.T

    def with_covariance(self, covariance: Covariance, score_root: Floats | None) -> "Posterior":
        changed = replace(self, covariance=covariance, score_root=score_root)
        return changed.knowing(self.factorization)

    def knowing(self, factorization: Factorization) -> "Posterior":
        """Spare it the work of finding its `factorization` again."""
        vars(self)["factorization"] = factorization
        return self
