import csv
import json

import pytest
from harness import counting, wait_until
from made_up import UNIT, cli

from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.store import opening
from orchestrator.tabular.runs import read_runs

PARAMETERS = {
    "speed": {"low": 3.0, "high": 7.0, "unit": "km/s"},
    "layers": {"low": 1, "high": 4, "integer": True},
    "rock_type": {"choices": ["basalt", "dry ice"]},
}
HEADER = "speed,layers,rock_type,y\n"
CLEAN = HEADER + "3.5,1,basalt,0.75\n6.25,4,dry ice,-1500\n"
RUNS = [
    ({"speed": 3.5, "layers": 1, "rock_type": "basalt"}, 0.75),
    ({"speed": 6.25, "layers": 4, "rock_type": "dry ice"}, -1500),
]


@pytest.fixture
def impact(study):
    return study.write(parameters=PARAMETERS, simulator={"command": "true"})


def saved(study, text):
    path = study.root / "runs.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(study, text):
    return read_runs(saved(study, text), Campaign.load(study.root)).runs


def bring(study, text):
    cli("import", study.root, saved(study, text))


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": '  speed  layers  rock_type  y\n  3.5 \t 1  basalt  0.75\n  6.25  4  "dry ice"  -1500  \n',
    "numpy": '# speed [km/s] layers rock_type y\n3.5e+00 1.0e+00 basalt 7.5D-01\n# later\n6.25 4 "dry ice" -1.5D3',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "letter case": CLEAN.upper().replace("ROCK_TYPE", "Rock Type"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'Runs of May, "final\nspeed layers rock_type y were varied\n\n' + CLEAN,
    "unit": CLEAN.replace("speed", "speed (km/s)"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "joined": CLEAN.replace("6.25", HEADER + "6.25"),
    "extra columns": ',y,Note,rock_type,layers,speed\n0,0.75,"a, b\nc",basalt,1,3.5\n1,−1500,,dry ice,4,6.25\n',
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_every_form_of_a_table_gives_the_same_runs(impact, form):
    runs = read(impact, AS_PEOPLE_SAVE_IT[form])
    assert [(run["parameters"], run["outputs"]["y"]) for run in runs] == RUNS
    assert [type(value) for value in runs[0]["parameters"].values()] == [float, int, str]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "fast,1,basalt,1\n", "line 4: speed is 'fast', not a number"),
        (CLEAN + "\n\n4,1,basalt,nan\n", "line 6: y is 'nan', not a finite number. If the run failed"),
        (CLEAN + "4,1,basalt,\n", "line 4: y is empty"),
        (CLEAN + "4,1,basalt,high\n", "line 4: .* y = 'high'"),
        (CLEAN + "4,1.5,basalt,1\n", "line 4: layers is 1.5, not a whole number"),
        (CLEAN + "4,1,basalts,1\n", "line 4: .* Did you mean 'basalt'"),
        (CLEAN + "4,5,1,basalt,1\n", "line 4: has 5 cells"),
        (CLEAN + "4,1,basalt\n", "line 4: has 3 cells"),
        (CLEAN + '4,1,basalt,"1,500"\n', "line 4: y is '1,500', which may mean 1500 or 1.500"),
        ("speed;layers;rock_type;y\n3,5;1;basalt;1.500\n", "line 2: y is '1.500', which may mean"),
        ('speed,layers,rock_type,y,note\n4,1,basalt,1,"a\n5,1,basalt,1,b\n', "line 2: a quotation mark"),
        (CLEAN.replace("speed", "speed (m/s)"), "speed is in m/s here, but in km/s"),
        (CLEAN.replace("speed", "velocity"), "no column is named 'speed'.*velocity"),
        (CLEAN.replace(",y", ",z"), "no column is named 'y'"),
        ("speed,layers,rock_type,y,y\n4,1,basalt,1,2\n", "two columns are named 'y'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (HEADER, "no rows"),
        ("", "no column is named"),
    ],
)
def test_a_bad_table_is_explained_and_imports_nothing(impact, text, message):
    with pytest.raises(UserError, match=message):
        bring(impact, text)
    assert not opening.has_started(impact.folder)


def test_names_that_differ_only_in_case_are_kept_apart(study):
    study.write(parameters={"M": UNIT, "m": UNIT}, simulator={"command": "true"})
    assert read(study, "m,M,Y\n0.1,0.9,1\n")[0]["parameters"] == {"M": 0.9, "m": 0.1}


def test_a_title_that_names_the_only_parameter_is_no_header(study):
    assert len(read(study.write(), "Sweep of x and y\nx y\n0.1 1\n0.2 0\n")) == 2


