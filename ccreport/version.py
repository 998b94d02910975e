"""The version of ccreport."""

VERSION = "0.1.0"
