"""A fit's numbers: coefficients, statistics, and values for each training row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from splinefit import diagnostics, prediction
from splinefit.api.arguments import generator, public
from splinefit.api.classes import labelled
from splinefit.api.correlation import AR1, fitted_correlation
from splinefit.api.lazy import by_training_row
from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import InMemory, in_memory
from splinefit.errors import require_choice
from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import critical_values, interval
from splinefit.inference.satterthwaite import coefficient_df
from splinefit.inference.smoothing_uncertainty import information_criterion
from splinefit.likelihoods import Family
from splinefit.likelihoods.densities.density import Density
from splinefit.terms.limits import require_matrix


@dataclass(frozen=True, eq=False, repr=False)
class FitResults:
    _model: FittedModel
    _index: "pd.Index[Any] | None"
    """Of the training data, dropped rows included."""
    _has_labels: bool = True
    """Whether that index was the data's own, and not just the positions of their rows."""
    _data: Any = None
    """The user's table, not copied, in which `check` can find a time or an id. Never saved."""

    @property
    def formula(self) -> Any:
        """The formula as it was given, or the list of them."""
        texts = [formula.text for formula in self._model.specification.formulas]
        return texts if len(texts) > 1 else texts[0]

    @property
    def family(self) -> Family:
        """The family, with any shape that was estimated.

        Beside the members of `Family`, a negative binomial has ``theta``, a Tweedie ``power``, a
        beta ``phi`` and a t ``nu``, unless that has a formula. An ordinal or multinomial family has
        its ``classes`` in order, and the ordinal its ``cuts``. Anything else on it is private.
        """
        return self._model.family

    @property
    def correlation(self) -> AR1 | None:
        """The errors' correlation, with any estimate, as in ``fit.correlation.rho``. Or None."""
        return fitted_correlation(self._model)

    @property
    def labels(self) -> dict[str, str]:
        """What plots, printed tables and reports call the columns, as ``labels=`` gave it."""
        return dict(self._model.specification.labels)

    @property
    def link(self) -> str:
        """The name of the link function of the mean."""
        return self._model.link.name

    @property
    def method(self) -> str:
        """How smoothing parameters are chosen: "REML", "ML" or "GCV"."""
        return self._model.specification.selection.method

    @property
    def notes(self) -> tuple[str, ...]:
        """What happened while fitting that is worth knowing, including every warning."""
        return self._model.notes

    @property
    def converged(self) -> bool:
        """Whether the coefficients and the smoothing parameters reached an optimum."""
        return self._model.converged

    @property
    def nobs(self) -> int:
        """The number of rows that have no missing value and a weight above zero."""
        return self._model.statistics.n_rows

    @property
    def df_resid(self) -> float:
        """`nobs` less the total edf."""
        return self._model.df_resid

    @property
    def deviance(self) -> float:
        """The deviance, which for the gaussian family is the weighted residual sum of squares."""
        return self._model.statistics.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset, or as many of them as there are."""
        return self._model.statistics.null_deviance

    @property
    def scale(self) -> float:
        """The scale parameter: a variance, not a standard deviation. For a t it is sigma²."""
        return self.family._stated_scale(self._model.scale)

    @property
    def llf(self) -> float:
        """The log likelihood, or NaN for a quasi family or a working correlation."""
        return self._model.statistics.log_likelihood

    @property
    def aic(self) -> float:
        """Akaike's criterion, with the df corrected for the estimation of smoothness."""
        return information_criterion(self._model)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the same df as `aic`. NaN with a robust covariance."""
        return information_criterion(self._model, bayesian=True)

    @property
    def edf(self) -> "pd.Series[float]":
        """The effective degrees of freedom of each term, the intercept included."""
        terms = self._model.reported
        return pd.Series(
            {term.label: self._model.edf_of(term) for term in terms}, name="edf", dtype=float
        )

    @property
    def lam(self) -> "pd.Series[float]":
        """The smoothing parameters, in the units that ``lam=`` takes.

        A term that has several has a number after each label: a tensor's margins, then ``select``.
        Correlated random effects have none: their covariance is in the `summary`.
        """
        model, lams = self._model, dict[str, float]()
        for term in model.design.terms:
            own = model.penalty_parameters_of(term)[: len(term.lam_roughness)]
            lams |= {term.label + f"[{j + 1}]" * (len(own) > 1): lam for j, lam in enumerate(own)}
        return pd.Series(lams, name="lam", dtype=float)

    @property
    def params(self) -> "pd.Series[float]":
        """The coefficients: parametric ones in R's order, then the smooths'. NaN where aliased."""
        return self._by_coefficient(self._model.posterior.coefficients, "estimate")

    @property
    def bse(self) -> "pd.Series[float]":
        """The standard errors of `params`."""
        return self._by_coefficient(np.sqrt(self._model.covariance.variances()), "std_error")

    @public
    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`: Bayesian, or the robust one that was asked for."""
        found, design = self._model.posterior, self._model.design
        names, order = design.column_names, design.positions(self._model.reported)
        require_matrix(len(names), len(names), "Use bse for the standard errors.")
        covariance = found.covariance.matrix()
        covariance[~found.active] = covariance[:, ~found.active] = np.nan
        return pd.DataFrame(covariance, index=names, columns=names).iloc[order, order]

    @public
    def conf_int(self, *, level: float = 0.95) -> pd.DataFrame:
        """Wald intervals for `params`, from Student's t if the scale is estimated.

        Parameters
        ----------
        level : float, default 0.95

        Returns
        -------
        pandas.DataFrame
            ``conf_low`` and ``conf_high``, a row a coefficient.
        """
        model, params = self._model, self.params
        df = coefficient_df(model, model.design.positions(model.reported))
        multipliers = critical_values(level, df)
        columns = interval(params.to_numpy(), self.bse.to_numpy(), multipliers)
        return pd.DataFrame(columns, index=params.index)[["conf_low", "conf_high"]]

    @property
    def fittedvalues(self) -> "pd.Series[float]":
        """What `predict` gives, on the index of the data, with NaN in rows that were dropped."""
        model = self._model
        found = self._by_row(
            lambda frame: model.likelihood.mean(prediction.residuals.fitted_link(model, frame)),
            "fitted values",
        ).rename("estimate")
        return labelled(model, found) if model.has_classes else found

    @property
    def leverage(self) -> "pd.Series[float]":
        """Each row's influence on its own fitted value. They sum to the total edf.

        With a `correlation`, the rows are the whitened ones. With several parameters it is that
        of the first, and the sum is only near its edf.
        """
        model = self._model
        if model.correlation:
            in_memory(model.rows_for("leverage").rows, "the leverage of correlated rows")
        elif isinstance(model.likelihood, Density):
            own = diagnostics.fitted_rows(model, "leverage").leverage
            return self._by_row(lambda frame: diagnostics.with_zeros(own, frame), "leverage")
        return self._by_row(lambda frame: prediction.residuals.leverage(model, frame), "leverage")

    @public
    def residuals(self, kind: str = "deviance", *, seed: Any = 0) -> Any:
        """The residuals, on the index of the data, with NaN in rows that were dropped.

        Parameters
        ----------
        kind : {"deviance", "pearson", "response", "working", "quantile", "whitened", \
"martingale", "schoenfeld"}
            The first four are as in R, and all the same for an unweighted gaussian fit. Quantile
            residuals are standard normal if the model is right, whatever its family. Whitened
            residuals are Pearson's with any AR(1) `correlation` taken out: if the model is right
            they are uncorrelated, and their variance is the `scale`. A Cox model's martingale
            residuals are the events less those expected; so are its response and working ones.
        seed : int or numpy.random.Generator, default 0
            Of the draws that spread the quantile residuals of a discrete response.

        Returns
        -------
        pandas.Series
            But Schoenfeld residuals are a DataFrame, with a row for each event, under its label in
            the data, and a column for each of `params`.
        """
        require_choice(
            "kind",
            kind,
            [*prediction.residuals.RESIDUALS, "quantile", "whitened", *prediction.EVENT_RESIDUALS],
        )
        model, rng = self._model, generator(seed)
        if kind in prediction.EVENT_RESIDUALS:
            prediction.require_events(model, f'kind="{kind}"')
        if kind == "schoenfeld":
            return self._schoenfeld_residuals()
        stream = int(rng.integers(2**63) if isinstance(seed, np.random.Generator) else seed)
        if kind == "quantile":  # each partition would repeat the same draws
            in_memory(model.rows_for("residuals").rows, "quantile residuals")
        if kind == "whitened" and model.correlation:  # a row needs the one before it
            in_memory(model.rows_for("residuals").rows, "whitened residuals")

        def of_frame(frame: Table) -> Floats:
            if kind == "quantile":
                return diagnostics.quantile_residuals(model, frame, stream)
            if kind == "whitened":
                return prediction.residuals.whitened_residuals(model, frame)
            return prediction.residuals.residuals(model, frame, kind)

        return self._by_row(of_frame, "residuals").rename("residual")

    def _schoenfeld_residuals(self) -> pd.DataFrame:
        model, (rows, values) = self._model, prediction.schoenfeld_residuals(self._model)
        kept = np.flatnonzero(in_memory(model.rows_for("residuals").rows, "residuals").kept)
        values[:, ~model.posterior.active] = np.nan
        assert self._index is not None
        table = pd.DataFrame(values, self._index[kept[rows]], model.design.column_names)
        return table.iloc[:, model.design.positions(model.reported)]

    def _by_coefficient(self, values: Floats, name: str) -> "pd.Series[float]":
        design, values = self._model.design, np.where(self._model.posterior.active, values, np.nan)
        listed = design.positions(self._model.reported)
        return pd.Series(values, index=design.column_names, name=name).iloc[listed]

    def _by_row(self, compute: Callable[[Table], Floats], what: str) -> "pd.Series[float]":
        """`compute` of the kept training rows, lined up with the data."""
        model, training = self._model, self._model.rows_for(what)

        def determined(frame: Table) -> Floats:
            return np.where(prediction.undetermined_rows(model, frame), np.nan, compute(frame))

        if not isinstance(training.rows, InMemory):
            return by_training_row(training, determined, what)
        kept = in_memory(training.rows, what).kept
        values = np.full(len(kept), np.nan)
        values[kept] = determined(in_memory(training.frames, what))
        return pd.Series(values, index=self._index, name=what)
