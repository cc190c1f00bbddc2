"""A fitted model: what was asked for, what was learned, and the rows that it came from."""

from collections.abc import Mapping
from dataclasses import replace

from splinefit.arrays import Floats
from splinefit.designs.cross_tables import CrossTable, cross_tables_of
from splinefit.designs.design import Design, Predictor
from splinefit.designs.marginals import Marginal, marginals_of
from splinefit.designs.response import Response
from splinefit.designs.specification import Specification
from splinefit.designs.training import Training
from splinefit.errors import Finding, SplinefitError
from splinefit.fitting.backfitting.local_scoring import Iteration
from splinefit.fitting.coupled.baseline import Baseline
from splinefit.fitting.posterior import Covariance, Posterior
from splinefit.fitting.serial.correlation import SerialCorrelation, has_likelihood
from splinefit.fitting.statistics import FitStatistics
from splinefit.formula.syntax import Formula
from splinefit.likelihoods import Family, Likelihood
from splinefit.likelihoods.classes import ClassFamily, ClassLikelihood, Multinomial
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.parameters import position_of
from splinefit.likelihoods.quantities import Quantity
from splinefit.records import record
from splinefit.terms.term import Term


@record
class FittedModel:
    """Without its `training` rows, as when it was saved, it has the `kept_` summaries of them."""

    specification: Specification
    design: Design
    response: Response
    likelihood: Likelihood
    """With the estimates of its extra parameters."""
    posterior: Posterior
    statistics: FitStatistics
    converged: bool
    history: tuple[Iteration, ...]
    n_dropped: int
    training: Training | None
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """What some of the `notes` tell of."""
    kept_marginals: Mapping[str, Marginal] | None = None
    kept_cross_tables: tuple[CrossTable, ...] = ()
    kept_baseline: Baseline | None = None
    parameter: int = 0
    """The one whose `predictor` and `link` a question is about."""
    correlation: SerialCorrelation | None = None
    quantity: Quantity | None = None
    """If there is one, the question is about that instead."""

    @property
    def predictor(self) -> Predictor:
        if self.quantity is not None:
            return self.design.joined(self.quantity)
        return self.design.predictors[self.parameter]

    @property
    def formulas(self) -> tuple[Formula, ...]:
        """One for each linear predictor, though the classes may share theirs."""
        asked = self.specification.formulas
        return asked * (len(self.design.predictors) // len(asked))

    @property
    def reported(self) -> tuple[Term, ...]:
        """The terms whose coefficients a user sees. A Cox model's intercept only centres it."""
        return self.design.terms if self.likelihood.couples_rows else self.design.listed

    @property
    def link(self) -> Link:
        return self.quantity.link if self.quantity else self.likelihood.links[self.parameter]

    @property
    def subject(self) -> str:
        """What a question is about: "mean", "median" or the name of a parameter."""
        is_mean = not (self.parameter or self.quantity) and self.likelihood.first_is_mean
        return "mean" if is_mean else self.predictor.parameter

    def about(self, parameter: object) -> "FittedModel":
        """For questions about the parameter of this name, or with None about the first."""
        if isinstance(family := self.family, Multinomial) and parameter is not None:
            return self._turned_to(family.predictor_of(parameter), None)
        at = 0 if parameter is None else position_of(parameter, self.likelihood.parameters)
        return self._turned_to(at, None)

    def answering(self, parameter: object, scale: str, is_averaged: bool = False) -> "FittedModel":
        """The same, but the response scale and averages are by default of what a fit predicts.

        For classes they are of the probability of the one that `parameter` names.
        """
        is_of_response = scale == "response" or is_averaged
        if is_of_response and isinstance(likelihood := self.likelihood, ClassLikelihood):
            quantity = likelihood.probability_of(likelihood.family.position_of(parameter))
            return self._turned_to(0, quantity)
        if is_of_response and parameter is None:
            return self._turned_to(0, self.likelihood.predicted)
        return self.about(parameter)

    def _turned_to(self, parameter: int, quantity: Quantity | None) -> "FittedModel":
        if parameter == self.parameter and quantity is self.quantity:
            return self
        return replace(self, parameter=parameter, quantity=quantity)

    def about_term(self, term: Term) -> "FittedModel":
        return self.about(self.likelihood.parameters[self.design.predictor_of(term)])

    def find(self, wanted: object, parameter: object = None) -> Term:
        """A term by its label or column. The label of a later parameter's term names that too."""
        if parameter is None:
            parameter = next(
                (p for p in self.likelihood.parameters[1:] if str(wanted).startswith(f"{p}: ")),
                None,
            )
        return self.about(parameter).predictor.find(wanted)

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def has_classes(self) -> bool:
        """Whether the response is ordinal or multinomial."""
        return isinstance(self.family, ClassFamily)

    @property
    def estimates_rho(self) -> bool:
        return self.correlation is not None and self.correlation.profile is not None

    @property
    def has_likelihood(self) -> bool:
        return has_likelihood(self.family, self.correlation)

    @property
    def scale(self) -> float:
        return self.statistics.scale

    @property
    def whitened_deviance(self) -> float:
        """For correlated errors, the sum of the squares of the whitened residuals."""
        return self.statistics.pearson if self.correlation else self.statistics.deviance

    @property
    def df_resid(self) -> float:
        return self.statistics.n_rows - float(self.posterior.edf.sum())

    @property
    def covariance(self) -> Covariance:
        return self.posterior.covariance

    @property
    def test_df(self) -> float | None:
        return self.covariance.df

    @property
    def is_robust(self) -> bool:
        """Whether its covariance does without the likelihood's independent rows."""
        return self.posterior.score_root is not None

    def with_covariance(self, covariance: Covariance, score_root: Floats | None) -> "FittedModel":
        return replace(self, posterior=self.posterior.with_covariance(covariance, score_root))

    @property
    def model_based(self) -> "FittedModel":
        """With the covariance that the likelihood gives, from which the hat matrix follows."""
        if not self.is_robust and self.covariance.extra_root is None:
            return self
        return self.with_covariance(
            replace(self.covariance, root=self.posterior.inverse_root, extra_root=None), None
        )

    def label_of(self, name: str) -> str:
        """A column or an expression, as plots and printed tables name it, after ``labels=``."""
        return self.specification.label_of(name)

    def edf_of(self, term: Term) -> float:
        return float(self.posterior.edf[self.design.slices[term.label]].sum())

    def coefficients_of(self, term: Term) -> Floats:
        return self.posterior.coefficients[self.design.slices[term.label]]

    def penalty_parameters_of(self, term: Term) -> Floats:
        own = self.posterior.penalties.slices.get(term.label, slice(0))
        return self.posterior.penalty_parameters[own]

    @property
    def is_penalized(self) -> bool:
        return bool(self.posterior.penalties.is_penalized.any())

    @property
    def has_shapes(self) -> bool:
        return any(term.has_shape for term in self.design.terms)

    @property
    def is_backfitted(self) -> bool:
        """If so, its columns and penalties are not the whole fit."""
        return not self.design.has_bases

    def rows_for(self, purpose: str) -> Training:
        if self.training is None:
            raise SplinefitError(
                f"The training rows are needed for {purpose}, and this model was saved without "
                "them. Save it with rows=True, or fit it again."
            )
        return self.training

    @property
    def marginals(self) -> Mapping[str, Marginal]:
        if self.kept_marginals is not None:
            return self.kept_marginals
        return marginals_of(self.design, self.rows_for("a summary of the columns"))

    @property
    def cross_tables(self) -> tuple[CrossTable, ...]:
        """A file of format 1 without its rows has none."""
        if self.training is None:
            return self.kept_cross_tables
        return cross_tables_of(self.design, self.training)
