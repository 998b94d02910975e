"""One model on one study, ready to be measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec.structs import replace as replace_in_file

from ccreport.arrays import Floats, one_thread
from ccreport.data import Table
from ccreport.data.imputations import Copies
from ccreport.design import Design
from ccreport.errors import InputError, NotComputable
from ccreport.models.baselines import Intercept
from ccreport.models.censoring_score import with_censoring_score
from ccreport.models.estimation import ModelFit, estimate
from ccreport.models.model_file import ModelFile
from ccreport.models.scoring import Scored, people_for, score_study
from ccreport.models.signature import Signature
from ccreport.outcomes import Observed, Outcome, Surv
from ccreport.result import Findings
from ccreport.risk_model import RiskModel
from ccreport.stats.fit.null import Hypothesis, fitted_here, fixed_risks
from ccreport.stats.fit.within_sets import matched_hypothesis
from ccreport.stats.markers import linear_in_score
from ccreport.stats.sample import Sample
from ccreport.study import Study
from ccreport.validation.measures import Measures
from ccreport.validation.options import Options

MOST_UNASKED_STRATA = 100


@dataclass(frozen=True)
class Comparator:
    """Another model, and both it and the main one on the people to whom both give a risk."""

    name: str
    model: RiskModel
    scored: Scored
    main: Scored
    apparent: bool
    with_rates: ModelFile | None = None


@dataclass(frozen=True)
class Analysis:
    model: RiskModel
    scored: Scored
    options: Options
    comparators: list[Comparator] = field(default_factory=list)
    with_rates: ModelFile | None = None
    """The model as it was given, if these data cannot test its rates by age and `model` is without them."""
    imputed: "Imputed | None" = None
    """Every copy of imputed data. The other fields are then the first copy's."""
    measured: dict[str, Measures] | None = None
    """By group, for a copy whose tests are yet to be pooled."""

    def remember(self, group: str, measures: Measures) -> None:
        if self.measured is not None:
            self.measured[group] = measures

    @property
    def whole(self) -> ModelFile:
        return self.imputed.model.stored if self.imputed else self.with_rates or self.stored

    @property
    def study(self) -> Study:
        return self.scored.study

    @property
    def stored(self) -> ModelFile:
        return self.model.stored

    @property
    def is_firth(self) -> bool:
        return self.stored.development is not None and self.stored.development.firth

    @cached_property
    def sample(self) -> Sample:
        """On a model's own data, censoring is estimated as it was for the fit."""
        at_horizon = self.study.horizon is not None
        terms = [self.scored.before_recalibration] if at_horizon and self.fitted_here else []
        return sample_of(
            self.stored, self.scored, with_censoring_score(self.study, *terms) if terms else None
        )

    @cached_property
    def apparent(self) -> bool:
        """These are the people that the model was fitted to, however it got here."""
        origin, own = self.model.origin, self.stored.own_signature
        if origin is not None and origin.model_fit.study is self.study:
            return True
        return own is not None and own.matches(self._signature)

    @property
    def fitted_here(self) -> bool:
        """It is apparent, and the fit is one that can be repeated here: a Cox model's is not."""
        return self.apparent and self.stored.development is not None

    @cached_property
    def _signature(self) -> Signature:
        return self.scored.signature(self.stored)

    @cached_property
    def recalibrated_here(self) -> bool:
        recalibration = self.stored.recalibration
        return recalibration is not None and recalibration.signature.matches(self._signature)

    @cached_property
    def resembles_own_data(self) -> bool:
        own, log_odds = self.stored.own_signature, self.scored.log_odds
        if own is None or self.apparent or not np.isfinite(log_odds).all():
            return False
        return own.resembles(self._signature, float(log_odds.std()))

    @cached_property
    def is_as_fitted(self) -> bool:
        """It is the maximum-likelihood fit to these people under this design, with nothing changed since."""
        if not self.fitted_here or self.stored.recalibration is not None or self.is_firth:
            return False
        return self.refits_to_itself(rtol=1e-5, atol=1e-6)

    def refits_to_itself(self, rtol: float, atol: float) -> bool:
        """Whether a fit to these people, under this design, gives the model's coefficients back."""
        try:
            refitted = self.model_fit.population.coefficients
        except NotComputable:
            return False
        return bool(np.allclose(refitted, self.stored.coefficients, rtol=rtol, atol=atol))

    @cached_property
    def level_was_declared(self) -> bool:
        """One prevalence set both the model's intercept and this sample's event rate."""
        prevalence, sample = self.stored.prevalence, self.sample
        if prevalence is None or not sample.sampling.knows_population:
            return False
        return bool(np.isclose(sample.weights @ sample.outcome, prevalence, rtol=1e-6, atol=0))

    @cached_property
    def model_fit(self) -> ModelFit:
        """The fit to these people, for an apparent validation."""
        origin = self.model.origin
        if origin is not None and origin.model_fit.study is self.study:
            return origin.model_fit
        try:
            return estimate(self.stored.equation, self.study, self.scored.frame, self.is_firth)
        except InputError as error:
            raise NotComputable(f"The model cannot be fitted again under this design. {error}") from None

    @property
    def tests_refit_level(self) -> bool:
        """The tests of fixed risks refit the intercept, and so judge shape alone."""
        return self.study.sampling.outcome_dependent or not self.sample.absolute or self.recalibrated_here

    def hypothesis(self, subgroup: Sample | None = None, *, free_slope: bool = False) -> Hypothesis:
        """What the fit tests examine. In a subgroup the model is held fixed."""
        study = self.study
        if self.sample.is_score:
            return linear_in_score(self.sample if subgroup is None else subgroup)
        if study.sampling.sets is not None:
            own = self.model_fit.solution if self.fitted_here and subgroup is None else None
            return matched_hypothesis(self.sample if subgroup is None else subgroup, own, free_slope)
        if self.fitted_here and subgroup is None:
            fit, to_score = self.model_fit, ranking_score(self.stored, self.scored)
            return fitted_here(self.sample, fit.score, fit.solution, fit.stand_in_errors, to_score)
        nuisance, equation = None, self.stored.equation
        # On a cohort, fixed risks are tested as they stand: any nuisance term would hide a wrong level.
        if self.tests_refit_level and (stand_ins := self.scored.before_recalibration.stand_ins()):
            nuisance = stand_ins.nuisance_terms(study.outcome)
        if is_within_cohorts(self.stored, study):
            members = equation.cohort_indicators(self.scored.frame)
            cases = study.outcome @ members
            mixed = members[:, (cases > 0) & (cases < members.sum(axis=0))][:, 1:]
            nuisance = mixed if nuisance is None else np.hstack([mixed, nuisance])
        if self.recalibrated_here and self.stored.recalibration is not None:
            free_slope = free_slope or self.stored.recalibration.slope_refitted
            nuisance = np.zeros((len(study.outcome), 0)) if nuisance is None else nuisance
        return fixed_risks(self.sample if subgroup is None else subgroup, nuisance, free_slope=free_slope)


