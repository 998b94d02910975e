"""What R is given: raw columns, the formula, the declared design and the options. Nothing computed."""

from array import array
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ccreport.data.rows import levels_of, positions_among_values
from ccreport.formula import quote, to_r
from ccreport.formula.definition import reread
from ccreport.genetics.genotypes import code_genotypes
from ccreport.models.by_age.rate_tables import OLDEST
from ccreport.models.by_age.risks import interacts_with_age
from ccreport.models.equation import Equation
from ccreport.models.model_file import ModelFile
from ccreport.outcomes import FollowUp
from ccreport.result import EVERYONE, Row
from ccreport.stats import catalogue
from ccreport.study import Study
from ccreport.validation import Analysis
from ccreport.validation.analysis import is_within_cohorts

Message = dict[str, Any]
Key = tuple[str, str | None, str, float | None]
"""Group, comparator, statistic and threshold."""


@dataclass(frozen=True)
class Scope:
    """How much of the model R can derive for itself."""

    development: Study | None
    """The people to fit it to; None if R must take its coefficients as given."""
    later_prevalence: float | None = None
    """What it was calibrated to afterwards, on those people."""
    intercept_is_given: bool = True
    on_boundary: bool = False

    @classmethod
    def of(cls, analysis: Analysis) -> "Scope":
        model, stored = analysis.model, analysis.stored
        if stored.development is None or stored.recalibration is not None or stored.by_age is not None:
            return cls(None)
        if stored.development.std_errors is None:
            return cls(None, on_boundary=True)
        if model.origin is None:
            return cls(analysis.study, intercept_is_given=False) if _is_own_design(analysis) else cls(None)
        fit = model.origin.model_fit
        if model.estimated is fit.population:
            return cls(fit.study, intercept_is_given=False)
        if model.origin.calibrated_on_sample:
            return cls(fit.study, stored.prevalence, intercept_is_given=False)
        return cls(fit.study)

    def covers(self, analysis: Analysis, row: Row) -> bool:
        if row.statistic == "population_intercept":
            return not self.intercept_is_given
        needs_the_fit = analysis.fitted_here and row.statistic in catalogue.TESTS and row.group == EVERYONE
        return not (needs_the_fit and self.on_boundary)


def _is_own_design(analysis: Analysis) -> bool:
    """A saved model does not record its design. This one is its own if a refit gives the model back."""
    stored = analysis.stored
    if not analysis.apparent or not analysis.refits_to_itself(rtol=1e-9, atol=1e-12):
        return False
    # Designs that give the same coefficients differ in what they know, or in the intercept's variance.
    sampling, root = analysis.study.sampling, analysis.model_fit.population.root
    if root is None or stored.covariance is None or stored.baseline.gives_risk != sampling.knows_population:
        return False
    return bool(np.allclose(np.square(root).sum(axis=1), np.diag(stored.covariance), rtol=1e-8, atol=0))


def arguments_for(analysis: Analysis, scope: Scope) -> Message:
    """All that `recompute` takes, but for the list of statistics."""
    study, stored, origin = analysis.study, analysis.stored, analysis.model.origin
    model = _model(stored, study, as_fitted=origin is not None and origin.model_fit.study is study)
    model |= {
        "is_development": scope.development is study,
        "later_prevalence": scope.later_prevalence,
        "intercept_is_given": scope.intercept_is_given,
    }
    if scope.development is not None:
        model["saved"] = {"coefficients": stored.coefficients[0]} if scope.intercept_is_given else None
    if scope.development is not None and scope.development is not study:
        columns = _columns(stored.equation, scope.development, as_fitted=True)
        model["development"] = _study(scope.development) | {"columns": columns}
    centres = analysis.options.centres
    return {
        "study": _study(study),
        "model": model,
        "comparators": [_model(other.model.stored, study, as_fitted=False) for other in analysis.comparators],
        "subgroups": [_doubles(_levels(study, name)[0] + 1) for name in analysis.options.groupings],
        "options": {
            "apparent": analysis.fitted_here,
            "centres": None if centres is None else analysis.options.groupings.index(centres) + 1,
            "refitted_here": refitted_here(analysis),
            "grid": asdict(analysis.options.tests.grid),
            "thresholds": list(analysis.options.thresholds),
            "asymptotic": analysis.options.p_values == "asymptotic",
            "simulate": analysis.options.p_values == "simulated",
        },
    }


