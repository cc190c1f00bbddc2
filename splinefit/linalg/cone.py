"""Linear inequalities on some coefficients, and the nearest point that satisfies them."""

from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.linalg.roots import Root
from splinefit.records import record


@record
class Cone:
    """The coefficients b for which ``rows @ b[at] >= 0``."""

    at: Integers
    rows: Floats

    def move_into(self, centre: Floats, root: Root) -> Floats:
        """The shortest move from `centre` into the cone, in the metric of a root's inverse."""
        return root.times(self.about(centre, root.rows(self.at)).nearest_to_zero)

    def about(self, centre: Floats, root: Floats) -> "StandardCone":
        """The z for which ``centre[at] + root @ z`` is in the cone."""
        axes, R = np.linalg.qr(root.T)
        normals = self.rows @ R.T
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
        return StandardCone(axes, normals, -np.linalg.lstsq(R.T, centre[self.at], rcond=None)[0])


@record
class StandardCone:
    """The z for which ``normals @ (axes.T @ z - vertex) >= 0``. The axes are orthonormal."""

    axes: Floats
    normals: Floats
    vertex: Floats

    def nearest(self, points: Floats) -> Floats:
        """To each column."""
        own = points.T @ self.axes - self.vertex
        moves = np.zeros_like(own)
        for i in np.flatnonzero((own @ self.normals.T < 0).any(axis=1)):
            moves[i] = self._multipliers(own[i]) @ self.normals
        return points + self.axes @ moves.T

    @property
    def nearest_to_zero(self) -> Floats:
        return self.axes @ (self._multipliers_at_zero @ self.normals)

    @property
    def binding(self) -> Floats:
        """An orthonormal basis for the normals of the inequalities that hold that point back."""
        return self.axes @ np.linalg.qr(self.normals[self._multipliers_at_zero > 0].T).Q

    @cached_property
    def _multipliers_at_zero(self) -> Floats:
        return self._multipliers(-self.vertex)

    def _multipliers(self, point: Floats) -> Floats:
        """Projecting on a cone is nonnegative least squares in its dual (Moreau 1962)."""
        from scipy.optimize import nnls

        return np.asarray(nnls(self.normals.T, -point, maxiter=100 * len(self.normals))[0])
