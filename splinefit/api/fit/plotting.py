"""A fit's figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.answering import Answering
from splinefit.api.fit.predicting import Predicting
from splinefit.api.tables import tidy_table
from splinefit.arrays import Floats
from splinefit.bases.options import flag
from splinefit.data.frames import to_pandas
from splinefit.data.source import in_memory
from splinefit.designs.design import Design
from splinefit.errors import SplinefitError, counted, require_choice
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.intervals import SCALES, critical_value, interval
from splinefit.inference.smoothing_uncertainty import band_for
from splinefit.plots import wording
from splinefit.plots.canvas import one_at_a_time
from splinefit.plots.means import mean_panel, predictors_of
from splinefit.plots.tables import KINDS, Panel, plot_panels
from splinefit.plots.terms import overlaid, term_panel
from splinefit.prediction import partial_effects
from splinefit.prediction.grids import default_grid
from splinefit.prediction.reference_grid import Axis
from splinefit.terms.parts import Indicators, Signal
from splinefit.terms.term import Block
from splinefit.terms.variables import columns_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SURFACE_POINTS = 80


@dataclass(frozen=True)
class _Choices:
    band: Band
    residuals: bool
    rug: bool

    @property
    def band_options(self) -> dict[str, Any]:
        return {
            "level": self.band.level,
            "band": self.band.kind,
            "smoothing_uncertainty": self.band.smoothing_uncertainty,
        }


class Plotting(Answering, Predicting):
    @public
    @one_at_a_time
    def plot(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        ax: Any = None,
        scale: str = "link",
        kind: str = "contour",
        overlay: bool = False,
        residuals: bool = False,
        rug: bool = True,
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
    ) -> "Figure":
        """Draw a panel for each term, with its band.

        With neither `terms` nor `ax`, a model of one predictor also gets a panel of its fitted
        curve over the data.

        Parameters
        ----------
        terms : str or list of str, optional
            Labels from `edf`, or columns, each of which stands for all the terms that use it.
            ``"s(age):sex"`` stands for all its levels. By default, every term.
        ax : matplotlib Axes, or a list or array of them, optional
            One for each panel. By default, a new figure.
        scale : {"link", "response"}
            On the link scale, a panel shows a `partial_effect`. On the response scale, it shows
            the fitted mean along the term's columns, as `curve` gives it. A model of one or two
            predictors is then shown whole, over its data, and if it is binomial with two numbers,
            with its decision boundary.
        kind : {"contour", "surface", "slices"}
            How to draw an effect of two numbers: from above, in three dimensions, or as curves
            with bands along the first number, at three values of the second.
        overlay : bool, default False
            Whether the levels of a ``by=`` factor share a panel.
        residuals : bool, default False
            Whether to add the partial residuals, where a term is a curve or a factor.
        rug : bool, default True
            Whether to mark where the training rows lie.
        level, band, smoothing_uncertainty
            As for `curve`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        require_choice("scale", scale, SCALES)
        require_choice("kind", kind, KINDS)
        for name, value in {"overlay": overlay, "residuals": residuals, "rug": rug}.items():
            flag(name, value)
        choices = _Choices(
            band_for(self._model, level, band, smoothing_uncertainty), residuals, rug
        )
        blocks = _chosen_blocks(self._model, terms)
        if scale == "response":
            return plot_panels(self._mean_panels(blocks, terms is None, choices), ax, kind)
        panels = [self._term_panel(block, choices) for block in blocks]
        if overlay:
            panels = self._with_levels_overlaid(blocks, panels)
        if terms is None and ax is None and self._is_one_curve():
            panels.append(self._mean_panel(predictors_of(blocks), choices))
        return plot_panels(panels, ax, kind)

    def _fitted_panel(self) -> Panel:
        """The fitted mean over the data, to draw beside other fits."""
        names = predictors_of(self._model.design.terms)
        if len(names) != 1:
            raise SplinefitError(
                f"{self.formula} has {counted(len(names), 'predictor')}, so it is not one curve. "
                'Give a table in its place, such as fit.curve("x") or fit.partial_effect("x").'
            )
        return self._mean_panel(names, _Choices(Band(0.95), residuals=False, rug=True))

    def _term_panel(self, block: Block, choices: _Choices) -> Panel:
        band, is_coefficient = choices.band, bool(wording.multipliers(block))
        if block.kind == "random" and is_coefficient:
            band = Band(band.level)
            table = self._random_slopes(block, band.level)
        else:
            table = self.partial_effect(block.label, **choices.band_options)
        has_dots = not (is_coefficient or isinstance(block.parts[0], Signal))
        dots = self._kept_residuals(block) if choices.residuals and has_dots else None
        return term_panel(self._model, block, table, band.label, dots, choices.rug)

    def _kept_residuals(self, block: Block) -> Floats:
        frame = in_memory(self._model.rows_for("partial residuals").frames, "partial residuals")
        return partial_effects.partial_residuals(self._model, block, frame)

    def _random_slopes(self, block: Block, level: float) -> pd.DataFrame:
        """The coefficients, since a line for each of many groups could not be read."""
        model, own = self._model, self._model.design.slices[block.label]
        groups = [v for v in partial_effects.own_variables(block) if v.role == "group"]
        estimates, errors = self.params.to_numpy()[own], self.bse.to_numpy()[own]
        columns = interval(estimates, errors, critical_value(level, model.test_df))
        return tidy_table(default_grid(groups, model.marginals).shown, columns)

    def _with_levels_overlaid(self, blocks: list[Block], panels: list[Panel]) -> list[Panel]:
        families: dict[str, dict[Block, Panel]] = {}
        for block, panel in zip(blocks, panels, strict=True):
            can_share = bool(panel.scale) and not panel.is_surface
            families.setdefault(_stem(block) if can_share else block.label, {})[block] = panel
        return [
            overlaid(self._model, stem, family) if len(family) > 1 else next(iter(family.values()))
            for stem, family in families.items()
        ]

    def _is_one_curve(self) -> bool:
        design = self._model.design
        names = columns_of(design.variables)
        if len(names) > 1 or not predictors_of(design.terms):
            return False
        return not Axis.of(self._model, names[0]).is_discrete

    def _mean_panels(self, blocks: list[Block], is_whole: bool, choices: _Choices) -> list[Panel]:
        if choices.residuals:
            raise SplinefitError(
                'Partial residuals are on the link scale. Leave out residuals= or scale="response".'
            )
        if is_whole and 1 <= len(predictors_of(blocks)) <= 2:
            return [self._mean_panel(predictors_of(blocks), choices)]
        curves = [block for block in blocks if not isinstance(block.parts[0], Signal)]
        views = {frozenset(names): names for b in curves if (names := predictors_of([b]))}
        if not views:
            raise SplinefitError(
                'Random effects and signals are drawn on the link scale. Drop scale="response".'
            )
        return [self._mean_panel(names, choices) for names in views.values()]

    def _mean_panel(self, names: Sequence[str], choices: _Choices) -> Panel:
        """Along the first number, or over the first two, for each level or quartile of the rest."""
        axes = [Axis.of(self._model, name) for name in names]
        first, *others = sorted(axes, key=lambda axis: axis.is_discrete)
        by: dict[str, Any] = dict.fromkeys(axis.name for axis in others)
        at, is_surface = None, bool(others) and not others[0].is_discrete
        if is_surface:
            at, by[others[0].name] = (
                to_pandas(axis.grid(_SURFACE_POINTS)) for axis in (first, others[0])
            )
        table = self.curve(first.name, at, by=by, **choices.band_options)
        if first.is_factor:  # even if its levels are numbers
            table.isetitem(0, pd.Categorical(table.iloc[:, 0]))
        return mean_panel(self._model, table, 1 + is_surface, choices.rug)


def _chosen_blocks(model: FittedModel, terms: object) -> list[Block]:
    design = model.design
    if terms is None:
        order = {term.label: i for i, term in enumerate(model.specification.formula.terms)}
        blocks = sorted(design.terms, key=lambda block: order[block.term])
    else:
        names = (
            terms
            if isinstance(terms, Sequence | pd.Index) and not isinstance(terms, str)
            else [terms]
        )
        blocks = list(dict.fromkeys(block for name in names for block in _named(design, name)))
    if not blocks:
        raise SplinefitError("There is no term to draw. The intercept's value is in params.")
    return blocks


def _named(design: Design, name: object) -> list[Block]:
    """A label, or else all the levels of a ``by=`` term, or else all the terms of a column."""
    text, terms = str(name), design.terms
    return (
        [block for block in terms if block.label == text]
        or [block for block in terms if text in (_stem(block), block.term)]
        or [block for block in terms if block.by and block.label.startswith(f"{text}:")]
        or [block for block in terms if text in block.data_columns]
        or [design.find(name)]
    )


def _stem(block: Block) -> str:
    """The label without its level."""
    return block.label.removesuffix(
        block.by.suffixes[0] if isinstance(block.by, Indicators) else ""
    )
