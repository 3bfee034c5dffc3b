"""Variants from campaign.toml, through to the report and back in by import."""

from orchestrator import open_campaign


def printed(*names):
    return {name: {"pattern": rf"{name} = (\S+)"} for name in names}


def test_cheap_runs_inform_the_map_of_the_costliest_and_have_no_outcome(study, make_study):
    variants = {
        "coarse": {"cost": 1, "constants": {"bias": 0.1}},
        "fine": {"cost": 20, "constants": {"bias": 0.0}},
    }
    command = "echo {{ variant }} y = {{ x + bias }}; {% if variant == 'fine' %}sleep 0.3{% endif %}"
    study.write(24, variants=variants, simulator={"command": command, "outputs": printed("y")}, learner={})
    assert "of a partial variant" in study.call("run")
    for trial in study.trials():
        x, variant = trial.parameters["x"], trial.parameters["_variant"]
        expected = (x, x > 0.5) if variant == "fine" else (x + 0.1, None)
        assert (trial.state, trial.outputs["y"], trial.success) == ("completed", *expected)
    below, above = open_campaign(study.root).predict([{"x": 0.45}, {"x": 0.55}])
    assert below < 0.5 < above

    twin = make_study("twin").write(**{k: study.tables[k] for k in ("variants", "simulator")})
    (twin.root / "runs.csv").write_text(study.call("trials", "--format", "csv"))
    twin.call("import", twin.root / "runs.csv")
    assert [(t.parameters, t.success) for t in twin.trials()] == [
        (t.parameters, t.success) for t in study.trials()
    ]

    study.write(variants={"fine": variants["fine"], "finer": variants["fine"] | {"cost": 99}})
    assert "variants.coarse: was removed" in study.call("resume", code=1)


def test_separate_tests_are_combined_by_fishers_method(study, make_study):
    tables = {
        "variants": {"a": {"cost": 1, "gives": ["p_a"]}, "b": {"cost": 1, "gives": ["p_b"]}},
        "simulator": {"command": "echo p_{{ variant }} = {{ 0.001 ** x }}", "outputs": printed("p_a", "p_b")},
        "goal": {"success": "fisher(p_a, p_b) > 0.05"},
        "learner": {},
    }
    study.write(24, **tables).call("check", "--trial")
    said = study.call("run")
    assert {(t.state, t.success, t.message) for t in study.trials()} == {("completed", None, "")}
    # The combined p-value is 0.05 where -4 x ln 0.001 = 9.488.
    view = open_campaign(study.root)
    assert abs(view.assessment.volume - 0.3434) < 0.03 and "success region fills" in said
    assert "Quality of the map" in view.report().read_text()

    twin = make_study("twin").write(**tables)
    (twin.root / "runs.csv").write_text(study.call("trials", "--format", "csv"))
    assert "Imported 24" in twin.call("import", twin.root / "runs.csv")
