"""The chance that a study meets a plan's criteria: simulated samples, judged as `run` would judge them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.api.validation import Request
from ccreport.arrays import Floats
from ccreport.data import Data, Table, read
from ccreport.errors import InputError, NotComputable, quoted
from ccreport.inference.resample import repeat
from ccreport.logistic import expit
from ccreport.models.population import People, reference_people
from ccreport.package import criteria
from ccreport.package.confinement import confine_if_packaged
from ccreport.package.execution import checked_criteria, locate, measure, models_of, open_data, options_of
from ccreport.package.plan import AnalysisTable, Plan
from ccreport.package.plan_file import in_plan, read_plan
from ccreport.request import CODING, OUTCOME
from ccreport.result import Verdict
from ccreport.risk_model import RiskModel, load_model
from ccreport.simulation.planned import PlannedStudy, one_share, plannable, planned_study
from ccreport.simulation.populations import log_odds_of, without_censoring
from ccreport.simulation.power import MOST_PEOPLE, MOST_RUNS, people_for_power, size_in_words
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.fit.p_values import require_whole

EVERY_CRITERION = "Every criterion"
CASES_TRIED = (50, 100, 200, 400, 800, 1_600, 3_200)
_TRIAL_CASES = 2_000
_RISK, _CASE = "(risk)", "(case)"


@dataclass(frozen=True)
class Rehearsal:
    """A plan, cut down to what its criteria need, and a population on which to carry it out."""

    plan: Plan
    study: PlannedStudy
    kinds: pd.DataFrame
    """For each kind of person, every model's risk and the columns of the subgroups."""
    model: RiskModel

    def verdicts(self, generator: np.random.Generator, people: int) -> list[Verdict]:
        outcome, rows = self.study.draw(generator, people)
        drawn = self.kinds.take(rows).reset_index(drop=True).assign(**{_CASE: outcome})
        analysis = Request(
            model=self.model,
            data=read(drawn, all_rows=True),
            design=self.study.design,
            coding=dict.fromkeys(OUTCOME | CODING) | {"outcome": _CASE, "counts": False},
            compare={other.name: _risk_column(other.name) for other in self.plan.compare},
            options=options_of(self.plan),
        ).analysis()
        return measure(self.plan, analysis).criteria


def chances(
    path: Path,
    population: Data | None,
    about: Mapping[str, Any],
    *,
    people: int | Sequence[int] | None = None,
    runs: int = 200,
    power: float = 0.8,
    seed: int = 0,
) -> pd.DataFrame:
    """`about` has the other arguments of `planned_study`."""
    require_whole("The number of runs", runs, 1, MOST_RUNS)
    require_whole("The seed", seed, 0, 2**63 - 1)
    power = one_share(power, "power")
    rehearsal = _rehearsal(path, population, about)
    study = rehearsal.study
    if people is None:
        sizes = [size for size in map(study.people_for, CASES_TRIED) if size <= MOST_PEOPLE]
    else:
        sizes = sorted(set(np.atleast_1d(people).tolist()))
    if not sizes:
        raise InputError(f"Give `people`: one size or more, up to {MOST_PEOPLE:,}.")
    for size in sizes:
        require_whole("Each number of people", size, 50, MOST_PEOPLE)
    # Large enough to hold each subgroup. It shows what would fail in every run, such as a misspelt level.
    trial = rehearsal.verdicts(np.random.default_rng(seed), min(study.people_for(_TRIAL_CASES), MOST_PEOPLE))
    names = list(dict.fromkeys(verdict.criterion for verdict in trial))
    rows, together = [], []
    for size in sizes:
        shares = _passes(rehearsal, names, size, runs, seed).mean(axis=0)
        cases = round(size * study.case_share)
        rows += [
            (name, size, cases, share) for name, share in zip([*names, EVERY_CRITERION], shares, strict=True)
        ]
        together.append(shares[-1])
        if people is None and shares[-1] >= power:
            break
    sizes = sizes[: len(together)]
    needed = people_for_power(np.array(sizes), np.array(together), power, runs)
    frame = pd.DataFrame(rows, columns=["statistic", "people", "cases", "chance"])
    frame.attrs["people_needed"] = needed
    frame.attrs["notes"] = [
        study.describe(),
        *(f"{each.criterion}: {each.reason}" for each in trial if each.outcome == "not_assessable"),
        f"People for a chance of {power:.0%} of meeting every criterion:"
        f" {size_in_words(needed, sizes[0], sizes[-1])}."
        f" With {runs:,} runs at each size, a chance's standard error is at most {0.5 / runs**0.5:.1%}.",
    ]
    return frame


def _passes(rehearsal: Rehearsal, names: list[str], people: int, runs: int, seed: int) -> Floats:
    """Runs x criteria, and then all of them. A sample that cannot be validated meets none."""

    def work(generator: np.random.Generator, count: int) -> Floats:
        passed = np.zeros((count, len(names) + 1))
        for run in range(count):
            with suppress(InputError, NotComputable):
                verdicts = rehearsal.verdicts(generator, people)
                met = {each.criterion for each in verdicts if each.outcome == "pass"}
                passed[run] = [
                    *(name in met for name in names),
                    all(each.outcome == "pass" for each in verdicts),
                ]
        return passed

    stream = f"Criteria, {people:,} people"
    return repeat(work, runs, seed, rows=people, stream=stream, label=stream, batch=10)


