"""What a validation found: one long table, curves and notes. It holds no individual's row.

This is the layout of `result.json`. Risks and shares are proportions, and intervals are two-sided 95%.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ccreport.formatting import Unit
from ccreport.populations import PopulationSummary

RESULT_FORMAT = 2
EVERYONE = "all"
SECOND_OPINION = "statsmodels"
DECISION_REACH = 2
"""A decision curve ends at this multiple of the highest threshold that the user gave."""
WORST_OF = "(worst of "


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a result."""


class Row(Record, frozen=True, kw_only=True):
    """One row of the long table. What cannot be computed has null values, and the reason in `note`."""

    group: str = EVERYONE
    """`all`, or `column=level` for a subgroup."""
    statistic: str
    """A key of the catalogue."""
    estimate: float | None = None
    """For a test, the test statistic."""
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None
    df: float | None = None
    method: str | None = None
    note: str | None = None
    std_error: float | None = None
    p_adjusted: float | None = None
    """Holm's, among the tests other than the primary one."""
    p_asymptotic: float | None = None
    """The large-sample p-value, beside a simulated `p_value`. Too small when events are few."""
    p_slope_refitted: float | None = None
    """For a primary test that finds misfit beside a wrong slope: its p-value once the slope is refitted."""
    draws: int | None = None
    """Set when `p_value` is simulated, so that it cannot fall below 1 / (1 + draws)."""
    threshold: float | None = None
    """The risk at or above which people are flagged; for `high_risk_share`, the multiple of the average."""
    model: str | None = None
    """Null for the model under validation, else a comparator. A difference is the former minus the latter."""
    by_construction: bool = False
    """The value is (nearly) fixed by how the model was made, so it is evidence of nothing."""
    missing_information: float | None = None
    """Over imputations: the share of the information that is lost to missing values."""


class Coefficient(Record, frozen=True, kw_only=True):
    """A coefficient of the fit to the sample, named as R names it."""

    term: str
    estimate: float
    std_error: float | None = None
    p_value: float | None = None
    lower: float | None = None
    upper: float | None = None
    odds_ratio: float | None = None
    """Null for the intercept, and for families whose coefficients are not log odds ratios."""
    odds_ratio_lower: float | None = None
    odds_ratio_upper: float | None = None
    missing_information: float | None = None


class DroppedRows(Record, frozen=True, kw_only=True):
    """Rows left out for one reason. A row is counted under the first reason that applies."""

    reason: str
    rows: int
    cases: int
    controls: int


class Characteristic(Record, frozen=True, kw_only=True):
    """One line of the sample's description: mean and SD, or for a `level`, count and share."""

    column: str
    level: str | None
    cases: tuple[float | None, float | None]
    controls: tuple[float | None, float | None]


class FollowUpSummary(Record, frozen=True, kw_only=True):
    """The horizon, and what had become by then of the people who are not cases."""

    horizon: float
    columns: list[str]
    """Those of Surv(): any entry, the time, and the status."""
    censored_labels: list[str]
    competing_labels: list[str]
    competing: int
    censored: int
    followed: int
    """To the horizon, without the event. These three counts make up the study's `controls`."""
    censoring: Literal["risk", "pooled"]
    censoring_by: str | None
    alternative: list[Row]
    """The main figures under `other_censoring`. Empty if nobody was censored, or statistics were named."""

    @property
    def other_censoring(self) -> str:
        return "pooled" if self.censoring == "risk" else "risk"


class StudySummary(Record, frozen=True, kw_only=True):
    """Who the model was validated on, and how they were sampled."""

    design: Literal[
        "cohort", "fractions", "prevalence", "case_control", "weighted", "matched", "case_cohort", "nested"
    ]
    """`case_control` has neither fractions nor a prevalence, and so no absolute risk."""
    description: str
    """The design as a noun phrase, such as "a case-control sample from a population with prevalence 3%"."""
    strata: list[str]
    """The columns that define sampling strata."""
    clusters: int | None = None
    """How many the people lie in, if they were drawn in clusters."""
    df: int | None = None
    """The design's degrees of freedom: those clusters, less their strata."""
    imputations: int | None = None
    """How many imputed copies of these people were pooled."""
    outcome: str
    case_label: str
    control_label: str
    rows_supplied: int
    dropped: list[DroppedRows]
    cases: int
    controls: int
    characteristics: list[Characteristic]
    follow_up: FollowUpSummary | None = None

    @property
    def knows_population(self) -> bool:
        return self.design not in ("case_control", "matched")

    @property
    def is_matched(self) -> bool:
        return self.design == "matched"

    @property
    def rows_are_counts(self) -> bool:
        """The two labels then name the columns that count cases and controls."""
        return self.outcome == f"cbind({self.case_label}, {self.control_label})"


