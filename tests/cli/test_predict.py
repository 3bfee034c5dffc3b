import csv
import subprocess
import sys

import made_up
import pytest
from made_up import cli

from orchestrator.errors import UserError


@pytest.fixture(scope="module")
def interval(tmp_path_factory):
    """Success is 10 < x < 1000."""
    return made_up.interval(tmp_path_factory.mktemp("interval"))


def predict(study, text, capsys):
    (study.root / "points").write_text(text)
    capsys.readouterr()
    cli("predict", study.root, study.root / "points")
    said = capsys.readouterr()
    return list(csv.reader(said.out.splitlines())), said.err


def test_points_come_back_in_order_with_their_own_columns(interval, capsys):
    rows, notes = predict(
        interval, "My points\nname;X (kg);shift;probability\n=A1;100,5;-2;0\n007;2,5;;1\n", capsys
    )
    assert [row[:-1] for row in rows] == [["name", "x", "shift"], ["'=A1", "100.5", "-2"], ["007", "2.5", ""]]
    assert rows[0][-1] == "probability" and float(rows[1][-1]) > 0.9 and float(rows[2][-1]) < 0.1
    assert not notes


def test_extrapolation_is_noted_and_a_bad_point_is_named(interval, capsys):
    assert "extrapolated: 1 row (line 3)" in predict(interval, "x\n5\n2e4\n", capsys)[1]
    assert predict(interval, "x\n", capsys)[0] == [["x", "probability"]]
    with pytest.raises(UserError, match="line 3: x is 'many'"):
        predict(interval, "x\n5\nmany\n", capsys)


def test_points_where_runs_crash_are_noted(tmp_path, capsys):
    study = made_up.made_up(tmp_path, {"x": made_up.UNIT}, lambda x: None if x > 0.7 else x - 0.3, 30)
    rows, notes = predict(study, "x\n0.5\n0.9\n0.1\n", capsys)
    assert len(rows) == 4 and "likelier to fail" in notes and "1 row (line 3)" in notes


def test_there_is_no_prediction_without_trials(study, capsys):
    with pytest.raises(UserError, match="No trial has completed"):
        predict(study.write(), "x\n0.5\n", capsys)


def test_one_outcome_only_and_a_half_edited_file_are_noted(tmp_path, capsys):
    study = made_up.no_success(tmp_path)
    study.folder.campaign_file.write_text("[parameters")
    rows, notes = predict(study, "a,b,c\n0.5,0.5,0.5\n", capsys)
    assert float(rows[1][-1]) < 0.5
    assert "No success has been found" in notes and "edit that is not in force" in notes


@pytest.mark.parametrize("words", [["--help"], ["status"], ["trials"], ["import", "runs.csv"]], ids=" ".join)
def test_commands_that_need_no_learner_load_no_numpy(interval, words):
    command = [sys.executable, "-X", "importtime", "-m", "orchestrator", *words]
    done = subprocess.run(command, cwd=interval.root, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr and "numpy" not in done.stderr
