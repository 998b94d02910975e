"""The authority is R's own model.matrix(), run once on every formula here."""

import json
import os
import random
import subprocess
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from ccreport.errors import InputError
from ccreport.formula import Encoding, build, learn, parse, to_r

pytestmark = pytest.mark.r

WRITTEN = r"""
1
x
.
. - x - g
. + I(x^2) - age
x * (. - x - y)
0 + .
x + z + x
x:z
z:x + x + z
g * x
g * h * b
g:h
g:h + g
g:h + h
g:x
g:x + h:x
g/x
g/h/x
(g + h)/x
x %in% g
g + (x + z) %in% (g + h)
(x + g + h)^2
(x + g + h + b)^3 - g:h
(x + g + h)**2
(1 + x) * g
g - 1
-1 + g + h
0 + x + g
0 + x:g + h
0 + g:h
0 + b + g
0 + x + x:g
x - 0
x - 1 + 1
x + (0 + g)
x - (z - 1)
-z + x:z
+x
unused + x
unused:b
b
b:x
b * g
I(x^2) + I(k^2) + I(x^-1) + I(2^x) + I(x**3) + I(x^0.5)
I(-z^2) + I((-z)^2) + I(2^-z^2) + I(2^x^2)
I(x - z - k) + I(x/age/2) + I(x - (z - k)) + I(x + z * k) + I(-z * -x)
I(age %% 7) + I(age %/% 10) + I(z %% 0.3) + I(z %/% -0.3) + I(-k %% 2) + I(2 * age %% 7)
I(x * 1e5) + I(x * 0.0001) + I(x * .001) + I(x * 123456) + I(x * 1e-15) + I(x * 1.50) + I(x * 1200000)
I(x > 1) + I(x <= 1) + I(k == 1) + I(k != 1) + I(z >= -0.5) + I(z < 0)
I(x > 1 & z > 0 | b) + I(x > 1 | z > 0 & b) + I(!b) + I(!x > 1) + I(!k)
I((x > 1) * z) + I(b + b) + I(-b) + I(b == TRUE) + I(k & b)
I(x > 1):g
I(z > 0 & log(z) > -1) + I(z <= 0 | log(z) > -1)
I(g == "b") + I(g != 'c') + I("a" == g)
I(g %in% c("a", "c")) + I(k %in% c(0, 2)) + I(k %in% 1:2) + I(!g %in% "a") + I(g %in% c("b", "d"))
I(code == 2) + I(code %in% c(1, 10))
I(odd == "it's \"so\"") + I(odd == "\u00e9\\") + I(odd == "\"); stop(\"run")
odd
I(g)
factor(k)
as.factor(k) * x
factor(k/3)
factor(b)
factor(g) + as.factor(unused)
factor(k, levels = c(2, 1, 0))
factor(k, 2:0, c("two", "one", "none"))
factor(k, labels = c("none", "one", "two"))
factor(k, labels = c("none", "some", "some"))
factor(k, labels = "dose")
factor(k, lev = 0:4)
factor(g, levels = c("c", "b", "a"))
factor(code, levels = c(10, 2, 1))
factor(unused, labels = c("A", "B"))
relevel(g, ref = "b")
relevel(g, "c") * x
relevel(factor(k), ref = "2")
relevel(factor(g), 2)
relevel(cut(age, c(0, 50, 60, 100)), "(50,60]")
x + offset(z)
offset(log(x)) + g + offset(z/2)
offset(qlogis(p))
log(x) + log2(x) + log10(x) + log1p(x) + exp(z) + sqrt(x) + abs(z) + qlogis(p)
log(x, 2) + log(x, base = 10) + log(base = 3, x) + log(x + 1)
floor(z) + ceiling(z) + as.integer(z * 3) + as.numeric(b) + as.numeric(x > 1) + as.numeric(k)
as.numeric(factor(g)) + as.numeric(factor(unused)) + as.numeric(factor(k, levels = c(5, 2, 1, 0)))
as.numeric(cut(age, c(0, 10, 50, 60, 100)))
pmin(x, 1) + pmax(age - 50, 0) + pmax(x, z, 0.5) + pmin(b, x)
ifelse(z > 0, log(z), 0) + ifelse(b, x, z) + ifelse(no = 1, yes = x, test = k)
ifelse(b, TRUE, x > 1)
ifelse(x > 1, "high", "low")
ifelse(x > 1.5, "c", ifelse(x > 1, "a", "b")) * z
relevel(factor(ifelse(b, "u", "v")), "v")
cut(age, c(0, 50, 60, 100))
cut(age, c(-Inf, 50, 60, Inf))
cut(age, c(0, 50, Inf))
cut(age, breaks = c(60, 30, 50, 90), right = FALSE)
cut(k, 0:2, include.lowest = TRUE)
cut(k, 0:2, include.lowest = T, right = F)
cut(age, seq(20, 90, by = 10))
cut(age, c(0, 50, 100), labels = c("young", "old"))
cut(age, c(0, 50, 100), labels = FALSE)
cut(age * 100, c(0, 5000, 6543, 10000))
cut(age * 100, c(0, 5000, 6543, 10000), dig.lab = 5)
cut(age, c(0, 50.01, 50.02, 100))
cut(p, c(0, 0.1, 0.3, 1))
cut(p, seq(0, 1, 0.1))
cut(z, c(-10, -0.00001, 0.5, 10)):x
scale(x) + scale(z, scale = FALSE) + scale(age, center = FALSE)
scale(age, center = 50, scale = 10) + scale(x, center = 1) + scale(log(x)):g
poly(x)
poly(x, 1)
poly(x, 2)
poly(age, degree = 5)
poly(age + 2000, 3)
poly(x, 3, raw = TRUE)
poly(x, 2, raw = T) * g
poly(x, 2):poly(z, 2)
ns(x)
ns(x, 1)
ns(x, 2)
ns(x, 3)
ns(age, df = 4)
ns(age, df = 5)
ns(z, df = 9)
ns(age, df = 4, intercept = TRUE) - 1
ns(age, df = 2, intercept = TRUE) - 1
ns(age, knots = 50)
ns(age, knots = c(60, 45), Boundary.knots = c(40, 70))
ns(age, knots = c(50, 50, 60))
ns(age, df = 3, B = c(40, 70))
splines::ns(log(x), 3) * g
ns(x, 2):ns(z, 2)
bs(x)
bs(age, df = 4)
bs(age, df = 7)
bs(age, degree = 1, knots = c(50, 60))
bs(age, degree = 1)
bs(z, df = 5, degree = 2, intercept = TRUE)
bs(z, df = 7, degree = 5)
bs(age, knots = c(50, 50), Boundary.knots = c(0, 100))
splines::bs(age, 5):b
stats::poly(x, 2) + base::log(z + 10)
ldl.chol + âge + `dose (µg)` + `1:12345:A:G_A` + C
log(`dose (µg)`) + factor(`1:12345:A:G_A`) + `x`:`dose (µg)` + I(`ldl.chol`^2)
""".strip().splitlines()