@dataclass(frozen=True)
class Imputed:
    model: RiskModel
    """As it was given. On its own data, each analysis has instead the fit to its copy."""
    copies: Copies
    analyses: list[Analysis]
    findings: list[Findings] = field(default_factory=list)
    """Of each copy, once they are pooled, for the R check."""


@one_thread()
def prepare(
    model: RiskModel,
    new_data: tuple[Table, Outcome, Design] | None,
    options: Options,
    others: Mapping[str, RiskModel],
) -> Analysis:
    """The model on new data or, without any, on its own."""
    model, with_rates = _testable(model, new_data, options)
    if new_data is not None:
        table, response, design = new_data
        variables = [name for each in (model, *others.values()) for name in each.stored.equation.variables]
        named = [*variables, *design.columns, *options.groupings]
        table.expect([*named, response.counts or None, *response.columns])
        scored = score_study(
            model.stored, people_for(model.stored, table, response), design, extrapolate=options.extrapolate
        )
    elif model.origin is not None:
        own = model.origin.model_fit
        own.study.supplied.table.forget_notes(keeping=model.stored.notes)
        scored = Scored(
            own.study, own.frame, own.predictor, own.predictor.log_odds(model.estimated.coefficients), []
        )
    else:
        raise InputError(
            "This model holds no data of its own. Give the data to validate it on, and their design."
        )
    scored.study.require_room_to_validate()
    if options.of_score and not options.thresholds and np.isin(scored.log_odds, (0, 1)).all():
        options = options if options.statistics else replace(options, thresholds=(1.0,))
    return Analysis(
        model,
        scored,
        _with_strata(options, scored.study),
        [_comparator(name, other, model, scored, options) for name, other in others.items()],
        with_rates,
    )


