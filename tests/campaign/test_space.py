import math

import pytest

from orchestrator.campaign.space import Space
from orchestrator.errors import UserError


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"low": 1.0}, "both `low` and `high`"),
        ({"low": 2.0, "high": 1.0}, "must be below"),
        ({"low": 0.0, "high": 1.0, "log": True}, "above 0"),
        ({"low": 0.5, "high": 3, "integer": True}, "whole numbers"),
        ({"low": 0.0, "high": math.inf}, "finite"),
        ({"low": 0.0, "hihg": 1.0}, "Did you mean 'high'"),
        ({"choices": []}, "between 1 and"),
        ({"choices": ["a", "a"]}, "twice"),
        ({"choices": [[1]]}, "each choice"),
        ({"choices": [1], "low": 0.0}, "cannot go with"),
        ((None, 1), "parameters.x"),
    ],
)
def test_a_bad_parameter_is_named_with_its_fault(given, message):
    with pytest.raises(UserError, match=message):
        Space({"x": given})


def test_names_are_checked():
    with pytest.raises(UserError, match="reserved"):
        Space({"_id": (0, 1)})
    with pytest.raises(UserError, match="Did you mean 'speed'"):
        Space({"speed": (0, 1)}, ["sped > 0"])


@pytest.mark.parametrize(
    ("change", "inside"),
    [
        ({}, True),
        ({"x": 1}, True),
        ({"x": 1.1}, False),
        ({"x": 0}, False),
        ({"n": 2.5}, False),
        ({"n": "2"}, False),
        ({"kind": "c"}, False),
        ({"x": 0.1}, False),
    ],
)
def test_contains_checks_bounds_wholeness_choices_and_constraints(change, inside):
    parameters = {"x": (0, 1), "n": {"low": 1, "high": 4, "integer": True}, "kind": {"choices": ["a", "b"]}}
    assert Space(parameters, ["n / x < 10"]).contains({"x": 0.5, "n": 2, "kind": "a"} | change) is inside
