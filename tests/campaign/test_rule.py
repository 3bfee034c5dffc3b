import itertools
import math
import pickle

import pytest

from orchestrator.campaign.rule import Rule, Unjudgeable
from orchestrator.errors import UserError


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("remnant > 0.5 and km >= 10", {"remnant": 0.6, "km": 10}, True),
        ("remnant > 0.5 and km > 10", {"remnant": 0.6, "km": 10}, False),
        ("a < 0 or not b", {"a": 1, "b": False}, True),
        ("1 < x <= 2", {"x": 2}, True),
        ("1 < x <= 2", {"x": 1}, False),
        ("ok", {"ok": 1}, True),
        ("ok == false", {"ok": False}, True),
        ("kind != 'ice and x'", {"kind": "ice"}, True),
        ("lambda * 2 ** 3 - -yield / 2 == 9", {"lambda": 1, "yield": 2}, True),
        ("`peak load` > max(1, x, sqrt(16))", {"peak load": 4.5, "x": 2}, True),
        ("abs(x - 1e3) < 1e-2", {"x": 1000.1}, False),
    ],
)
def test_judging(text, values, expected):
    assert Rule(text).holds(values) is expected
    assert pickle.loads(pickle.dumps(Rule(text))).holds(values) is expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x >",
        "x + 1",
        "1 > 0",
        "x.real > 0",
        "x[0] > 0",
        "open('f') > 0",
        "x in (1, 2)",
        "sqrt(x, y) > 1",
        "-" * 100 + "x > 0",
        "x > 0 or " * 1000 + "y",
    ],
)
def test_what_is_not_a_rule_is_refused(text):
    with pytest.raises(UserError):
        Rule(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x > 0", {"y": 1}),
        ("x > 0", {"x": math.nan}),
        ("x > 0", {"x": None}),
        ("x > 0", {"x": "1"}),
        ("ok", {"ok": 0.5}),
        ("1 / x > 0", {"x": 0}),
        ("x ** 0.5 > 0", {"x": -1}),
        ("x * 2 == 'aa'", {"x": "a"}),
        ("x > 0 or y > 0", {"x": 1}),
    ],
)
def test_values_that_decide_nothing_are_never_a_miss(text, values):
    with pytest.raises(Unjudgeable):
        Rule(text).holds(values)


def test_chances_combine_as_the_rule_says():
    rule = Rule("a > 0 and (b > 0 or not c)")
    chances = {"a > 0": 0.5, "b > 0": 0.2, "c": 0.9}
    assert rule.names == {"a", "b", "c"}
    assert rule.combine(lambda comparison: chances[comparison.text]) == pytest.approx(0.5 * (1 - 0.8 * 0.9))


@pytest.mark.parametrize(
    "text", ["abs(x - 1) <= y", "1 < abs(x)", "max(x, y, 0) >= 1", "min(x, y) < max(x, 1)", "1 >= min(x, y)"]
)
def test_unfolding_keeps_the_meaning(text):
    plain, unfolded = Rule(text), Rule(text, unfold=True)
    assert not any(call in each.text for each in unfolded.comparisons for call in ("abs", "min", "max"))
    for x, y in itertools.product(range(-2, 4), repeat=2):
        assert unfolded.holds({"x": x, "y": y}) == plain.holds({"x": x, "y": y})


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("safe == T", "safe. If you mean true, write `true`. Text needs quotes: 'T'."),
        ("safe != no", "safe. If you mean false, write `false`. Text needs quotes: 'no'."),
        ("safe == always", "safe. Text needs quotes: 'always'."),
        ("safe > T", "not among: safe"),
        ("T == true", "not among: safe"),
    ],
)
def test_a_value_that_was_read_as_a_name_gets_a_hint(text, ending):
    with pytest.raises(Unjudgeable) as raised:
        Rule(text).holds({"safe": True})
    assert str(raised.value).endswith(ending)
