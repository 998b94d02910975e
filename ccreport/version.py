"""The version of ccreport."""

VERSION = "0.2.0"
