import pytest

from orchestrator.campaign import quantities
from orchestrator.campaign.campaign import Campaign
from orchestrator.errors import UserError
from orchestrator.scheduler.edits import vet

GOOD = """
[parameters]
velocity   = { low = 3.0, high = 7.0, unit = "km/s" }
mass_ratio = { low = 1.0, high = 1e4, log = true }
layers     = { low = 1, high = 4, integer = true }
material   = { choices = ["basalt", "dirty ice"] }

[simulator]
command   = "{{ campaign_dir }}/sph impact.in --speed {{ velocity }} {{ material }}"
templates = ["impact.in"]

[simulator.outputs]
remnant = { file = "summary.txt", pattern = 'largest remnant\\s*=\\s*(\\S+)' }

[goal]
success = "remnant > 0.5 and satellite_km >= 10"

[cluster]
backend  = "slurm"
memory   = "8GB"
walltime = "12:00:00"

[budget]
trials = 150
"""


def load(root, text=GOOD, deck=b"layers = {{ layers }}\nmaterial = {{ material }}\n"):
    (root / "campaign.toml").write_text(text, encoding="utf-8", newline="")
    (root / "impact.in").write_bytes(deck)
    return Campaign.load(root)


def test_commands_get_quoted_values_and_decks_plain_ones(tmp_path):
    point = {"velocity": 0.1 + 0.2, "mass_ratio": 2.0, "layers": 3, "material": "dirty ice"}
    [stage] = load(tmp_path).render(point, 1, "")
    assert stage.command == f"{tmp_path}/sph impact.in --speed 0.30000000000000004 'dirty ice'"
    assert stage.decks[0].text == "layers = 3\nmaterial = dirty ice\n"


def test_files_saved_on_windows_give_the_same_campaign(tmp_path):
    clean = load(tmp_path).snapshot
    deck = b"\xef\xbb\xbflayers = {{ layers }}\r\nmaterial = {{ material }}\r\n"
    assert load(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n"), deck).snapshot == clean


def test_the_stored_snapshot_restores_the_campaign_without_the_password(tmp_path):
    campaign = load(tmp_path, GOOD + '[store]\nurl = "postgresql://me:secret@127.0.0.1/db"')
    assert Campaign.from_snapshot(tmp_path, campaign.snapshot).offer_key == campaign.offer_key
    assert "secret" not in str(campaign.snapshot)


@pytest.mark.parametrize(
    ("right", "wrong", "key", "fix"),
    [
        ("[budget]", '[files]\nkeep = ["**.png"]\n[budget]', "files.keep[1]", "stand alone"),
        ("[budget]", "[budgets]", "'budgets'", "Did you mean 'budget'"),
        ("walltime", "wall_time", "cluster", "Did you mean 'walltime'"),
        ("trials = 150", "", "budget", "give `trials`"),
        ("trials = 150", "quality = 0.9", "budget", "never be reached"),
        ("trials = 150", 'until = "next week"', "budget.until", "2027-03-31"),
        ("[goal]\nsuccess", "[goal]\n#", "goal.success", "Add it"),
        ("trials = 150", 'trials = "150"', "budget.trials", "integer"),
        ("low = 3.0", "low = 9.0", "parameters.velocity", "must be below"),
        ("low = 1.0", "low = 0.0", "parameters.mass_ratio", "above 0"),
        ("low = 1,", "low = 1.5,", "parameters.layers", "whole numbers"),
        ("velocity   =", '"impact speed" =', "parameters.impact speed", "letters, digits"),
        ('"8GB"', '"8"', "cluster.memory", "with a unit"),
        ('"12:00:00"', '"12:00"', "cluster.walltime", '"12h"'),
        ('"12:00:00"', "12:00:00", "cluster.walltime", "string"),
        ('"slurm"', '"sulrm"', "cluster.backend", "'slurm'"),
        ('"slurm"', '"slurm"\nqueue = "a\\n#SBATCH -p b"', "cluster.queue", "should match"),
        ('"slurm"', '"slurm"\nranks = 3', "cluster", "ranks times threads"),
        ('"slurm"', '"slurm"\ndrop_directives = ["--nope"]', "cluster.drop_directives", "Name the option"),
        ("{{ velocity }}", "{{ velocty }}", "simulator.command", "Did you mean 'velocity'"),
        (
            "{{ velocity }}",
            "{% if layers > 9 %}{{ nope }}{% endif %}",
            "simulator.command",
            "'nope' is not defined",
        ),
        ("{{ material }}", "`{{ material }}`", "simulator.command", "plain argument"),
        ('["impact.in"]', '["impakt.in"]', "simulator.templates", "correct the name"),
        ('["impact.in"]', '["../impact.in"]', "simulator.templates[1]", "relative path"),
        ('["impact.in"]', '[]\nrequires = ["no_such_module"]', "simulator.requires", "pip install"),
        ("(\\S+)", "\\S+", "simulator.outputs.remnant.pattern", "one group"),
        ("remnant > 0.5", "remnat > 0.5", "goal.success", "Did you mean 'remnant'"),
        ("remnant > 0.5", "remnant = 0.5", "goal.success", "=="),
        ("remnant > 0.5", "__import__('os').system('id') > 0", "goal.success", "not allowed"),
        ('>= 10"', '>= 10"\nconstraints = ["speed < 5"]', "constraints", "not a parameter"),
        ('>= 10"', '>= 10"\nconstraints = ["velocity > 8"]', "constraints", ""),
        ("[budget]", '[learner]\nstrategy = "svm"\n[budget]', "learner", "svm-pool"),
        ('"km/s"', "km/s", "line 3", "quotes"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, right, wrong, key, fix):
    assert right in GOOD
    with pytest.raises(UserError) as raised:
        vet(load(tmp_path, GOOD.replace(right, wrong)))
    assert str(raised.value).startswith(f"{tmp_path}/campaign.toml: ")
    assert key in str(raised.value) and fix in str(raised.value)


@pytest.mark.parametrize(
    ("text", "mebibytes"),
    [("2.5G", 2560), ("24GB", 24576), ("24GiB", 24576), ("4.4 gb", 4506), ("500MB", 500)],
)
def test_memory_is_never_less_than_was_written(text, mebibytes):
    assert quantities.mebibytes(text) == mebibytes


@pytest.mark.parametrize(
    ("text", "clock"), [("2-01:00:30", "49:00:30"), ("90m", "01:30:00"), ("1.5 d", "36:00:00")]
)
def test_durations(text, clock):
    assert quantities.clock_time(quantities.seconds(text)) == clock