class YearlyHazards(Record, frozen=True, kw_only=True):
    """For each year of age from `first_age`, in one level of the column that the rates are by."""

    level: str
    first_age: int
    log_baseline: list[float | None]
    """That of a person whose terms are all 0; null where the hazard is 0."""
    mortality: list[float]


class ByAge(Record, frozen=True, kw_only=True):
    """A model's calibration to a registry's rates by age."""

    years: float
    """What a risk covers."""
    competing_mortality: bool
    from_cases: bool
    """The study's cases stood in for a reference population."""
    validated: bool
    """If not, the statistics are of the model without its rates, as on its own or on matched data."""
    description: list[str]
    hazards: list[YearlyHazards] = []
    age_in_terms: tuple[float, float] | None = None
    """If the equation has terms in age, they take the attained age, held within these limits."""


class CoxSummary(Record, frozen=True, kw_only=True):
    """The risk by the horizon is 1 - baseline_survival ^ exp(x'b - mean_score), before any recalibration."""

    baseline_survival: float
    mean_score: float
    horizon: float


class ModelSummary(Record, frozen=True, kw_only=True):
    """The model under validation."""

    source: Literal["fitted", "coefficients", "risk_column", "score"]
    name: str
    """The formula, or the name of the column of risks."""
    family: Literal["multiplicative", "additive", "probit"] = "multiplicative"
    apparent: bool
    """Validated on the data it was fitted to."""
    conditional: bool = False
    """It was fitted to matched sets."""
    firth: bool = False
    weighted: bool = False
    """It was fitted with sampling weights."""
    missing_genotypes: bool = False
    """Some of these people lack genotypes, which the model averages over."""
    polygenic_score: str | None = None
    """The score that it uses, with its trait and genome build."""
    cohorts: Literal["homogeneous", "heterogeneous"] | None = None
    reference_levels: dict[str, str] = {}
    """The level that each category's coefficients are measured from."""
    development: str | None = None
    """Who it was fitted to, such as "212 cases and 424 controls, a cohort"."""
    sample_intercept: float | None = None
    population_intercept: float | None = None
    """After any recalibration. Null when the model gives no absolute risk, or has no intercept."""
    corrections: list[str] = []
    """Sentences: each step from the fitted intercept to the population's."""
    offsets: list[str] = []
    """Terms that enter the log-odds with a coefficient of 1."""
    definitions: dict[str, str] = {}
    """Terms that learned a centre, knots or breaks from the fitting data, with those numbers."""
    cohort_intercepts: list[str] = []
    """The terms that shift the intercept for a cohort."""
    recalibration: tuple[float, float] | None = None
    """(a, b): the final log-odds are a + b x (the equation's log-odds)."""
    cox: CoxSummary | None = None
    """For a Cox model, whose coefficients are log hazard ratios."""
    by_age: ByAge | None = None
    adjust: str | None = None
    """The terms that a score is adjusted for."""

    @property
    def is_score(self) -> bool:
        return self.source == "score"


class ComparedModel(Record, frozen=True, kw_only=True):
    name: str
    model: ModelSummary
    coefficients: list[Coefficient]


class Curve(Record, frozen=True, kw_only=True):
    """A line, with a pointwise band where it has one."""

    label: str = ""
    x: list[float]
    y: list[float | None]
    lower: list[float | None] = []
    upper: list[float | None] = []


class RiskGroup(Record, frozen=True, kw_only=True):
    """Observed against expected in a slice of the population."""

    label: str
    lowest_risk: float | None
    """The slice's lower limit; null where it is open."""
    highest_risk: float | None
    population_share: float
    people: int
    """People in the sample; `cases` likewise."""
    cases: int
    expected: float
    """Mean predicted risk."""
    observed: float
    """The population's event rate, with its interval in `observed_lower` and `observed_upper`."""
    observed_lower: float | None
    observed_upper: float | None
    ratio: float | None
    ratio_lower: float | None
    ratio_upper: float | None


class Incidence(Record, frozen=True, kw_only=True):
    """The events over time in a slice of the population. Its other fields are as in `RiskGroup`."""

    lowest_risk: float | None
    highest_risk: float | None
    population_share: float
    expected: float
    observed: Curve
    """The population's cumulative incidence, at round times up to the horizon."""
    at_risk_times: list[float]
    at_risk: list[int | None]
    """People in the sample; null where the count would set a few apart."""


