"""The steps of every fit of a GAM, whether the user or a search for terms asked for it."""

from dataclasses import replace

from splinefit.data.chunks import borrowing_blas_threads
from splinefit.data.columns import Table
from splinefit.data.source import Source, in_memory
from splinefit.designs.classes import with_classes
from splinefit.designs.learn import learn_model
from splinefit.designs.sampling_units import sampling_units
from splinefit.designs.specification import Specification
from splinefit.designs.survival.choice import with_own_likelihood
from splinefit.designs.survival.follow_up import PURPOSE
from splinefit.designs.survival.learning import with_sets
from splinefit.errors import collecting_notes
from splinefit.fitting.estimation import estimate
from splinefit.fitting.model import FittedModel
from splinefit.inference.sandwich import with_sandwich
from splinefit.inference.variance_components import note_degenerate_variances
from splinefit.progress import READING, progress
from splinefit.terms.penalized.given_sp import sp_by_term


def fit_model(
    specification: Specification, tables: Source[Table], *, warn: bool = True
) -> FittedModel:
    """Learn, fit and infer. No one else may change `tables`, which hold the model's columns."""
    specification = with_own_likelihood(specification)
    if specification.likelihood.couples_rows:
        in_memory(tables, PURPOSE)
    with collecting_notes(warn=warn) as notes:
        # After any call, BLAS's threads spin for a while on the cores that the passes need.
        with progress(READING, "passes"), borrowing_blas_threads():
            design, response, training = learn_model(specification, tables)
            design, response = with_sets(design, response, training.frames)
            fitted, design = with_classes(specification, design, response, training.frames)
            units = sampling_units(specification.sampling, design, response, training)
        model = estimate(fitted, design, response, training, units)
        model = model if units is None else with_sandwich(model, units)
        note_degenerate_variances(model)
    if specification.smooths.sp:
        smooths = replace(specification.smooths, sp=sp_by_term(design.all_terms))
        specification = replace(specification, smooths=smooths)
    return replace(
        model, specification=specification, notes=tuple(notes), findings=tuple(notes.findings)
    )
