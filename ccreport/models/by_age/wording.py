"""A calibration to rates by age, in sentences."""

import numpy as np

from ccreport.errors import listed
from ccreport.formatting import counted, percent
from ccreport.models.by_age.record import AgeRates, Schedule
from ccreport.models.equation import Ages

_OLD = 80


def span_of_years(years: float) -> str:
    return f"{years:g} year{'' if years == 1 else 's'}"


def described(ages: Ages, rates: AgeRates, years: float) -> list[str]:
    people = sum(schedule.people for schedule in rates.schedules)
    reference = f"a reference population of {counted(people, 'person', 'people')}"
    if rates.from_cases:
        reference = f"the population that the study's {counted(people, 'case')} imply"
    competing = "with" if rates.schedules[0].mortality else "without"
    by = "age" if ages.rates_by is None else f"age and {ages.rates_by!r}"
    totals = [
        _cumulative(schedule) + (f" for {level!r}" if level else "")
        for level, schedule in zip(ages.levels, rates.schedules, strict=True)
    ]
    return [
        f"Each risk is over {span_of_years(years)} from the age in {ages.column!r}, {competing} competing"
        " mortality.",
        f"The baseline hazard takes the place of the intercept, and of any main effect of {by}. It gives the"
        f" registry's incidence by {by} in {reference}.",
        f"As a check of the rates' units, they imply a risk of {listed(totals)}, if nobody died of anything"
        " else.",
    ]


def _cumulative(schedule: Schedule) -> str:
    first, last = schedule.first_age, schedule.incidence[-1].end
    last = min(last, _OLD) if first < _OLD else last
    total = schedule.yearly(schedule.incidence)[: last - first].sum()
    return f"{percent(-np.expm1(-total))} from age {first} to {last}"
