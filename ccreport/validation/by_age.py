"""What a result shows of a model's rates by age. All of it comes from the model file."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ccreport.formatting import percent
from ccreport.models.by_age.rate_tables import OLDEST, ages_label, by_year
from ccreport.models.by_age.record import AgeRates, Schedule
from ccreport.models.by_age.risks import interacts_with_age
from ccreport.models.by_age.spread import MOST_GROUPS, mean_risk, percentile, shares_above
from ccreport.models.by_age.wording import described, span_of_years
from ccreport.models.equation import Ages, Equation
from ccreport.models.model_file import ModelFile
from ccreport.outcomes import FollowUp
from ccreport.result import ByAge, Cell, Chart, Column, Curve, Exhibit, YearlyHazards
from ccreport.validation.analysis import Analysis

_PERCENTILES = {"95th": 0.95, "75th": 0.75, "Median": 0.5, "25th": 0.25, "5th": 0.05}
_MOST_RATES_LISTED = 30
_MOST_CHARTS = 6


def _schedules(analysis: Analysis) -> Iterator[tuple[str, AgeRates, Schedule]]:
    """Each with the words that name its level in a title."""
    rates, ages = analysis.whole.by_age, analysis.whole.equation.ages
    if rates is not None and ages is not None:
        for level, schedule in zip(ages.levels, rates.schedules, strict=True):
            yield f" ({ages.rates_by} = {level})" if level else "", rates, schedule


def summary(analysis: Analysis) -> ByAge | None:
    model = analysis.whole
    if model.by_age is None or model.equation.ages is None or model.horizon is None:
        return None
    return ByAge(
        years=model.horizon,
        competing_mortality=bool(model.by_age.schedules[0].mortality),
        from_cases=model.by_age.from_cases,
        validated=analysis.stored.by_age is not None,
        description=described(model.equation.ages, model.by_age, model.horizon),
        hazards=[_yearly(model, *each) for each in _schedules(analysis)],
        age_in_terms=_age_in_terms(model.equation, model.equation.ages),
    )


def _yearly(model: ModelFile, level: str, rates: AgeRates, schedule: Schedule) -> YearlyHazards:
    shift = (model.coefficients[0] if model.equation.intercepts else 0) - rates.centre
    years = slice(*(age - schedule.first_age for age in schedule.ages))
    return YearlyHazards(
        level=level.strip()[1:-1],
        first_age=schedule.ages[0],
        log_baseline=[math.log(hazard) + shift if hazard else None for hazard in schedule.hazards[years]],
        mortality=schedule.yearly(schedule.mortality)[years].tolist() if schedule.mortality else [],
    )


def _age_in_terms(equation: Equation, ages: Ages) -> tuple[float, float] | None:
    if equation.encoding is None or ages.column not in equation.own_variables:
        return None
    if interacts_with_age(equation, ages.column):
        return equation.encoding.ranges.get(ages.column, (0, OLDEST))
    return ages.typical, ages.typical


def notes(analysis: Analysis) -> list[str]:
    model, found = analysis.whole, []
    if model.by_age is not None:
        found += model.by_age.notes
    if analysis.stored.by_age is not None and model.horizon is not None:
        span = span_of_years(model.horizon)
        found.append(
            f"The outcome is taken to be the event within {span} of each person's age, with nobody lost"
            " before. That age must not be the age at diagnosis."
            if analysis.study.horizon is None
            else "Times of follow-up are taken to be in years, as the rates by age are, and each person's age"
            " to be that at entry."
        )
    rates, observed = analysis.stored.by_age, analysis.study.observed
    if (
        rates
        and rates.schedules[0].mortality
        and isinstance(observed, FollowUp)
        and observed.status.max() < 2
    ):
        found.append(
            "The risks allow for competing mortality, and these data have no competing event. If deaths are"
            " coded as censored, the observed risk is too high: give them a status of their own."
        )
    return found + [
        f"The model {other.name!r} is compared without its rates by age, which these data cannot test."
        for other in analysis.comparators
        if other.with_rates is not None
    ]


def charts(analysis: Analysis) -> list[Chart]:
    return [
        Chart(
            key="risk_by_age" + ("" if number == 1 else f"_{number}"),
            section="model",
            title=f"Risk by age{level}",
            caption=(
                f"The risk over the next {span_of_years(rates.years)}, at percentiles of those in the"
                " reference population who reach each age free of the event."
            ),
            x_label="Age",
            y_label=f"Risk over {span_of_years(rates.years)}",
            y_unit="share",
            curves=[
                Curve(
                    x=[float(each.age) for each in schedule.spreads],
                    y=[percentile(each, share) for each in schedule.spreads],
                    label=label,
                )
                for label, share in _PERCENTILES.items()
            ],
        )
        for number, (level, rates, schedule) in enumerate(_schedules(analysis), start=1)
        if len(schedule.spreads) > 1 and number <= _MOST_CHARTS
    ]


def exhibits(analysis: Analysis) -> list[Exhibit]:
    found = []
    for level, rates, schedule in _schedules(analysis):
        found += [_rates(level, rates, schedule), _spread(level, rates, schedule)]
        found += [_above(level, rates, schedule, threshold) for threshold in analysis.options.thresholds]
    return [exhibit for exhibit in found if exhibit.rows]


def _rates(level: str, rates: AgeRates, schedule: Schedule) -> Exhibit:
    tables = {"Incidence": schedule.incidence} | (
        {"Mortality": schedule.mortality} if schedule.mortality else {}
    )
    low, high = schedule.ages
    ends = sorted(
        {low, high} | {band.end for bands in tables.values() for band in bands if low < band.end < high}
    )
    per = rates.per if rates.per > 1 else 100_000
    caption = f"Events per {per:,.0f} person-years, at the ages for which the model gives risks."
    if len(ends) > _MOST_RATES_LISTED:
        ends = sorted({low, high} | set(range(low - low % 5 + 5, min(ends[-2] + 1, high), 5)))
        caption += " Single years are shown as the means of bands; the model file has each."
    rows: list[list[Cell]] = [
        [ages_label(*band), *(float(by_year(bands, *band).mean() * per) for bands in tables.values())]
        for band in pairwise(ends)
    ]
    columns = [Column("Age", "text"), *(Column(name, "number") for name in tables)]
    title = f"The registry's rates{level}"
    return Exhibit(key="rates", section="model", title=title, caption=caption, columns=columns, rows=rows)


def _spread(level: str, rates: AgeRates, schedule: Schedule) -> Exhibit:
    rising = dict(reversed(_PERCENTILES.items()))
    return Exhibit(
        key="risk_by_age",
        section="model",
        title=f"Risk over {span_of_years(rates.years)}, by age{level}",
        caption=(
            "The mean and percentiles among those in the reference population who reach each age free of the"
            f" event. A percentile is the mean of one of up to {MOST_GROUPS} groups of several people."
        ),
        columns=[Column("Age", "text"), *(Column(name, "share") for name in ("Mean", *rising))],
        rows=[
            [str(each.age), mean_risk(each), *(percentile(each, share) for share in rising.values())]
            for each in schedule.spreads
        ],
    )


def _above(level: str, rates: AgeRates, schedule: Schedule, threshold: float) -> Exhibit:
    largest = max((max(each.shares) for each in schedule.spreads), default=0.0)
    return Exhibit(
        key="above_threshold",
        section="model",
        title=f"Who has a risk of {percent(threshold)} or more over {span_of_years(rates.years)}{level}",
        caption=(
            "What the model expects in the reference population, not what was observed. People are counted in"
            f" whole groups, each at most {percent(largest)} of them."
        ),
        columns=[
            Column("Age", "text"),
            Column("Share of people", "share"),
            Column("Share of future cases", "share"),
        ],
        rows=[[str(each.age), *shares_above(each, threshold)] for each in schedule.spreads],
    )
