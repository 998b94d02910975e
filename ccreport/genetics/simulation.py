"""The tail-test paper's populations of independent SNPs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError, quoted
from ccreport.logistic import expit
from ccreport.models.families import Family
from ccreport.models.intercept import calibrate_intercept
from ccreport.simulation.scenarios import case_control_draw, fitted_hypothesis
from ccreport.stats.fit.null import Hypothesis

ALLELE_FREQUENCY, PREVALENCE = 0.3, 0.05
SQUARE_ROOT_EFFECTS = {10: 0.486, 20: 0.454}
"""By the number of SNPs. They give marginal odds ratios of 1.15 and 1.1."""
TRUTHS: dict[str, Callable[[Floats, int], Floats]] = {
    "square-root": lambda alleles, snps: np.sqrt(SQUARE_ROOT_EFFECTS[snps] * alleles),
    "multiplicative": lambda alleles, _: math.log(1.1) * alleles,
    "additive": lambda alleles, _: np.log1p(0.2 * alleles),
}
"""The log odds ratio at each count of risk alleles."""


@dataclass(frozen=True)
class Polygenic:
    """The paper's: independent SNPs, half the sample cases, and a coefficient fitted for each SNP."""

    snps: int = 10
    truth: str = "square-root"
    family: Family = "multiplicative"

    def __post_init__(self) -> None:
        if self.snps not in SQUARE_ROOT_EFFECTS:
            raise InputError(f"The paper's settings have 10 or 20 SNPs, not {self.snps!r}.")
        if self.truth not in TRUTHS:
            raise InputError(f"The truth must be one of {quoted(TRUTHS)}, not {self.truth!r}.")
        if self.family not in ("multiplicative", "additive"):
            raise InputError(
                f"The paper tests the families 'multiplicative' and 'additive', not {self.family!r}."
            )

    def people(self, generator: np.random.Generator, people: int) -> tuple[Floats, Floats]:
        """Outcomes and genotypes. Risk depends on the allele count alone, so that is drawn first."""
        slots = 2 * self.snps
        counts = np.arange(slots + 1.0)
        ways = np.array([math.comb(slots, count) for count in range(slots + 1)], dtype=np.float64)
        shares = ways * ALLELE_FREQUENCY**counts * (1 - ALLELE_FREQUENCY) ** (slots - counts)
        score = TRUTHS[self.truth](counts, self.snps)
        risk = expit(score + calibrate_intercept(score, prevalence=PREVALENCE, weights=shares))
        outcome, drawn = case_control_draw(generator, shares, risk, people // 2, people)
        left, genotypes = drawn.astype(np.float32), np.zeros((people, self.snps), order="F")
        for slot in range(slots):
            carries = generator.random(people, dtype=np.float32) * (slots - slot) < left
            genotypes[:, slot // 2] += carries
            left -= carries
        return outcome, genotypes

    def draw(self, generator: np.random.Generator, people: int) -> Hypothesis:
        return fitted_hypothesis(*self.people(generator, people), self.family)
