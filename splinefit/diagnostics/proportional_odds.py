"""Whether a term of an ordinal fit moves the odds alike at every cut.

It is the score test of Peterson and Harrell (1990, Appl. Statist. 39, 205-217), against an effect
that differs between the cuts. To spend few df, the differences follow a cubic in the cuts' order,
and a smooth may depart only in its smoothest directions. It uses the expected information: with the
observed, it fired on 4% of clean fits to 100 rows.
"""

from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import add
from splinefit.designs.response import weights_of
from splinefit.diagnostics.rows import FittedRows, with_expected_information
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.inference.scores import standardiser
from splinefit.likelihoods.classes.ordinal import ProportionalOdds
from splinefit.likelihoods.likelihood import ExtraDerivatives
from splinefit.records import record
from splinefit.terms.term import Term

CHECK = "proportional odds"
_DEGREE = 3
_SMOOTHEST = 3
_MOST_COLUMNS = 30
_MATERIAL = 1.3
"""Between two cuts, of the odds ratio for two standard deviations of a term's departure."""


def check_proportional_odds(rows: FittedRows) -> list[Outcome]:
    model, likelihood = rows.model, rows.model.likelihood
    if not (isinstance(likelihood, ProportionalOdds) and likelihood.has_extra):
        return []
    terms = [t for t in model.predictor.terms if not t.is_random and model.edf_of(t) > 1e-9]
    outcomes: list[Outcome] = []
    rows = replace(rows, model=with_expected_information(rows.model, rows.frame, rows.eta))
    for term in terms:
        ratio, p_value = _Departures.of(rows, likelihood, term).test()
        if np.isnan(p_value):
            outcomes.append(Skipped(CHECK, f"the data are too few for {term.label}"))
        elif p_value * len(terms) > FALSE_ALARMS or ratio < _MATERIAL:
            outcomes.append(Verdict(CHECK, term.label, ratio, p_value))
        else:
            finding = (
                f"{term.label} does not move the odds alike at every cut: its odds ratios differ "
                f"by a factor of about {ratio:.2g}."
            )
            remedy = (
                'refit(family="multinomial") gives each class its own effects. Compare its AIC and '
                "its probabilities with this fit's."
            )
            outcomes.append(Verdict(CHECK, term.label, ratio, p_value, finding, remedy))
    return outcomes


@record
class _Departures:
    """A parameter for each product of one of `columns` and one of `contrasts` of the cuts."""

    rows: FittedRows
    likelihood: ProportionalOdds
    columns: Floats
    """Centred, uncorrelated and of variance 1."""
    contrasts: Floats

    @classmethod
    def of(cls, rows: FittedRows, likelihood: ProportionalOdds, term: Term) -> "_Departures":
        model, n_cuts = rows.model, likelihood.n_classes - 1
        edf, axes = model.posterior.edf[model.design.slices[term.label]], np.eye(term.size)
        if not term.is_parametric or term.size > _MOST_COLUMNS:
            axes = axes[:, np.argsort(-edf, kind="stable")[:_SMOOTHEST]]
            if edf.sum() > _SMOOTHEST:
                axes = np.column_stack([axes, model.coefficients_of(term)])
        columns = term.times(rows.frame, axes)
        columns -= columns.mean(axis=0)
        columns = columns @ standardiser(columns.T @ columns / rows.count)
        order = np.linspace(-1, 1, n_cuts)
        powers = np.polynomial.legendre.legvander(order, min(_DEGREE, n_cuts - 1))
        return cls(rows, likelihood, columns.T, powers.T[1:])

    def test(self) -> tuple[float, float]:
        """The size of the departures, by one step of Newton's method, and their p-value."""
        scores, information, taken = self._sums()
        n_extra, information = len(self.likelihood.extra), information - taken @ taken.T
        # The cuts are estimated too, so what they can take of each score is taken out.
        of_cuts = standardiser(information[:n_extra, :n_extra])
        shares = information[n_extra:, :n_extra] @ of_cuts @ of_cuts.T
        own = np.hstack([-shares, np.eye(len(shares))])
        axes = standardiser(own @ information @ own.T)
        standard = axes.T @ own
        values, df = standard @ scores, len(standard)
        if not df:
            return np.nan, np.nan
        steps = (axes @ values).reshape(len(self.columns), -1) @ self.contrasts
        apart = np.linalg.norm(steps[:, :, None] - steps[:, None], axis=0).max()
        if self.rows.is_robust:
            units = self._by_unit(taken) @ standard.T
            values = values @ standardiser(units.T @ units)
            if len(units) <= 2 * df:
                return np.nan, np.nan
        return float(np.exp(min(2 * apart, 20))), float(special.chdtrc(df, values @ values))

    def _derivatives(self, chosen: Integers, y: Floats, shares: Floats | float) -> ExtraDerivatives:
        """In the extra parameters and then the departures, if `shares` of the rows were `y`."""
        rows, likelihood = self.rows, self.likelihood
        edges = np.pad(self.contrasts, [(0, 0), (1, 1)])

        def slopes(edge: Integers) -> Floats:
            own = self.columns[:, None, chosen] * edges[:, edge]
            return np.vstack([likelihood.edge_slopes[:, edge], own.reshape(-1, len(edge))])

        codes, weights = likelihood.codes(y), weights_of(rows.frame)[chosen] * shares
        at = y, rows.eta[:, chosen], weights
        return likelihood.derivatives_in_cuts(*at, slopes(codes + 1), slopes(codes))

    def _scores(self, chosen: Integers) -> Floats:
        return self._derivatives(chosen, self.rows.y[chosen], 1.0).scores

    def _sums(self) -> tuple[Floats, Floats, Floats]:
        """The scores, their information, and a root of what the coefficients take of that."""

        def of_chunk(chosen: Integers) -> tuple[Floats, Floats, Floats]:
            by_class = enumerate(self.likelihood.probabilities(self.rows.eta[:, chosen]))
            each = (self._derivatives(chosen, np.full(len(p), k), p) for k, p in by_class)
            mixed, information = reduce(add, ((own.mixed, own.information) for own in each))
            found = self.rows.estimates(chosen)
            taken = mixed @ found.root
            if found.groups is not None:
                taken = np.hstack([taken, mixed @ found.groups.own])
            return self._scores(chosen).sum(axis=1), information, taken

        return reduce(add, map(of_chunk, self.rows.chunks()))

    def _by_unit(self, taken: Floats) -> Floats:
        """The scores of each cluster or row, less what it moves them by way of the coefficients."""
        rows = self.rows
        units = np.arange(rows.count) if rows.clusters is None else rows.clusters
        pulls = weights_of(rows.frame) * self.likelihood.residuals(rows.y, rows.eta)
        scores = np.hstack(
            [
                self._scores(own) + taken @ rows.estimates(own).root.T * pulls[own]
                for own in rows.chunks()
            ]
        )
        members = sparse.csr_array((np.ones(rows.count), (units, np.arange(rows.count))))
        return members @ scores.T
