"""One analysis from R, from Python and from the command.

Each reaches the same solver, which stops within 1e-10 of the maximum. R and the core build their splines
separately, so 1e-8 allows for rounding in those.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import ccreport as cc

pytestmark = pytest.mark.r

# The knots are given, because R would choose them before it drops incomplete rows, and the core after.
FORMULA = "rel ~ splines::ns(age, knots = c(24, 48), Boundary.knots = c(0, 191)) + factor(stage) * histol"
IN_R = f"""
library(ccreport)
fit <- glm({FORMULA}, binomial, read.csv("study.csv"))
result <- cc_validate(
  fit, case_control(case_fraction = 0.9, control_fraction = 0.2),
  by = "study", thresholds = c(0.05, 0.1), bootstrap = 20, seed = 7, r_check = FALSE
)
writeLines(result$json, "r.json")
frame <- as.data.frame(result)
frame[] <- lapply(frame, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
write.csv(frame, "r.csv", row.names = FALSE)
print(result)
"""


def test_r_python_and_the_command_agree(rscript, shell, tmp_path):
    study = pd.read_csv(Path(cc.__file__).parent / "data" / "nwtco.csv")
    study.loc[::17, "histol"] = np.nan
    study.to_csv(tmp_path / "study.csv", index=False)
    printed = rscript(IN_R, tmp_path)

    design = cc.CaseControl(case_fraction=0.9, control_fraction=0.2)
    model = cc.fit(FORMULA, tmp_path / "study.csv", design=design)
    python = cc.validate(model, by="study", thresholds=[0.05, 0.1], bootstrap=20, seed=7)
    options = "--case-fraction 0.9 --control-fraction 0.2 --by study --thresholds 0.05,0.1 --bootstrap 20"
    options += " --seed 7 --no-r-check -o command.json"
    shell("ccreport", "validate", "study.csv", "--formula", FORMULA, *options.split(), cwd=tmp_path)
    from_r, command = (cc.load_result(tmp_path / f"{name}.json") for name in ("r", "command"))

    expected = python.to_frame()
    in_r = pd.read_csv(tmp_path / "r.csv", dtype=expected.dtypes.to_dict())
    for frame in (in_r, command.to_frame()):
        pd.testing.assert_frame_equal(frame, expected, rtol=0, atol=1e-8)
    pd.testing.assert_frame_equal(
        from_r.tables()["coefficients"], python.tables()["coefficients"], rtol=0, atol=1e-8
    )
    assert from_r.study.dropped == python.study.dropped
    assert printed == f"{from_r!r}\n"


def code_in_docs(language, name="r.md"):
    page = (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE))


def test_to_r_is_the_packages_own_object(rscript, shell, tmp_path):
    in_r = "fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)"
    in_r += "; own <- ccreport::cc_validate(fit, ccreport::case_control(prevalence = 0.003), seed = 0"
    in_r += ", r_check = FALSE); print(result)"
    # Only a call from R records itself and its data's hash.
    in_r += "; rest <- function(x) { x$json <- jsonlite::parse_json(x$json); x$tables$provenance <- NULL"
    in_r += "; x$json$provenance[c('command', 'inputs')] <- NULL; x }"
    in_r += "; print(c(identical = identical(rest(own), rest(result))))"
    script = f"{code_in_docs('python')}\nrobjects.r({in_r!r})"
    printed = shell(sys.executable, "-c", script, cwd=tmp_path, SOURCE_DATE_EPOCH="0")
    assert "Tail max-test" in printed
    assert printed.split()[-2:] == ["identical", "TRUE"]


def test_the_docs_take_a_matched_fit_to_a_risk_by_age(rscript, tmp_path):
    for name in ("incidence.csv", "deaths.csv"):
        (tmp_path / name).write_text("age,rate\n20-34,100\n35+,200\n")
    assert "outside_range" in rscript(code_in_docs("r", "absolute-risk.md"), tmp_path)


def test_the_docs_take_esoph_to_a_pdf(rscript, tmp_path):
    printed = rscript(code_in_docs("r"), tmp_path)
    assert "Agreed" in printed
    text = " ".join(PdfReader(tmp_path / "esoph.pdf").pages[0].extract_text().split())
    assert "agegp + alcgp + tobgp" in text
