import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.agent.outputs import MAX_RESULT_BYTES, parse_value, read_outputs
from orchestrator.exchange.messages import Offer


def read(work, text, pattern=r"y =\s*(\S+)"):
    (work / "out").write_bytes(text.encode("latin-1"))
    return read_outputs(Offer("o", 1, 1, {}, [], patterns={"y": {"file": "out", "pattern": pattern}}), work)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.5D+03", 1500.0),
        ("-.25d-2", -0.0025),
        ("0.1234-100", 0.1234e-100),
        ("1.0+100", 1e100),
        ("1.5Q0", 1.5),
        ("5.", 5.0),
        ("+007", 7),
        ("9007199254740993", 9007199254740993),
        ("0x1.8p+1", 3.0),
        ("T", True),
        (".FALSE.", False),
        ("escaped", "escaped"),
        ("2024-123", "2024-123"),
        ("1,5", "1,5"),
        ("1_000", "1_000"),
    ],
)
def test_values_are_read_exactly_or_left_as_text(tmp_path, text, value):
    outputs, problems = read(tmp_path, f"\xe9\0y = 0\r\ny = {text}\r\n")
    assert (outputs, type(outputs["y"]), problems) == ({"y": value}, type(value), [])


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_survives_printing(number):
    for text in (repr(number), f"{number:.17E}".replace("E", "D"), number.hex()):
        assert parse_value(text) == number


@pytest.mark.parametrize(
    "text", ["NaN", "-nan(ind)", "+Infinity", "********", "1.#INF", "1e999", "0x1p+9999"]
)
def test_what_is_not_finite_is_refused_and_no_earlier_match_stands_in(tmp_path, text):
    outputs, problems = read(tmp_path, f"y = 1\ny = {text}\n")
    assert not outputs and "not a finite number" in problems[0]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("y = 1.5D+03", r"y = ([-+\d.eE]+)"),
        ("y = 1.5e-3", r"y = ([\d.]+)"),
        ("y = 1.5e-3", r"y = ([\d.e]+)"),
        ("y = 1.5-103", r"y = ([\d.]+)"),
        ("y = 12.5", r"y = (\d+)"),
        ("y = 12,5", r"y = ([\d.]+)"),
        ("y = -1.5", r"y = .*?([\d.]+)"),
        ("y = 1.5E-03 km", r"([\d.]+) km"),
        ("y = 1.5E-03 km", r"(-?[\d.]+) km"),
        ("y = 1.#INF", r"y = ([\d.]+)"),
    ],
)
def test_a_number_is_never_half_read(tmp_path, text, pattern):
    outputs, _ = read(tmp_path, text, pattern)
    assert not isinstance(outputs.get("y"), int | float)


@pytest.mark.parametrize(
    ("text", "pattern", "value"),
    [
        ("y = 1.5, z = 2", r"y = ([\d.]+)", 1.5),
        ("y = 1.5km", r"y = ([\d.]+)", 1.5),
        ("y = 1.5eV", r"y = ([\d.]+)", 1.5),
        ("ended at step 12.", r"step (\d+)", 12),
        ("3,12,5\n", r"^\d+,(\d+),", 12),
        (" 1.500-2.500", r"1.500(\S+)", -2.5),
        ("energy......1.5", r"energy\.+(\S+)", 1.5),
    ],
)
def test_a_whole_number_is_read_whatever_stands_beside_it(tmp_path, text, pattern, value):
    assert read(tmp_path, text, pattern) == ({"y": value}, [])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"[1]", "must hold an object"),
        (b'{"y": 1', "not JSON"),
        (b"[" * 10**5, "not JSON"),
        (None, "larger than"),
    ],
    ids=["list", "cut short", "deep", "huge"],
)
def test_a_bad_result_file_is_named(tmp_path, content, problem):
    (tmp_path / "result.json").write_bytes(content or b" " * (MAX_RESULT_BYTES + 1))
    outputs, problems = read_outputs(Offer("o", 1, 1, {}, []), tmp_path)
    assert not outputs and problem in problems[0]
