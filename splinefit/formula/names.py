"""Phrases to expressions: each name becomes a column, a constant or a known function."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from splinefit.data.misread import column_advice
from splinefit.errors import SplinefitError, UnknownColumnError, suggestion
from splinefit.formula.arguments import Signature
from splinefit.formula.coding import contrast_named
from splinefit.formula.context import EXTRAS, extra_value, plain_value
from splinefit.formula.evaluation import ROW_FUNCTIONS
from splinefit.formula.learners import LEARNERS
from splinefit.formula.logic import COMPARISONS
from splinefit.formula.parser import Phrase, error_at, read_expression
from splinefit.formula.sequences import SEQUENCES
from splinefit.formula.summaries import NUMPY_SIGNATURES
from splinefit.formula.syntax import SMOOTHS, Call, Constant, ContextCall, Expression, Name, Value

# These alone come before a function of the context. A name that is added must not take its place.
_FIXED_NAMES = (
    *("s", "te", "ti", "lo", "ns", "bs", "poly", "piecewise", "truncated_power", "signal"),
    *("C", "cbind", "offset"),
)
TERM_FUNCTIONS = (*_FIXED_NAMES, "polym", "rcs", "pol", "lsp", "t2", "Surv", "strata")
_SIGNATURES = {
    **{name: function.signature for name, function in ROW_FUNCTIONS.items()},
    **{name: signature for name, (_, signature) in (LEARNERS | SEQUENCES).items()},
}
_PACKAGE = re.compile(
    r"^(?:(?:base|stats|splines|mgcv|gam|MASS|rms|survival)::|(?:np|numpy|math|pd|pandas)\.)"
)
_PYTHON = re.compile(r"(?:np|numpy|math|pd|pandas)\.")
# The functions that mean something else after such a prefix than they do in R.
_IN_PYTHON = {
    **{name: f"np.{name}" for name in ("std", "var", "round")},
    **{name: f"pd.{name}" for name in ("cut", "qcut")},
}
# Synonyms that do not take the arguments of R's function.
_OWN_SIGNATURES = {
    **dict.fromkeys(["logit", "expit"], Signature()),
    "std": Signature(settings=("ddof", "na.rm")),
}
_SYNONYMS = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **dict.fromkeys(["as.factor", "catg", "ordered", "as.ordered"], "factor"),
    **dict.fromkeys(["isnan", "isna"], "is.na"),
    **dict.fromkeys(["as.double", "float"], "as.numeric"),
    **dict.fromkeys(["power", "pow"], "^"),
    **{"absolute": "abs", "ceil": "ceiling", "int": "as.integer", "mod": "%%", "isin": "%in%"},
    **{"minimum": "pmin", "maximum": "pmax", "where": "ifelse", "std": "sd", "array": "c"},
    **{"logit": "qlogis", "expit": "plogis"},
}
_NOT_OFFERED = {
    "cr": 'Use ns(x, df=4), or s(x, bs="cr").',
    "cc": 'Use s(x, bs="cc").',
    "pspline": 'Use s(x, bs="ps").',
    "pb": 'Use s(x, bs="ps").',
    "loess": "Use lo().",
    **dict.fromkeys(["Error", "random"], 'For a random effect, use s(g, bs="re").'),
    "cluster": 'Give the column as an option, as in cluster="id".',
    "frailty": "For a normal frailty, write (1 | g).",
    "tt": "For an effect that varies with the time in Surv(time, event), write s(time, by=x).",
    **dict.fromkeys(
        ["diff", "cumsum", "rank"],
        "Its value depends on other rows, so make it a column of the data.",
    ),
    "lag": "Its value depends on other rows, so make it a column of the data, or see lags().",
}
_CONTRAST = ("contr", "contrast", "contrasts")
_RESERVED: dict[str, Value] = {
    **dict.fromkeys(["TRUE", "True"], True),
    **dict.fromkeys(["FALSE", "False"], False),
    **dict.fromkeys(["NULL", "None"]),
}
# A column or a value in the context takes the place of these.
_CONSTANTS: dict[str, Value] = {
    **{"T": True, "F": False, "pi": math.pi, "np.e": math.e, "math.e": math.e},
    **dict.fromkeys(["Inf", "inf"], math.inf),
    **dict.fromkeys(["NA", "NaN", "nan"], math.nan),
}


def parse_expression(
    text: str, columns: Sequence[str], context: Mapping[str, object] | None = None
) -> Expression:
    """Read one expression, in which the operators are those of arithmetic."""
    return Scope(text, columns, context).expression(read_expression(text), whole=True)


class Scope:
    """What the names in one formula can mean."""

    def __init__(
        self,
        text: str,
        columns: Sequence[str],
        context: Mapping[str, object] | None,
        whole_terms: Collection[str] = (),
    ) -> None:
        """`whole_terms` are the functions that make a term alone, as ``s`` does."""
        if context is not None and not isinstance(context, Mapping):
            raise SplinefitError("context must be a dict of names, such as {'knots': [25, 40]}.")
        self.text = text
        self.columns = dict.fromkeys(columns)
        self.context = context or {}
        self.whole_terms = whole_terms
        self.term_functions = (
            *TERM_FUNCTIONS,
            *(name for name in whole_terms if name.isidentifier()),
        )

    def error(self, phrase: Phrase, message: str) -> SplinefitError:
        return error_at(self.text, phrase.position, message)

    def expression(self, phrase: Phrase, *, whole: bool = False) -> Expression:
        """`whole` says that the phrase is a whole factor, which a term function has to be."""
        match phrase.kind:
            case "number":
                digits = phrase.head.removesuffix("L")
                is_whole = digits.isdigit() and len(digits) < 16
                return Constant(int(digits) if is_whole else float(digits), phrase.label)
            case "text":
                return Constant(phrase.head, phrase.label)
            case "name" | "quoted":
                return self._named(phrase)
            case "group":
                return self.expression(phrase.parts[0], whole=whole)
            case "list":
                return self._call_of("list", phrase)
            case "operator" if phrase.head in COMPARISONS:
                call = self._checked(phrase.head, phrase)
                return replace(call, arguments=tuple(map(_date_as_text, call.arguments)))
            case "operator":
                return self._checked(phrase.head, phrase)
            case "call":
                return self._call(phrase, whole)

    def _named(self, phrase: Phrase) -> Expression:
        name = phrase.head
        if phrase.kind == "name" and name in _RESERVED:
            return Constant(_RESERVED[name], name)
        if phrase.frame:
            self._require_column(phrase)
        if name in self.columns:
            return Name(name)
        if name in self.context:
            try:
                return Constant(plain_value(self.context[name]), name)
            except SplinefitError as error:
                raise self.error(phrase, f"{name!r} in the context: {error}") from None
        for spelling in (name, _PACKAGE.sub("", name)):
            if spelling in _CONSTANTS:
                return Constant(_CONSTANTS[spelling], name)
        if name == ".":
            raise self.error(phrase, "A . stands for the other columns only as a term of its own.")
        advice = suggestion(name, [*self.columns, *self.context])
        if not advice.startswith("Did you mean"):
            advice += " Text goes in quotes, and a Python value in context=."
        advice = self._needs_backticks(phrase) or column_advice(name, self.columns) or advice
        raise UnknownColumnError(*self.error(phrase, f"There is no column {name!r}. {advice}").args)

    def _require_column(self, phrase: Phrase) -> None:
        name, written = phrase.head, f"{phrase.frame}${phrase.head}"
        if written in self.columns:
            raise self.error(phrase, f"The name {written!r} needs backticks, as in `{written}`.")
        if name not in self.columns:
            advice = self._needs_backticks(phrase) or suggestion(name, self.columns)
            message = f"There is no column {name!r} for {written}. {advice}"
            raise UnknownColumnError(*self.error(phrase, message).args)

    def _needs_backticks(self, phrase: Phrase) -> str | None:
        """Advice, if the phrase only starts a column's name, such as net-income or size (cm)."""
        for name in self.columns:
            is_longer = len(name.rstrip()) > len(phrase.head)
            if is_longer and self.text.startswith(name, phrase.position):
                return f"The name {name!r} needs backticks, as in `{name}`."
        return None

    def _call(self, phrase: Phrase, whole: bool) -> Expression:
        written = phrase.head
        name = _PACKAGE.sub("", written)
        if name in ("[", "[,]"):
            return self._subscripted(phrase)
        if name not in _FIXED_NAMES and callable(function := self.context.get(written)):
            call = self._call_of(written, phrase)
            return ContextCall(function, call.arguments, call.options, call.label)
        if name in self.term_functions:
            return self._term(name, phrase, whole)
        if name == "Q" and [part.kind for part in phrase.parts] == ["text"]:  # patsy's backticks
            return self._named(replace(phrase.parts[0], kind="quoted"))
        signature = _OWN_SIGNATURES.get(name)
        if _PYTHON.match(written) or "decimals" in phrase.keywords:
            name = _IN_PYTHON.get(name, name)
            signature = NUMPY_SIGNATURES.get(name, _OWN_SIGNATURES.get(name))
        if name in ("min", "max", "range") and phrase.keywords.count("") > 1:
            message = (
                f"{name}() takes one column or list. Use pmin() and pmax() to compare in each "
                "row, and seq() for a run of numbers."
            )
            raise self.error(phrase, message)
        name = _SYNONYMS.get(name, name)
        if name in _SIGNATURES:
            return self._checked(name, phrase, signature)
        if name in _NOT_OFFERED:
            raise self.error(phrase, f"{name}() is not supported. {_NOT_OFFERED[name]}")
        own = [key for key, value in self.context.items() if callable(value)]
        known = [key for key in (*_SIGNATURES, *_SYNONYMS) if key[0].isalpha()]
        advice = suggestion(name, [*self.term_functions, *own, *known])
        advice = self._needs_backticks(phrase) or f"{advice} Your own functions go in context=."
        raise self.error(phrase, f"There is no function {written!r}. {advice}")

    def _subscripted(self, phrase: Phrase) -> Call:
        target = phrase.parts[0]
        while target.kind == "group":
            target = target.parts[0]
        if target.kind == "list" or (target.kind == "call" and _PYTHON.match(target.head)):
            message = (
                f"{target.label} is Python's, but subscripts here count from 1, as in R. Use R's "
                "spelling, as in quantile(x)[2:4], or give the values in context=."
            )
            raise self.error(phrase, message)
        is_name = target.kind in ("name", "quoted")
        if is_name and target.head not in self.context.keys() - self.columns.keys():
            message = (
                "Only lists of constants take subscripts, as in quantile(x)[2:4]. Name a column "
                "alone, and choose the rows in the data."
            )
            raise self.error(phrase, message)
        return self._call_of(phrase.head, phrase)

    def _term(self, name: str, phrase: Phrase, whole: bool) -> Expression:
        if whole and name in ("poly", "polym"):  # which may take its variables in a cbind
            inputs = [
                self.expression(part, whole=(part.kind, part.head) == ("call", "cbind"))
                for part in phrase.parts
            ]
            return self._assembled("poly", phrase, inputs)
        if whole and "pc" in phrase.keywords:
            parts = list(phrase.parts)
            at = phrase.keywords.index("pc")
            parts[at] = self._in_order_of(phrase, parts[at])
            phrase = replace(phrase, parts=tuple(parts))
        if whole and name in SMOOTHS:
            inputs = list(map(self._of_smooth, phrase.keywords, phrase.parts))
            return self._assembled(name, phrase, inputs)
        if whole or name == "lags":
            return self._coded(phrase) if name == "C" else self._call_of(name, phrase)
        if name == "C" and phrase.keywords == ("",):  # as in s(x, by=C(g))
            return self._checked("factor", phrase)
        message = f"{phrase.label} is a term of the model, so it cannot be inside an expression."
        raise self.error(phrase, message)

    def _in_order_of(self, smooth: Phrase, point: Phrase) -> Phrase:
        """mgcv's ``pc=list(z=1, x=0)`` as the values alone, in the order of the variables."""
        if point.kind != "call" or point.head not in ("list", "c") or not any(point.keywords):
            return point
        pairs = zip(smooth.keywords, smooth.parts, strict=True)
        names = [part.head if part.kind == "quoted" else part.label for k, part in pairs if not k]
        if sorted(point.keywords) != sorted(names):
            raise self.error(point, f"pc= must name each of {', '.join(names)} once.")
        parts = tuple(point.parts[point.keywords.index(name)] for name in names)
        return replace(point, parts=parts, keywords=("",) * len(parts))

    def _of_smooth(self, keyword: str, value: Phrase) -> Expression:
        """A smooth sums over the columns of a cbind."""
        if keyword == "xt":
            return self._extra("", value)
        return self.expression(value, whole=(value.kind, value.head) == ("call", "cbind"))

    def _extra(self, keyword: str, value: Phrase) -> Expression:
        """What mgcv's ``xt=`` holds: lists whose items have names, and maps from the context."""
        if (value.kind, value.head) == ("call", "list"):
            items = list(map(self._extra, value.keywords, value.parts))
            return self._assembled(EXTRAS, value, items)
        if value.kind == "name" and value.head in self.context:
            try:
                return Constant(extra_value(keyword, self.context[value.head]), value.head)
            except SplinefitError as error:
                raise self.error(value, f"{value.head!r} in the context: {error}") from None
        return self.expression(value)

    def _call_of(self, function: str, phrase: Phrase) -> Call:
        return self._assembled(function, phrase, [self.expression(part) for part in phrase.parts])

    def _assembled(self, function: str, phrase: Phrase, inputs: list[Expression]) -> Call:
        pairs = list(zip(phrase.keywords or [""] * len(inputs), inputs, strict=True))
        options = tuple(pair for pair in pairs if pair[0])
        if len(dict(options)) < len(options):
            (repeated, _), *_ = Counter(name for name, _ in options).most_common(1)
            raise self.error(phrase, f"{phrase.head}() is given {repeated!r} twice. Keep one.")
        arguments = tuple(value for keyword, value in pairs if not keyword)
        return Call(function, arguments, options, phrase.label)

    def _checked(self, function: str, phrase: Phrase, signature: Signature | None = None) -> Call:
        call = self._call_of(function, phrase)
        if function in ("as.numeric", "as.integer", "relevel", "interaction"):
            call = replace(call, arguments=tuple(map(_with_unused_levels, call.arguments)))
        try:
            return (signature or _SIGNATURES[function]).normalised(call)
        except SplinefitError as error:
            raise self.error(phrase, str(error)) from None

    def _coded(self, phrase: Phrase) -> Call:
        """C(g, contrast), whose second argument is not an expression."""
        unnamed = [i for i, keyword in enumerate(phrase.keywords) if not keyword]
        inputs = [
            self._contrast(part)
            if keyword in _CONTRAST or i in unnamed[1:2]
            else self.expression(part)
            for i, (keyword, part) in enumerate(zip(phrase.keywords, phrase.parts, strict=True))
        ]
        call = self._assembled("C", phrase, inputs)
        if "base" not in phrase.keywords:
            return call
        # R hands C(g, base=2) on to the contrast function.
        options = dict(call.options)
        base = (("base", options.pop("base")),)
        given = call.arguments[1:] or [options.pop(key) for key in _CONTRAST if key in options]
        contrast = next((x for x in given if isinstance(x, Call)), Call("contr.treatment"))
        contrast = replace(contrast, options=contrast.options + base, label=phrase.label)
        arguments = (*call.arguments[:1], contrast, *call.arguments[2:])
        return replace(call, arguments=arguments, options=tuple(options.items()))

    def _contrast(self, phrase: Phrase) -> Expression:
        if phrase.kind == "name" and phrase.head in ("NULL", "None"):
            return self.expression(phrase)
        name: object = phrase.label
        if phrase.kind in ("name", "text", "call"):
            name = _PACKAGE.sub("", phrase.head)
        if phrase.kind == "name" and isinstance(self.context.get(phrase.head), str):
            name = self.context[phrase.head]
        try:
            function = contrast_named(name)
        except SplinefitError as error:
            raise self.error(phrase, str(error)) from None
        return self._call_of(function, phrase)


def _with_unused_levels(factor: Expression) -> Expression:
    """Where levels are counted, it matters that as.factor keeps those that factor drops."""
    if isinstance(factor, Call) and _PACKAGE.sub("", factor.label).startswith(("as.factor(", "C(")):
        return replace(factor, function="as.factor") if factor.function == "factor" else factor
    return factor


def _date_as_text(side: Expression) -> Expression:
    """as.Date("2020-01-31") as its text, which a comparison reads on the other side's clock."""
    match side:
        case Call("as.Date", (Constant(str()) as text,)):
            return text
    return side
