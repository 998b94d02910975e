"""R's model formulas: read into a syntax tree, checked against an allow-list and interpreted, never run."""

from ccreport.formula.definition import Formula, parse
from ccreport.formula.encoding import Encoding
from ccreport.formula.matrix import Matrix, build, learn
from ccreport.formula.published import encoding_for_terms
from ccreport.formula.r_source import to_r
from ccreport.formula.syntax import quote

__all__ = ["Encoding", "Formula", "Matrix", "build", "encoding_for_terms", "learn", "parse", "quote", "to_r"]
