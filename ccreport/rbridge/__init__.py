"""The bridge to R, and the only part of ccreport that uses rpy2."""

from ccreport.rbridge.installation import Availability, Diagnosis, availability, diagnose

__all__ = ["Availability", "Diagnosis", "availability", "diagnose"]
