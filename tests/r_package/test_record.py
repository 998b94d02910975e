"""What a report from R records, so that a reader can repeat it."""

import json

import pytest

pytestmark = pytest.mark.r

IN_R = """
library(ccreport)
save <- function(result, name) writeLines(result$json, paste0(name, ".json"))
fit <- glm(case ~ scale(age) + spontaneous, binomial, infert)
save(cc_validate(fit, cohort(), statistics = "auc", r_check = FALSE), "fit")
quick <- list(design = cohort(), statistics = "auc", r_check = FALSE)
save(do.call(cc_validate, c(list(fit), quick)), "again")
changed <- transform(infert, age = replace(age, 7, 99.5))
save(do.call(cc_validate, c(list(formula(fit), data = changed), quick)), "changed")
same <- cc_validate(formula(fit), cohort(), infert[infert$age > 0, ], statistics = "auc", r_check = FALSE)
save(same, "same")
cat(mean(infert$age))
"""


def test_a_result_holds_the_call_a_hash_of_the_data_and_the_centres(rscript, tmp_path):
    mean_age = rscript(IN_R, tmp_path).strip()
    names = "fit", "again", "changed", "same"
    fit, again, changed, same = (json.loads((tmp_path / f"{name}.json").read_text()) for name in names)
    assert fit["provenance"]["command"].startswith("cc_validate(x = fit, design = cohort(), statistics")
    assert "infert[infert$age > 0, ]" in same["provenance"]["command"]
    assert fit["provenance"]["inputs"] == again["provenance"]["inputs"] != {}
    assert changed["provenance"]["inputs"] != same["provenance"]["inputs"]
    assert "99.5" not in changed["provenance"]["command"]
    assert f"center = {mean_age[:6]}" in fit["model"]["definitions"]["scale(age)"]
