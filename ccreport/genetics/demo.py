"""A simulated study of the size of the tail-test paper's. No real person or variant is in it."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.api.result import Result
from ccreport.logistic import expit
from ccreport.models.intercept import calibrate_intercept
from ccreport.validation import Analysis

SEED = 0
SNPS = 19
PREVALENCE = 0.05
COHORTS = {"A": (2_600, 3_300), "B": (2_200, 2_900), "C": (1_835, 2_425), "D": (1_400, 1_900)}
"""Cases and controls: 8,035 and 10,525 in all."""
POPULATIONS = {"A": 64_000, "B": 55_000, "C": 46_000, "D": 35_000}
COMPLETE_SHARES = 0.52, 0.47
"""Of cases and of controls."""
NOTICE = (
    "These data are simulated: 19 independent SNPs whose odds ratios multiply, in four cohorts with a"
    " prevalence of 5%, and calls missing at random. They have the size of the study in Song et al. (2015),"
    " and nothing else of it."
)


def study() -> pd.DataFrame:
    generator = np.random.default_rng(SEED)
    frequencies, effects = generator.uniform(0.15, 0.5, SNPS), np.log(generator.uniform(1.05, 1.25, SNPS))
    genotypes = generator.binomial(2, frequencies, (sum(POPULATIONS.values()), SNPS))
    score = genotypes @ effects
    is_case = generator.random(len(score)) < expit(score + calibrate_intercept(score, prevalence=PREVALENCE))
    parts = []
    for side, outcome in enumerate((1, 0)):
        cohort = np.repeat(list(COHORTS), [sizes[side] for sizes in COHORTS.values()])
        calls = genotypes[is_case == outcome][: len(cohort)].astype(np.float64)
        calls[generator.random(calls.shape) > COMPLETE_SHARES[side] ** (1 / SNPS)] = np.nan
        people = pd.DataFrame(calls, columns=[f"snp{number:02}" for number in range(1, SNPS + 1)])
        parts.append(pd.concat([pd.DataFrame({"case": outcome, "cohort": cohort}), people], axis=1))
    return pd.concat(parts, ignore_index=True)


def inputs() -> tuple[dict[str, pd.DataFrame], dict[str, object]]:
    """The data file, and what the plan leaves to be filled in."""
    prevalences = ", ".join(f"{name} = {PREVALENCE}" for name in COHORTS)
    shares = ", ".join(f"{name} = {size}" for name, size in POPULATIONS.items())
    return {"study.csv": study()}, {"prevalences": f"{{ {prevalences} }}", "shares": f"{{ {shares} }}"}


def amend(result: Result, _: Analysis) -> Result:
    return replace(result, notes=[NOTICE, *result.notes])