def refitted_here(analysis: Analysis) -> str:
    """What a recalibration fitted to these very people."""
    if not analysis.recalibrated_here or analysis.stored.recalibration is None:
        return "nothing"
    return "slope" if analysis.stored.recalibration.slope_refitted else "intercept"


def requests_for(analysis: Analysis, keys: Iterable[Key]) -> list[dict[Key, Message]]:
    """How R is asked for each statistic, a group of people at a time. It is told none of their values."""
    places = _subgroup_places(analysis)
    comparators = {other.name: number for number, other in enumerate(analysis.comparators, start=1)}
    groups: dict[tuple[str, str | None], dict[Key, Message]] = {}
    for key in keys:
        group, model, statistic, threshold = key
        groups.setdefault((group, model), {})[key] = {
            "key": statistic,
            "threshold": threshold,
            "is_test": statistic in catalogue.TESTS,
            "comparator": None if model is None else comparators[model],
            **places.get(group, {}),
        }
    return list(groups.values())


def key_of(row: Row) -> Key:
    return row.group, row.model, row.statistic, row.threshold


def _subgroup_places(analysis: Analysis) -> dict[str, Message]:
    """For each subgroup's name in the result, its column and level as R numbers them."""
    return {
        f"{name}={label}": {"column": column, "level": level}
        for column, name in enumerate(analysis.options.groupings, start=1)
        for level, label in enumerate(["(missing)", *_levels(analysis.study, name)[1]])
    }


def _doubles(values: ArrayLike) -> "array[float]":
    return array("d", np.asarray(values, dtype=np.float64).tobytes())


def _codes(codes: ArrayLike) -> "array[float]":
    """Counted from 1, with NaN where missing."""
    return _doubles(np.where(np.less(codes, 0), np.nan, np.add(codes, 1)))


def _levels(study: Study, name: str) -> tuple[np.ndarray, list[str]]:
    return levels_of(study.supplied.people(study.supplied.table.select([name]))[name])


def _study(study: Study) -> Message:
    design, supplied = study.design, study.supplied
    frame = supplied.people(supplied.table.select(design.columns))
    strata = [levels_of(frame[name]) for name in design.strata_columns]
    declared: Message = {"kind": design.kind, "strata": [_codes(codes) for codes, _ in strata]}
    if design.cluster_column is not None:
        codes, _ = positions_among_values(frame[design.cluster_column])
        declared |= {"kind": f"clustered_{design.kind}", "clusters": _codes(codes)}
    for name, values in design.declared(frame, strata[0][1] if strata else [""]).items():
        declared[name] = values if isinstance(values, bool) else _doubles(values)
    message: Message = {"outcome": type(supplied.response).__name__, "design": declared}
    if isinstance(seen := supplied.observed, FollowUp):
        return message | {"follow_up": _follow_up(seen)}
    return message | {"y": _doubles(supplied.outcome)}


def _follow_up(seen: FollowUp) -> Message:
    """R works out for itself who had the event by the horizon."""
    columns = {"entry": seen.entry, "exit": seen.exit, "status": seen.status}
    return {
        **{name: _doubles(values) for name, values in columns.items() if values is not None},
        **({} if seen.levels is None else {"levels": _codes(seen.levels)}),
        "horizon": seen.horizon,
        "pooled": seen.pooled,
    }


def _safe_names(equation: Equation) -> dict[str, str]:
    """No name that the user chose becomes a name in R."""
    names = {name: f"v{number}" for number, name in enumerate(equation.variables, start=1)}
    return names if equation.cohorts is None else names | {equation.cohorts.column: "cohort"}


