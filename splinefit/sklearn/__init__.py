"""Generalized additive models as scikit-learn estimators."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "splinefit.sklearn needs scikit-learn, which is the extra 'sklearn'. In splinefit's "
        'source folder, run: pip install ".[sklearn]"',
        name="sklearn",
    ) from error

from splinefit.sklearn.estimators import GAMClassifier, GAMRegressor
from splinefit.sklearn.transformer import FormulaTransformer

__all__ = ["FormulaTransformer", "GAMClassifier", "GAMRegressor"]
