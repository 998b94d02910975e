"""CBRM-style output: the tests under each family, set of people and assumption about cohorts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from ccreport.arrays import one_thread
from ccreport.data import Table
from ccreport.errors import InputError, NotComputable
from ccreport.formatting import number
from ccreport.models.families import Family
from ccreport.models.specification import Specification
from ccreport.result import Cell, Column, Exhibit
from ccreport.risk_model import RiskModel
from ccreport.stats.fit.p_values import FINE_TAIL_MAX, FitTest, Settings
from ccreport.stats.thresholds import high_risk_share
from ccreport.stats.workings import fit_tests
from ccreport.validation.analysis import Analysis, prepare
from ccreport.validation.options import Options
from ccreport.validation.scenarios import cell

PAPER_FAMILIES: tuple[Family, ...] = ("multiplicative", "additive")
_GRIDS = {"tail_max": "Tail max, 5 x 5", FINE_TAIL_MAX: "Tail max, 10 x 10"}
_TESTS = {
    "hosmer_lemeshow": "Hosmer-Lemeshow",
    "windmeijer": "Windmeijer",
    **_GRIDS,
    "tail_hinge": "Hinge max",
}


@dataclass(frozen=True)
class Candidate:
    """One column of the table."""

    family: Family
    people: str
    effects: str
    analysis: Analysis | None
    tests: dict[str, FitTest]
    p_values: dict[str, float | None]
    """By the row's label."""
    remark: str = ""

    @property
    def tail_max(self) -> float | None:
        return self.tests["tail_max"].statistic if "tail_max" in self.tests else None


@one_thread()
def candidates(
    specification: Specification,
    table: Table,
    families: Sequence[Family],
    draws: int | None,
    bootstrap: int,
    seed: int,
) -> list[Candidate]:
    """Fit and test every combination. One that cannot be fitted keeps its column, with the reason."""
    if specification.design.conditions_on_sets:
        raise InputError(
            "The CBRM-style table compares families, and matched sets take only the multiplicative. Leave it"
            " out: the validation has the tests."
        )
    if bootstrap and specification.design.cluster_column:
        raise InputError(
            "A parametric bootstrap cannot repeat clusters. Leave it out of the CBRM-style table."
        )
    settings = [Settings(draws=draws, seed=seed)]
    if bootstrap:
        settings.append(Settings(p_values="bootstrap", draws=bootstrap, seed=seed))
    whole = _fitted(
        replace(specification, family="multiplicative", complete_cases=False, heterogeneous=False), table
    )
    frame, optional = whole.scored.frame, list(whole.stored.equation.frequencies)
    has_gaps = bool(optional) and bool(frame[optional].isna().to_numpy().any())
    found = []
    for family, complete, separate in product(
        families, [True, False] if has_gaps else [False], [False, True] if specification.cohorts else [False]
    ):
        if family == "probit" and has_gaps and not complete:
            continue
        heading = (
            family,
            "complete cases" if complete else "everyone",
            "heterogeneous" if separate else "homogeneous",
        )
        chosen = replace(specification, family=family, complete_cases=complete, heterogeneous=separate)
        try:
            analysis = _fitted(chosen, table)
            tests, p_values = _tested(analysis, *settings)
        except (InputError, NotComputable) as error:
            found.append(Candidate(*heading, None, {}, {}, str(error)))
            continue
        on_boundary = analysis.model_fit.solution.binding.size
        remark = "On its boundary: unconstrained, some odds would be negative." if on_boundary else ""
        found.append(Candidate(*heading, analysis, tests, p_values, remark))
    return found


def row_labels(found: Sequence[Candidate]) -> list[str]:
    return list(dict.fromkeys(label for candidate in found for label in candidate.p_values))


def selected(found: Sequence[Candidate]) -> list[bool]:
    """Among the families for the same people and effects, the one with the smallest tail max statistic."""

    def size(candidate: Candidate) -> float:
        return float("inf") if candidate.tail_max is None else candidate.tail_max

    def best(candidate: Candidate) -> Candidate | None:
        rivals = [
            c for c in found if (c.people, c.effects) == (candidate.people, candidate.effects) and c.tests
        ]
        return min(rivals, key=size) if len(rivals) > 1 else None

    return [best(candidate) is candidate for candidate in found]


