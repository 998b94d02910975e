"""A risk model, as users hold it."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ccreport.data import Data, Table
from ccreport.data.counts import Counts
from ccreport.data.missing import Missing
from ccreport.design import Cohort, Design, Interval, require_design
from ccreport.errors import InputError, require_flags, require_name
from ccreport.files import PathLike, json_bytes, refuse_other_kind, refuse_overwrite, write_files
from ccreport.genetics.pgs import is_pgs_scoring_file
from ccreport.genetics.score_model import of_scoring_file, with_means_of, with_min_matched
from ccreport.inference.intervals import Estimate
from ccreport.models import published, scoring, updating
from ccreport.models.by_age import calibration as by_age
from ccreport.models.coefficients import coefficient_rows, describe_model
from ccreport.models.contrasts import Profile, Standardiser
from ccreport.models.estimation import ModelFit
from ccreport.models.families import Family
from ccreport.models.fitting import Origin, fit_model
from ccreport.models.imputed import ImputedFits, fit_imputed
from ccreport.models.intercept import Population
from ccreport.models.model_file import ModelFile, read_model_file
from ccreport.models.population import People, reference_people, reweighted
from ccreport.models.specification import Specification
from ccreport.models.statsmodels_fit import of_statsmodels
from ccreport.models.traits import with_population
from ccreport.models.uncertainty import UncertainCoefficients
from ccreport.outcomes import CaseValue, CensoredValue
from ccreport.r.embedded import is_r_object, refuse_converted
from ccreport.r.objects.live import model_of, read
from ccreport.r.objects.portable import portable
from ccreport.request import CODING, RATES, Censoring, among


class RiskModel:
    """Population risks from predictors. Make one with `fit`, `load_model`, a `from_` method, or an R fit.

    A model never changes: `calibrate` and `recalibrate` return a new one. It knows the scale of its own
    intercept, so it cannot be corrected twice.

    `RiskModel(fit, design=design)` takes a `glm` or an `lrm` that is live in rpy2, and how its sample was
    drawn. `counts` names the fit's prior weights, if they count people. `case_value` confirms which
    level of its outcome is the case, where that is not evident. `not_missing` and `all_rows` are as in
    `read`. A `coxph` or a `cph` also needs the `horizon` of its risks.
    """

    imputed: ImputedFits | None = None
    """The fits that it was pooled from, until it is saved or changed."""

    def __init__(
        self,
        stored: ModelFile | Any,
        origin: Origin | None = None,
        estimated: UncertainCoefficients | None = None,
        paths: Sequence[Path] = (),
        *,
        design: Design | None = None,
        counts: Counts = None,
        case_value: CaseValue = None,
        not_missing: Missing = (),
        all_rows: bool = False,
        horizon: float | None = None,
    ) -> None:
        refuse_converted(stored)
        require_flags(all_rows=all_rows)
        if is_r_object(stored):
            stored, origin = model_of(
                stored, require_design(design), counts or None, case_value, (), not_missing, all_rows, horizon
            )
        elif (design, counts, case_value, not_missing, all_rows, horizon) != (
            None,
            None,
            None,
            (),
            False,
            None,
        ):
            raise InputError("RiskModel(fit, design=...) is for a fit that is live in rpy2.")
        elif not isinstance(stored, ModelFile):
            raise InputError("Make a RiskModel with fit, load_model, or one of its from_ methods.")
        self.stored: ModelFile = stored
        self.origin, self.paths = origin, tuple(paths)
        self.estimated = estimated or (
            origin.model_fit.population
            if origin
            else UncertainCoefficients.of_root(np.array(stored.coefficients), stored.root)
        )

    @classmethod
    def from_coefficients(
        cls,
        coefficients: "Mapping[str, float] | pd.Series[float]",
        *,
        levels: Mapping[str, Sequence[str]] | None = None,
        covariance: ArrayLike | None = None,
        family: Family = "multiplicative",
        design: Design | None = None,
        case_share: float | None = None,
        exponentiated: bool | None = None,
        baseline_survival: float | None = None,
        mean_score: float | None = None,
        horizon: float | None = None,
    ) -> Self:
        """A published model, from coefficients named as R names them.

        Parameters
        ----------
        levels
            The levels of each categorical variable, the reference first.
        covariance
            Of the coefficients, in their order. Without it, risks have no intervals.
        design
            Only if the intercept is that of a case-control sample, not yet corrected: how it was drawn.
        case_share
            With a prevalence in `design`: the share of cases in that sample.
        exponentiated
            Whether the values are odds ratios, with the baseline odds as the intercept. It must be given
            where they look so. `covariance` is always that of the logarithms.
        baseline_survival, mean_score, horizon
            For a Cox model, which has no intercept: its risk by the horizon is
            1 - baseline_survival ** exp(x'b - mean_score). Give all three.

        Examples
        --------
        >>> model = RiskModel.from_coefficients({"(Intercept)": 7.29, "age": -0.24})
        >>> model.predict({"age": [24, 16]})["risk"].round(2).tolist()
        [0.82, 0.97]
        """
        cox = baseline_survival, mean_score, horizon
        if any(given is not None for given in cox):
            if family != "multiplicative" or any(
                given is not None for given in (covariance, design, case_share)
            ):
                raise InputError(
                    "A Cox model takes no family, design or case share. Nor does it take a covariance, which"
                    " would leave out the baseline's uncertainty. Leave them out."
                )
            return cls(published.of_cox_publication(coefficients, levels or {}, exponentiated, *cox))
        stored = published.of_publication(coefficients, levels or {}, covariance, family, exponentiated)
        return cls(_corrected(stored, design, case_share))

    @classmethod
    def from_risks(
        cls, column: str, *, design: Design | None = None, case_share: float | None = None
    ) -> Self:
        """Any classifier, through the column that holds its risks. The options are `from_coefficients`'."""
        return cls(_corrected(published.of_risk_column(column), design, case_share))

    @classmethod
    def from_statsmodels(cls, result: Any, *, design: Design, data: Data | None = None) -> Self:
        """A fitted `Logit` or binomial `GLM`, and how its sample was drawn.

        Its terms are checked on the frame that its formula read, or else on `data`. A matrix from
        `dmatrices` keeps no frame, and so needs `data` if it has a term such as `np.log(bmi)`.
        `data` can also carry what `read` declares of that frame.
        """
        return cls(of_statsmodels(result, design, data))

    @classmethod
    def fitted(cls, specification: Specification, table: Table, imputations: str | None = None) -> Self:
        """What `fit` calls."""
        if imputations is None:
            return cls(*fit_model(specification, table))
        stored, imputed = fit_imputed(specification, table, imputations)
        model = cls(stored)
        model.imputed = imputed
        return model

    def portable(self, purpose: str) -> Self:
        """This model, in a form that needs no R. `purpose` opens the refusal if it has none."""
        return type(self)(*portable(self.stored, self.origin, purpose), self.estimated, self.paths)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which holds no individual's row."""
        model, file = self.portable("Saving a model"), Path(path).expanduser()
        if file.suffix.lower() != ".json":
            raise InputError(f"A model is saved as JSON. End its name with .json, not {file.name!r}.")
        origin = self.imputed.fits[0][1] if self.imputed else self.origin
        refuse_overwrite([file], () if origin is None else origin.model_fit.study.supplied.table.paths)
        refuse_other_kind(file, "a model", "equation")
        write_files({file: json_bytes(with_population(model.stored, model.origin))})

    @property
    def coefficients(self) -> pd.DataFrame:
        """By term: the fit to the sample, with odds ratios and their 95% intervals."""
        return pd.DataFrame(coefficient_rows(self.stored)).set_index("term").astype(np.float64)

    @property
    def population_intercept(self) -> float | None:
        """None if the model gives no absolute risk, or has no intercept."""
        return self.stored.baseline.intercept

    @property
    def horizon(self) -> float | None:
        """The time within which its risks are meant, if it knows one."""
        return self.stored.horizon

    @property
    def notes(self) -> list[str]:
        return [*self.stored.notes, *(self.stored.by_age.notes if self.stored.by_age else [])]

    def __repr__(self) -> str:
        return describe_model(self.stored)

    def predict(
        self,
        people: Data,
        *,
        years: float | None = None,
        to_age: float | None = None,
        extrapolate: bool = False,
        offset: bool = True,
    ) -> pd.DataFrame:
        """Each row's population risk with its 95% interval, in order and with a frame's own index.

        `outside_range` flags values beyond those that the model was fitted to, and `note` says which, or
        why a risk is missing. `extrapolate` lets a B-spline go past its boundary, and `offset=False`
        leaves out the formula's offset.

        After a calibration to rates by age, a risk runs from the person's own age for `years`, or until the
        birthday `to_age`.
        """
        stored, span = by_age.over(self.stored, years, to_age), {} if to_age is None else {"to_age": to_age}
        risks = scoring.predict(stored, read(people), extrapolate=extrapolate, offset=offset, **span)
        if isinstance(people, pd.DataFrame):
            risks.index = people.index
        return risks

    def calibrate(
        self,
        *,
        prevalence: float | None = None,
        prevalence_interval: Interval | None = None,
        incidence: Data | None = None,
        mortality: Data | None = None,
        per: float | None = None,
        age: str | None = None,
        years: float | None = None,
        rates_by: str | None = None,
        population: Data | None = None,
        weights: str | None = None,
        counts: Counts = None,
    ) -> Self:
        """A new model, with the population's `prevalence` as its mean risk, or its `incidence` by age.

        `population` has people who represent it, `weights` names their column of weights, and `counts` is
        as in `validate`. Without them the model's own sample is used, with its cases and controls reweighted
        to the prevalence or, for `incidence`, with its cases alone.

        Parameters
        ----------
        incidence, mortality
            Tables with the columns `age` (single years, or bands such as 50-54 and 85+) and `rate`.
            Mortality is from other causes.
        per
            The person-years that each rate is for, such as 100_000.
        age
            The column that will hold each person's age in years. Among the cases, it is the age at diagnosis.
        years
            What a risk covers, unless `predict` or `validate` says otherwise.
        rates_by
            A column, of the tables and of the people, by which the rates differ, such as sex.
        """
        if population is not None:
            self = self._with_means_of(population := read(population))
        rates = among(locals(), RATES)
        if any(given is not None for given in rates.values()):
            if (prevalence, prevalence_interval) != (None, None):
                raise InputError("Calibrate to a prevalence or to rates by age, not to both.")
            return self._with_rates(population, weights, counts, **rates)
        if prevalence is None:
            raise InputError("Give the `prevalence` to calibrate to, or the `incidence` by age.")
        self._refuse_by_age("calibrated to a prevalence")
        people = self._people(population, weights, counts, needs_level=False)
        if people is None and self.origin is not None:
            raise InputError(
                "Matched controls do not represent the population. Give `population`: people who do."
            )
        if people is None:
            raise InputError(
                "A saved or pooled model holds nobody's data. Give `population`: people who represent it."
            )
        own = self.origin.model_fit.study.outcome if population is None and self.origin else None
        stored, estimated = updating.calibrate(
            self.stored, self.estimated, people, own, prevalence, prevalence_interval
        )
        origin = self.origin and dataclasses.replace(self.origin, calibrated_on_sample=population is None)
        return type(self)(stored, origin, estimated, self.paths)

    def _with_rates(
        self,
        population: Data | None,
        weights: str | None,
        counts: Counts,
        incidence: Data | None,
        mortality: Data | None,
        **settings: Any,
    ) -> Self:
        if incidence is None:
            raise InputError("Give `incidence` (--incidence): a table with the columns 'age' and 'rate'.")
        model = self.without_rates().portable("Risk by age")
        _require_population_for(population, weights, counts)
        source: by_age.Population | ModelFit
        tables = [read(incidence), *([] if mortality is None else [read(mortality)])]
        if population is not None:
            source = by_age.Population(read(population), weights, counts)
        elif model.origin is not None:
            source = model.origin.model_fit
        else:
            raise InputError(
                "This model holds no cases of its own. Give `population`: people who represent it. Or"
                " calibrate the model as it is fitted (ccreport fit --incidence)."
            )
        origin = self.imputed.fits[0][1] if self.imputed else model.origin
        stored, estimated = by_age.calibrate(
            model.stored,
            model.estimated,
            source,
            *tables,
            fit=origin.model_fit if origin else None,
            **settings,
        )
        paths = [*self.paths, *(path for table in tables for path in table.paths)]
        if isinstance(source, by_age.Population):
            paths += source.table.paths
        return type(self)(stored, model.origin, estimated, paths)

    def without_rates(self) -> Self:
        """This model as it was before any calibration to rates by age."""
        if self.stored.by_age is None:
            return self
        estimated = self.estimated.first(len(self.stored.terms))
        if self.origin and np.array_equal(
            estimated.coefficients, self.origin.model_fit.population.coefficients
        ):
            estimated = self.origin.model_fit.population
        return type(self)(by_age.without_rates(self.stored), self.origin, estimated, self.paths)

    def over(self, years: float | None) -> Self:
        """This model with rates by age, for risks over so many years."""
        return type(self)(by_age.over(self.stored, years), self.origin, self.estimated, self.paths)

    def _refuse_by_age(self, done: str) -> None:
        if self.stored.by_age is not None:
            raise InputError(
                f"A model with rates by age cannot be {done}: the rates set its level. Calibrate it to the"
                " new population's rates, or start from the model without them."
            )

    def recalibrate(
        self,
        data: Data,
        *,
        design: Design,
        slope: bool = False,
        outcome: str | None = None,
        case_value: CaseValue = None,
        counts: Counts = None,
        horizon: float | None = None,
        censoring: Censoring | None = None,
        censoring_by: str | None = None,
        censored_value: CensoredValue = None,
    ) -> Self:
        """A new model, with the intercept, and if `slope` the calibration slope, refitted to these data.

        The other arguments are those of `validate`. The new model remembers a `horizon`.
        """
        require_flags(slope=slope)
        self._refuse_by_age("recalibrated")
        self = self._with_means_of(table := read(data))
        response = scoring.response_for(self.stored, table, outcome, **among(locals(), CODING))
        scored = scoring.score_study(
            self.stored, scoring.people_for(self.stored, table, response), require_design(design)
        )
        stored, estimated = updating.recalibrate(self.stored, self.estimated, scored, slope)
        return type(self)(with_population(stored, self.origin), None, estimated, self.paths)

    def contrast(
        self,
        first: Profile,
        second: Profile,
        *,
        population: Data | None = None,
        weights: str | None = None,
        counts: Counts = None,
    ) -> pd.DataFrame:
        """The risks of two profiles, their ratio and their difference, with 95% intervals.

        Variables that the profiles leave out are averaged over `population`, or else over the model's own
        sample, weighted to the population. `attrs["notes"]` holds any warning about `population`.
        """
        if population is not None and set(first) >= set(self.stored.equation.variables):
            raise InputError(
                "These profiles set every variable, so nothing is averaged. Leave the population out."
            )
        standardiser = self._standardiser(population, weights, counts)
        found = _frame(standardiser.contrast(first, second), "quantity", standardiser.people)
        beyond = [standardiser.extrapolates(profile) for profile in (first, second)]
        return found.assign(outside_range=[*beyond, any(beyond), any(beyond)])

    def risk_curve(
        self,
        variable: str,
        values: Sequence[float] | None = None,
        *,
        at: Profile | None = None,
        population: Data | None = None,
        weights: str | None = None,
        counts: Counts = None,
    ) -> pd.DataFrame:
        """Risk against one predictor with a pointwise band, at a profile, averaged as `contrast` averages."""
        standardiser = self._standardiser(population, weights, counts)
        found = _frame(standardiser.curve(variable, values, at or {}), variable, standardiser.people)
        beyond = [standardiser.extrapolates({**(at or {}), variable: value}) for value in found.index]
        return found.drop(columns="p_value").rename(columns={"estimate": "risk"}).assign(outside_range=beyond)

    def own_people(self) -> People | None:
        """Its own sample, weighted to the population, if it holds one that can stand for that."""
        return self._people(None, None, None)

    def _with_means_of(self, table: Table) -> Self:
        return type(self)(with_means_of(self.stored, table), self.origin, self.estimated, self.paths)

    def _standardiser(self, population: Data | None, weights: str | None, counts: Counts) -> Standardiser:
        model = self.portable("A contrast or a risk curve")
        return Standardiser(model.stored, model.estimated, model._people(population, weights, counts))

    def _people(
        self, population: Data | None, weights: str | None, counts: Counts, needs_level: bool = True
    ) -> People | None:
        _require_population_for(population, weights, counts)
        if population is not None:
            return reference_people(self.stored, read(population), weights, counts)
        if self.stored.by_age is not None:
            return None  # The ages in its own sample are those at diagnosis.
        if self.origin is None or self.origin.model_fit.study.sampling.sets is not None:
            return None
        study, prevalence = self.origin.model_fit.study, self.stored.prevalence
        sampling = self.origin.model_fit.sampling
        own = Population(sampling.weights, sampling, fitted_here=True)
        if needs_level and prevalence is not None:
            own = reweighted(own, study.outcome, prevalence)
        return People(self.origin.model_fit.frame, own)


def load_model(path: PathLike, *, min_matched: float | None = None) -> RiskModel:
    """A model file, or a scoring file. `min_matched` is as in `score`, for a model made from the latter."""
    file = Path(path).expanduser()
    stored = of_scoring_file(file) if is_pgs_scoring_file(file) else read_model_file(file)
    return RiskModel(stored if min_matched is None else with_min_matched(stored, min_matched), paths=[file])


def _require_population_for(population: Data | None, weights: str | None, counts: Counts) -> None:
    require_name(weights, "weights")
    if population is None and (weights is not None or counts is not None):
        raise InputError("`weights` and `counts` describe `population`. Give that too.")


def _corrected(stored: ModelFile, design: Design | None, case_share: float | None) -> ModelFile:
    if case_share is not None and getattr(design, "kind", None) != "prevalence":
        raise InputError("`case_share` goes only with design=CaseControl(prevalence=...). Leave it out.")
    return published.on_population_scale(stored, Cohort() if design is None else design, case_share)


def _frame(estimates: Mapping[Any, Estimate], name: str, people: People | None) -> pd.DataFrame:
    columns = ("estimate", "lower", "upper", "p_value")
    rows = [[getattr(estimate, column) for column in columns] for estimate in estimates.values()]
    frame = pd.DataFrame(rows, index=pd.Index(list(estimates), name=name), columns=columns, dtype=np.float64)
    frame.attrs["notes"] = [] if people is None else list(people.notes)
    return frame
