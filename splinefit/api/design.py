"""`design`: a formula's model matrix and penalties, without a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import public, smooth_settings
from splinefit.api.inputs import training_source
from splinefit.arrays import Floats
from splinefit.data.chunks import chunk_rows, split
from splinefit.data.frames import column_names, row_index
from splinefit.designs import design as learned
from splinefit.designs.formulas import read_formula
from splinefit.designs.layout import stacked_columns
from splinefit.designs.learn import learn_design
from splinefit.designs.specification import formula_columns
from splinefit.errors import collecting_notes, counted, note
from splinefit.prediction.predictions import new_frame
from splinefit.terms.limits import require_matrix
from splinefit.terms.term import Term


@dataclass(frozen=True, eq=False, repr=False)
class Block:
    """One term of a `Design`."""

    _term: Term

    @property
    def columns(self) -> list[str]:
        """The names of its columns in the model matrix."""
        return self._term.column_names

    @property
    def penalties(self) -> list[Floats]:
        """Matrices S, one for each smoothing parameter: a fit adds ``lam * b @ S @ b``.

        Correlated random effects have a covariance in their place, and so none.
        """
        require_matrix(self._term.size, self._term.size, "A random effect's is the identity.")
        return self._term.penalty.matrices if self._term.penalty else []

    @property
    def knots(self) -> Floats | tuple[Floats, ...]:
        """Its knots, boundary ones included; a tuple of them if it is a product of curves."""
        knots = tuple(curve.basis.knots.copy() for curve in self._term.curves) or (np.empty(0),)
        return knots[0] if len(knots) == 1 else knots

    def __repr__(self) -> str:
        term = self._term
        penalties = (
            f"{len(term.lam_roughness)} penalt{'y' if len(term.lam_roughness) == 1 else 'ies'}"
        )
        return f"<Block {term.label}: {counted(term.size, 'column')}, {penalties}>"


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A formula's right-hand side, with all that it learned from data. `design` makes it."""

    _design: learned.Design
    notes: tuple[str, ...]
    """What happened while learning that is worth knowing."""

    @property
    def blocks(self) -> dict[str, Block]:
        """The terms by label, in the order of their columns."""
        return {term.label: Block(term) for term in self._design.listed}

    @public
    def matrix(self, data: Any) -> pd.DataFrame:
        """The model matrix of any rows. Nothing is learned from them.

        Parameters
        ----------
        data : DataFrame or dict of columns

        Returns
        -------
        pandas.DataFrame
            On the index of `data`. A row with a missing value is all NaN.
        """
        design = self._design
        frame = new_frame(design, data, learned.variables_of(design.all_terms))
        require_matrix(frame.n_rows, design.size, "Ask for fewer rows at a time.")
        values, rows = np.full((frame.n_rows, design.size), np.nan), chunk_rows(design.size)
        for i, chunk in enumerate(split(frame, rows)):
            complete = chunk.complete()
            columns = stacked_columns(design.listed, chunk.take(complete))
            values[i * rows : (i + 1) * rows][complete] = columns.T
        names = [name for term in design.listed for name in term.column_names]
        return pd.DataFrame(values, index=row_index(data), columns=names, copy=False)

    def __repr__(self) -> str:
        return f"<Design {' + '.join(self.blocks)}: {counted(self._design.size, 'column')}>"


@public
def design(
    formula: str,
    data: Any,
    *,
    select: bool = False,
    knots: Mapping[str, Any] | None = None,
    context: Mapping[str, object] | None = None,
) -> Design:
    """Learn a formula's knots, levels and constraints, without fitting it.

    Parameters
    ----------
    formula : str
        With a response, which only decides the rows that are dropped, or without one.
    data, select, knots, context
        As for `gam`.

    Returns
    -------
    Design

    Examples
    --------
    >>> import splinefit as sf
    >>> sf.design("~ 0 + ns(age, df=4)", sf.datasets.load("wage")).matrix({"age": [30, 50]}).shape
    (2, 4)
    """
    with collecting_notes() as notes:
        parsed = read_formula(formula, column_names(data), context)
        tables, _ = training_source(data, formula_columns(parsed))
        found = learn_design(parsed, tables, smooth_settings(select, knots))
        for term in (term for term in found.terms if not term.has_basis):
            note(f"{term.label}: its columns are only its polynomial part. The rest has no basis.")
        return Design(found, tuple(notes))
