"""Groups x statistics x resamples: from a model and a study to a result."""

from ccreport.validation.analysis import Analysis, Comparator, prepare
from ccreport.validation.findings import findings_of
from ccreport.validation.options import Options

__all__ = ["Analysis", "Comparator", "Options", "findings_of", "prepare"]
