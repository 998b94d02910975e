"""A study that has yet to be drawn: a population, a design, and the share of the sample that are cases."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data import Data, read
from ccreport.data.counts import Counts
from ccreport.design import CaseControl, Cohort, Design, require_design
from ccreport.errors import InputError, quoted
from ccreport.formatting import percent
from ccreport.models.population import People
from ccreport.outcomes import Observed
from ccreport.risk_model import RiskModel
from ccreport.simulation import populations
from ccreport.simulation.populations import Departure, KnownPopulation
from ccreport.simulation.scenarios import FixedModel
from ccreport.stats.sample import Sample
from ccreport.validation.options import numbers_in

HIGHEST_AUC = 0.999


@dataclass(frozen=True)
class PlannedStudy:
    population: KnownPopulation
    design: Design
    case_share: float
    subject: str
    """The model, as a noun phrase."""

    def describe(self) -> str:
        population, drawn = self.population, self.design.describe()
        if self.design.samples_on_outcome:
            drawn += f", of whom {percent(self.case_share)} are cases"
        elif self.design.knows_population:
            drawn += f" with an event rate of {percent(self.case_share)}"
        truth = population.difference or "its odds ratios are right"
        return " ".join(
            [f"{self.subject}, validated on {drawn}. It is assumed that {truth}.", *population.notes]
        )

    def with_notes(self, *notes: str) -> "PlannedStudy":
        distinct = list(dict.fromkeys([*self.population.notes, *notes]))
        return replace(self, population=replace(self.population, notes=distinct))

    def people_for(self, cases: int) -> int:
        return math.ceil(cases / self.case_share - 1e-6)

    def draw(self, generator: np.random.Generator, people: int) -> tuple[Floats, Ints]:
        """Outcomes, and which kind of person each is."""
        population, share = self.population, self.case_share if self.design.samples_on_outcome else None
        fixed = FixedModel(population.log_odds, population.true_risk, population.shares, share)
        return fixed.draw_people(generator, people)

    def typical_sample(self, cases: int) -> Sample:
        """With nothing left to chance: its cases and its controls lie at even quantiles of their own."""
        log_odds, *distributions = self._distributions
        sizes = (self.people_for(cases) - cases, cases)
        kinds = [
            np.searchsorted(cumulative, (np.arange(size) + 0.5) / size)
            for cumulative, size in zip(distributions, sizes, strict=True)
        ]
        outcome = np.repeat([0.0, 1.0], sizes)
        sampling = self.design.resolve(pd.DataFrame(), outcome, np.ones(len(outcome), dtype=bool))
        return Sample.of_log_odds(Observed(outcome), log_odds[np.concatenate(kinds)], sampling)

    @cached_property
    def _distributions(self) -> tuple[Floats, Floats, Floats]:
        """The log-odds in order, and the cumulative shares of the controls and of the cases."""
        order = np.argsort(self.population.log_odds)
        risk, shares = self.population.true_risk[order], self.population.shares[order]
        controls, cases = np.cumsum(shares * (1 - risk)), np.cumsum(shares * risk)
        return self.population.log_odds[order], controls / controls[-1], cases / cases[-1]


def planned_study(
    model: RiskModel | None,
    population: Data | People | None,
    design: Design | None,
    *,
    auc: float | None = None,
    prevalence: float | None = None,
    case_share: float | None = None,
    weights: str | None = None,
    counts: Counts = None,
    departure: Departure = None,
    true_risk: str | None = None,
) -> PlannedStudy:
    """`ccreport.sample_size` describes each argument."""
    design = plannable(design)
    prevalence = _prevalence(prevalence, design)
    if auc is not None:
        of_model = {"model": model, "population": population, "weights": weights, "counts": counts}
        if idle := [
            name for name, given in (of_model | {"true_risk": true_risk}).items() if given is not None
        ]:
            raise InputError(f"{quoted(idle)} cannot be used with `auc`, which stands in for a model.")
        if not isinstance(auc, Real) or not 0.5 < auc <= HIGHEST_AUC:
            raise InputError(f"The expected AUC must lie above 0.5, and at most {HIGHEST_AUC}, not {auc!r}.")
        if prevalence is None:
            raise InputError("With an expected AUC, give the population's `prevalence` (--prevalence) too.")
        known, subject = populations.of_auc(auc, prevalence, departure), f"A model with an AUC of {auc:g}"
        return PlannedStudy(known, design, _case_share(case_share, design, prevalence), subject)
    if model is None:
        raise InputError("Give a model and its population, or the expected `auc` (--auc) and `prevalence`.")
    if isinstance(population, People):
        known = populations.of_people(model, population).departing(departure)
    else:
        table = None if population is None else read(population)
        known = populations.of_model(model, table, weights, counts, departure, true_risk)
    if prevalence is not None:
        if departure and "shift" in departure:
            raise InputError("The prevalence already sets the level of the true risks. Leave `shift` out.")
        known = known.at_prevalence(prevalence)
    study = PlannedStudy(known, design, _case_share(case_share, design, known.prevalence), "The model")
    if design.declares_prevalence and model.stored.prevalence == prevalence:
        return study.with_notes(
            "One prevalence sets both the model's level and the sample's, so O/E tests nothing."
        )
    return study


def plannable(given: Design | None) -> Design:
    design = require_design(given)
    if not isinstance(design, Cohort | CaseControl) or design.columns:
        raise InputError(
            "A sample size is found for a cohort or a case-control sample, without strata or clusters. It is"
            f" not found for {design.describe()}, whose precision depends on more than its numbers of cases"
            " and of others. Plan the nearest of those two, and allow for the design's effect."
        )
    return design


def one_share(given: object, what: str) -> float:
    if np.ndim(given):  # type: ignore[arg-type]
        raise InputError(f"Give one {what}.")
    return numbers_in(given, what, 1.0)[0]


def _prevalence(given: float | None, design: Design) -> float | None:
    declared = getattr(design, "prevalence", None)
    if given is None:
        return None if declared is None else float(declared)
    prevalence = one_share(given, "prevalence")
    if declared is not None and declared != prevalence:
        raise InputError(
            f"The design declares a prevalence of {declared:g}, not {prevalence:g}. Give it once."
        )
    return prevalence


def _case_share(given: float | None, design: Design, prevalence: float) -> float:
    if design.kind not in ("cohort", "fractions"):
        return 0.5 if given is None else one_share(given, "case share")
    if given is not None:
        raise InputError(
            "In this design the share of cases follows from the prevalence. Leave the case share out."
        )
    odds = prevalence / (1 - prevalence)
    if design.samples_on_outcome:
        odds *= math.exp(design.intercept_shift(None, None).log_odds)
    return odds / (1 + odds)
