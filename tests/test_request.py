import inspect
from dataclasses import asdict

import pytest

import ccreport as cc
from ccreport import request
from ccreport.api.designs import DESIGNS, FIELDS, design_of, keys_of


@pytest.mark.parametrize(
    ("verb", "declared", "others"),
    [
        (cc.read, [*request.READING, *request.ALL_ROWS], "data"),
        (cc.fit, [*request.FITTING, *request.CODING, *request.IMPUTATIONS], "formula data design"),
        (
            cc.validate,
            [*request.OUTCOME, *request.CODING, *request.IMPUTATIONS, *request.ANALYSIS],
            "model data design risk_scale compare r_check",
        ),
    ],
)
def test_a_verb_takes_just_the_declared_options(verb, declared, others):
    """An argument that is not declared would be accepted, and never passed on."""
    assert set(inspect.signature(verb).parameters) == {*declared, *others.split()}


def test_validate_has_the_declared_defaults():
    parameters = inspect.signature(cc.validate).parameters
    assert {name: parameters[name].default for name in request.ANALYSIS} == asdict(request.AnalysisOptions())


def test_the_design_flags_are_the_designs_own_fields_and_names():
    assert request.DESIGN.keys() - DESIGNS.keys() == {key for keys in FIELDS.values() for key in keys}


@pytest.mark.parametrize(
    "design",
    [cc.Cohort(), cc.CaseControl(), cc.CaseControl(prevalence=0.1), cc.Weighted("w", strata=["a", "b"])],
)
def test_a_design_is_rebuilt_from_its_keys(design):
    keys = keys_of(design)
    assert design_of(keys.pop("design"), keys) == design