def random_algebra(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["x", "z", "g", "h", "b", "factor(k)", "poly(age, 2)"])
    operator = rng.choice([" + "] * 4 + [" - ", " * ", ":", ":", "/", " %in% "])
    text = random_algebra(rng, depth - 1) + operator + random_algebra(rng, depth - 1)
    return rng.choice(["{}", "{}", "({})", "({})", "({} + h)^2"]).format(text)


def random_formulas(count):
    rng, found = random.Random(1), {}
    while len(found) < count:
        text = rng.choice(["", "", "0 + ", "-1 + "]) + random_algebra(rng, 3)
        try:
            parse("y ~ " + text, FITTED.columns)
        except InputError:  # such as (x - x):g, which R empties without a word
            continue
        found[text] = None
    return list(found)


def table(n, seed, spread):
    rng = np.random.default_rng(seed)

    def category(levels, used=None):
        return pd.Categorical(rng.permutation(np.resize(used or levels, n)), categories=levels)

    return pd.DataFrame(
        {
            "y": rng.integers(0, 2, n),
            "x": rng.lognormal(0, 0.4 * spread, n),
            "z": rng.normal(0, spread, n),
            "age": np.round(rng.uniform(40, 70, n)),
            "p": np.resize(np.arange(1, 20) / 20, n),
            "k": rng.permutation(np.arange(n) % 3),
            "b": rng.permutation(np.arange(n) % 2 == 0),
            "g": category(["a", "b", "c"]),
            "h": category(["v", "u"]),
            "code": category(["1", "2", "10"]),
            "unused": category(["none", "q", "r", "gap"], ["q", "r"]),
            "odd": category(['it\'s "so"', "é\\", '"); stop("run']),
            "ldl.chol": rng.normal(3, 1, n),
            "âge": rng.normal(50, 5, n),
            "dose (µg)": rng.uniform(1, 9, n),
            "1:12345:A:G_A": np.arange(n) % 3,
            "C": rng.normal(0, 1, n),
        }
    )


