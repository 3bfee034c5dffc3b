COMMAND = """mkdir -p dumps plots/3d; touch dumps/1.h5 dumps/last.png plots/3d/a big.h5
ln -s {{ campaign_dir }}/tables .
echo y = {{ x }} > summary.txt; [ {{ x }} != 3 ]"""
EVERYTHING = {
    "dumps/1.h5",
    "dumps/last.png",
    "plots/3d/a",
    "big.h5",
    "summary.txt",
    "stdout.log",
    "stderr.log",
}


def files_by_x(study, **tables):
    (study.root / "tables").mkdir()
    (study.root / "tables" / "shared.dat").touch()
    simulator = {"command": COMMAND, "outputs": {"y": {"file": "summary.txt", "pattern": r"y = (\S+)"}}}
    study.write(3, parameters={"x": {"choices": [0, 1, 3]}}, simulator=simulator, **tables).call("run")
    assert (study.root / "tables" / "shared.dat").exists()
    works = {trial.parameters["x"]: study.folder.work(trial.number, 1) for trial in study.trials()}
    return {
        x: {str(p.relative_to(work)) for p in work.rglob("*") if p.is_file()} for x, work in works.items()
    }


def test_by_default_nothing_is_deleted(study):
    assert files_by_x(study) == dict.fromkeys([0, 1, 3], EVERYTHING)


def test_only_the_chosen_files_of_a_miss_stay_while_a_success_and_a_failure_keep_all(study):
    found = files_by_x(study, files={"keep": ["**/*.png", "plots"], "keep_all_of": ["success"]})
    assert found == {0: EVERYTHING - {"dumps/1.h5", "big.h5"}, 1: EVERYTHING, 3: EVERYTHING}
