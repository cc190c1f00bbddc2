"""The paragraph of a paper that says how a model was fitted."""

from collections.abc import Iterator, Sequence

from splinefit.errors import counted
from splinefit.fitting.model import FittedModel
from splinefit.plots.wording import link_scale
from splinefit.prediction.contrasts import ratio_name
from splinefit.selection.stepwise import SelectedModel
from splinefit.summaries.numbers import decimals
from splinefit.terms.local import local_trend
from splinefit.terms.parts import Indicators, Linear, Part, Signal, Spline
from splinefit.terms.term import Block

_CRITERIA = {
    "REML": "restricted maximum likelihood (REML)",
    "ML": "marginal maximum likelihood (ML)",
    "GCV": "generalized cross-validation (GCV)",
    "UBRE": "the unbiased risk estimator (UBRE)",
}


def describe_methods(model: FittedModel, *, level: float, exponentiated: bool, version: str) -> str:
    sentences = [
        _model(model),
        *_terms(model),
        *_smoothness(model),
        *_selection(model),
        *_inference(model, level, exponentiated),
        *["The fit did not converge."] * (not model.estimate.converged),
        f"The software was splinefit {version}.",
    ]
    return " ".join(sentences)


def effect_name(model: FittedModel, exponentiated: bool) -> str:
    """What a contrast is, such as "odds ratio"."""
    ratio = ratio_name(model) if exponentiated else None
    return ratio or f"difference in {link_scale(model)}"


def _joined(items: Sequence[str], comma: str = ",") -> str:
    if len(items) <= 2 and comma == ",":
        return " and ".join(items)
    return f"{comma} ".join([*items[:-1], "and " * (len(items) > 1) + items[-1]])


def _model(model: FittedModel) -> str:
    response, family, n_rows = model.response, model.family, model.estimate.goodness.n_rows
    subject = response.label
    if response.event is not None:
        subject += f" (the event being {response.event})"
    text = (
        f"We modelled {subject} with the {family.description} family and the "
        f"{model.estimate.model.link.name} link, using {counted(n_rows, 'row')}"
    )
    if response.weights is not None:
        is_given = model.specification.has_given_weights
        text += " with prior weights" if is_given else f" weighted by {response.weights.label}"
    if model.n_dropped:
        text += f", after dropping {model.n_dropped:,} for missing values"
    return f"{text}."


def _terms(model: FittedModel) -> Iterator[str]:
    design = model.design
    by_term: dict[str, list[Block]] = {}
    for term in model.specification.formula.terms:
        if blocks := [block for block in design.terms if block.term == term.label]:
            by_term[term.label] = blocks
    items = [_term(model, blocks) for blocks in by_term.values()]
    items += [f"an offset of {offset.label}" for offset in design.offsets]
    items += ["no intercept"] * (not design.has_intercept)
    yield f"The model had {_joined(items or ['only an intercept'], ';' if items[2:] else ',')}."


def _term(model: FittedModel, blocks: Sequence[Block]) -> str:
    """A term of the formula, which has a block for each level of a ``by=`` factor."""
    block = blocks[0]
    parts = [part for part in block.parts if part is not block.by]
    if block.kind == "parametric":
        return _parametric(block, f"{model.edf_of(block):.0f} df")
    if block.kind == "random":
        groups = _joined([_names(part) for part in parts if isinstance(part, Indicators)])
        slopes = "".join(f" in {_names(part)}" for part in parts if isinstance(part, Linear))
        text = f"a random {'slope' if slopes else 'intercept'}{slopes} for {groups}"
        return f"{text}{_by(block)} ({counted(block.size, 'level')})"
    names = _joined([_names(part) for part in parts])
    edf = _joined([decimals(model.edf_of(each), 1) for each in blocks]) + " edf"
    if trend := local_trend(block):
        return f"a local regression on {names} (degree {trend.degree}, span {trend.span:g}, {edf})"
    kind = "smooth signal regression on" if isinstance(parts[0], Signal) else "smooth of"
    if len(parts) > 1:
        kind = f"tensor-product {'interaction' if block.label.startswith('ti(') else 'smooth'} of"
    bases = " by ".join(dict.fromkeys(curve.basis.description for curve in block.curves))
    sizes = " by ".join(str(part.size) for part in parts)
    details = f"{bases} basis of dimension {sizes}, {_penalty(block)}{edf}"
    return f"a {kind} {names}{_by(block)} ({details})"