def test_the_rule_tells_letters_from_truth_values(study):
    study.write(goal={"success": "kind == 'F' and bound"})
    runs = read(study, "x,kind,bound\n0.1,F,yes\n0.2,7,F\n")
    assert [run["outputs"] for run in runs] == [{"kind": "F", "bound": True}, {"kind": "7", "bound": False}]


def test_a_run_with_another_constant_is_refused(study):
    study.write(constants={"g": 9.8})
    with pytest.raises(UserError, match=r"line 3: g is '1\.6', but 9\.8"):
        read(study, "x,y,g\n0.1,1,9.8\n0.2,1,1.6\n")


def test_importing_twice_adds_nothing_but_a_replicate_counts(study, capsys):
    bring(study.write(), "x,y\n0.12345678901234568,1\n0.12345678901234568,1\n0.5,0\n")
    cli("exclude", study.root, 2)
    bring(study, "x,y,note\n0.123456789012346,1.0,from a spreadsheet\n0.5,0,\n")
    assert "Imported 0 runs. Skipped 2" in capsys.readouterr().out
    bring(study, "x,y\n0.5,0.75\n")
    assert [trial.success for trial in study.trials()] == [True, None, True]


def test_failed_unfinished_and_outlying_runs(study, capsys):
    bring(study.write(), "x,y,State\n0.1,0.9,FAILED\n0.2,,running\n7,0.9,ok\n0.3,,out of memory\n")
    said = capsys.readouterr().out
    assert "Outside the bounds or constraints: 1 row (line 4)" in said and "waiting: 1 row (line 3)" in said
    assert [(t.parameters["x"], t.success, t.cause) for t in study.trials()] == [
        (0.1, None, "crashed"),
        (7, True, "completed"),
        (0.3, None, "out of memory"),
    ]
    assert study.status()["budget"]["used"] == 0


def test_an_export_is_safe_in_a_spreadsheet_and_reads_back(make_study, capsys):
    choices = ["=1+1", "'@x", "-3", 'a,"b"', "\x1b[31m"]
    tables = {
        "parameters": {"x": UNIT, "state": {"choices": choices}},
        "goal": {"success": "success > -2"},
    }
    old, new = (make_study(name).write(**tables) for name in ("old", "new"))
    with (old.root / "runs.csv").open("w", newline="") as file:
        rows = [[0.1 + n / 7, choice, -n, "+cmd|x", "failed" * (n == 1)] for n, choice in enumerate(choices)]
        csv.writer(file).writerows([["x", "state", "success", "=name", "trial_state"], *rows])
    cli("import", old.root, old.root / "runs.csv")
    cli("exclude", old.root, 1)
    capsys.readouterr()
    cli("trials", old.root, "--format", "csv")
    export = capsys.readouterr().out
    cells = [cell for row in csv.reader(export.splitlines()) for cell in row]
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-1", "-2", "-3", "-4"}
    cli("trials", old.root)
    assert "\x1b" not in export + capsys.readouterr().out

    bring(new, export)
    capsys.readouterr()
    listings = []
    for study in (old, new):
        cli("trials", study.root, "--format", "json")
        listings.append(json.loads(capsys.readouterr().out))
    assert listings[0] == listings[1]
    assert [trial["parameters"]["state"] for trial in listings[1]] == choices
    assert [trial["success"] for trial in listings[1]] == [None, None, False, False, False]


def test_imports_before_and_during_a_run_are_free_and_not_run_again(study):
    study.write(
        trials=10,
        parameters={"x": {"choices": [0.1, 0.2, 0.3, 0.6, 0.7, 0.8]}},
        simulator={"command": counting("--gate")},
        cluster={"jobs": 1},
    )
    bring(study, "x,y\n0.1,0.1\n")
    scheduler = study.start()
    running = study.wait_for_starts(1) and wait_until(lambda: study.trials()[1:])[0].parameters["x"]
    wait_until(lambda: study.status()["offered"])
    others = sorted({0.2, 0.3, 0.6, 0.7, 0.8} - {running})
    bring(study, "x,y\n" + "".join(f"{x},{x}\n" for x in others))
    wait_until(lambda: not study.status()["offered"])
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(6, once=False)
    assert len(study.ledger()) == study.status()["budget"]["used"] == 1


def test_a_campaign_that_began_with_an_import_is_still_vetted(study):
    bring(study.write(simulator={"command": "true", "requires": ["no_such_module"]}), "x,y\n0.1,1\n")
    with pytest.raises(UserError, match="cannot import 'no_such_module'"):
        cli("run", study.root, "--once")
