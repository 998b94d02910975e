"""Tables in, whatever their format, and the coding of the outcome."""

from ccreport.data.columns import numbers
from ccreport.data.outcome import Outcome, code_outcome
from ccreport.data.output import csv_bytes
from ccreport.data.reading import Data, read
from ccreport.data.table import Table, match_columns

__all__ = [
    "Data",
    "Outcome",
    "Table",
    "code_outcome",
    "csv_bytes",
    "match_columns",
    "numbers",
    "read",
]