def cbrm_exhibits(analysis: Analysis) -> list[Exhibit]:
    options, origin = analysis.options, analysis.model.origin
    if not options.cbrm_table:
        return []
    if origin is None or not analysis.apparent:
        raise InputError(
            "The CBRM-style table refits the model in several ways. Give the formula and its own data."
        )
    families = list(dict.fromkeys([*PAPER_FAMILIES, origin.specification.family]))
    resampled = options.p_values == "bootstrap"
    draws, bootstrap = (None, options.draws or 999) if resampled else (options.draws, 0)
    found = candidates(
        origin.specification, origin.model_fit.study.supplied.table, families, draws, bootstrap, options.seed
    )
    headings = [_heading(candidate, found) for candidate in found]
    simulated = next(
        (test.draws for candidate in found for test in candidate.tests.values() if test.draws), 9_999
    )
    p_values = Exhibit(
        key="cbrm_table",
        section="tails",
        title="CBRM-style table of p-values",
        caption=(
            "Each column is a fit of its own. The p-values are unadjusted. Asymptotic ones are the original"
            " method's, and are too small when events are few. A simulated one cannot fall below 1 in"
            f" {simulated + 1:,}"
            + (f", nor a bootstrap one below 1 in {bootstrap + 1:,}." if bootstrap else ".")
        ),
        columns=[Column("Test", "text"), *(Column(heading, "p_value") for heading in headings)],
        rows=[
            [label, *(candidate.p_values.get(label) for candidate in found)] for label in row_labels(found)
        ],
    )
    multiples = options.risk_multiples or (2.0,)
    selection = Exhibit(
        key="model_selection",
        section="tails",
        title="Which family fits best, and whom it puts at high risk",
        caption=(
            "Among fits to the same people, the family with the smallest tail max statistic (5 x 5 grid) is"
            " selected, whether or not it fits well. Without absolute risks, the share at high risk is of"
            " controls, on odds."
        ),
        columns=[
            Column("Model", "text"),
            Column("People", "count"),
            Column("Tail max", "test"),
            *(
                Column(f"Population at {number(multiple, 'text')} x the mean risk", "share")
                for multiple in multiples
            ),
            Column("Remark", "text"),
        ],
        rows=[
            [
                heading,
                *_selection_cells(candidate, multiples),
                f"Selected. {candidate.remark}".rstrip() if chosen else candidate.remark,
            ]
            for heading, candidate, chosen in zip(headings, found, selected(found), strict=True)
        ],
    )
    return [p_values, selection]


def _heading(candidate: Candidate, found: Sequence[Candidate]) -> str:
    varying = [part for part in ("people", "effects") if len({getattr(other, part) for other in found}) > 1]
    return ", ".join([candidate.family.capitalize(), *(getattr(candidate, part) for part in varying)])


def _selection_cells(candidate: Candidate, multiples: Sequence[float]) -> list[Cell]:
    if candidate.analysis is None:
        return [None] * (2 + len(multiples))
    sample = candidate.analysis.sample
    shares = [cell(high_risk_share(sample, multiple)) for multiple in multiples]
    return [float(len(sample)), candidate.tail_max, *shares]


def _fitted(specification: Specification, table: Table) -> Analysis:
    return prepare(
        RiskModel.fitted(replace(specification, tests_coefficients=False), table), None, Options(), {}
    )


def _tested(
    analysis: Analysis, simulated: Settings, bootstrap: Settings | None = None
) -> tuple[dict[str, FitTest], dict[str, float | None]]:
    hypothesis = analysis.hypothesis()

    def run(settings: Settings, keys: Sequence[str]) -> dict[str, FitTest]:
        tests, found = fit_tests(hypothesis, settings, keys), {}
        for key in keys:
            with suppress(NotComputable):
                found[key] = tests.run(key)
        return found

    tests = run(simulated, list(_TESTS))
    p_values = {_TESTS[key]: test.p_value for key, test in tests.items()}
    p_values |= {
        f"{label}, asymptotic": tests[key].p_asymptotic for key, label in _GRIDS.items() if key in tests
    }
    if bootstrap:
        refitted = run(bootstrap, list(_GRIDS))
        p_values |= {f"{_GRIDS[key]}, bootstrap": test.p_value for key, test in refitted.items()}
    return tests, p_values
