"""What can be asked for. Each option is declared here once, and its flag and its key in a plan follow.

An option has the name of its argument in Python. The command, plans and R pass on only what the user gave.
This module imports nothing heavy, because `ccreport --help` is drawn from it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

# The types that a plan may give. `cli/options.py` knows how each is typed at the command.
Value = str | bool | int | float
Values = Value | list[Value]
Names = str | list[str]
WholeNames = Annotated[Names, "never split at a comma"]
FileName = Annotated[str, "a path"]
Numbers = float | list[float]
Shares = dict[str, float]
PerStratum = float | Shares
Intervals = tuple[float, float] | dict[str, tuple[float, float]]
Code = str | int | float
Codes = Code | list[Code] | dict[str, Code | list[Code]]
Contrasts = list[tuple[dict[str, Value], dict[str, Value]]]
Censoring = Literal["risk", "pooled"]
PValues = Literal["simulated", "bootstrap", "asymptotic"]


@dataclass(frozen=True)
class Option:
    type: Any
    metavar: str | None
    help: str
    _: KW_ONLY
    flags: tuple[str, ...] = ()
    """Where the flag is not the option's name."""
    negation: str | None = None
    """The help of a further flag, --no-NAME, which gives False."""
    parts: Mapping[str, "Option"] = field(default_factory=dict)
    """What may be given instead: a flag for each, or a table in a plan."""
    below: float = math.inf
    """Each of several numbers lies between 0 and this."""
    shown_default: int | None = None


Group = Mapping[str, Option]

READING = {
    "sheet": Option(str | int, "NAME", "The sheet of a workbook, or a data set in RData or XPT."),
    "missing": Option(Codes, "[COL=]CODE", "A further code for missing, such as bmi=999."),
    "not_missing": Option(Codes, "[COL=]CODE", "A real value that looks like such a code."),
    "encoding": Option(str, "NAME", "The text's encoding, where it is not UTF-8."),
    "decimal": Option(str, "MARK", "The decimal mark, where the values leave it open."),
    "separator": Option(str, "MARK", "What lies between cells: a mark, tab or space."),
    "skip": Option(int, "N", "The number of lines above the column names."),
    "join": Option(FileName, "FILE", "More columns for the same people, such as phenotypes."),
    "on": Option(Names, "COL", "What identifies a person in both files; IID by default."),
}
MATCHING = {
    "min_matched": Option(float, "SHARE", "The least share of a score's variants to find; 0.75 by default.")
}
ALL_ROWS = {"all_rows": Option(bool, None, "No row is a total, or an imputed copy of another.")}
"""Also for `read`, but offered only where people are counted."""

OUTCOME = {"outcome": Option(str, "COL", "The outcome, if the model does not name it.")}
COUNTS = {
    "counts": Option(
        str | bool,
        "COL",
        "How many people each row stands for.",
        negation="Each row is one person, whatever a column suggests.",
    )
}
FOLLOW_UP = {
    "horizon": Option(float, "TIME", "For Surv(time, status): the time within which risks are meant."),
    "censoring": Option(
        Censoring, None, "Estimate censoring within shares of risk (the default), or pooled."
    ),
    "censoring_by": Option(str, "COL", "Estimate censoring apart in each level, such as a centre."),
    "censored_value": Option(Values, "VALUE", "The status that means censored, where it is not 0."),
}
CODING = {
    "case_value": Option(Value, "VALUE", "The outcome's value for a case, where that is not evident."),
    **COUNTS,
    **FOLLOW_UP,
}
"""How the outcome is read, in fitting and in validating."""

IMPUTATIONS = {
    "imputations": Option(str, "COL", "Pool over the imputed copies that this column numbers, such as .imp.")
}

DESIGN = {
    "cohort": Option(bool, None, "Design: sampled without regard to the outcome."),
    "case_fraction": Option(PerStratum, "S1", "Design: the share of the population's cases sampled."),
    "control_fraction": Option(PerStratum, "S0", "The share of its controls sampled."),
    "prevalence": Option(PerStratum, "P", "Design: case-control, with this prevalence."),
    "prevalence_interval": Option(Intervals, "LOW,HIGH", "The prevalence's 95% interval."),
    "case_control": Option(bool, None, "Design: case-control, with neither known."),
    "weights": Option(str, "COL", "Design: sampling weights (inverse inclusion probabilities)."),
    "inclusion_probabilities": Option(str, "COL", "Design: each person's chance of being sampled."),
    "subcohort": Option(str, "COL", "Design: case-cohort, with the subcohort that this column marks."),
    "cohort_size": Option(PerStratum, "N", "The cohort's size, if the file holds only that sample."),
    "sampled": Option(
        str, "COL", "Design: nested case-control, marked in the cohort's file.", flags=("--nested",)
    ),
    "controls": Option(float, "M", "The controls drawn for each of its cases."),
    "strata": Option(WholeNames, "COL", "Sampling strata. Give values as young=0.01,old=0.05."),
    "clusters": Option(str, "COL", "With --cohort or weights: a survey's PSUs, or the person measured."),
    "shares": Option(Shares, "NAME=SHARE", "The strata's sizes in the population."),
    "matched_sets": Option(
        str | bool,
        "COL",
        "Design: individually matched, in the sets that this column names.",
        negation="The many small groups are not matched sets.",
    ),
}
"""Every field of every design, and the name of each design that may have none set."""

