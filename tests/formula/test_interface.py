"""What a formula reports, what it refuses, and the words it refuses with."""

import re

import numpy as np
import pandas as pd
import pytest

from ccreport.errors import InputError
from ccreport.formula import build, encoding_for_terms, learn, parse

DATA = pd.DataFrame(
    {
        "y": [0, 1, 0, 1, 0, 1],
        "age": [35.0, 40, 50, 60, 70, 75],
        "k": [0, 1, 2, 0, 1, 2],
        "site": pd.Categorical(["east", "north"] * 3),
        "g1": pd.Categorical(["0", "1"] * 3),
        "g11": [1.0, np.nan, 2, 0, 1, 1],
        "dose (mg)": [1.0, 2, 3, 4, 5, 6],
    }
)


def learned(text):
    return learn(parse(text, DATA.columns), DATA)


def test_formula_reports_what_it_reads():
    formula = parse("cbind(a, n - a) ~ . - id + x:z + offset(o) - o", [*"anxzsow", "id"], reserved=["w"])
    assert (formula.response, formula.second_is_total) == (("a", "n"), True)
    assert (formula.variables, formula.plain_terms) == (("x", "z", "s", "o"), ("s",))
    assert formula.offsets == ("offset(o)",)
    assert formula.with_terms(["s", "1:2"]).text == formula.text + " + `1:2`"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y ~ aeg", "Did you mean 'age'"),
        ("y ~ dose (mg)", "`dose (mg)`"),
        ("y ~ system('ls')", "system() cannot be used"),
        ("y ~ ns(age, df = nchar('abc'))", "needs fixed values"),
        ("y ~ age + strata(k)", "design=Matched"),
        ("y ~ age + (1 | site)", "Random effects"),
        ("y ~ rcs(age, 3)", "Use ns()"),
        ("y ~ I(age - mean(age))", "would change with the rows"),
        ("y ~ age^2", "I(age^2)"),
        ("y ~ I(age<-1)", "add a space"),
        ("y ~ k:offset(age)", "a term of its own"),
        ("y ~ age + I(2 * y)", "also on the right side"),
        ("y ~ ns(age, df = 3, knots = 50)", "R would ignore 'df'"),
        ("y ~ ns(k, 6)", "strictly between"),
        ("y ~ log(k)", "not a finite number in row 1 and row 4"),
        ("y ~ cut(age, c(35, 50, 80))", "outside its intervals"),
        ("y ~ I(site == 'North')", "Did you mean 'north'"),
        ("y ~ as.numeric(site)", "ambiguous"),
        ("y ~ relevel(factor(k), ref = 1)", "as a position"),
        ("y ~ factor(k, levels = 0:1)", "not among its levels"),
        ("y ~ log(g11 + 1)", "'g11' is not a finite number in row 2"),
        pytest.param("y ~ " + "(" * 5000 + "age" + ")" * 5000, "50 levels of nesting", id="deep"),
        pytest.param("y ~ " + "age + " * 50_000, "250,000 characters", id="long"),
        ("y ~ cut(age, 1:1e9)", "1,000 values"),
    ],
)
def test_refusal_names_its_cause(text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        learned(text)


def test_many_terms_are_read_but_not_every_interaction_of_them():
    columns = ["y", *(f"rs{index}" for index in range(2000))]
    assert len(parse("y ~ .", columns).with_terms(["extra"]).plain_terms) == 2001
    with pytest.raises(InputError, match="10,000 terms"):
        parse("y ~ .^3", columns)


@pytest.mark.parametrize(
    ("text", "new", "words"),
    [
        ("y ~ site", {"site": pd.Categorical(["east", "west"])}, "'west' in row 8"),
        ("y ~ I(site == 'north')", {"site": pd.Categorical(["east", "North"])}, "'North' in row 8"),
        ("y ~ factor(k)", {"k": [0, 3]}, "'3' in row 8"),
        ("y ~ age", {"age": pd.Categorical(["40", "old"])}, "text 'old' in row 8"),
        ("y ~ bs(age, df = 4)", {"age": [40, 90]}, "35 to 75"),
    ],
)
def test_new_rows_outside_the_model_are_refused(text, new, words):
    with pytest.raises(InputError, match=re.escape(words)):
        build(learned(text), pd.DataFrame(new), rows=[2, 7])


def test_colliding_names_numeric_levels_and_missing_genotypes():
    encoding = learned("y ~ g1 + g11")
    assert encoding.names == ("(Intercept)", "g1[1]", "g11")
    built = build(encoding, pd.DataFrame({"g1": [1, 0], "g11": [np.nan, 2]}))
    np.testing.assert_array_equal(built.values, [[1, 1, np.nan], [1, 0, 2]])


def test_published_names_give_the_columns_they_describe():
    expected = {
        "(Intercept)": 1,
        "age": DATA.age,
        "I(age ^ 2)": DATA.age**2,
        "k:age": DATA.k * DATA.age,
        "I(k > 0)TRUE": DATA.k > 0,
        "I(k > 1)": DATA.k > 1,
        "dose (mg)": DATA["dose (mg)"],
        "sitenorth": DATA.site == "north",
        "sitenorth:age": (DATA.site == "north") * DATA.age,
        "cut(age, c(0, 50, 90))(50,90]": DATA.age > 50,
    }
    encoding = encoding_for_terms(list(expected), {"site": ["east", "north"]})
    built = pd.DataFrame(build(encoding, DATA).values, columns=encoding.names)
    pd.testing.assert_frame_equal(built, pd.DataFrame(expected).astype(float), check_like=True)


@pytest.mark.parametrize(
    ("names", "levels", "words"),
    [
        (["poly(age, 2)1", "poly(age, 2)2"], {}, "depends on the data"),
        (["ns(age, knots = 50)1"], {}, "depends on the data"),
        (["sb"], {"s": ["a", "b", "c"]}, "need a coefficient for 'sc'"),
        (["a:b", "b:a"], {}, "the same term"),
        (["age"], {"s": ["a", "b"]}, "no coefficient uses them"),
    ],
)
def test_published_names_that_do_not_fix_a_model_are_refused(names, levels, words):
    with pytest.raises(InputError, match=words):
        encoding_for_terms(["(Intercept)", *names], levels)


def test_ifelse_orders_its_levels_as_a_column_of_the_same_text_is_ordered():
    """The authority is R's sort() in an English locale, where signs precede digits."""
    assert learned('y ~ ifelse(age < 50, "<50", "50+")').names[1].endswith(")50+")
    assert learned('y ~ ifelse(age < 50, "été", "hiver")').names[1].endswith(")hiver")
