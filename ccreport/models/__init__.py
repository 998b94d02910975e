"""Families, likelihoods, the one solver, baselines and the model file."""

from ccreport.models.intercept import calibrate_intercept, correct_intercept

__all__ = ["calibrate_intercept", "correct_intercept"]
