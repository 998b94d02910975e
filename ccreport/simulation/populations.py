"""The population that a study will sample: the risks that a model gives its people, and their true ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from ccreport.arrays import Floats
from ccreport.data import Table, numbers
from ccreport.data.counts import Counts
from ccreport.data.rows import refuse_rows
from ccreport.errors import InputError
from ccreport.formatting import percent
from ccreport.logistic import expit, logit
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.population import People, reference_people
from ccreport.risk_model import RiskModel
from ccreport.simulation.scenarios import departed

Departure = Mapping[str, float] | None
_GRID_POINTS, _GRID_REACH = 20_001, 6.0
_WIDEST_SPREAD = 8.0


@dataclass(frozen=True)
class KnownPopulation:
    """Kinds of people, and the share that each is of the whole."""

    log_odds: Floats
    """The model's."""
    true_risk: Floats
    shares: Floats
    difference: str = ""
    """How the truth differs from the model, as a clause."""
    notes: Sequence[str] = ()

    @property
    def prevalence(self) -> float:
        return float(self.shares @ self.true_risk)

    def departing(self, departure: Departure) -> "KnownPopulation":
        if not departure:
            return self
        truth = departed(self.log_odds, self.shares, departure)
        sizes = ", ".join(f"{kind} = {size:g}" for kind, size in departure.items())
        return replace(self, true_risk=truth, difference=f"the truth departs from it by {sizes}")

    def with_true_risks(self, table: Table, column: str) -> "KnownPopulation":
        truth = numbers(table.select([column]), column)
        refuse_rows(~((truth > 0) & (truth < 1)), truth, column, "risks above 0 and below 1")
        return replace(self, true_risk=truth, difference=f"the true risks are in {column}")

    def at_prevalence(self, prevalence: float) -> "KnownPopulation":
        """The true log-odds move, and the model's stay."""
        truth = logit(self.true_risk)
        truth += calibrate_intercept(truth, prevalence=prevalence, weights=self.shares)
        stated, mean = percent(prevalence), percent(float(self.shares @ expit(self.log_odds)))
        note = f"The model's mean risk is {mean}, and the true risks are set to average {stated}."
        return replace(self, true_risk=expit(truth), notes=[*self.notes, *([note] if stated != mean else [])])


def log_odds_of(model: RiskModel, people: People) -> Floats:
    model.stored.baseline.require_risk()
    log_odds = model.stored.predictor(people.frame).log_odds(model.estimated.coefficients)
    if not np.isfinite(log_odds).all():
        raise InputError("The model must give everyone in the population a risk above 0 and below 1.")
    return log_odds


def of_people(model: RiskModel, people: People) -> KnownPopulation:
    """In which the model is right."""
    log_odds = log_odds_of(model, people)
    notes = [*without_censoring(model.horizon), *people.notes]
    return KnownPopulation(log_odds, expit(log_odds), people.population.shares, notes=notes)


def without_censoring(horizon: float | None) -> list[str]:
    if horizon is None:
        return []
    return [
        f"Everyone's outcome by time {horizon:g} is taken as known: a study with censoring needs more people."
    ]


def of_model(
    model: object,
    table: Table | None,
    weights: str | None,
    counts: Counts,
    departure: Departure,
    true_risk: str | None,
) -> KnownPopulation:
    if not isinstance(model, RiskModel) or table is None:
        raise InputError(
            "Give a RiskModel, and `population` (--population): people who represent its population."
        )
    if departure and true_risk is not None:
        raise InputError("Give a departure or a column of true risks, not both.")
    right = of_people(model, reference_people(model.stored, table, weights, counts))
    return right.departing(departure) if true_risk is None else right.with_true_risks(table, true_risk)


def of_auc(auc: float, prevalence: float, departure: Departure) -> KnownPopulation:
    """A binormal population whose true AUC and prevalence are these, whatever the departure."""
    from scipy.optimize import brentq

    def population(spread: float) -> KnownPopulation:
        return _binormal(spread, prevalence).departing(departure)

    spread = 2**0.5 * NormalDist().inv_cdf(auc)
    if not departure:
        return population(spread)
    if shift := departure.get("shift") if isinstance(departure, Mapping) else None:
        # It is the model's error, so it moves the model and leaves the truth at its prevalence.
        unshifted = of_auc(auc, prevalence, {**departure, "shift": 0.0})
        return replace(
            unshifted, difference=population(spread).difference, log_odds=unshifted.log_odds - shift
        )
    if _true_auc(population(_WIDEST_SPREAD)) < auc:
        raise InputError(f"No model has an AUC of {auc:g} with this departure. Give a smaller departure.")
    return population(brentq(lambda each: _true_auc(population(each)) - auc, 1e-6, _WIDEST_SPREAD, xtol=1e-6))


def _binormal(spread: float, prevalence: float) -> KnownPopulation:
    """Right log-odds that are normal in cases and in controls have means of logit(p) +/- spread^2 / 2."""
    reach = spread / 2 + _GRID_REACH
    standard = np.linspace(-reach, reach, _GRID_POINTS)
    cases, controls = (np.exp(-((standard - mean) ** 2) / 2) for mean in (spread / 2, -spread / 2))
    density = prevalence * cases + (1 - prevalence) * controls
    log_odds = logit(prevalence) + spread * standard
    return KnownPopulation(log_odds, expit(log_odds), density / density.sum())


def _true_auc(ranked: KnownPopulation) -> float:
    cases, controls = ranked.shares * ranked.true_risk, ranked.shares * (1 - ranked.true_risk)
    return float(cases @ (np.cumsum(controls) - controls / 2) / (cases.sum() * controls.sum()))
