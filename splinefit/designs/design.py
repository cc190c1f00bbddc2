"""A model's right-hand sides with all their state learned: the model matrix of any rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.checks import Kind, conform
from splinefit.data.columns import Table
from splinefit.data.frames import read_table
from splinefit.designs.grouping import (
    Grouping,
    curves_by_level,
    largest_random,
    random_among,
    total_size,
)
from splinefit.designs.histories import with_entries
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.formula.syntax import Formula
from splinefit.likelihoods.quantities import Quantity
from splinefit.linalg import BlockDiagonal, Kronecker
from splinefit.records import record
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.term import INTERCEPT, Term
from splinefit.terms.variables import Variable, distinct


@record
class Predictor:
    """The linear predictor of one parameter of the response's distribution."""

    parameter: str
    all_terms: tuple[Term, ...]
    """Any intercept, the parametric terms in R's order, the others, and the largest random one."""
    offsets: tuple[Variable, ...]
    quantity: Quantity | None = None
    """If there is one, the terms are those of several predictors, and this is not their sum."""

    @property
    def terms(self) -> tuple[Term, ...]:
        """Without the intercept."""
        return tuple(term for term in self.all_terms if not term.is_intercept)

    @property
    def has_intercept(self) -> bool:
        return any(term.is_intercept for term in self.all_terms)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return distinct([*variables_of(self.all_terms), *self.offsets])

    def offset(self, frame: Table) -> Floats:
        return sum((offset.values(frame) for offset in self.offsets), np.zeros(frame.n_rows))

    def without(self, parts: Collection[Term | Variable]) -> "Predictor":
        """Without these terms and offsets."""
        if not parts:
            return self
        terms = tuple(term for term in self.all_terms if term not in parts)
        offsets = tuple(offset for offset in self.offsets if offset not in parts)
        return replace(self, all_terms=terms, offsets=offsets)

    def of_population(self) -> "Predictor":
        """Without the random effects."""
        return replace(self, all_terms=tuple(t for t in self.all_terms if not t.is_random))

    def in_order_of(self, formula: Formula) -> list[Term]:
        """Its terms, as the formula that made them has them."""
        order = {source.label: i for i, source in enumerate(formula.terms)}
        return sorted(self.terms, key=lambda term: order[term.source])

    def find(self, wanted: object) -> Term:
        """The term with this label, however it is spaced, or the only one that uses this column."""
        by_label = {term.bare_label: term for term in self.terms}
        name = str(wanted).removeprefix(self.all_terms[0].prefix)
        if isinstance(wanted, str) and name in by_label:
            return by_label[name]
        found = [
            term for label, term in by_label.items() if _squeezed(label) == _squeezed(name)
        ] or [term for term in self.terms if name in term.data_columns]
        if len(found) == 1:
            return found[0]
        if found:
            labels = listing(term.label for term in found)
            raise SplinefitError(f"{name!r} is in several terms. Name one of {labels}.")
        if name == INTERCEPT:
            raise SplinefitError("The intercept has no partial effect. Its value is in params.")
        raise SplinefitError(f"The model has no term {name!r}. {suggestion(name, by_label)}")


