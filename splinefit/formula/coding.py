"""How the levels of a factor become columns."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Level
from splinefit.data.levels import level_text
from splinefit.errors import SplinefitError, counted, suggestion
from splinefit.formula.arguments import Signature, settings_of
from splinefit.formula.learners import position_of, reference_position
from splinefit.formula.syntax import Call, Constant, Expression, FormulaTerm, Value, label_of

MAX_CONTRAST_LEVELS = 2_000
MAX_POLYNOMIAL_LEVELS = 20

_R_NAMES = ("treatment", "sum", "helmert", "poly", "SAS", "diff")
_SPELLINGS = {
    **{name: f"contr.{name}" for name in _R_NAMES},
    **{f"contr.{name}": f"contr.{name}" for name in _R_NAMES},
    **{name.capitalize(): f"contr.{name}" for name in ("sum", "helmert", "poly", "diff")},
    "contr.sdif": "contr.diff",
    "Treatment": "Treatment",
}
_SIGNATURES = {
    "contr.treatment": Signature((), ("n", "base"), {"reference": "base"}),
    "Treatment": Signature((), ("base",), {"reference": "base"}),
}


def full_coding(
    terms: Sequence[FormulaTerm], categorical: Collection[str], intercept: bool
) -> list[tuple[bool, ...]]:
    """For each factor of each term, whether it has an indicator for every level.

    The rule of Chambers and Hastie (1992): contrasts suffice when the term without that factor is
    empty or lies within an earlier term. With no intercept, the first factor stands in for it.
    """
    coding = []
    earlier: list[set[str]] = [set()]
    needs_constant = not intercept
    for term in terms:
        labels = [factor.label for factor in term.factors]
        full = []
        for label in labels:
            rest = set(labels) - {label}
            is_factor = label in categorical
            full.append(
                is_factor and (needs_constant or not any(rest <= other for other in earlier))
            )
            needs_constant &= not is_factor
        earlier.append(set(labels))
        coding.append(tuple(full))
    return coding


def contrast_named(name: object) -> str:
    """The one spelling of a kind of contrast."""
    if not isinstance(name, str) or name not in _SPELLINGS:
        known = [spelling for spelling in _SPELLINGS if spelling not in _R_NAMES]
        raise SplinefitError(f"{name!r} is not a known contrast. {suggestion(name, known)}")
    return _SPELLINGS[name]


def contrast_coding(
    specification: Expression | None, levels: tuple[Level, ...]
) -> tuple[Floats | int, tuple[str, ...]]:
    """The reduced coding of `levels` under a frozen specification, and a suffix for each column.

    Treatment coding is given as the position of the reference level, and any other as a matrix
    with a row for each level.
    """
    call = _contrast_call(specification)
    settings = settings_of(_SIGNATURES.get(call.function, Signature((), ("n",))).normalised(call))
    texts = tuple(level_text(level) for level in levels)
    # R's contrast functions take the number of levels first, and formulaic's the reference.
    if (first := settings.get("n", len(levels))) != len(levels):
        if (
            call.function != "contr.treatment"
            or "base" in settings
            or position_of(first, levels) is None
        ):
            raise SplinefitError(
                f"{call.label} does not fit the {counted(len(levels), 'level')}. "
                + suggestion(first, levels)
            )
        settings["base"] = str(first)
    if call.function not in _SIGNATURES:
        return _contrast_matrix(call.function, texts)
    reference = _reference(settings.get("base"), levels, in_r=call.function != "Treatment")
    return reference, texts[:reference] + texts[reference + 1 :]


def _contrast_call(specification: Expression | None) -> Call:
    if specification is None or specification == Constant(None):
        return Call("Treatment")
    if isinstance(specification, Call):
        return replace(specification, function=contrast_named(specification.function))
    name = specification.value if isinstance(specification, Constant) else label_of(specification)
    return Call(contrast_named(name))


def _reference(base: Value, levels: tuple[Level, ...], *, in_r: bool) -> int:
    """Unlike R, patsy reads a number as a level if it can, and else as a position from 0."""
    if base is None:
        return 0
    if in_r:
        return reference_position(base, levels)
    if type(base) is int and position_of(base, levels) is None and abs(base) < len(levels):
        return base % len(levels)
    return reference_position(str(base), levels)


def _contrast_matrix(function: str, texts: tuple[str, ...]) -> tuple[Floats, tuple[str, ...]]:
    limit = MAX_POLYNOMIAL_LEVELS if function == "contr.poly" else MAX_CONTRAST_LEVELS
    if not 2 <= len(texts) <= limit:
        raise SplinefitError(
            f"{function} needs from 2 to {limit:,} levels, and there are {len(texts):,}. "
            "Use the default coding."
        )
    from formulaic.transforms import contrasts  # type: ignore[import-untyped]

    kind, prefix = {
        "contr.sum": (contrasts.SumContrasts, "S."),
        "contr.helmert": (contrasts.HelmertContrasts, "H."),
        "contr.diff": (contrasts.DiffContrasts, "D."),
        "contr.poly": (contrasts.PolyContrasts, ""),
        "contr.SAS": (contrasts.SASContrasts, ""),
    }[function]
    matrix = kind().get_coding_matrix(list(texts), reduced_rank=True)
    return np.array(matrix, dtype=float), tuple(f"{prefix}{name}" for name in matrix.columns)