FITTED = table(40, 1, spread=1)
FITTED.loc[:1, "age"] = [35, 75]
NEW = table(8, 2, spread=2)  # reaches beyond the fitted range
NEW["age"] = [33.0, 50, 60, 78, 45, 55, 35, 75]
RENAME = {name: f"v{index}" for index, name in enumerate(FITTED)}
FORMULAS = ["y ~ " + text for text in [*WRITTEN, *random_formulas(150)]]


def for_r(frame):
    def column(series):
        if series.dtype == "category":
            return {"values": series.tolist(), "levels": series.cat.categories.tolist()}
        return {"values": [v if isinstance(v, bool) else float(v).hex() for v in series.tolist()]}

    return {name: column(frame[name]) for name in frame}


@pytest.fixture(scope="module")
def r_answers():
    tables = {"fitted": FITTED, "new": NEW}
    tables |= {f"renamed_{name}": frame.rename(columns=RENAME) for name, frame in tables.items()}
    job = {
        "tables": {name: for_r(frame) for name, frame in tables.items()},
        "as_written": FORMULAS,
        "regenerated": ["~ " + to_r(parse(text, FITTED.columns), RENAME) for text in FORMULAS],
    }
    done = subprocess.run(
        ["Rscript", "--vanilla", Path(__file__).with_name("model_matrix.R")],
        input=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"LC_ALL": "C.UTF-8"},
        check=True,
    )
    return {kind: dict(zip(FORMULAS, found, strict=True)) for kind, found in json.loads(done.stdout).items()}


def comparable(name):
    """R's name without what differs by design (backticks) or by R's version (spaces round %%)."""
    return name.replace("`", "").replace(" %% ", "%%").replace(" %/% ", "%/%")


@pytest.mark.parametrize("text", FORMULAS)
def test_matrix_is_rs_on_fitted_and_new_rows(text, r_answers):
    learned = learn(parse(text, FITTED.columns), FITTED)
    encoding = msgspec.json.decode(msgspec.json.encode(learned), type=Encoding)
    fitted, new = build(encoding, FITTED), build(encoding, NEW, extrapolate=True)

    for answer in (r_answers["as_written"][text], r_answers["regenerated"][text]):
        assert answer.get("error") is None
        # Different algorithms for the same closed forms, and 15 digits in transit: only rounding differs.
        np.testing.assert_allclose(fitted.values, answer["fitted"], rtol=1e-11, atol=1e-12)
        np.testing.assert_allclose(new.values, answer["new"], rtol=1e-11, atol=1e-12)
        assert new.offset == (answer["offset"] and pytest.approx(answer["offset"], rel=1e-13))
    assert list(map(comparable, encoding.names)) == list(
        map(comparable, r_answers["as_written"][text]["names"])
    )


@pytest.mark.parametrize("text", ["y ~ " + text for text in WRITTEN])
def test_one_row_or_none_gives_the_same_columns(text):
    encoding = learn(parse(text, FITTED.columns), FITTED)
    whole = build(encoding, NEW, extrapolate=True).values
    for rows in (slice(0, 1), slice(3, 4), slice(0, 0)):
        part = build(encoding, NEW[rows].reset_index(drop=True), extrapolate=True).values
        # A vectorised loop and its scalar remainder may round the last digit differently.
        np.testing.assert_allclose(part, whole[rows], rtol=1e-14, strict=True)
