"""`sample_size`, for the widths of intervals or for the criteria of a plan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ccreport.data import Data
from ccreport.data.counts import Counts
from ccreport.design import Design
from ccreport.errors import InputError, quoted
from ccreport.files import PathLike
from ccreport.package.chances import chances
from ccreport.request import PLANNING, among
from ccreport.risk_model import RiskModel
from ccreport.simulation.planned import planned_study
from ccreport.simulation.precision import people_for_widths


def sample_size(
    model: RiskModel | None = None,
    population: Data | None = None,
    *,
    design: Design | None = None,
    widths: Mapping[str, float] | None = None,
    thresholds: float | Sequence[float] | None = None,
    auc: float | None = None,
    prevalence: float | None = None,
    case_share: float | None = None,
    weights: str | None = None,
    counts: Counts = None,
    departure: Mapping[str, float] | None = None,
    true_risk: str | None = None,
    plan: PathLike | None = None,
    people: int | Sequence[int] | None = None,
    runs: int | None = None,
    power: float | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """How many people a validation needs: a frame of `statistic`, `people` and `cases`.

    For `widths`, the study needs the largest of its rows. For a `plan`, each row has the `chance` of meeting
    a criterion, or every one, at one size. `attrs["notes"]` says what was assumed.

    Parameters
    ----------
    model, population, weights, counts
        Your model, and people who represent its population, as in `simulate`.
    auc
        Instead, the AUC that you expect. The log-odds are then normal among cases and among controls.
    design
        A `Cohort` or a `CaseControl`, without strata or clusters.
    widths, thresholds
        For each statistic's key, the width of its whole 95% interval; and the risks at which people are
        flagged, for those such as net benefit.
    prevalence
        The population's true event rate. By default it is the design's, or else the model's mean risk.
    case_share
        The share of a case-control sample that are cases, by default a half. Sampling fractions fix it.
    departure, true_risk
        How the truth differs from the model, as in `simulate`. Without them, it does not.
    plan
        A TOML file, which gives the model, the design and the criteria. Its validation data are not read.
        Without `population` or `auc`, its development data stand for the population.
    people, runs, power, seed
        For a plan: the sizes, which by default double until the chance of meeting every criterion reaches
        `power` (0.8); and the runs at each (200). `attrs["people_needed"]` is interpolated between them.

    Examples
    --------
    >>> from ccreport import Cohort
    >>> found = sample_size(design=Cohort(), prevalence=0.02, auc=0.75, widths={"auc": 0.1})
    >>> found[["people", "cases"]].to_numpy().tolist()
    [[4600, 92]]
    """
    about = among(locals(), PLANNING, ["counts"])
    of_plan = _given(people=people, runs=runs, power=power, seed=seed)
    if plan is None:
        if of_plan:
            raise InputError(f"{quoted(of_plan)} cannot be used without a plan: widths need no simulation.")
        return people_for_widths(planned_study(model, population, design, **about), widths, thresholds)
    if idle := _given(model=model, design=design, widths=widths, thresholds=thresholds):
        raise InputError(
            f"{quoted(idle)} cannot be used with a plan, which has its own model, design and criteria."
        )
    return chances(Path(plan).expanduser(), population, about, **of_plan)


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
