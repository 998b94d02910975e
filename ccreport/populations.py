"""How a study's people are described, in model files and in results."""

from msgspec import Struct

WITHOUT_CONTROLS = ("cohort", "weighted", "case_cohort")
"""Designs whose people without the event were not drawn as controls."""


class Trait(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A population's mean and SD, or its share at a `level`. Rounded, and null where people are few."""

    column: str
    level: str | None = None
    value: float | None
    sd: float | None = None


class PopulationSummary(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Whom a study stands for. `people` and `cases` are counted in its sample."""

    people: int
    cases: int
    is_of_sample: bool
    """The design gives no population, so the traits are unweighted."""
    traits: list[Trait]
