"""What every basis offers. A basis is learned state alone: it knows no formula and no table."""

from typing import Any, ClassVar, Protocol, TypeVar

from splinefit.arrays import Floats


class Basis(Protocol):
    """Functions of one or more numeric variables, with a measure of their roughness."""

    @property
    def description(self) -> str:
        """The kind of basis in a few words, for the summary: 'thin plate', 'natural spline'."""

    @property
    def size(self) -> int:
        """The number of functions."""

    @property
    def knots(self) -> Floats:
        """In the variables' own units: a vector, or a row a knot. Empty if there are none."""

    @property
    def penalty_root(self) -> Floats:
        """E, of full row rank, such that the roughness of coefficients b is ``|E b|^2``.

        It is in the variables' own units. An unpenalized basis has no rows.
        """

    def evaluate(self, x: Floats) -> Floats:
        """The functions at finite `x`, a row a point. `x` has a column a variable if several."""


class Combinations(Basis, Protocol):
    """A dataclass whose functions are linear `combinations` of simpler ones, a column each."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def combinations(self) -> Floats: ...


Combinable = TypeVar("Combinable", bound=Combinations)