def _testable(
    model: RiskModel, data: tuple[Table, Outcome, Design] | None, options: Options
) -> tuple[RiskModel, ModelFile | None]:
    """A model with rates by age, at the data's horizon. Its own data and matched sets cannot test them."""
    if model.stored.by_age is None:
        return model, None
    plain = model.without_rates()
    if data is None or data[2].conditions_on_sets:
        return plain, model.stored
    table, response, design = data
    at_horizon = model.over(response.horizon) if isinstance(response, Surv) else model
    if plain.stored.own_signature is not None:
        unbound = replace_in_file(plain.stored, horizon=None)

        def is_own_data(outcome: Outcome) -> bool:
            people = people_for(unbound, table, outcome)
            return score_study(unbound, people, design, extrapolate=options.extrapolate).is_own_data(unbound)

        fitted_at = plain.stored.horizon
        if isinstance(response, Surv) and fitted_at not in (None, response.horizon):
            # Who is a case depends on the horizon. Data that cannot reach the fit's are not its own.
            try:
                is_own = is_own_data(replace(response, horizon=fitted_at))
            except InputError:
                is_own = False
            if is_own:
                raise InputError(
                    f"The model {plain.stored.equation.name!r} was fitted to these people, so they cannot"
                    f" test its risks by age. Give its own horizon of {fitted_at:g} for an apparent"
                    " validation without the rates, or validate it on other people."
                )
        elif is_own_data(response):
            return plain, model.stored
    return at_horizon, None


def _with_strata(options: Options, study: Study) -> Options:
    """Sampling strata are always subgroups: a model can be right on average and wrong in every one."""
    strata = len(cells.counts) if (cells := study.sampling.by_outcome) else 1
    is_shown = 1 < strata <= min(MOST_UNASKED_STRATA, len(study.outcome) // 10)
    if options.statistics is not None or not is_shown:
        return options
    return replace(options, by=[*options.by, *study.design.columns])


def sample_of(model: ModelFile, scored: Scored, observed: Observed | None = None) -> Sample:
    """The one path from a study and a model's scores to what every statistic takes.

    `observed` stands in for the study's own outcomes, to weigh them otherwise.
    """
    study, column = scored.study, model.equation.risk_column
    observed = observed or study.observed
    if model.equation.score_column is not None:
        matrix = scored.predictor.matrix
        return Sample.of_scores(observed, matrix[:, 1], matrix[:, 2:], study.sampling)
    if column is not None and isinstance(model.baseline, Intercept) and model.coefficients == [0.0]:
        return Sample.of_risks(observed, scored.frame[column].to_numpy(), study.sampling)
    score = ranking_score(model, scored)(scored.log_odds)
    sample = Sample.of_log_odds(observed, score, study.sampling, model.baseline.gives_risk)
    if not is_within_cohorts(model, study):
        return sample
    cohorts = model.equation.cohort_indicators(scored.frame).argmax(axis=1)
    return replace(sample, absolute=False, cohorts=cohorts[sample.order])


def is_within_cohorts(model: ModelFile, study: Study) -> bool:
    """Nothing corrects each cohort for its own share of cases, so they cannot be ranked together."""
    return (
        model.equation.cohorts is not None
        and study.sampling.sets is None
        and not (model.baseline.gives_risk and study.sampling.knows_population)
    )


def ranking_score(model: ModelFile, scored: Scored) -> Callable[[Floats], Floats]:
    """From log-odds to what people are ranked by: the same or, within cohorts, less their controls' mean."""
    if not is_within_cohorts(model, scored.study):
        return np.asarray
    cohort = model.equation.cohort_indicators(scored.frame).argmax(axis=1)
    controls = 1 - scored.study.outcome
    reference = np.where(np.bincount(cohort, controls)[cohort] > 0, controls, 1.0)
    sizes = np.maximum(np.bincount(cohort, reference), 1)
    return lambda log_odds: log_odds - (np.bincount(cohort, reference * log_odds) / sizes)[cohort]


def _comparator(name: str, other: RiskModel, model: RiskModel, main: Scored, options: Options) -> Comparator:
    supplied, design = main.study.supplied, main.study.design
    other, with_rates = _testable(other, (supplied.table, supplied.response, design), options)
    scored = score_study(other.stored, supplied, design, extrapolate=options.extrapolate)
    apparent, both = scored.is_own_data(other.stored), scored.study.keep & main.study.keep
    if not np.array_equal(scored.study.keep, main.study.keep):
        scored, main = (
            score_study(each.stored, supplied, design, extrapolate=options.extrapolate, among=both)
            for each in (other, model)
        )
    return Comparator(name, other, scored, main, apparent, with_rates)
