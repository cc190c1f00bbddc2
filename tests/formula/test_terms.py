"""Reading a formula, expanding its operators, and coding its factors."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splinefit.errors import FitWarning, SplinefitError, collecting_notes
from splinefit.formula import (
    bind,
    columns_used,
    contrast_coding,
    full_coding,
    label_of,
    parse_expression,
    parse_formula,
)
from splinefit.formula.syntax import Constant, Name

COLUMNS = ["y", "a", "b", "c", "x", "z"]
MANY = [f"v{i}" for i in range(400)]


def labels(text, columns=COLUMNS, context=None):
    return [term.label for term in parse_formula(text, columns, context).terms]


def test_terms_and_their_widths_are_those_of_r(r_values):
    n_levels = {"a": 2, "b": 3, "c": 4}
    for case in r_values("formula")["expansions"]:
        with collecting_notes(warn=False):
            formula = parse_formula(case["formula"], COLUMNS[1:])
        assert [term.label for term in formula.terms] == case["terms"], case["formula"]
        assert formula.intercept == case["intercept"], case["formula"]
        coding = full_coding(formula.terms, n_levels, formula.intercept)
        widths = [
            math.prod(
                n_levels[factor.label] - (not full)
                for factor, full in zip(term.factors, fulls, strict=True)
                if factor.label in n_levels
            )
            for term, fulls in zip(formula.terms, coding, strict=True)
        ]
        assert widths == case["widths"], case["formula"]


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("ns( x,df = 4 )", "ns(x, df=4)"),
        ("I(x>250)", "I(x > 250)"),
        ("I(x ^ 2)", "I(x^2)"),
        ("np.log(x)", "np.log(x)"),
        ("bs(x,knots=c(25,40,\n60))", "bs(x, knots=c(25, 40, 60))"),
        ("splines::ns(x,Boundary.knots=(0,1))", "splines::ns(x, Boundary.knots=(0, 1))"),
        ("I((x-1)*-z)", "I((x - 1) * -z)"),
        ("s(x,lambda=1,bs='c  r')", "s(x, lambda=1, bs='c  r')"),
        ("(x>1)", "x > 1"),
        ("`x`", "x"),
    ],
)
def test_labels_are_as_written_with_spaces_normalised(written, label):
    assert labels(f"y ~ {written}") == [label]


def test_parts_of_a_call_have_labels_and_columns():
    call = parse_expression("s(log(z/x), by=a, k=2+3)", COLUMNS)
    assert label_of(call.arguments[0]) == "log(z/x)"
    assert columns_used(call) == ("z", "x", "a")


def test_two_spellings_are_one_factor():
    assert labels("y ~ I(x^2) + I(x**2) + log(z, 2) + np.log(z, base=2):a - np.log(z, 2)") == [
        "I(x^2)",
        "log(z, 2):a",
    ]


@pytest.mark.parametrize(
    "name",
    ["class", "lambda", "s", "C", "log", "pi", "T", "not", "or", "x.1", "年齢", "\uff58", "आयु"],
)
def test_any_name_can_be_a_column(name):
    formula = parse_formula(f"y ~ {name} + s({name}) + C({name})", [*COLUMNS, name])
    assert [columns_used(term.factors[0].expression) for term in formula.terms] == [(name,)] * 3


def test_backticks_quote_anything():
    columns = ["a ~ b", "TRUE", "2020", "it`s", "."]
    assert labels(r"`a ~ b` ~ `TRUE` + Q('2020') + `it\`s` + `.`", columns) == columns[1:]


def test_the_response_is_an_expression_and_the_dot_leaves_out_its_columns():
    formula = parse_formula("cbind(y, a - y) ~ . - z + offset(log(z))", COLUMNS)
    assert [term.label for term in formula.terms] == ["b", "c", "x"]
    assert [offset.expression for offset in formula.offsets] == [parse_expression("log(z)", "z")]
    assert parse_formula("y - a > 2 ~ x", COLUMNS).response.label == "y - a > 2"
    assert parse_formula("x + z", COLUMNS).response is None


def test_a_column_comes_before_the_context_whose_values_are_copied():
    knots = np.array([1.5, 2.5])
    call = parse_expression("bs(x, knots=k, df=n)", COLUMNS, {"x": 0, "k": knots, "n": np.int8(4)})
    knots[0] = 0
    assert call.arguments == (Name("x"),)
    assert dict(call.options) == {"knots": Constant((1.5, 2.5)), "df": Constant(4)}


def test_a_power_of_one_term_is_warned_of():
    with pytest.warns(FitWarning, match=r"write I\(x\^2\)"):
        assert labels("y ~ x + x^2") == ["x"]


def test_long_sums_are_not_nesting():
    total = " + ".join(MANY)
    assert len(labels(f"~ {total} + I({total})", MANY)) == 401


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(SplinefitError) as caught:
        parse_formula("年 ~ s(x,, k=3)", COLUMNS)
    assert str(caught.value).splitlines()[1:] == ["    年 ~ s(x,, k=3)", "             ^"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "missing at the end"),
        ("y ~ s(x", r"ends where '\)'"),
        ("y ~ x ~ z", "Unexpected '~'"),
        ("y = x", "Write ~"),
        ("y ~ my column", "backticks"),
        ("y ~ s(x, bs=\u201ccr\u201d)", "plain quotes"),
        ("y ~ s(x, bs='cr)", "never closed"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ sqr(x)", "Did you mean 'sqrt'"),
        ("y ~ log(x, bass=2)", "Did you mean 'base'"),
        ("y ~ s(x, k=3, k=4)", "twice"),
        ("y ~ x | a", "go in brackets"),
        ("y ~ (0 | a)", "terms and then groups"),
        ("y ~ pspline(x)", r"pspline\(\) is not supported"),
        ("y ~ log(ns(x, 3))", "cannot be inside"),
        ("s(y) ~ x", "right of the ~"),
        ("y ~ x + y", "also among the predictors"),
        ("y ~ a + x > 3", r"inside I\(\)"),
        ("y ~ I(0 < x < 1)", "chained"),
        ("y ~ 2*x", r"inside I\(\)"),
        ("y ~ x^0.5", r"inside I\(\)"),
        ("y ~ I(max(x, 0))", "pmax"),
        ("y ~ x - offset(z)", "cannot be subtracted"),
        ("y ~ x:offset(z)", "cannot interact"),
        ("y ~ C(a, contr.summ)", "Did you mean 'contr.sum'"),
        ("y ~ a:b + `a:b`", "Two terms"),
        ("y ~ __import__('os')", "no function"),
        ("y ~ x.__class__", "no column"),
        ("y ~ log(x).real", "missing before"),
        ("y ~ x[0]", "subscripts"),
        ("y ~ I(lambda: 0)", "no column"),
        (None, "A formula is text"),
        pytest.param("y ~ " + "(" * 5000 + "x", "limit is 50", id="brackets"),
        pytest.param("y ~ I(" + "x * " * 5000 + "x)", "limit is 50", id="chain"),
        pytest.param("y ~ " + "x + " * 50_000, "limit is 100,000", id="length"),
        pytest.param(f"y ~ ({'+'.join(MANY[:25])})^20", "limit is 5,000", id="power"),
        ("y ~ .*.", "limit is 5,000"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(SplinefitError, match=message):
        parse_formula(text, [*COLUMNS, "a:b", *MANY])


PIECES = [*COLUMNS, *"+-*:/^~()[],=|!.01'`", "%in%", "s(", "C(", "I(", "offset(", "2", " ", "NULL"]


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join))
def test_any_text_is_refused_or_reads_back_from_its_labels(text):
    with collecting_notes(warn=False):
        try:
            terms = labels(text)
        except SplinefitError:
            return
        assert len(labels(" + ".join(["1", *terms]))) == len(terms)


def test_bind_matches_names_first():
    def bound(text):
        call = parse_expression(text, COLUMNS)
        matched = bind(call, ["x", "df", "knots"], ["lam"], aliases={"lambda": "lam"})
        return {name: label_of(value) for name, value in matched.items()}

    assert bound("ns(z, 7, df=4, lambda=1)") == {"x": "z", "df": "4", "knots": "7", "lam": "1"}
    for text, message in [
        ("ns(z, knot=1)", "Did you mean 'knots'"),
        ("ns(z, lam=1, lambda=2)", "twice"),
        ("ns(z, 1, 2, 3)", "3 is one too many"),
    ]:
        with pytest.raises(SplinefitError, match=message):
            bound(text)


def coded(specification, levels):
    call = parse_expression(f"C(a, {specification})", COLUMNS)
    return contrast_coding(bind(call, ["x", "contr"])["contr"], tuple(levels))


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *((name, "sum") for name in ["sum", "Sum", "Sum()", "'contr.sum'", "contr=contr.sum(5)"]),
        *((f"contr.{name}", name) for name in ["helmert", "poly", "SAS", "diff"]),
    ],
)
def test_contrast_matrices_are_those_of_r(r_values, spelling, name):
    matrix, suffixes = coded(spelling, [1, 2, 4, 8, 16])
    np.testing.assert_allclose(
        matrix, r_values("formula")["contrasts"][f"contr.{name}"], atol=1e-11
    )
    assert len(set(suffixes)) == 4


def test_polynomial_contrasts_are_accurate_up_to_their_limit(r_values):
    matrix, _ = coded("contr.poly", range(20))
    np.testing.assert_allclose(matrix[:, -1], r_values("formula")["last_of_poly_20"], atol=1e-8)
    with pytest.raises(SplinefitError, match="2 to 20 levels"):
        coded("contr.poly", range(21))


@pytest.mark.parametrize(
    "spelling",
    [
        "contr.treatment(base=2)",
        "contr.treatment(3, 2)",
        "contr.treatment('b')",
        "Treatment('b')",
        "Treatment(reference='b')",
        "Treatment(1)",
    ],
)
def test_a_reference_level_can_be_chosen(spelling):
    assert coded(spelling, "abc") == (1, ("a", "c"))


def test_the_reference_is_the_first_level_or_must_exist():
    assert contrast_coding(None, (2003, 2004)) == (0, ("2004",))
    assert coded("contr.treatment(base=2004)", (2003, 2004)) == (1, ("2003",))
    with pytest.raises(SplinefitError, match="Did you mean 'male'"):
        coded("Treatment('Male')", ("female", "male"))


@pytest.mark.parametrize("arguments", ["base=2", "treatment, base=2", "contr=treatment, base='b'"])
def test_c_hands_base_on_to_the_contrast(arguments):
    assert coded(arguments, "abc") == (1, ("a", "c"))


def test_a_reference_that_is_a_position_and_another_level_is_warned_of():
    with pytest.warns(FitWarning, match="read as a position"):
        assert coded("base=1", (0, 1, 2))[0] == 0
    assert coded("base='1'", (0, 1, 2))[0] == coded("Treatment(1)", (0, 1, 2))[0] == 1
