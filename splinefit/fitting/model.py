"""A fitted model: what was asked for, what was learned, and the rows that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from splinefit.arrays import Floats
from splinefit.data.chunks import borrowing_blas_threads
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.learn import Training, learn_model
from splinefit.designs.marginals import Marginal, marginals_of
from splinefit.designs.response import Response
from splinefit.designs.training import formula_columns
from splinefit.errors import Finding, SplinefitError, collecting_notes
from splinefit.fitting.estimation import Estimate, estimate
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.solver import Selection
from splinefit.formula import columns_used
from splinefit.formula.syntax import Expression, Formula, Name
from splinefit.likelihoods import ExponentialFamily, Family
from splinefit.progress import READING, progress
from splinefit.terms.local_curves import NonparametricPart
from splinefit.terms.smooth_options import SmoothSettings
from splinefit.terms.term import Block

GIVEN_WEIGHTS = "(weights)"
"""The name under which weights that are not a column of the data join its columns."""


@dataclass(frozen=True, eq=False)
class Specification:
    """All that a fit was asked for. Nothing in it has been learned from the rows."""

    formula: Formula
    model: ExponentialFamily
    weights: Expression | None = None
    selection: Selection = field(default_factory=Selection)
    smooths: SmoothSettings = field(default_factory=SmoothSettings)

    @property
    def has_given_weights(self) -> bool:
        return self.weights == Name(GIVEN_WEIGHTS)

    @property
    def columns(self) -> tuple[str, ...]:
        weights = () if self.weights is None else columns_used(self.weights)
        return tuple(dict.fromkeys([*formula_columns(self.formula), *weights]))


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Without its `training` rows, as when it was saved, it has `kept_profiles` in their place."""

    specification: Specification
    design: Design
    response: Response
    estimate: Estimate
    n_dropped: int
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    """What some of the `notes` tell of."""
    training: Training | None
    kept_profiles: Mapping[str, Marginal] | None = None

    @property
    def family(self) -> Family:
        return self.estimate.model.family

    @property
    def scale(self) -> float:
        return self.estimate.goodness.scale

    @property
    def df_resid(self) -> float:
        return self.estimate.goodness.n_rows - float(self.estimate.edf.sum())

    @property
    def test_df(self) -> float | None:
        """The denominator df of F and t, or None if the scale is known."""
        return self.df_resid if self.family.known_scale is None else None

    @cached_property
    def penalties(self) -> Penalties:
        return Penalties.of(self.design, self.estimate.active)

    @cached_property
    def penalty(self) -> Floats:
        """The diagonal of the whole penalty."""
        return self.estimate.lams @ self.penalties.roughness

    def edf_of(self, block: Block) -> float:
        return float(self.estimate.edf[self.design.slices[block.label]].sum())

    @property
    def has_local_terms(self) -> bool:
        """Whether it has lo() terms, so that its columns and penalties are not the whole fit."""
        return bool(self.estimate.remainders)

    def remainder_of(self, block: Block) -> NonparametricPart | None:
        """What a lo() term has beyond the polynomial in its columns."""
        return next((own for own in self.estimate.remainders if own.label == block.label), None)

    def rows_for(self, purpose: str) -> Training:
        if self.training is None:
            raise SplinefitError(
                f"The training rows are needed for {purpose}, and this model was saved without "
                "them. Save it with rows=True, or fit it again."
            )
        return self.training

    @cached_property
    def marginals(self) -> Mapping[str, Marginal]:
        if self.kept_profiles is not None:
            return self.kept_profiles
        return marginals_of(self.design, self.rows_for("a summary of the columns"))


def fit_model(
    specification: Specification, tables: Source[Table], *, warn: bool = True
) -> FittedModel:
    """`tables` hold the specification's columns, and no one else may change them."""
    formula, model = specification.formula, specification.model
    with collecting_notes(warn=warn) as notes:
        # After any call, BLAS's threads spin for a while on the cores that the passes need.
        with progress(READING, "passes"), borrowing_blas_threads():
            design, response, training = learn_model(
                formula, tables, specification.smooths, model.family, specification.weights
            )
        found = estimate(design, response, training.frames, model, specification.selection)
    return FittedModel(
        specification,
        design,
        response,
        found,
        training.n_dropped,
        tuple(notes),
        tuple(notes.findings),
        training,
    )
