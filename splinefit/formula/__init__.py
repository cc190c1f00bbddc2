"""Formula text to terms and expression trees."""

from splinefit.formula.arguments import bind
from splinefit.formula.coding import contrast_coding, full_coding
from splinefit.formula.evaluation import evaluate
from splinefit.formula.freezing import freeze
from splinefit.formula.names import parse_expression
from splinefit.formula.syntax import columns_used, label_of
from splinefit.formula.terms import parse_formula

__all__ = [
    "bind",
    "columns_used",
    "contrast_coding",
    "evaluate",
    "freeze",
    "full_coding",
    "label_of",
    "parse_expression",
    "parse_formula",
]