def _model(stored: ModelFile, study: Study, as_fitted: bool) -> Message:
    equation, names = stored.equation, _safe_names(stored.equation)
    encoding, cohorts = equation.encoding, equation.cohorts
    return {
        "right_side": None if encoding is None else to_r(encoding.parsed, names),
        "columns": _columns(equation, study, as_fitted),
        "left_out": [] if cohorts is None else cohorts.left_out,
        "family": equation.family,
        "is_score": equation.score_column is not None,
        "firth": stored.development is not None and stored.development.firth,
        "variants": [names[name] for name in equation.frequencies],
        "heterogeneous": cohorts is not None and cohorts.heterogeneous,
        "absolute": stored.baseline.gives_risk and not is_within_cohorts(stored, study),
        "baseline": type(stored.baseline).__name__,
        "saved": {
            "coefficients": _doubles(stored.coefficients),
            "frequencies": {names[name]: value for name, value in equation.frequencies.items()},
            "cox": stored.cox and {"survival": stored.cox.baseline_survival, "mean": stored.cox.mean_score},
            "cohorts": [] if cohorts is None else cohorts.levels,
            "parameters": _saved_parameters(equation),
        },
        "rates": _rates(stored),
    }


def _rates(stored: ModelFile) -> Message | None:
    rates, ages, names = stored.by_age, stored.equation.ages, _safe_names(stored.equation)
    if rates is None or ages is None:
        return None
    ranges = stored.equation.encoding.ranges if stored.equation.encoding else {}
    return {
        "age": names[ages.column],
        "by": ages.rates_by and names[ages.rates_by],
        "typical": ages.typical,
        "interacts": interacts_with_age(stored.equation, ages.column),
        "fitted_ages": _doubles(ranges.get(ages.column, (0, OLDEST))),
        "years": stored.horizon,
        "centre": rates.centre,
        "components": len(stored.coefficients) - len(stored.terms),
        "levels": ages.levels,
        "schedules": [
            {
                "first": each.first_age,
                "hazards": _doubles(each.hazards),
                "deaths": _doubles(each.yearly(each.mortality)),
            }
            for each in rates.schedules
        ],
    }


def _saved_parameters(equation: Equation) -> list[Message]:
    """The knots, centres and levels in a model file, each with its expression as R source."""
    encoding, names = equation.encoding, _safe_names(equation)
    if encoding is None:
        return []
    entries = []
    for label in {**encoding.parameters, **encoding.levels}:
        source = to_r(reread(f"~ {quote(label) if label in names else label}"), names).removeprefix("1 + ")
        parameters = {name: _doubles(values) for name, values in encoding.parameters.get(label, {}).items()}
        entries.append({"source": source, "levels": encoding.levels.get(label), **parameters})
    return entries


def _columns(equation: Equation, study: Study, as_fitted: bool) -> Message:
    """The model's variables for everyone supplied, missing values included."""
    table = study.supplied.table
    if as_fitted:
        frame = table.select([name for name in equation.variables if name not in equation.genotypes])
        frame = code_genotypes(table, equation.genotypes).beside(frame)
    else:
        frame = equation.read(table).frame
    frame = study.supplied.people(frame)
    known = {} if equation.encoding is None else dict(equation.encoding.levels)
    if equation.cohorts is not None:
        known[equation.cohorts.column] = equation.cohorts.levels
    if equation.ages is not None and equation.ages.rates_by not in (None, *equation.own_variables):
        known[str(equation.ages.rates_by)] = equation.ages.levels
    logicals = () if equation.encoding is None else equation.encoding.logicals
    columns = {}
    for name, safe in _safe_names(equation).items():
        column = frame[name]
        if name in known or name in logicals:
            codes, labels = levels_of(column)
            columns[safe] = {
                "kind": "logical" if name in logicals else "category",
                "values": _codes(codes),
                "labels": labels,
                "known": known.get(name, ()),
                "is_text": column.dtype.name == "category",
            }
        else:
            columns[safe] = {
                "kind": "number",
                "values": _doubles(column.to_numpy(np.float64, na_value=np.nan)),
            }
    return columns