class Region(Record, frozen=True, kw_only=True):
    """One direction of a max-test: a lower tail, an upper tail, or both."""

    test: Literal["tail_max", "tail_hinge"]
    lower_share: float
    """Share of the sample asked for in the lower tail; 0 is no tail."""
    upper_share: float
    z: float
    risk_at_most: float | None
    """The population risk that ends the lower tail; null without that tail, or without absolute risks."""
    risk_at_least: float | None
    population_share: float | None
    description: str
    """In words, such as "risk of at least 31% (4.2% of the population)"."""
    largest: bool
    """This region gives the test's statistic."""


class Histogram(Record, frozen=True, kw_only=True):
    """The distribution of predicted risk. Each series sums to 1 over the uneven bins between `edges`."""

    edges: list[float]
    cases: list[float]
    controls: list[float]
    population: list[float]


class Chart(Record, frozen=True, kw_only=True):
    """A further figure of lines, such as risk against a predictor."""

    key: str
    section: Literal["model", "calibration", "tails", "discrimination"]
    title: str
    caption: str
    x_label: str
    y_label: str
    y_unit: Unit
    curves: list[Curve]
    distribution: Curve | None = None
    """The share of people at each x."""


class Curves(Record, frozen=True, kw_only=True):
    """What the figures draw, for everyone together. Each is null or empty where it was not computed."""

    calibration: Curve | None = None
    """Smooth observed rate against predicted risk."""
    groups: list[RiskGroup] = []
    """Tenths of the population."""
    tails: list[RiskGroup] = []
    """The population's bottom 1, 5 and 10%, then its top 10, 5 and 1%."""
    regions: list[Region] = []
    histogram: Histogram | None = None
    cumulative: Curve | None = None
    """Observed minus expected events per person, summed over the lowest share x of the population."""
    roc: list[Curve] = []
    """Sensitivity against 1 - specificity: the model, then each comparator."""
    decision: list[Curve] = []
    """Net benefit against threshold: the model, each comparator, and last "Treat all"."""
    incidence: list[Incidence] = []
    """Under follow-up, in groups of rising risk."""
    charts: list[Chart] = []


class Column(Record, frozen=True):
    label: str
    unit: Unit


Cell = str | float | tuple[float | None, float | None, float | None] | None
"""Text, a number, or an estimate with its lower and upper limits."""


class Exhibit(Record, frozen=True, kw_only=True):
    """A further table, such as the sensitivity to the prevalence."""

    key: str
    section: Literal["summary", "data", "model", "calibration", "tails", "discrimination"]
    title: str
    caption: str
    columns: list[Column]
    rows: list[list[Cell]]

    @property
    def is_listing(self) -> bool:
        """For looking things up, and no finding: the terminal leaves it out."""
        return self.key in ("strata", "missing_values", "alleles")


class Comparison(Record, frozen=True, kw_only=True):
    """One number, as ccreport and an independent program computed it."""

    quantity: str
    authority: str
    """Who computed `other`, such as "R glm", "pROC" or "statsmodels"."""
    python: float | None
    other: float | None
    difference: float | None
    tolerance: float
    agrees: bool

    @property
    def is_by_r(self) -> bool:
        return self.authority != SECOND_OPINION

    @property
    def stands_for_many(self) -> bool:
        return WORST_OF in self.quantity


class CrossCheck(Record, frozen=True, kw_only=True):
    """Whether R agreed. Where R did not run, `comparisons` may still hold statsmodels' second opinion."""

    status: Literal["agreed", "disagreed", "not_run"]
    """`disagreed` if any comparison fails; `agreed` only if R itself ran."""
    reason: str | None = None
    """Why R did not run."""
    comparisons: list[Comparison] = []
    not_checked: list[str] = []
    versions: dict[str, str] = {}


class Verdict(Record, frozen=True, kw_only=True):
    """An acceptance criterion, and how the validation met it."""

    criterion: str
    observed: str
    outcome: Literal["pass", "fail", "not_assessable"]
    reason: str | None = None


class Document(Record, frozen=True, kw_only=True):
    """What the author adds to the report."""

    title: str | None = None
    paper: Literal["letter", "a4"] = "letter"
    logo: str | None = None
    """A PNG or JPEG image, as a data URI."""
    text: dict[str, str] = {}
    """The author's own words, by `author`, `intended_use`, `population`, `outcome` and `limits`."""
    submission: bool = False
    """Part of a validation package: the report gains the TRIPOD+AI table and the block for signatures."""


