"""A regressor and a classifier, each a thin cover over `gam`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from splinefit.api.arguments import formula_texts
from splinefit.api.fit import Fit
from splinefit.api.gam import gam
from splinefit.arrays import Floats
from splinefit.bases.options import flag
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.formulas import read_formula
from splinefit.designs.specification import formula_columns
from splinefit.errors import SplinefitError, collecting_notes, counted, listing, warn
from splinefit.likelihoods import FamilyOption
from splinefit.likelihoods.classes import ClassFamily
from splinefit.prediction.classes import classes_of
from splinefit.prediction.estimability import CAUSE, estimable_rows
from splinefit.prediction.predictions import linear_predictor, new_frame
from splinefit.prediction.residuals import fitted_link
from splinefit.sklearn.inputs import (
    answered,
    read_features,
    read_weights,
    require_complete,
    right_side,
)


class _GAM(BaseEstimator):  # type: ignore[misc]
    fit_: Fit

    def _fit(self, X: Any, y: Any, weights: Floats | None, **options: Any) -> None:
        options |= self.get_params(deep=False)
        options.pop("ordered", None)
        features = read_features(self, X, reset=True)
        check_consistent_length(*features.values(), y)
        formula = options.pop("formula")
        first, *later = formula_texts(formula) if isinstance(formula, list | tuple) else [formula]
        terms = right_side(first, features)
        with collecting_notes(warn=False):  # gam reads the formula again, and warns
            sides = [terms, *(text.partition("~")[2] or text for text in later)]
            read = [read_formula(side, list(features), options["context"]) for side in sides]
            self._used = tuple(name for own in read for name in formula_columns(own))
        require_complete(features, self._used)
        response = "y"
        while response in features or response in (options["context"] or ()):
            response += "_"
        data = {**features, response: y}
        self.fit_ = gam([f"{response} ~ {terms}", *later], data, weights=weights, **options)

    def _predict(self, X: Any, scale: str) -> Floats:
        check_is_fitted(self)
        model = self.fit_._model.answering(None, scale)
        eta = linear_predictor(model, self._frame(X, [model.predictor]), model.predictor)
        return answered(eta if scale == "link" else model.link.mean(eta))

    def _frame(self, X: Any, predictors: Sequence[Predictor]) -> Table:
        features = read_features(self, X, reset=False)
        require_complete(features, self._used)
        model, variables = self.fit_._model, [v for own in predictors for v in own.variables]
        # Some held-out row is beyond the training range in nearly every fold of a search.
        with collecting_notes(warn=False):
            frame = new_frame(model.design, features, variables)
        # A search cannot score NaN, so a row that is not estimable keeps its value.
        if count := int(np.sum(~estimable_rows(model, predictors, frame))):
            warn(
                f"Not estimable: the data cannot determine the prediction in "
                f"{counted(count, 'row')}, where aliased coefficients count as zero. "
                f"Either {CAUSE}."
            )
        return frame

    def _target(self, y: Any, dtype: str | None) -> NDArray[Any]:
        if y is None:
            raise SplinefitError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        return column_or_1d(y, warn=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")


class GAMRegressor(RegressorMixin, _GAM):  # type: ignore[misc]
    """A generalized additive model of a numeric response.

    Parameters
    ----------
    formula : str or list of str, optional
        The right-hand side, such as ``"s(age) + education"``. An array's columns are named ``x0``,
        ``x1`` and so on. By default each numeric column has a smooth, or a straight line if it has
        fewer than five distinct values; text is a factor, and a constant is left out. On few rows
        the smooths are made smaller, down to lines, to leave two rows for each coefficient. A list
        adds formulas for later parameters, as in ``["s(age)", "sigma ~ s(age)"]``.
    family, link, method, select, gamma, knots, context
        As for `splinefit.gam`.

    Attributes
    ----------
    fit_ : splinefit.Fit
        For its summary, plots and intervals.
    """

    def __init__(
        self,
        formula: str | list[str] | None = None,
        *,
        family: FamilyOption = "gaussian",
        link: str | None = None,
        method: str = "REML",
        select: bool = False,
        gamma: float = 1.0,
        knots: Mapping[str, Any] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> None:
        self.formula = formula
        self.family = family
        self.link = link
        self.method = method
        self.select = select
        self.gamma = gamma
        self.knots = knots
        self.context = context

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` is ``weights=`` of `splinefit.gam`, or one number.

        If the family's scale is known, as the Poisson's is, the weights are exposures, trials or
        repeats, and their size counts. Otherwise only their ratios do.
        """
        y = self._target(y, "float64")
        weights = read_weights(sample_weight, len(y))
        self._fit(X, y, weights)
        family = self.fit_.family
        if isinstance(family, ClassFamily):
            raise SplinefitError(f"The {family.name} family has classes. Use GAMClassifier.")
        if weights is not None and family.known_scale is not None and np.isclose(weights.sum(), 1):
            warn(
                f"sample_weight sums to 1, so the {family.name} family takes all the rows as one "
                "observation, and the curves are too smooth. If only the weights' ratios matter, "
                "divide them by their mean."
            )
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of each row."""
        return self._predict(X, "response")


class GAMClassifier(ClassifierMixin, _GAM):  # type: ignore[misc]
    """An additive logistic model: binomial for two classes, and multinomial or ordinal for more.

    Parameters
    ----------
    formula : str, optional
        As for `GAMRegressor`.
    ordered : bool, default False
        Whether more than two classes have proportional odds. Their order is that of a pandas
        Categorical's categories, or else that of `classes_`.
    link, method, select, gamma, knots, context
        As for `splinefit.gam`.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The labels, sorted. Of two, the second is the event.
    fit_ : splinefit.Fit
        For its summary, plots and intervals.
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        formula: str | None = None,
        *,
        ordered: bool = False,
        link: str | None = None,
        method: str = "REML",
        select: bool = False,
        gamma: float = 1.0,
        knots: Mapping[str, Any] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> None:
        self.formula = formula
        self.ordered = ordered
        self.link = link
        self.method = method
        self.select = select
        self.gamma = gamma
        self.knots = knots
        self.context = context

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. Only the ratios of `sample_weight` count: it is scaled to average 1."""
        given, y = y, self._target(y, None)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            raise SplinefitError(
                f"y has only one class, {listing(classes.tolist())}. It needs two."
            )
        weights = _relative(read_weights(sample_weight, len(y)))
        is_ordered = flag("ordered", self.ordered)
        if len(classes) == 2:
            self._fit(X, codes.astype(float), weights, family="binomial")
        else:
            is_declared = is_ordered and isinstance(getattr(given, "dtype", 0), pd.CategoricalDtype)
            labels = pd.Categorical(given).remove_unused_categories() if is_declared else y
            self._fit(X, labels, weights, family="ordinal" if is_ordered else "multinomial")
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        """A column of probabilities for each of `classes_`."""
        if self._has_many_classes():
            return np.exp(self._log_probabilities(X))
        event = self._predict(X, "response")
        return np.column_stack([1 - event, event])

    def decision_function(self, X: Any) -> Floats:
        """The linear predictor, less its value at even odds. For the logit link, the log odds.

        With more than two classes it is the log probability of each.
        """
        if self._has_many_classes():
            return self._log_probabilities(X)
        eta = self._predict(X, "link")
        return eta - self.fit_._model.link.link(np.array([0.5]))

    def _has_many_classes(self) -> bool:
        check_is_fitted(self)
        return len(self.classes_) > 2

    def _log_probabilities(self, X: Any) -> Floats:
        """A class whose rows had no weight was not fitted, and gets the least that is finite."""
        model = self.fit_._model
        likelihood = classes_of(model)
        eta = answered(fitted_link(model, self._frame(X, model.design.predictors)).T)
        logs = np.full((len(eta), len(self.classes_)), np.log(np.finfo(float).tiny))
        fitted = pd.Index(self.classes_).get_indexer(pd.Index(likelihood.family.classes))
        logs[:, fitted] = likelihood.log_probabilities(eta.T).T
        return logs


def _relative(weights: Floats | None) -> Floats | None:
    """Weights whose mean is 1 over the rows that have any, so that a zero only drops its row.

    The binomial's scale is fixed, so their total would otherwise act as the number of rows.
    """
    if weights is None or not (weights > 0).any():
        return weights
    shares: Floats = weights / weights.max()  # equal weights become exactly 1
    return shares / shares[shares > 0].mean()
