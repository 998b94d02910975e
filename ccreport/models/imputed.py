"""One equation fitted to each imputed copy of the data, and the fits pooled by Rubin's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace as replace_in_file

from ccreport.arrays import one_thread
from ccreport.data import Table
from ccreport.data.imputations import Copies, copies_of, in_imputation
from ccreport.errors import InputError
from ccreport.inference.intervals import fewest
from ccreport.inference.pooling import Pooled, missing_information, rubin
from ccreport.models.equation import Equation
from ccreport.models.fitting import Origin, enrolled, fit_enrolled
from ccreport.models.model_file import ModelFile, Pooling
from ccreport.models.signature import signature
from ccreport.models.specification import Specification
from ccreport.models.uncertainty import UncertainCoefficients
from ccreport.notes import of_every_copy
from ccreport.study import Study


@dataclass(frozen=True)
class ImputedFits:
    """What a pooled model was made of. It stays in memory and is never saved."""

    copies: Copies
    fits: list[tuple[ModelFile, Origin]]


@one_thread()
def fit_imputed(specification: Specification, table: Table, column: str) -> tuple[ModelFile, ImputedFits]:
    if specification.family == "additive":
        raise InputError(
            "The additive family cannot be pooled over imputations: Rubin's rules need Wald's standard"
            " errors, which mislead there. Choose another family."
        )
    if specification.genotypes:
        raise InputError("`genotypes` averages over missing calls itself. With imputations, leave it out.")
    copies, parts = copies_of(table, column), {}
    for number, copy in copies.tables.items():
        with in_imputation(number):
            parts[number] = enrolled(specification, copy)
    require_same_people({number: part[1] for number, part in parts.items()})
    equations = [part[0] for part in parts.values()]
    equation = equations[0]
    if any((each.terms, each.cohorts) != (equation.terms, equation.cohorts) for each in equations):
        raise InputError(
            "The imputations differ in the model's terms, as when a level is in only some of them. Merge rare"
            " levels, and give cut() its breaks."
        )
    equation = _for_all(equations)
    fits = []
    for number, part in parts.items():
        with in_imputation(number):
            fits.append(fit_enrolled(specification, equation, *part[1:]))
    return _pooled(fits, column), ImputedFits(copies, fits)


def require_same_people(studies: Mapping[int, Study]) -> None:
    (first, reference), *others = studies.items()
    for number, study in others:
        pair = f"Imputations {first} and {number}"
        if not np.array_equal(study.supplied.outcome, reference.supplied.outcome, equal_nan=True):
            raise InputError(
                f"{pair} differ in their outcomes. Put the people in the same order in each. If the outcome"
                " was imputed, set it back to missing: imputed outcomes say nothing about a model."
            )
        if not np.array_equal(study.keep, reference.keep):
            raise InputError(
                f"{pair} differ in who can be analysed. Impute each variable in every copy, or in none."
            )
        columns = [*study.design.columns, *study.supplied.response.columns]
        ours, theirs = (each.supplied.table.select(columns) for each in (study, reference))
        if changed := [name for name in ours if not ours[name].equals(theirs[name])]:
            raise InputError(
                f"{pair} differ in {changed[0]!r}. The design and the follow-up must be the same in every"
                " copy, with the people in the same order."
            )


def _for_all(equations: Sequence[Equation]) -> Equation:
    """With the first copy's knots and centres, so that a coefficient means one thing."""
    encodings = [each.encoding for each in equations if each.encoding]
    ends = {name: [end for each in encodings for end in each.ranges[name]] for name in encodings[0].ranges}
    ranges = {name: (min(each), max(each)) for name, each in ends.items()}
    return replace_in_file(equations[0], encoding=replace_in_file(encodings[0], ranges=ranges))


def _pooled(fits: Sequence[tuple[ModelFile, Origin]], column: str) -> ModelFile:
    first, fit = fits[0][0], fits[0][1].model_fit
    models = [model for model, _ in fits]
    samples = [model.development for model in models if model.development]
    own, count = samples[0], len(models)
    complete_df = own.df if own.df is not None else len(fit.study.outcome) - len(first.terms)

    def by_term(values: object, variances: object) -> list[Pooled]:
        pairs = zip(np.array(values).T, np.array(variances).T, strict=True)
        return [rubin(*pair, complete_df) for pair in pairs]

    terms = by_term(
        [each.estimates for each in samples], np.square([each.std_errors or [] for each in samples])
    )
    values = np.array([model.coefficients for model in models])
    roots = [np.array(model.covariance_root) for model in models]
    population = by_term(values, [np.square(root).sum(axis=1) for root in roots])
    mean = values.mean(axis=0)
    between = (values - mean).T * np.sqrt((1 + 1 / count) / (count - 1))
    root = UncertainCoefficients.of_root(mean, np.hstack([np.hstack(roots) / np.sqrt(count), between])).root
    assert root is not None
    df = fewest(*(each.df for each in population if each.std_error))
    development = replace_in_file(
        own,
        description=f"{own.description}, in {count:,} imputations",
        estimates=[each.value for each in terms],
        std_errors=[each.std_error for each in terms],
        signature=signature(fit.predictor, mean.tolist(), fit.study),
        pooling=Pooling(
            column=column,
            imputations=count,
            dfs=[each.df for each in terms],
            missing_information=[missing_information(each) for each in terms],
        ),
    )
    return replace_in_file(
        first,
        coefficients=mean.tolist(),
        covariance_root=root.tolist(),
        df=None if df is None else max(int(df), 1),
        development=development,
        notes=of_every_copy([model.notes for model in models]),
    )