FITTING = {
    "family": Option(
        Literal["multiplicative", "additive", "probit"],
        "NAME",
        "multiplicative (the default), additive or probit.",
    ),
    "genotypes": Option(Names, "PATTERN", "Genotype columns, such as 'rs*'. People who lack some are kept."),
    "complete_cases": Option(bool, None, "Leave out people who lack a genotype."),
    "cohorts": Option(str, "COL", "Several studies, each with its own intercept."),
    "heterogeneous": Option(bool, None, "Each of those studies has its own effects too."),
    "firth": Option(bool, None, "Firth's penalised fit, for separated or sparse data."),
}

RATES = {
    "incidence": Option(Path, "FILE", "A registry's rates: the columns age (years or bands) and rate."),
    "mortality": Option(Path, "FILE", "Rates of death from other causes, in the same form."),
    "per": Option(float, "N", "The person-years that each rate is for, such as 100000."),
    "age": Option(str, "COL", "The column that holds each person's age in years."),
    "years": Option(float, "N", "The years that a risk covers, unless asked otherwise."),
    "rates_by": Option(str, "COL", "A column by which the rates differ, such as sex."),
}
"""A calibration to rates by age."""
SPAN = {
    "years": Option(float, "N", "With rates by age: the risk over so many years."),
    "to_age": Option(float, "AGE", "Instead, the risk until this birthday."),
}

PLANNING = {
    "auc": Option(float, "AUC", "Instead of a model: the AUC that you expect, with --prevalence."),
    "prevalence": Option(float, "P", "The population's true event rate."),
    "weights": Option(str, "COL", "Their weights."),
    "departure": Option(
        str,
        "KIND=SIZE",
        "How the truth differs from your model, such as flat_top=0.05, flat_bottom=0.1, flat_both=0.05,"
        " slope=0.8, top_shift=0.6 or shift=0.2.",
    ),
    "true_risk": Option(str, "COL", "Instead, the population's column of true risks."),
    "case_share": Option(float, "SHARE", "The share of cases in each sample; 0.5 by default."),
}
"""What is assumed of a study that has yet to be drawn."""

_TAILS = {
    "lower_shares": Option(Numbers, "SHARES", "Instead, your own lower tails, as shares of the sample."),
    "upper_shares": Option(Numbers, "SHARES", "Your own upper tails, as shares of the sample."),
    "lower_risks": Option(Numbers, "RISKS", "Your own lower tails, as population risks."),
    "upper_risks": Option(Numbers, "RISKS", "Your own upper tails, as population risks."),
}


def _field(default: Any, *option: Any, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(*option, **details)})


@dataclass(frozen=True, kw_only=True)
class AnalysisOptions:
    """What a validation computes. The core reads these as attributes, so each also has its default here."""

    adjust: str | None = _field(
        None, str, "TERMS", "With --score: what to adjust it for, such as 'age + sex'."
    )
    by: Sequence[str] = _field((), Names, "COL", "Subgroups.")
    centres: str | None = _field(None, str, "COL", "Pool over these, and give the range for a new centre.")
    thresholds: Sequence[float] = _field(
        (),
        Numbers,
        "RISKS",
        "Risks, or scores, at which people are flagged, such as 0.05,0.1.",
        flags=("--thresholds", "--threshold"),
        below=1,
    )
    risk_multiples: Sequence[float] = _field(
        (), Numbers, "M", "Give the share of the population at M times its mean risk."
    )
    contrasts: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]] = _field(
        (),
        Contrasts,
        "FIRST SECOND",
        "Risk ratio and difference, as in smoker=1 smoker=0.",
        flags=("--contrast",),
    )
    risk_curves: Sequence[str] = _field(
        (), Names, "COL", "Draw risk against this predictor.", flags=("--risk-curve",)
    )
    prevalences: Sequence[float] = _field(
        (), Numbers, "P,P", "Show how the conclusions move across these.", below=1
    )
    cbrm_table: bool = _field(False, bool, None, "Add the CBRM-style table, and the choice among families.")
    statistics: Sequence[str] | None = _field(
        None, Names, "KEYS", "Compute only these, such as auc,tail_max."
    )
    primary_test: str = _field("tail_max", str, "KEY", "The test named in advance; tail_max by default.")
    grid: Any = _field(  # noqa: RUF009
        5, int, "K", "The tail max-test's grid: 5 (coarse, the default) or 10 (fine).", parts=_TAILS
    )
    p_values: PValues = _field(  # noqa: RUF009
        "simulated", PValues, None, "How the score tests get theirs; simulated by default."
    )
    draws: int | None = _field(None, int, "N", "For those p-values: 9,999 by default, or 999 refits.")
    bootstrap: int = _field(0, int, "N", "Resamples for the AUC's interval and the correction for optimism.")
    seed: int = _field(0, int, None, "For everything random.", shown_default=0)
    extrapolate: bool = _field(False, bool, None, "Let a B-spline go past its boundary.")


ANALYSIS: Group = {each.name: each.metadata["option"] for each in fields(AnalysisOptions)}


def among(arguments: Mapping[str, Any], *groups: Iterable[str]) -> dict[str, Any]:
    """Those arguments that belong to these groups."""
    return {name: arguments[name] for group in groups for name in group}