def _rehearsal(path: Path, population: Data | None, about: Mapping[str, Any]) -> Rehearsal:
    plan, home = read_plan(path), path.parent
    confine_if_packaged(path, plan, None)
    if plan.validation is None or not plan.criteria:
        raise InputError(
            "To plan a study, the plan needs [[criteria]], and a [validation] table that declares its design."
            " That table's file need not exist yet."
        )
    with in_plan("[validation]"):
        design = plannable(plan.validation.declared_design())
    if any(each.risk_scale == "sample" for each in (plan.model, *plan.compare)):
        raise InputError('risk_scale = "sample" is that of a sample not yet drawn. Give population risks.')
    if plan.model.score is not None:
        raise InputError(
            "A score gives no risks to draw outcomes from. Plan with a model fitted to it instead."
        )
    needed = _cut_down(plan)
    by = options_of(needed).by
    if about["auc"] is not None:
        if by or needed.compare:
            raise InputError(
                "An expected AUC says nothing of subgroups or of other models, which these criteria name."
                " Give `population` (--population) instead."
            )
        study, kinds = planned_study(None, population, design, **about), pd.DataFrame()
        calibrated_to = _prevalence_of_model(plan, home)
    else:
        files = {place: locate(home, name) for place, name in plan.data_files.items()}
        model, others = models_of(needed, home, open_data(plan, files, without="validation"))
        if model.stored.by_age is not None and plan.validation.horizon is not None:
            model = model.over(plan.validation.horizon)
        if population is None:
            own, kinds = _own_people(model, others, by, about)
            study = planned_study(model, own, design, **about).with_notes(
                "The development data stand for the population."
            )
        else:
            study = planned_study(model, table := read(population), design, **about)
            kinds = _further_columns(table, others, by, about)
        if others:
            study = study.with_notes("A truth that follows the main model favours it over the others.")
        calibrated_to = model.stored.prevalence
    study = study.with_notes(*without_censoring(plan.validation.horizon))
    if plan.validation.imputations is not None:
        study = study.with_notes("No value is taken to be missing: a study that imputes needs more people.")
    # With its prevalence, so that an O/E that would hold by construction does not pass here either.
    column = RiskModel(replace(RiskModel.from_risks(_RISK).stored, prevalence=calibrated_to))
    return Rehearsal(needed, study, kinds.assign(**{_RISK: expit(study.population.log_odds)}), column)


def _cut_down(plan: Plan) -> Plan:
    options, names = options_of(plan), [other.name for other in plan.compare]
    checked = checked_criteria(plan, options, names, apparent=False)
    keys = list(dict.fromkeys(each.statistic for each in checked))
    if beyond := [key for key in keys if CATALOGUE[key].compute is None]:
        raise InputError(f"The chance of meeting a criterion for {quoted(beyond)} is not simulated.")
    kept: set[str] = {need for key in keys for need in CATALOGUE[key].needs if need != "compare"}
    if has_tests := any(key in TESTS for key in keys):
        kept |= {"primary_test", "grid", "p_values", "draws"}
    by = list(dict.fromkeys(filter(None, (criteria.column_of(each, options.by) for each in checked))))
    # A test stays among the plan's others, on which Holm's adjustment and the shared draws depend.
    statistics: list[str] | None = keys
    if has_tests:
        named = options.statistics
        statistics = None if named is None else [*keys, *(key for key in named if key in TESTS)]
    analysis = AnalysisTable(**plan.analysis.given("seed", *kept), by=by, statistics=statistics)
    compared = {each.model for each in checked}
    compare = [other for other in plan.compare if other.name in compared]
    return replace(plan, analysis=analysis, criteria=checked, compare=compare)


def _risk_column(name: str) -> str:
    return f"(risk by {name})"


def _further_columns(
    table: Table, others: Mapping[str, RiskModel], by: Sequence[str], about: Mapping[str, Any]
) -> pd.DataFrame:
    risks = {
        _risk_column(name): expit(
            log_odds_of(other, reference_people(other.stored, table, about["weights"], about["counts"]))
        )
        for name, other in others.items()
    }
    return table.select(by).assign(**risks)


def _own_people(
    model: RiskModel, others: Mapping[str, RiskModel], by: Sequence[str], about: Mapping[str, Any]
) -> tuple[People, pd.DataFrame]:
    """The development sample, weighted to its population."""
    own = model.own_people()
    if (
        own is None
        or model.origin is None
        or any(about[name] is not None for name in ("weights", "counts", "true_risk"))
    ):
        raise InputError(
            "Give `population` (--population): people who represent those to be validated on."
            " Or give the expected `auc` (--auc)."
        )
    study = model.origin.model_fit.study
    table = study.supplied.table
    risks = {_risk_column(name): other.predict(table)["risk"].to_numpy() for name, other in others.items()}
    return own, study.kept(table.select(by).assign(**risks))


def _prevalence_of_model(plan: Plan, home: Path) -> float | None:
    if plan.model.file is not None:
        return load_model(locate(home, plan.model.file), min_matched=plan.model.min_matched).stored.prevalence
    declared = plan.development.prevalence if plan.model.formula and plan.development else None
    return declared if isinstance(declared, float) else None
