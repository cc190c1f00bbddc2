"""Learn the classes of a response, and give each the linear predictor that it needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import warn_of_similar_levels
from splinefit.data.chunks import add
from splinefit.data.columns import Labels, Level, Table
from splinefit.data.levels import as_labels, labels_from
from splinefit.data.misread import misreading_of
from splinefit.data.source import Source
from splinefit.designs.design import Design, Predictor
from splinefit.designs.grouping import require_room
from splinefit.designs.response import Response, one_class, weights_of, y_of
from splinefit.designs.specification import Specification
from splinefit.errors import SplinefitError, about, counted, listing, warn
from splinefit.formula import evaluate
from splinefit.likelihoods.classes import ClassFamily
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable


def learn_classes(
    response: Response, sample: Sample, family: ClassFamily, schema: Table
) -> Response:
    """Its levels are the classes, and then any that only rows of no weight have."""
    planned = response.outcomes[0]
    outcome = sample.with_levels(planned, partial(_require_few, response.label, family))
    levels, column = outcome.levels or (), evaluate(planned.expression, schema)
    if len(levels) > 2 and (misreading := misreading_of(levels)) and family.is_ordered:
        warn(f"The response {response.label} holds {misreading.finding}. {misreading.remedy}.")
    warn_of_similar_levels(levels, response.label)
    response = replace(response, outcomes=(outcome,), event=None, weights_repeat_rows=True)
    is_used = _totals(sample.encoded([outcome]).map(response.observe), len(levels)) > 0
    classes = tuple(compress(levels, is_used))
    if len(classes) == 1:
        raise one_class(response, str(classes[0]))
    is_declared = isinstance(column, Labels) and column.declared
    declared = _categories(planned, sample) if is_declared else levels
    if classes and (empty := [level for level in declared if level not in classes]):
        warn(
            f"{response.label} has no rows in {listing(empty)}, so the model leaves "
            f"{'that class' if len(empty) == 1 else 'those classes'} out. To silence this, remove "
            "the unused categories."
        )
    if family.is_ordered and isinstance(column, Labels) and not column.ordered:
        _warn_of_alphabetical(response.label, classes)
    levels = (*classes, *compress(levels, ~is_used))
    return replace(response, outcomes=(replace(outcome, levels=levels),))


def _categories(outcome: Variable, sample: Sample) -> tuple[Level, ...]:
    """Those of the first part, since the schema of a Dask DataFrame need not know them."""
    return sample.kept.reduce(lambda frame: as_labels(frame[outcome.key]).levels, lambda a, _: a)


def _require_few(label: str, family: ClassFamily, levels: Sequence[Level]) -> None:
    if len(levels) > family.most_classes:
        raise SplinefitError(
            f"The response {label} has {len(levels):,} classes, and the limit for the "
            f"{family.name} family is {family.most_classes}. Merge some, or if it is a "
            "measurement or a count, choose a family for that."
        )


def _warn_of_alphabetical(label: str, classes: tuple[Level, ...]) -> None:
    """Any other order of text was chosen by the user."""
    is_text = any(isinstance(level, str) for level in classes)
    if is_text and classes == labels_from(np.arange(0), classes).levels:
        warn(
            f"The classes of {label} are text, so they were put in alphabetical order: "
            f"{' < '.join(map(repr, classes))}. To set the order, make the column a "
            "pd.Categorical(values, categories=[...], ordered=True)."
        )


def _totals(frames: Source[Table], n_levels: int) -> Floats:
    """The size of the weights at each level. Negative ones are refused later."""

    def sums(frame: Table) -> Floats:
        codes = y_of(frame).astype(np.intp)
        return np.bincount(codes, np.abs(weights_of(frame)), n_levels).astype(float)

    return frames.reduce(sums, add)


def with_classes(
    specification: Specification, design: Design, response: Response, frames: Source[Table]
) -> tuple[Specification, Design]:
    """What is fitted, once the response is known. Other families stay as they are."""
    family, n_formulas = specification.likelihood.family, len(specification.formulas)
    if not isinstance(family, ClassFamily):
        return specification, design
    _require_fittable(specification, design)
    levels = response.outcomes[0].levels or ()
    totals = _totals(frames, len(levels))
    classes = tuple(compress(levels, totals > 0))
    likelihood = family.knowing(classes, totals[totals > 0] / totals.sum()).likelihood(n_formulas)
    specification = replace(specification, likelihood=likelihood)
    if family.is_ordered:
        return specification, design
    if n_formulas not in (1, len(classes) - 1):
        raise SplinefitError(
            f"{response.label} has {len(classes)} classes, but there are "
            f"{counted(n_formulas, 'formula')}. Give one for them all, or one for each of "
            f"{listing(classes[1:])}."
        )
    learned = design.predictors * (len(likelihood.parameters) // n_formulas)
    predictors = tuple(map(_named, learned, likelihood.parameters))
    with about(f"With {len(classes)} classes", nested=True):
        require_room([term for own in predictors for term in own.all_terms], 0, at_least=False)
    return specification, replace(design, predictors=predictors)


def _named(predictor: Predictor, name: str) -> Predictor:
    bare = (replace(t, label=t.bare_label) for t in predictor.all_terms)
    terms = tuple(term.made_by(term.source, f"{name}: ") for term in bare)
    return replace(predictor, parameter=name, all_terms=terms)


def _require_fittable(specification: Specification, design: Design) -> None:
    name = specification.likelihood.family.name
    if specification.selection.method == "GCV":
        raise SplinefitError(f'GCV is not for the {name} family. Use method="REML" or "ML".')
    if specification.correlation is not None:
        raise SplinefitError(
            f"correlation= is for errors about a mean, and the {name} family has classes. Use "
            "cluster=, or a random effect such as (1 | id)."
        )
    design.refuse_backfitting(f"which is for a model of a mean, and the {name} family has classes")
