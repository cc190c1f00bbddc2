"""How much of a term's fitted effect the terms in other variables could give instead."""

import itertools

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.design import Predictor
from splinefit.diagnostics.verdicts import Outcome, Skipped, Verdict
from splinefit.fitting.model import FittedModel
from splinefit.linalg import covariance_root
from splinefit.terms.term import Term

CHECK = "concurvity"
_MATERIAL = 0.8
_RIDGE = 1e-9
"""Lets terms that repeat each other exactly be inverted together."""


def check_concurvity(model: FittedModel) -> list[Outcome]:
    return [each for own in model.design.predictors for each in _check(model, own.of_population())]


def _check(model: FittedModel, predictor: Predictor) -> list[Outcome]:
    """An adjusted R squared for each term, from X'WX alone.

    Terms that share a variable overlap by design, and a random effect is held by its penalty, so
    neither counts against a term.
    """
    terms = predictor.terms
    if not any(_are_apart(*pair) for pair in itertools.combinations(terms, 2)):
        return []
    bases, effects = _coordinates(model, predictor)
    owners = np.repeat(np.arange(len(terms)), [basis.shape[1] for basis in bases])
    stacked = np.hstack(bases)
    precision = np.linalg.inv(stacked.T @ stacked + _RIDGE * np.eye(len(owners)))
    n_rows = model.statistics.n_rows - predictor.has_intercept
    outcomes: list[Outcome] = []
    for j, (term, effect) in enumerate(zip(terms, effects, strict=True)):
        others = [i for i, other in enumerate(terms) if _are_apart(term, other)]
        if others and not model.edf_of(term) and term.is_parametric:
            finding = f"Earlier terms repeat {term.label} exactly."
            outcomes.append(Verdict(CHECK, term.label, 1.0, finding=finding, remedy="Remove it."))
        if not others or not effect.any():
            continue
        related = ~np.isin(owners, others)
        df = n_rows - np.count_nonzero(~related)
        if df < 10:
            outcomes.append(Skipped(CHECK, "there are too few rows"))
            continue
        # The inverse of a block of the precision is what the other columns leave unexplained.
        own = np.zeros(np.count_nonzero(related))
        own[owners[related] == j] = bases[j].T @ effect / np.linalg.norm(effect)
        left = own @ np.linalg.solve(precision[np.ix_(related, related)], own)
        share = float(np.clip(1 - left * n_rows / df, 0, 1))
        if share < _MATERIAL:
            outcomes.append(Verdict(CHECK, term.label, share))
            continue
        chief = terms[max(others, key=lambda i: float(np.linalg.norm(bases[i].T @ effect)))]
        finding = f"Other terms, chiefly {chief.label}, can mimic {share:.0%} of {term.label}."
        remedy = (
            "Predictions are sound, but the separate effects are poorly determined. Drop or "
            "combine the variables that overlap, or read their terms together."
        )
        outcomes.append(Verdict(CHECK, term.label, share, finding=finding, remedy=remedy))
    return outcomes


def _are_apart(first: Term, second: Term) -> bool:
    return set(first.data_columns).isdisjoint(second.data_columns)


def _coordinates(model: FittedModel, predictor: Predictor) -> tuple[list[Floats], list[Floats]]:
    """An orthonormal basis of each term's centred columns, and its fitted effect.

    They are in a space of few dimensions that has the same angles as the weighted rows.
    """
    design, found = model.design, model.posterior
    at, size = design.positions(predictor.all_terms), design.n_parametric
    root = covariance_root(found.information.entries(at)).T
    if predictor.has_intercept:
        constant = root[:, 0] / np.linalg.norm(root[:, 0])
        root -= np.outer(constant, constant @ root)
        root[:, 0] = 0
    columns = np.zeros((len(root), design.n_corner))
    columns[:, at] = root
    columns[:, :size] = (
        columns[:, :size] @ found.whitening.leading(size).triangular_inverse().dense()
    )
    bases: list[Floats] = []
    effects: list[Floats] = []
    for term in predictor.terms:
        own = design.slices[term.label]
        active = columns[:, own][:, found.active[own]]
        lengths = np.maximum(np.linalg.norm(active, axis=0), 1e-300)
        vectors, sizes, _ = np.linalg.svd(active / lengths, full_matrices=False)
        bases.append(vectors[:, sizes > 1e-7])
        effects.append(active @ found.coefficients[own][found.active[own]])
    return bases, effects
