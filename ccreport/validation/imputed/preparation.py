"""From a long file to an analysis of each copy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec.structs import replace as replace_in_file

from ccreport.data import Table
from ccreport.data.imputations import Copies, in_imputation
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.models.imputed import require_same_people
from ccreport.outcomes import Outcome
from ccreport.risk_model import RiskModel
from ccreport.stats.fit.p_values import SCORE_TESTS
from ccreport.validation.analysis import Analysis, Imputed, prepare
from ccreport.validation.options import Options

NOT_POOLED = ("contrasts", "risk_curves", "prevalences", "cbrm_table")
_FEWEST_DRAWS = 19


def prepare_imputed(
    model: RiskModel,
    copies: Copies,
    new_data: Sequence[tuple[Table, Outcome, Design]] | None,
    options: Options,
    others: Mapping[str, RiskModel],
) -> Analysis:
    """The first copy's analysis, which carries them all. Without new data, each copy has its own fit."""
    _refuse_unpooled(options)
    has_draws = options.statistics is None or set(options.statistics) & set(SCORE_TESTS)
    # Only the first copy's draws reach the pooled tests.
    later = replace(options, draws=_FEWEST_DRAWS) if has_draws else options
    analyses: dict[int, Analysis] = {}
    for index, number in enumerate(copies.tables):
        with in_imputation(number):
            own = later if index else options
            if new_data is None:
                rivals = {name: _fitted_to(other, copies, index) for name, other in others.items()}
                analyses[number] = prepare(_fitted_to(model, copies, index), None, own, rivals)
            else:
                analyses[number] = prepare(model, new_data[index], own, others)
    require_same_people({number: each.study for number, each in analyses.items()})
    first = next(iter(analyses.values()))
    every = [replace(_as_apparent(each, first), measured={}) for each in analyses.values()]
    as_given = [replace(each, model=others[each.name]) for each in first.comparators]
    return replace(first, comparators=as_given, imputed=Imputed(model, copies, every))


def _refuse_unpooled(options: Options) -> None:
    for name in NOT_POOLED:
        if getattr(options, name):
            raise InputError(f"`{name}` cannot be pooled over imputations. Leave it out.")
    if options.p_values == "bootstrap":
        raise InputError("A parametric bootstrap cannot repeat the imputation. Leave `p_values` out.")


def _fitted_to(model: RiskModel, copies: Copies, index: int) -> RiskModel:
    """The fit to this copy, if the model was pooled over these very data."""
    if model.imputed is None or len(model.imputed.fits) != len(copies.tables):
        return model
    stored, origin = model.imputed.fits[index]
    variables, table = stored.equation.variables, list(copies.tables.values())[index]
    is_same = set(variables) <= set(table.columns) and table.select(variables).equals(
        origin.model_fit.study.supplied.table.select(variables)
    )
    return RiskModel(stored, origin) if is_same else model


def _as_apparent(analysis: Analysis, first: Analysis) -> Analysis:
    """A pooled model knows its own data by their first copy, which then speaks for the rest."""
    stored = analysis.stored
    if analysis.apparent or not first.apparent or stored.development is None:
        return analysis
    development = replace_in_file(stored.development, signature=analysis.scored.signature(stored))
    own = RiskModel(replace_in_file(stored, development=development), None, analysis.model.estimated)
    return replace(analysis, model=own)
