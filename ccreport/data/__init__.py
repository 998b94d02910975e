"""Tables and genotypes in, whatever their format, and the coding of the outcome."""

from ccreport.data.alleles import Alleles
from ccreport.data.columns import numbers
from ccreport.data.genotypes import Genotypes, code_genotypes
from ccreport.data.outcome import Outcome, code_outcome
from ccreport.data.output import csv_bytes
from ccreport.data.pgs import ScoringFile, Variant, is_pgs_scoring_file, read_pgs_scoring_file
from ccreport.data.reading import Data, read
from ccreport.data.table import Table, match_columns

__all__ = [
    "Alleles",
    "Data",
    "Genotypes",
    "Outcome",
    "ScoringFile",
    "Table",
    "Variant",
    "code_genotypes",
    "code_outcome",
    "csv_bytes",
    "is_pgs_scoring_file",
    "match_columns",
    "numbers",
    "read",
    "read_pgs_scoring_file",
]
