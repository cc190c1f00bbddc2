"""A fitted smoother: how its data are read, what it learned, and the rows that it came from."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source, in_memory
from splinefit.designs.design import Design
from splinefit.designs.marginals import Marginal, marginals_of
from splinefit.designs.response import Response, weights_of, y_of
from splinefit.designs.smoother_design import learn_predictors
from splinefit.designs.specification import Specification
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.likelihoods import ExponentialFamily, Family
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.links import Link
from splinefit.prediction.grids import default_grid
from splinefit.records import record
from splinefit.terms.term import Points
from splinefit.terms.variables import make_frame

_STEPS_A_DF, _MOST_STEPS = 10, 5_000

Smooth_co = TypeVar("Smooth_co", covariant=True)
Smooth = TypeVar("Smooth")


@record
class Observations:
    """What a smoother is fitted to: the kept rows, with a column of `x` for each predictor."""

    design: Design
    training: Training

    @property
    def frame(self) -> Table:
        return in_memory(self.training.frames, "a smoother")

    @property
    def x(self) -> Floats:
        return points_in(self.design, self.frame)

    @property
    def y(self) -> Floats:
        return y_of(self.frame)

    @property
    def weights(self) -> Floats:
        return weights_of(self.frame)


@record
class RowResults:
    """For each kept row: its fit on the link scale, and its part in the final linear smoother."""

    eta: Floats
    weights: Floats
    leverage: Floats | None


@record
class SmoothedRows:
    observed: Observations
    results: RowResults


@record
class SmoothedModel(Generic[Smooth_co]):
    """Without its `training` rows, as when it was saved, it has `kept_marginals` in their place."""

    specification: Specification
    design: Design
    response: Response
    smooth: Smooth_co
    nobs: int
    n_dropped: int
    notes: tuple[str, ...]
    training: SmoothedRows | None
    kept_marginals: Mapping[str, Marginal] | None = None

    has_classes: ClassVar[bool] = False
    subject: ClassVar[str] = "mean"
    quantity: ClassVar[None] = None
    """Questions are about nothing else, unlike those to a `FittedModel`."""

    @property
    def link(self) -> Link:
        return self.response_model.link

    @property
    def response_model(self) -> ExponentialFamily:
        likelihood = self.specification.likelihood
        assert isinstance(likelihood, GeneralizedLinear)
        return likelihood.glm

    @property
    def family(self) -> Family:
        return self.response_model.family

    def rows_for(self, purpose: str) -> SmoothedRows:
        if self.training is None:
            raise SplinefitError(
                f"The training rows are needed for {purpose}, and this smoother was saved without "
                "them. Save it with rows=True, or fit it again."
            )
        return self.training

    @cached_property
    def marginals(self) -> Mapping[str, Marginal]:
        if self.kept_marginals is not None:
            return self.kept_marginals
        return marginals_of(
            self.design, self.rows_for("a summary of the columns").observed.training
        )

    def grid(self, detail: float) -> Points:
        """Even steps over the predictors: along a single one, enough for `detail` df."""
        points = default_grid(self.design.variables, self.marginals)
        name, *others = points.shown.columns
        if others or name not in self.marginals or points.shown.n_rows >= _STEPS_A_DF * detail:
            return points
        column = self.marginals[name].grid(int(min(_STEPS_A_DF * detail, _MOST_STEPS)))
        shown = Table({name: column}, len(column))
        return Points(shown, make_frame(self.design.variables, shown))


def points_in(design: Design, frame: Table) -> Floats:
    """The predictors of each row of a frame."""
    return np.column_stack([variable.values(frame) for variable in design.variables])


def fit_smoother(
    specification: Specification,
    tables: Source[Table],
    method: Callable[[Observations], tuple[Smooth, RowResults]],
) -> SmoothedModel[Smooth]:
    """`tables` hold the specification's columns, and no one else may change them."""
    with collecting_notes() as notes:
        design, response, training = learn_predictors(specification, tables)
        observed = Observations(design, training)
        smooth, by_row = method(observed)
    nobs = int(np.count_nonzero(observed.weights))
    return SmoothedModel(
        specification,
        design,
        response,
        smooth,
        nobs,
        training.n_dropped,
        tuple(notes),
        SmoothedRows(observed, by_row),
    )
