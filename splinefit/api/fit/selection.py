"""Refitting, and the choice of terms."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from types import EllipsisType
from typing import Any, Self

import pandas as pd

from splinefit import plots, selection
from splinefit.api import revising
from splinefit.api.arguments import public, selection_settings, smooth_settings, with_labels
from splinefit.api.columns_at_hand import data_at_hand
from splinefit.api.correlation import AR1, autoregression
from splinefit.api.fit.results import FitResults
from splinefit.api.inputs import weights_expression
from splinefit.api.pipeline import fit_model
from splinefit.api.sampling import Survey, survey_has_weights, with_sampling
from splinefit.data.frames import column_names, has_index
from splinefit.designs.parameter_formulas import matched
from splinefit.designs.specification import formula_columns
from splinefit.errors import SplinefitError, collecting_notes, listing, require_choice
from splinefit.formula.syntax import FormulaTerm, response_of
from splinefit.formula.writing import identity, with_terms
from splinefit.likelihoods import FamilyOption, response_model


class SelectionMethods(FitResults):
    @public
    def refit(
        self,
        formula: str | Sequence[str] | None = None,
        data: Any = None,
        *,
        family: FamilyOption | EllipsisType = ...,
        link: str | EllipsisType | None = ...,
        weights: Any = ...,
        method: str | EllipsisType = ...,
        select: bool | EllipsisType = ...,
        gamma: float | EllipsisType = ...,
        knots: Mapping[str, Any] | EllipsisType | None = ...,
        sp: Any = ...,
        context: Mapping[str, object] | None = None,
        cov_type: str | EllipsisType | None = ...,
        cluster: str | EllipsisType | None = ...,
        survey: Survey | EllipsisType | None = ...,
        correlation: AR1 | EllipsisType | None = ...,
        labels: Mapping[str, str] | EllipsisType | None = ...,
    ) -> Self:
        """Fit again with some things changed, as R's ``update`` does. This fit stays as it is.

        Parameters
        ----------
        formula : str or list of str, optional
            A dot stands for the same side of this fit's formula, as in ``". ~ . + s(x) - z"``.
            One formula changes the first alone, or the one that it names. A list replaces them all.
        data : DataFrame or dict of columns, optional
            Other rows, or more columns: a fit keeps only the columns that it uses.
        family, link, weights, method, select, gamma, knots, cov_type, cluster, survey, correlation
            As for `gam`. Those left out stay as they are, except that a new family has its own
            default link. ``weights=None`` removes the weights.
        labels : dict, optional
            As for `gam`. They replace this fit's.
        sp : array-like, optional
            As for `gam`. If it is left out, each term that stays as it was written keeps its own.
        context : dict, optional
            For new names, or new values of the formula's own. The others are remembered. To change
            one in the weights, give `weights` again.

        Returns
        -------
        Fit
        """
        model, old = self._model, self._model.specification
        with collecting_notes():
            own_link = old.likelihood.link.name if family is ... else None
            glm = response_model(_given(family, old.likelihood.family), _given(link, own_link))
            likelihood, texts = matched(revising.every_text(model, formula, glm, data), glm)
            new, parameters = replace(old, likelihood=likelihood), likelihood.parameters
            if formula is not None or context or parameters != old.likelihood.parameters:
                revised = revising.revised_formulas(model, texts, parameters, data, context)
                new = selection.with_formulas(new, revised, old.formulas)
            try:
                columns = dict.fromkeys(revising.available_columns(model, data))
                if weights is not ... and not old.sampling.is_survey:
                    new = replace(new, weights=weights_expression(weights, columns, context))
                new = with_sampling(
                    new, columns, context, cov_type=cov_type, cluster=cluster, survey=survey
                )
                if weights is not ... and weights is not None and old.sampling.is_survey:
                    if new.sampling.is_survey:
                        raise survey_has_weights()
                    new = replace(new, weights=weights_expression(weights, columns, context))
                if correlation is not ...:
                    new = replace(new, correlation=autoregression(correlation, columns, context))
            except SplinefitError as error:
                raise revising.needing_data(error, model, data) from None
            new = replace(
                new,
                selection=selection_settings(
                    _given(method, self.method), _given(gamma, old.selection.gamma)
                ),
                smooths=smooth_settings(
                    _given(select, old.smooths.select),
                    _given(knots, new.smooths.knots),
                    _given(sp, None),
                ),
            )
            if sp is ...:
                new = replace(new, smooths=replace(new.smooths, sp=old.smooths.sp))
            if labels is not ...:
                new = with_labels(new, labels, [*columns, *self._columns_at_hand()])
            tables, index = revising.revised_rows(
                model, self._index, new.columns, data, weights, by_label=self._has_labels
            )
            return type(self)(
                fit_model(new, tables), index, self._labelled(data), self._at_hand(data)
            )

    @public
    def drop1(self) -> pd.DataFrame:
        """Fit the model without each term in turn, on the same rows, and test the loss.

        A term that another builds on is not dropped: ``x`` under ``x:g``, ``s(x)`` under
        ``ti(x, z)``, or ``g`` under ``s(x, by=g)``.

        Returns
        -------
        pandas.DataFrame
            Indexed by term. ``df`` is what the term costs; ``deviance`` and ``aic`` are those of
            the model without it; ``statistic`` and ``p_value`` are as in `anova`: F if the scale is
            estimated, and otherwise chi-squared. A term that can shrink to nothing, such as a
            random effect, has the test of `summary`. So has one whose df the random effects take
            over when it is dropped. With a robust covariance, every term has.

        Notes
        -----
        With an estimated rho or a working correlation, the tests are those of `summary`.

        F divides by the fit's `scale`, as R's ``anova`` does. For a gamma or quasi family, R's
        ``drop1`` divides by the mean deviance instead, which is too small when counts are low.
        """
        with collecting_notes():
            rows = selection.drop_each(self._model, fit_model)
        index = pd.Index(list(rows), name="term", dtype=str)
        return pd.DataFrame(
            list(rows.values()), index=index, columns=selection.COLUMNS, dtype=float
        )

    @public
    def step(
        self,
        *,
        direction: str | None = None,
        scope: str | FitResults | Mapping[str, str | FitResults] | None = None,
        criterion: str = "AIC",
        data: Any = None,
        context: Mapping[str, object] | None = None,
    ) -> Self:
        """Drop or add whole terms, the best one at a time, while the criterion falls.

        Every model is fitted to the rows that are complete for the whole scope. No term is in a
        model without those that it builds on, as in `drop1`. Of several formulas, the
        first is searched.

        Parameters
        ----------
        direction : {"backward", "forward", "both"}, optional
            By default "both" if there is a `scope`, and otherwise "backward".
        scope : str, Fit or dict, optional
            The terms that may be added, as in ``"~ . + s(x) + z"``, where the dot is this fit's
            terms. Or ``{"lower": "~ x", "upper": "~ .^2"}``, whose lower terms are never dropped.
            A fit stands for its terms, so that of ``"y ~ ."`` offers every column.
        criterion : {"AIC", "BIC"}
        data : DataFrame or dict of columns, optional
            Needed if `scope` has columns that this fit does not use.
        context : dict, optional
            For new names in `scope`.

        Returns
        -------
        Fit
            The model that the search ends on, with the `path` that led to it. Its tests and
            intervals ignore the selection.
        """
        model, start = self._model, self._model.specification
        direction = ("backward" if scope is None else "both") if direction is None else direction
        require_choice("direction", direction, ("backward", "forward", "both"))
        require_choice("criterion", criterion, ("AIC", "BIC"))
        if model.is_robust and criterion == "BIC":
            raise SplinefitError(
                f"BIC needs the likelihood, which {start.sampling.option} does not trust. Use AIC, "
                "which allows for that."
            )
        if not model.family.has_likelihood:
            raise SplinefitError(
                f"The {model.family.name} family has no likelihood, and so no {criterion}. Use the "
                "tests of drop1(), cross_validate(), or select=True."
            )
        if not model.has_likelihood:
            raise SplinefitError(
                f"With the {model.family.name} family, correlation= is a working correlation, so "
                f"there is no {criterion}. Use the tests of drop1(), or select=True."
            )
        with collecting_notes():
            search = selection.Search(*self._scope(scope, data, context), direction, criterion)
            if direction == "forward" and len(search.upper) == len(start.formula.terms):
                raise SplinefitError(
                    'A forward search needs terms to add. Give them as scope="~ . + s(x) + z", '
                    'where the dot is this fit, or for every column as scope=gam("y ~ .", data).'
                )
            names = [*start.columns, *formula_columns(with_terms(start.formula, search.upper))]
            tables, index = revising.revised_rows(model, self._index, names, data)
            return type(self)(
                selection.select_terms(start, tables, search, fit_model),
                index,
                self._labelled(data),
                self._at_hand(data),
            )

    @public
    def path(self) -> pd.DataFrame:
        """The models that `step` went through to reach this fit. `splinefit.plot` draws them.

        Returns
        -------
        pandas.DataFrame
            A row is a model: the ``action`` and the ``term`` that led to it, its total ``edf``,
            its ``deviance``, and its ``aic`` or ``bic``.
        """
        model = self._model
        if not isinstance(model, selection.SelectedModel):
            raise SplinefitError("The terms were given, so nothing was searched. Use step().")
        name, signs = model.criterion.lower(), {"start": "start", "drop": "- ", "add": "+ "}
        index = pd.Index([signs[move.action] + move.term for move in model.path], name="step")
        table = pd.DataFrame(map(asdict, model.path), index=index).rename(columns={"score": name})
        return plots.Recipe("path", x=[], y=name, y_label=model.criterion).attach(table)

    def _labelled(self, data: Any) -> bool:
        return self._has_labels if data is None else has_index(data)

    def _columns_at_hand(self) -> list[str]:
        return [] if self._data is None else column_names(self._data)

    def _at_hand(self, data: Any) -> Any:
        return self._data if data is None else data_at_hand(data)

    def _scope(
        self, scope: Any, data: Any, context: Mapping[str, object] | None
    ) -> tuple[tuple[FormulaTerm, ...], tuple[FormulaTerm, ...]]:
        """The terms that must stay, and all that may be in a model."""
        own = self._model.specification.formula
        texts = scope if isinstance(scope, Mapping) else {} if scope is None else {"upper": scope}
        ends: dict[str, tuple[FormulaTerm, ...]] = {"lower": (), "upper": ()}
        for end, given in texts.items():
            require_choice("scope", end, ends)
            if isinstance(given, FitResults):
                formula = given._model.specification.formula
            else:
                formula = revising.revised_formula(self._model, own, given, data, context)
            if response_of(formula).expression != response_of(own).expression:
                raise SplinefitError('scope has another response. Start it with "~", or ". ~".')
            if not set(formula.offsets) <= set(own.offsets):
                raise SplinefitError("An offset is not selected. Put it in the fit, not in scope.")
            ends[end] = formula.terms
        present = set(map(identity, own.terms))
        if absent := [term.label for term in ends["lower"] if identity(term) not in present]:
            raise SplinefitError(
                f"The lower scope has {listing(absent)}, which the model lacks. Refit with it."
            )
        return ends["lower"], (
            *own.terms,
            *(t for t in ends["upper"] if identity(t) not in present),
        )


def _given(value: Any, otherwise: Any) -> Any:
    return otherwise if value is ... else value