@record
class Design:
    """The terms of each linear predictor, and their places among the coefficients."""

    predictors: tuple[Predictor, ...]
    kinds: Mapping[str, Kind]
    """How each column of the data looked in training."""
    ranges: Mapping[str, tuple[float, float]]
    """The least and greatest training value of each numeric column that some curve bends."""
    given_grouping: Grouping | None = None
    """A saved model's, since its coefficients are laid out by it."""
    strata: tuple[Variable, ...] = ()
    """A Cox model's. They have no coefficients, but a row's baseline hazard depends on them."""

    @cached_property
    def listed(self) -> tuple[Term, ...]:
        """All the terms as a user sees them: the parametric first, and the largest random last."""
        terms = (term for predictor in self.predictors for term in predictor.all_terms)
        return in_order(terms, largest_random(own.all_terms[-1] for own in self.predictors))

    @cached_property
    def all_terms(self) -> tuple[Term, ...]:
        """In the order of their coefficients, which ends with the crossed and the eliminated."""
        last = (*self.crossed, *self.eliminated)
        return (*(term for term in self.listed if term not in last), *last)

    def joined(self, quantity: Quantity) -> Predictor:
        """What stands for a linear predictor in questions about a function of several."""
        used = [own for k, own in enumerate(self.predictors) if k not in quantity.ignored]
        terms = tuple(term for own in used for term in own.all_terms)
        offsets = distinct(offset for own in used for offset in own.offsets)
        return Predictor(quantity.name, terms, offsets, quantity)

    def separated(self, joined: Predictor) -> list[Predictor]:
        """Each linear predictor, with just the terms and offsets that are in `joined`."""
        keys = {offset.key for offset in joined.offsets}
        return [
            Predictor(
                own.parameter,
                tuple(term for term in own.all_terms if term in joined.all_terms),
                tuple(offset for offset in own.offsets if offset.key in keys),
            )
            for own in self.predictors
        ]

    @cached_property
    def grouping(self) -> Grouping:
        return self.given_grouping or Grouping.of(self.listed)

    @cached_property
    def eliminated(self) -> tuple[RandomTerm, ...]:
        """The random effects of one large factor, whose cross-products are block-diagonal."""
        return tuple(term for term in self.random if term.label in self.grouping.eliminated)

    @cached_property
    def crossed(self) -> tuple[RandomTerm, ...]:
        """The large random effects of any other factors, whose columns are sparse."""
        return tuple(term for term in self.random if term.label in self.grouping.crossed)

    @cached_property
    def level_positions(self) -> Integers | None:
        """A column for each of the many levels of a ``by=`` factor, with its coefficients."""
        levels = [] if self.eliminated else curves_by_level(self.all_terms)
        return np.column_stack([self.positions(own) for own in levels]) if levels else None

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = np.cumsum([term.size for term in self.all_terms]).tolist()
        return {
            term.label: slice(end - term.size, end)
            for term, end in zip(self.all_terms, ends, strict=True)
        }

    def positions(self, terms: Iterable[Term]) -> Integers:
        """Of these terms' coefficients."""
        slices = (self.slices[term.label] for term in terms)
        return np.concatenate([np.arange(0), *(np.arange(at.start, at.stop) for at in slices)])

    def marks(self, terms: Iterable[Term]) -> Booleans:
        """Whether each coefficient belongs to one of these terms."""
        marks = np.zeros(self.size, dtype=bool)
        marks[self.positions(terms)] = True
        return marks

    @cached_property
    def size(self) -> int:
        return sum(term.size for term in self.all_terms)

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those `listed`, without the intercepts."""
        return tuple(term for term in self.listed if not term.is_intercept)

    @cached_property
    def parametric(self) -> tuple[Term, ...]:
        return tuple(term for term in self.all_terms if term.is_parametric)

    @cached_property
    def random(self) -> tuple[RandomTerm, ...]:
        return random_among(self.listed)

    @cached_property
    def n_parametric(self) -> int:
        return sum(term.size for term in self.parametric)

    @cached_property
    def n_corner(self) -> int:
        """The number of columns outside the eliminated terms."""
        return self.size - total_size(self.eliminated)

    @cached_property
    def n_dense(self) -> int:
        """The number outside the crossed terms too."""
        return self.n_corner - total_size(self.crossed)

    @property
    def has_bases(self) -> bool:
        """Whether its columns and penalties are the whole model, which needs no backfitting."""
        return all(term.has_basis for term in self.all_terms)

    def refuse_backfitting(self, reason: str) -> None:
        """If it needs any. The `reason` follows "lo(x) is backfitted, "."""
        if labels := [term.label for term in self.terms if not term.has_basis]:
            raise SplinefitError(f"{listing(labels)} is backfitted, {reason}. Use s().")

    @property
    def column_names(self) -> list[str]:
        return [name for term in self.all_terms for name in term.column_names]

    @property
    def offsets(self) -> tuple[Variable, ...]:
        return tuple(offset for predictor in self.predictors for offset in predictor.offsets)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return distinct([*variables_of(self.all_terms), *self.offsets, *self.strata])

    def predictor_of(self, term: Term) -> int:
        return next(k for k, predictor in enumerate(self.predictors) if term in predictor.all_terms)

    def offset(self, frame: Table) -> Floats:
        """A row a linear predictor."""
        return np.array([predictor.offset(frame) for predictor in self.predictors])

    def whitening(self, parametric: Floats) -> BlockDiagonal:
        """From the fitter's coordinates to the coefficients, given that of the parametric ones."""
        of_groups = (
            Kronecker(self.slices[term.label].start, term.whitening, term.n_groups)
            for term in self.random
            if term.whitening is not None
        )
        return BlockDiagonal.identity_but(self.size, (Kronecker(0, parametric), *of_groups))

    def with_terms(self, changed: Iterable[Term]) -> "Design":
        """With these in place of the terms of the same labels."""
        new = {term.label: term for term in changed}
        predictors = tuple(
            replace(own, all_terms=tuple(new.get(term.label, term) for term in own.all_terms))
            for own in self.predictors
        )
        return replace(self, predictors=predictors)

    def read(self, data: object, names: Iterable[str], *, held: bool = False) -> Table:
        """These columns of new data, as the kinds that they were in training.

        Values that are `held` are the same at every lag, and in every column of a matrix.
        """
        table = read_table(data, names, matrices=not held)
        columns = {name: conform(table[name], self.kinds[name], name) for name in table.columns}
        table = Table(columns, table.n_rows)
        return table if held else with_entries(table, data, self.all_terms, self.kinds)


def variables_of(terms: Iterable[Term]) -> tuple[Variable, ...]:
    return distinct(variable for term in terms for variable in term.variables)


def named_terms(terms: Sequence[Term], name: str) -> list[Term]:
    """By a label, or else all the levels of a ``by=`` term, or else all the terms of a column."""
    return (
        [term for term in terms if term.label == name]
        or [term for term in terms if name in (term.stem, term.source)]
        or [term for term in terms if term.by and term.label.startswith(f"{name}:")]
        or [term for term in terms if name in term.data_columns]
    )


def in_order(terms: Iterable[Term], last: Term | None) -> tuple[Term, ...]:
    return tuple(sorted(terms, key=lambda term: (not term.is_parametric, term is last)))


def _squeezed(label: str) -> str:
    return label.replace(" ", "").replace("'", '"')
