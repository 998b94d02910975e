"""`simulate`, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.data import Data, read
from ccreport.data.counts import Counts
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formatting import number, percent
from ccreport.genetics.simulation import Polygenic
from ccreport.logistic import expit
from ccreport.models.families import Family
from ccreport.risk_model import RiskModel
from ccreport.simulation.populations import KnownPopulation, of_model
from ccreport.simulation.runs import ESTIMATES, FIELDS, run_many
from ccreport.simulation.scenarios import FixedModel, Scenario
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.fit.directions import Grid
from ccreport.stats.fit.p_values import PValues, Settings, require_whole
from ccreport.validation.options import names_in, numbers_in

PAPER_SIZES = (5_000, 10_000, 20_000, 40_000)
MOST_PEOPLE, MOST_RUNS = 5_000_000, 100_000


@dataclass(frozen=True, repr=False)
class PowerStudy:
    """How often each test rejects when the model is right (`level`), and when it is wrong (`power`)."""

    description: str
    table: pd.DataFrame
    runs: int
    target_power: float

    def to_frame(self) -> pd.DataFrame:
        """A row for each statistic and size. `interval_width` is a median; `failed` runs never reject."""
        return self.table.copy()

    @property
    def people_needed(self) -> dict[str, int | None]:
        """For the target power, interpolated between the sizes simulated; None if the largest falls short."""
        needed = {}
        for key, rows in self.table.dropna(subset="power").groupby("statistic", sort=False):
            needed[str(key)] = people_for_power(
                rows["people"].to_numpy(), rows["power"].to_numpy(), self.target_power, self.runs
            )
        return needed

    def __repr__(self) -> str:
        sizes = self.table["people"].unique()
        needed = self.people_needed
        blocks = [self.description]
        for column, title in (
            ("level", "Level"),
            ("power", "Power"),
            ("interval_width", "Width of the 95% interval"),
        ):
            lines = [[title, *(f"n = {size:,}" for size in sizes)]]
            if column == "power":
                lines[0].append(f"People for {self.target_power:.0%}")
            for key, rows in self.table.dropna(subset=column).groupby("statistic", sort=False):
                values = rows.set_index("people")[column].reindex(sizes)
                lines.append(
                    [
                        CATALOGUE[str(key)].label,
                        *(number(value, "index" if "width" in column else "share") for value in values),
                    ]
                )
                if column == "power":
                    lines[-1].append(size_in_words(needed[str(key)], sizes[0], sizes[-1]))
            if len(lines) > 1:
                shown = pd.DataFrame(lines[1:], columns=lines[0]).set_index(title)
                blocks.append(shown.rename_axis(index=None, columns=title).to_string())
        closing = (
            f"{self.runs:,} runs each, so a rate's standard error is at most {percent(0.5 / self.runs**0.5)}."
        )
        if failed := int(self.table["failed"].max()):
            closing += (
                f" In up to {failed:,} of them a statistic did not exist, which counts as no rejection."
            )
        return "\n\n".join([*blocks, closing])


def size_in_words(needed: int | None, smallest: int, largest: int) -> str:
    if needed is None:
        return f"over {largest:,}"
    return f"at most {needed:,}" if needed == smallest else f"about {needed:,}"


def people_for_power(sizes: Floats, powers: Floats, target: float, runs: int) -> int | None:
    """The normal quantile of power rises about linearly with the root of the sample size."""
    reached = np.flatnonzero(powers >= target)
    if not len(reached):
        return None
    if reached[0] == 0:
        return int(sizes[0])
    pair = slice(reached[0] - 1, reached[0] + 1)
    wanted, *quantiles = (
        NormalDist().inv_cdf(power) for power in np.clip([target, *powers[pair]], 0.5 / runs, 1 - 0.5 / runs)
    )
    return round(float(f"{np.interp(wanted, quantiles, np.sqrt(sizes[pair])) ** 2:.3g}"))


def simulate(
    model: RiskModel | None = None,
    population: Data | None = None,
    *,
    people: int | Sequence[int] = PAPER_SIZES,
    runs: int = 1_000,
    level: float = 0.05,
    power: float = 0.8,
    weights: str | None = None,
    counts: Counts = None,
    departure: Mapping[str, float] | None = None,
    true_risk: str | None = None,
    case_share: float | None = None,
    cohort: bool = False,
    snps: int | None = None,
    truth: str | None = None,
    family: Family | None = None,
    statistics: str | Sequence[str] | None = None,
    grid: int | Grid = 5,
    p_values: PValues = "simulated",
    seed: int = 0,
) -> PowerStudy:
    """Simulate the tests' level and power, for the tail-test paper's settings or for your own model.

    Parameters
    ----------
    model, population, weights, counts
        Your model, and people who represent its population. Each run validates it on a new sample of them.
    people, runs, level, power
        The sample sizes, the runs at each, the tests' level, and the power for which to find the size.
    departure
        How the true log-odds differ from your model's. `flat_top`, `flat_bottom` and `flat_both` level them
        off in that share of the population; `top_shift` adds to the top 1%; `slope` multiplies them. The
        mean risk stays the model's, unless `shift` adds to them all. Without any, only the level is found.
    true_risk
        Instead of a departure, the population's column of true risks.
    case_share, cohort
        The share of cases in each sample, by default a half; or draw cohorts.
    snps, truth, family
        Without a model: 10 or 20 SNPs; a "square-root", "multiplicative" or "additive" truth; and the family
        that is fitted and tested.
    statistics, grid, p_values, seed
        As in `validate`, but without the bootstrap.
    """
    sizes = sorted(set(np.atleast_1d(people).tolist()))
    for size in sizes or [None]:
        require_whole("Each number of people", size, 50, MOST_PEOPLE)
    require_whole("The number of runs", runs, 1, MOST_RUNS)
    numbers_in([level, power], "level and the power", 1.0)
    settings = Settings(Grid.of(grid), p_values, None, seed)
    if p_values == "bootstrap" or level < 0.001:
        raise InputError(
            "A simulation takes 'simulated' or 'asymptotic' p-values, and a level of at least 0.001."
        )
    own = {
        "population": population,
        "weights": weights,
        "counts": counts,
        "departure": departure,
        "true_risk": true_risk,
        "case_share": case_share,
        "cohort": cohort or None,
    }
    paper: dict[str, Any] = {
        name: value
        for name, value in {"snps": snps, "truth": truth, "family": family}.items()
        if value is not None
    }
    if idle := [name for name, value in (own if model is None else paper).items() if value is not None]:
        raise InputError(
            f"{quoted(idle)} cannot be used {'without' if model is None else 'with'} a model of your own."
        )
    if model is None:
        description, right, wrong = _paper(Polygenic(**paper))
    else:
        share, people_read = _case_share(case_share, cohort), None if population is None else read(population)
        description, right, wrong = _own(
            of_model(model, people_read, weights, counts, departure, true_risk), share
        )
    keys = _keys(statistics, [*TESTS, *(() if model is None else ESTIMATES)], grid)
    rows = []
    for size in sizes:
        found = {
            name: run_many(scenario, size, keys, settings, runs=runs, name=name.capitalize())
            for name, scenario in (("level", right), ("power", wrong))
            if scenario is not None
        }
        rows += [
            _row(key, size, {name: values[:, index] for name, values in found.items()}, level)
            for index, key in enumerate(keys)
        ]
    table = pd.DataFrame(rows, columns=["statistic", "people", "level", "power", "interval_width", "failed"])
    return PowerStudy(f"{description} Tests are at the {level * 100:g}% level.", table, runs, power)


def _row(key: str, size: int, found: dict[str, Floats], level: float) -> dict[str, object]:
    p_value, width = FIELDS.index("p_value"), FIELDS.index("interval_width")
    rates = {
        name: float(np.mean(values[:, p_value] <= level)) for name, values in found.items() if key != "auc"
    }
    widths = list(found.values())[-1][:, width]
    return {
        "statistic": key,
        "people": size,
        **rates,
        "interval_width": np.nan if np.isnan(widths).all() else float(np.nanmedian(widths)),
        "failed": max(int(np.isnan(values[:, 0]).sum()) for values in found.values()),
    }


def _keys(statistics: str | Sequence[str] | None, known: list[str], grid: int | Grid) -> list[str]:
    keys = list(names_in(statistics, "statistics")) or known
    for key in keys:
        if key not in known:
            raise InputError(
                f"This simulation has no statistic {key!r}: choose among"
                f" {quoted(known, 20)}.{did_you_mean(key, known)}"
            )
    if grid != 5 and "tail_max" not in keys:
        raise InputError("The grid is for 'tail_max', which is not among the statistics asked for.")
    return keys


def _case_share(given: float | None, cohort: bool) -> float | None:
    if cohort and given is not None:
        raise InputError("A cohort's share of cases is the population's. Leave the case share out.")
    return None if cohort else numbers_in(0.5 if given is None else given, "case share", 1.0)[0]


def _paper(scenario: Polygenic) -> tuple[str, Scenario, Scenario | None]:
    description = (
        f"The {scenario.family} model of {scenario.snps} SNPs, fitted to samples that are half cases."
    )
    right = Polygenic(scenario.snps, scenario.family, scenario.family)
    if scenario.truth == scenario.family:
        return description, right, None
    return f"{description} For power, the truth is {scenario.truth}.", right, scenario


def _own(population: KnownPopulation, case_share: float | None) -> tuple[str, Scenario, Scenario | None]:
    log_odds, shares, how = population.log_odds, population.shares, population.difference
    samples = "cohorts" if case_share is None else f"case-control samples with {percent(case_share)} cases"
    description = f"The model, validated on new {samples}." + (f" For power, {how}." if how else "")
    description = " ".join([description, *population.notes])
    wrong = FixedModel(log_odds, population.true_risk, shares, case_share) if how else None
    return description, FixedModel(log_odds, expit(log_odds), shares, case_share), wrong
