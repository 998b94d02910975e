"""A Cox fit from R keeps its coefficients and its baseline survival: nothing is fitted again."""

import numpy as np
from msgspec.structs import replace

from ccreport.data import Table
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.models.cox import Cox
from ccreport.models.fitting import enrolled
from ccreport.models.model_file import ModelFile
from ccreport.models.signature import signature
from ccreport.models.specification import Specification
from ccreport.models.uncertainty import covariance_root
from ccreport.outcomes import Outcome
from ccreport.r.objects.matrix import REncoding, r_encoding
from ccreport.r.objects.messages import CoxFit, Fit

_NET_RISK = (
    "A Cox fit takes everyone without its event as censored. If some had a competing event, such as death"
    " from another cause, its risks are those of a world without that event, and overstate the real ones. To"
    " measure by how much, validate it on a status that tells the events apart."
)
_NO_INTERVALS = (
    "The Cox fit has sampling weights, clusters or a robust variance, which the variance of its baseline"
    " survival would ignore. So its risks and hazard ratios have no intervals here."
)


def as_fitted(fit: Fit, cox: CoxFit, specification: Specification, table: Table) -> ModelFile:
    design = specification.design
    has_clusters = getattr(design, "clusters", None) is not None
    if cox.clustered and not has_clusters:
        raise InputError(
            "This Cox fit has `cluster` or `id`. Name the same column as the design's `clusters`."
        )
    equation, study, frame, *_ = enrolled(specification, table)
    assert isinstance(equation.encoding, REncoding)
    assert fit.coefficients is not None
    covariance = None if has_clusters else cox.covariance
    return ModelFile(
        equation=replace(
            equation, encoding=replace(equation.encoding, own=(study.supplied.response, design))
        ),
        terms=equation.terms,
        coefficients=fit.coefficients,
        covariance_root=None if covariance is None else covariance_root(np.array(covariance)).tolist(),
        absolute=True,
        horizon=study.horizon,
        cox=Cox(
            baseline_survival=cox.baseline_survival,
            mean_score=cox.mean_score,
            development=study.describe(),
            signature=signature(equation.predictor(frame, study.rows), fit.coefficients, study),
        ),
        notes=[*fit.notes, _NET_RISK, *[_NO_INTERVALS] * (covariance is None), *study.notes],
    )


def own_data(model: ModelFile) -> tuple[Table, Outcome, Design] | None:
    """The people of a Cox fit that is still R's. Any other model's are in its `Origin`."""
    encoding = r_encoding(model)
    return None if encoding is None or encoding.own is None else (encoding.matrix.table, *encoding.own)
