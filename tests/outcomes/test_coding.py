import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccreport.data import read
from ccreport.errors import InputError
from ccreport.outcomes import code_outcome


@pytest.mark.parametrize(
    ("case", "control", "case_value", "label"),
    [
        (1, 0, None, "1"),
        (True, False, None, "TRUE"),
        ("true", "FALSE", None, "TRUE"),
        ("Yes", "no", None, "Yes"),
        ("CASE", "Control", None, "CASE"),
        ("1", "0", None, "1"),
        (2, 1, "2", "2"),
        (1, 2, 1.0, "1"),
        (0, 1, False, "0"),
        (False, True, "false", "FALSE"),
        ("dead", "alive", " Dead", "dead"),
    ],
)
def test_the_case_is_found(case, control, case_value, label):
    outcome = code_outcome(read({"y": [control, case, None]}), "y", case_value)
    assert_array_equal(outcome.values, [0, 1, np.nan])
    assert outcome.case_label == label


@pytest.mark.parametrize(
    ("values", "case_value", "coded"), [([0], None, 0), (["yes"], None, 1), ([1], 2, 0), (["ill"], "ill", 1)]
)
def test_a_single_class_is_coded(values, case_value, coded):
    assert code_outcome(read({"y": values}), "y", case_value).values.tolist() == [coded]


@pytest.mark.parametrize(
    ("values", "case_value", "message"),
    [
        ([1, 2], None, "'y' has the values 1 and 2.*--case-value"),
        (["dead", "alive"], None, "--case-value"),
        ([1, 2, 2, 1, -9], 2, "'-9', in 1 row .first: row 5.*--missing 'y=-9'"),
        (["yes", "no"], "yse", "holds 'no' and 'yes'"),
        (["yes"], "yse", "holds 'yes'"),
        ([None, None], None, "missing in every row"),
    ],
)
def test_an_unclear_outcome_is_refused(values, case_value, message):
    with pytest.raises(InputError, match=message):
        code_outcome(read({"y": values}), "y", case_value)
