"""Models and data as users hold them: the core's, which here also take R's objects."""

from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ccreport.data import Data, Table
from ccreport.data import read as read_table
from ccreport.data.counts import Counts
from ccreport.data.missing import Missing
from ccreport.design import Design, require_design
from ccreport.errors import InputError, require_flags
from ccreport.files import PathLike
from ccreport.models import risk_model
from ccreport.models.contrasts import Standardiser
from ccreport.models.model_file import ModelFile
from ccreport.models.risk_model import Origin
from ccreport.models.uncertainty import UncertainCoefficients
from ccreport.r.embedded import is_r_object, refuse_converted
from ccreport.r.objects import live
from ccreport.r.objects.portable import portable
from ccreport.r.objects.wording import reworded_risks
from ccreport.study import CaseValue


@wraps(read_table, assigned=["__doc__"])
def read(data: Data, **options: Any) -> Table:
    return read_table(live.as_data(data), **options)


class RiskModel(risk_model.RiskModel):
    """Population risks from predictors. Make one with `fit`, `load_model`, a `from_` method, or an R fit.

    A model never changes: `calibrate` and `recalibrate` return a new one. It knows the scale of its own
    intercept, so it cannot be corrected twice.

    `RiskModel(fit, design=design)` takes a `glm` or an `lrm` that is live in rpy2, and how its sample was
    drawn. `counts` names the fit's prior weights, if they count people. `case_value` confirms which
    level of its outcome is the case, where that is not evident. `not_missing` and `all_rows` are as in
    `read`.
    """

    _read = staticmethod(read)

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
    ) -> None:
        refuse_converted(stored)
        require_flags(all_rows=all_rows)
        if is_r_object(stored):
            model = live.model_of(
                stored,
                require_design(design),
                counts or None,
                case_value,
                not_missing=not_missing,
                all_rows=all_rows,
            )
            stored, origin, estimated = model.stored, model.origin, model.estimated
        elif (design, counts, case_value, not_missing, all_rows) != (None, None, None, (), False):
            raise InputError("RiskModel(fit, design=...) is for a glm or an lrm that is live in rpy2.")
        super().__init__(stored, origin, estimated, paths)

    @classmethod
    def like(cls, model: risk_model.RiskModel) -> Self:
        """What the other constructors call."""
        return cls(model.stored, model.origin, model.estimated, model.paths)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which holds no individual's row."""
        risk_model.RiskModel.save(portable(self, "Saving a model"), path)

    def predict(self, people: Data, *, extrapolate: bool = False, offset: bool = True) -> pd.DataFrame:
        people = live.as_data(people)
        risks = super().predict(people, extrapolate=extrapolate, offset=offset)
        return reworded_risks(risks, self.stored, people)

    predict.__doc__ = risk_model.RiskModel.predict.__doc__

    def _standardiser(self, population: Data | None, weights: str | None, counts: Counts) -> Standardiser:
        people = None if population is None else live.as_data(population)
        return risk_model.RiskModel._standardiser(
            portable(self, "A contrast or a risk curve"), people, weights, counts
        )


def load_model(path: PathLike) -> RiskModel:
    """A model file, or a PGS Catalog scoring file."""
    return RiskModel.like(risk_model.load_model(path))
