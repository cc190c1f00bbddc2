"""A formula's model matrix, as a step of a pipeline."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from splinefit.api.design import Design, design
from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, collecting_notes
from splinefit.sklearn.inputs import answered, read_features, require_complete, right_side
from splinefit.terms.term import INTERCEPT


class FormulaTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The columns of a formula's model matrix, with the knots and levels that `fit` learns.

    The intercept's column is left out, since the next step has its own. No penalty is applied.

    Parameters
    ----------
    formula : str, optional
        The right-hand side, such as ``"ns(age, df=5) * education"``. By default, as for
        `GAMRegressor`, but with ``ns(x, df=4)`` in place of each smooth.
    knots, context
        As for `splinefit.design`.

    Attributes
    ----------
    design_ : splinefit.Design
    """

    design_: Design

    def __init__(
        self,
        formula: str | None = None,
        *,
        knots: Mapping[str, Any] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> None:
        self.formula = formula
        self.knots = knots
        self.context = context

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the knots and levels. `y` is not used."""
        features = read_features(self, X, reset=True)
        terms = right_side(self.formula, features, smooth=False)
        learned = design(terms, features, knots=self.knots, context=self.context)
        if learned._design.offsets:
            raise SplinefitError("An offset has no column in a model matrix. Use GAMRegressor.")
        for term in (term for term in learned._design.terms if not term.has_basis):
            raise SplinefitError(
                f"{term.label} is a smoother, which has no basis. Use ns(), or GAMRegressor."
            )
        require_complete(features, learned._design.kinds)
        self.design_ = learned
        return self

    def transform(self, X: Any) -> Floats:
        """The model matrix of these rows. Nothing is learned from them."""
        features = read_features(self, X, reset=False)
        require_complete(features, self.design_._design.kinds)
        with collecting_notes(warn=False):  # of rows beyond the training range
            matrix = self.design_.matrix(features)
        return answered(matrix.to_numpy(copy=True))[:, int(INTERCEPT in self.design_.blocks) :]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The columns' names, as in ``Fit.params``. They come from the formula."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise SplinefitError(
                    f"input_features should have length equal to the {self.n_features_in_} "
                    f"columns seen in fit, not {len(input_features)}."
                )
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise SplinefitError("input_features is not equal to feature_names_in_.")
        terms = [term for label, term in self.design_.blocks.items() if label != INTERCEPT]
        return np.array([name for term in terms for name in term.columns], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "design_")
