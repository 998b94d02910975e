"""R's model formulas: read into a syntax tree, checked against an allow-list and interpreted, never run."""

from ccreport.models.formula.definition import Formula, parse
from ccreport.models.formula.encoding import Encoding
from ccreport.models.formula.matrix import Matrix, build, learn
from ccreport.models.formula.published import encoding_for_terms
from ccreport.models.formula.r_source import to_r
from ccreport.models.formula.syntax import quote

__all__ = ["Encoding", "Formula", "Matrix", "build", "encoding_for_terms", "learn", "parse", "quote", "to_r"]
