"""What a model file holds of risk by age."""

import numpy as np
from msgspec import Struct

from ccreport.arrays import Floats
from ccreport.models.by_age.rate_tables import OLDEST, Band, by_year


class Spread(Struct, frozen=True, forbid_unknown_fields=True):
    """Those who reach an age event-free, in groups of several people, from the lowest risk to the highest."""

    age: int
    shares: list[float]
    risks: list[float]


class Schedule(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The rates of one level, such as women, and the baseline hazard that reproduces them."""

    incidence: list[Band]
    mortality: list[Band]
    hazards: list[float]
    """For each year of the incidence table, of someone whose score is `AgeRates.centre`."""
    slopes: list[list[float]] | None = None
    """Years x coefficients: how each log hazard follows the coefficients. None if they have no covariance."""
    people: int
    """Of the reference population, or the cases."""
    spreads: list[Spread] = []

    @property
    def first_age(self) -> int:
        return self.incidence[0].start

    @property
    def ages(self) -> tuple[int, int]:
        """The birthdays between which both tables have rates."""
        tables = [bands for bands in (self.incidence, self.mortality) if bands]
        return max(bands[0].start for bands in tables), min(bands[-1].end for bands in tables)

    def yearly(self, bands: list[Band]) -> Floats:
        return by_year(bands, self.first_age, self.incidence[-1].end)

    def is_whole(self, coefficients: int) -> bool:
        for bands in self.incidence, self.mortality:
            follow = [band.end for band in bands[:-1]] == [band.start for band in bands[1:]]
            if not follow or not all(
                0 <= band.start < band.end <= OLDEST and band.rate >= 0 for band in bands
            ):
                return False
        years = len(self.hazards)
        return (
            bool(self.incidence)
            and years == len(self.yearly(self.incidence))
            and np.array_equal(np.sign(self.hazards), np.sign(self.yearly(self.incidence)))
            and (self.slopes is None or list(map(len, self.slopes)) == [coefficients] * years)
            and all(len(each.shares) == len(each.risks) and sum(each.shares) > 0 for each in self.spreads)
        )


class Earlier(Struct, frozen=True, forbid_unknown_fields=True):
    """The model's own fields from before the rates, with which it is validated on its fitting data."""

    absolute: bool
    prevalence: float | None
    horizon: float | None


class AgeRates(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The coefficients after the equation's are all 0. They carry the hazards' own sampling error."""

    schedules: list[Schedule]
    """In the order of `Ages.levels`."""
    years: float
    """What the risks in each `Spread` cover."""
    per: float
    """The base in which the rates were given, and are shown."""
    centre: float
    from_cases: bool
    earlier: Earlier
    notes: list[str] = []
