"""Tables in, whatever their format."""

from ccreport.data.columns import numbers
from ccreport.data.output import csv_bytes
from ccreport.data.reading import Data, read
from ccreport.data.table import Table, match_columns

__all__ = [
    "Data",
    "Table",
    "csv_bytes",
    "match_columns",
    "numbers",
    "read",
]
