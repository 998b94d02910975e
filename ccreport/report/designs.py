"""All that the report says differently for each design."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ccreport.formatting import counted
from ccreport.populations import WITHOUT_CONTROLS
from ccreport.result import Findings


@dataclass(frozen=True)
class DesignWording:
    weights: str
    """How the people are weighted."""
    variance: str = ""
    """How the variance is taken. `{cells}` stands for `within_cells`."""
    unstratified_variance: str | None = None
    """The same without strata, where that differs."""
    cells: tuple[str, str] = (
        "within cases and within controls",
        "within cases and within controls, in each stratum",
    )
    """Where the design fixed the numbers drawn: without strata, and with them."""
    refitted_from: str | None = None
    """Where the samples for optimism are drawn from, if not within the cells."""
    is_weighted: bool = True
    event_rate: str = "an event rate"
    proviso: str = ""
    """What a verdict on the level of risk rests on."""


DESIGNS = {
    "cohort": DesignWording(
        "The people are taken to be a random sample of the population, so each counts once",
        refitted_from="from the whole cohort",
        is_weighted=False,
    ),
    "fractions": DesignWording(
        "Each person is weighted by the inverse of the fraction sampled, so that estimates describe the "
        "population. The fractions allow for any rows left out",
        "It is taken {cells}, and adds the uncertainty of the population's event rate",
    ),
    "prevalence": DesignWording(
        "Cases and controls are weighted so that the cases make up the declared prevalence, and estimates "
        "then describe the population. The prevalence is an assumption, which these data cannot check",
        "It is taken {cells}, and adds the uncertainty of the prevalence if an interval was declared. Such "
        "an interval keeps its width on the logit scale, but is centred on the prevalence",
        event_rate="a declared event rate",
        proviso=", if the declared prevalence is right",
    ),
    "case_control": DesignWording(
        "Neither the sampling fractions nor the prevalence is known, so only what does not depend on them "
        "is estimated",
        "It is taken {cells}",
        is_weighted=False,
    ),
    "matched": DesignWording(
        "Controls were individually matched to cases, so people are compared only within their own set, and "
        "nothing is weighted to a population",
        "It is taken over the sets' totals",
        cells=("as whole matched sets", "as whole matched sets"),
        is_weighted=False,
    ),
    "case_cohort": DesignWording(
        "Those who ever had the event stand for themselves, and the subcohort's other members for all the "
        "cohort's others (estimator II of Borgan et al. 2000). The weights allow for any rows left out",
        "It is taken {cells}, and adds the uncertainty of their numbers in the cohort",
        cells=(
            "within cases and within the rest of the subcohort",
            "within cases and within the rest of the subcohort, in each stratum",
        ),
    ),
    "nested": DesignWording(
        "The matching is broken, and each person counts once. Those who ever had the event stand for "
        "themselves. Each control is weighted by the inverse of their chance of ever being drawn, worked out "
        "from the cohort's risk sets (Samuelsen 1997). The weights allow for any rows left out",
        "It takes people to be drawn independently, which makes some intervals a little wide",
        cells=("from the whole sample", "from the whole sample"),
    ),
    "weighted": DesignWording(
        "Each person carries the supplied sampling weight, so that estimates describe the population",
        "It is taken {cells}",
        unstratified_variance="",
        cells=("from the whole sample", "within the sampling strata"),
    ),
}


def design_of(findings: Findings) -> DesignWording:
    study = findings.study
    wording = DESIGNS[study.design]
    if study.clusters is None or study.df is None:
        return wording
    cells = ("by cluster", "by cluster, within strata")
    return replace(
        wording,
        variance=(
            f"Influences are summed within each of the {counted(study.clusters, 'cluster')}, and the"
            f" variance is that between clusters{' of a stratum' if study.strata else ''}, as if they were"
            f" drawn with replacement. Intervals use Student's t on {counted(study.df, 'degree')} of freedom,"
            " or fewer in a subgroup that lacks some clusters"
        ),
        unstratified_variance=None,
        cells=cells,
        refitted_from=None,
    )


class Others(NamedTuple):
    """Those who are not cases."""

    one: str
    many: str
    heading: str


def others_of(findings: Findings) -> Others:
    """Only a design that samples on the outcome has controls. Under follow-up, some are censored."""
    if findings.study.follow_up is None and findings.study.design not in WITHOUT_CONTROLS:
        return Others("a control", "controls", "Controls")
    heading = "Others" if findings.study.follow_up else "No event"
    return Others("a person without the event", "people without the event", heading)


def within_cells(findings: Findings) -> str:
    return design_of(findings).cells[bool(findings.study.strata)]