class Provenance(Record, frozen=True, kw_only=True):
    created: str
    """UTC, in ISO 8601. `SOURCE_DATE_EPOCH` overrides the clock."""
    versions: dict[str, str]
    seed: int
    inputs: dict[str, str] = {}
    """The SHA-256 hash of each input file, by its name without folders. Or of R's columns."""
    command: str | None = None


class Heterogeneity(Record, frozen=True, kw_only=True):
    """The test of whether one statistic differs between the levels of a column. Or why it has none."""

    column: str
    statistic: str
    levels: int
    """Those compared: they have an interval, and ten cases and ten controls."""
    chi_squared: float | None = None
    """Wald's, which is Cochran's Q where the levels are independent."""
    df: int | None = None
    p_value: float | None = None
    note: str | None = None


class Spread(Record, frozen=True, kw_only=True):
    """How much one statistic varies between centres."""

    statistic: str
    pooled: int
    """The centres that have an estimate and an interval."""
    tau: float
    """The SD of the centres' true values, on the scale of pooling: logit AUC, log O/E, or the slope."""
    i_squared: float


SMALL_CENTRE, LARGE_CENTRE = 20, 100
"""In cases or controls, whichever are fewer."""


class Centres(Record, frozen=True, kw_only=True):
    """The centres behind the rows `_pooled` and `_new_centre`."""

    column: str
    groups: list[str]
    """Each centre's `group` among the rows."""
    small: int
    """How many have fewer than 20 cases or controls."""
    large: int = 0
    """How many have at least 100 of each."""
    unassigned: int
    """People with no centre."""
    held_out: bool
    """Each centre's rows are of the model as fitted to the other centres."""
    are_subgroups: bool
    """The column is in `by` too."""
    spreads: list[Spread]

    @property
    def are_mostly_small(self) -> bool:
        return 2 * self.small > len(self.groups)

    @property
    def caution(self) -> str | None:
        """For wherever a pooled value or a range is stated or judged."""
        if 2 * self.large >= len(self.groups):
            return None
        return (
            f"Most centres have under {SMALL_CENTRE if self.are_mostly_small else LARGE_CENTRE} cases or"
            " controls, so the range for a new centre and the pooled slope's interval tend to be too narrow."
        )


class Findings(Record, frozen=True, kw_only=True):
    """Everything that a report draws."""

    format: int = RESULT_FORMAT
    statistics: list[Row]
    coefficients: list[Coefficient] = []
    notes: list[str] = []
    """Limits and warnings, the weightiest first."""
    alerts: list[str] = []
    """Those of the notes that change how every number is to be read. They open the report."""
    primary_test: str = "tail_max"
    tests_refit_level: bool | None = None
    """The tests of fixed risks refit the intercept, and so judge shape alone."""
    study: StudySummary
    model: ModelSummary
    heterogeneity: list[Heterogeneity] = []
    centres: Centres | None = None
    comparators: list[ComparedModel] = []
    populations: tuple[PopulationSummary, PopulationSummary] | None = None
    """Those of development and of validation, where the first is known and they are not the same people."""
    curves: Curves = Curves()
    exhibits: list[Exhibit] = []
    cross_check: CrossCheck
    criteria: list[Verdict] = []
    document: Document = Document()
    provenance: Provenance

    @property
    def ranks_within_cohorts(self) -> bool:
        """Nothing corrects each cohort for its own share of cases."""
        has_level = self.model.population_intercept is not None and self.study.knows_population
        return self.model.cohorts is not None and not has_level and not self.study.is_matched

    def without_centres(self) -> "Findings":
        """Centres have rows as subgroups do, but are reported apart unless their column is in `by` too."""
        if self.centres is None or self.centres.are_subgroups:
            return self
        column = self.centres.column
        groups = {*self.centres.groups, f"{column}=(missing)"}
        return replace(
            self,
            statistics=[row for row in self.statistics if row.group not in groups],
            heterogeneity=[each for each in self.heterogeneity if each.column != column],
        )

    def find(
        self, statistic: str, group: str = EVERYONE, threshold: float | None = None, model: str | None = None
    ) -> list[Row]:
        """The rows of one statistic; without `threshold`, those at every threshold."""
        return [
            row
            for row in self.statistics
            if (row.statistic, row.group, row.model) == (statistic, group, model)
            and threshold in (None, row.threshold)
        ]
