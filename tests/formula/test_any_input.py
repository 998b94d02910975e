"""Any text, and any damaged encoding, ends in a finite matrix or an InputError."""

from contextlib import suppress

import msgspec
import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ccreport.errors import InputError
from ccreport.formula import build, encoding_for_terms, learn, parse, quote, to_r
from ccreport.formula.functions import PARAMETERS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=500)

DATA = pd.DataFrame(
    {"y": [0, 1] * 4, "x": np.arange(8.0), "g": pd.Categorical([*"abab", *"ccab"]), "b": [True, False] * 4}
)
ATOMS = ["x", "x", "g", "b", "0", "1", "3", "1e300", "Inf", "TRUE", '"a"', "c(2, 5)", "0:9", "."]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", ">", "&", "|"]
KEYS = ["", "", "", "", "df=", "knots=", "labels=", "levels=", "degree=", "raw=", "B=", "ref=", "scale="]


def larger(inner):
    arguments = st.lists(st.tuples(st.sampled_from(KEYS), inner).map("".join), min_size=1, max_size=3)
    return (
        st.builds("{}({})".format, st.sampled_from(sorted(PARAMETERS)), arguments.map(", ".join))
        | st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "!", "I"]), inner)
    )


expressions = st.recursive(st.sampled_from(ATOMS), larger, max_leaves=5)


@seeded
@given(st.text() | st.text("xg+-*:()`\"'\\~.,=%1 ").map("y~".__add__) | expressions.map("y~".__add__))
def test_any_formula(text):
    try:
        formula = parse(text, DATA.columns)
        encoding = learn(formula, DATA)
        built = build(encoding, DATA)
    except InputError:
        return
    assert np.isfinite(built.values).all()
    assert parse(formula.text, DATA.columns) == formula
    assert to_r(formula, {name: name for name in DATA}).isascii()


@seeded
@given(st.text(min_size=1).filter("y".__ne__))
def test_any_column_name_can_be_quoted(name):
    assert learn(parse(f"y ~ {quote(name)}", ["y", name]), pd.DataFrame({name: [1.0]})).parsed.variables == (
        name,
    )


@seeded
@given(
    st.lists(st.text() | expressions | st.sampled_from(["(Intercept)", "gb", "gc"]), max_size=3),
    st.booleans(),
)
def test_any_published_names(names, with_levels):
    with suppress(InputError):
        encoding = encoding_for_terms(names, {"g": [*"abc"]} if with_levels else {})
        assert sorted(encoding.names) == sorted(names)


WHOLE = learn(
    parse("y ~ g * b + ns(x, 3) + bs(x, 4) + poly(x, 2) + scale(x) + cut(x, 2)", DATA.columns), DATA
)
texts = st.lists(st.sampled_from([*"abcx", ""]), max_size=4).map(tuple)
floats = st.lists(st.floats(), max_size=4).map(tuple)


@st.composite
def damage(draw):
    key = draw(st.sampled_from(sorted(WHOLE.parameters)))
    numbers = {draw(st.sampled_from(sorted(WHOLE.parameters[key]))): draw(floats)}
    changes = {
        "formula": draw(expressions.map("y~".__add__)),
        "names": draw(texts),
        "logicals": draw(texts),
        "levels": WHOLE.levels | {draw(st.sampled_from([*WHOLE.levels, "x", "b"])): draw(texts)},
        "parameters": WHOLE.parameters | {key: WHOLE.parameters[key] | numbers},
    }
    field = draw(st.sampled_from([*changes, "parameters", "parameters"]))
    return {field: changes[field]}


@seeded
@given(damage())
def test_any_damaged_encoding(change):
    with suppress(InputError):
        values = build(msgspec.structs.replace(WHOLE, **change), DATA).values
        assert values.shape == (len(DATA), len(WHOLE.names))
        assert np.isfinite(values).all()