def _parametric(block: Block, df: str) -> str:
    part, names = block.parts[0], _names(block.parts[0])
    if len(block.parts) > 1:
        return f"the interaction {block.label} ({df})"
    if isinstance(part, Signal):
        return f"a signal regression on {names} ({part.basis.description} basis, {df})"
    if isinstance(part, Spline):
        degree = part.basis.polynomials.shape[1] - 1
        return f"a regression spline in {names} ({part.description} basis of degree {degree}, {df})"
    if isinstance(part, Linear):
        return f"a linear term in {names}"
    if levels := part.variables[0].levels:
        return f"{names} as a factor with {len(levels):,} levels"
    return f"a {part.description} in {names} ({df})"


def _names(part: Part) -> str:
    labels = [variable.label for variable in part.variables]
    return _joined(labels) if len(labels) <= 5 else f"{labels[0]} to {labels[-1]}"


def _by(block: Block) -> str:
    if block.by is None:
        return ""
    name = block.by.variables[0].label
    return (
        f" multiplied by {name}" if isinstance(block.by, Linear) else f" for each level of {name}"
    )


def _penalty(block: Block) -> str:
    """What was fixed of the term's smoothness."""
    if not block.is_penalized.any():
        return "unpenalized, "
    if block.penalties[0].df is not None:
        return "smoothness fixed at "
    lams = [f"{penalty.lam:g}" for penalty in block.penalties if penalty.lam is not None]
    return f"lambda fixed at {_joined(lams)}, " if lams else ""


def _smoothness(model: FittedModel) -> Iterator[str]:
    found, specification = model.estimate, model.specification
    if model.has_local_terms:
        yield "Local regressions were fitted by backfitting."
    if not found.is_estimated.any():
        return
    owners = [block for block in model.design.blocks for _ in block.penalties]
    kinds = {block.kind for block, free in zip(owners, found.is_estimated, strict=True) if free}
    names = {"smooth": "smoothing parameters", "random": "random-effect variances"}
    what = _joined([name for kind, name in names.items() if kind in kinds])
    what = what if found.is_estimated.all() else f"other {what}"
    text = f"The {what} were chosen by {_CRITERIA[found.criterion[0]]}"
    if specification.selection.gamma != 1:
        text += f", with gamma = {specification.selection.gamma:g}"
    if specification.smooths.select and "smooth" in kinds:
        text += ", with a further penalty that lets each smooth shrink to zero"
    yield f"{text}."


def _selection(model: FittedModel) -> Iterator[str]:
    if isinstance(model, SelectedModel):
        yield (
            f"The terms were chosen by stepwise {model.criterion}, which the intervals and "
            "p-values do not allow for."
        )


def _inference(model: FittedModel, level: float, exponentiated: bool) -> Iterator[str]:
    is_penalized = bool(model.penalty.any())
    source = "the normal distribution" if model.test_df is None else "Student's t"
    kind = "intervals from the Bayesian covariance" if is_penalized else "Wald intervals"
    if model.has_local_terms:
        kind = "approximate intervals"
    text = (
        f"Each effect is the {effect_name(model, exponentiated)} between two values of a variable, "
        f"with the others held fixed. The {100 * level:g}% pointwise {kind} use {source}"
    )
    yield text + (" and take the smoothness as known." if is_penalized else ".")
    if any(block.kind == "random" for block in model.design.terms):
        yield "Effects are conditional on the random effects, and not averaged over them."
    if is_penalized or model.has_local_terms:
        yield "The p-values are approximate."
    else:
        yield "The p-values are from Wald tests."
