"""Job scripts, and what SLURM's commands say, without a SLURM."""

import os

import pytest

from orchestrator.backends import backend_for
from orchestrator.backends.interface import BackendError, Outlook, Phase
from orchestrator.campaign.cluster import Cluster

POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


def backend(study, **cluster):
    study.folder.create()
    return backend_for(Cluster(backend="slurm", **cluster), study.folder)


def directives(study, **cluster):
    lines = backend(study, **cluster).script("name").splitlines()
    return {line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH")}


def test_a_job_asks_for_what_its_trials_need_together(study):
    assert directives(
        study, cores=4, memory="2.5G", trials_per_job=3, walltime="1-12:00:00", account="astro"
    ) == {
        "-J name",
        "-A astro",
        "--nodes=1",
        "--ntasks=3",
        "--cpus-per-task=4",
        "--mem=7680M",
        "-t 36:00:00",
        "--no-requeue",
    }


def test_what_is_not_stated_is_left_to_the_site(study):
    assert not [line for line in directives(study) if line.startswith(("--mem", "-t", "-p", "-A"))]


def test_a_directive_is_dropped_by_its_whole_name_in_either_spelling(study):
    cluster = {"memory": "1GB", "walltime": "1h", "extra_directives": ["#SBATCH --mem-bind=local"]}
    dropped = directives(study, **cluster) - directives(study, **cluster, drop_directives=["--mem", "--time"])
    assert dropped == {"--mem=1024M", "-t 01:00:00"}


@pytest.mark.parametrize(
    ("words", "outlook"),
    [
        (f"AssocMaxSubmitJobLimit\n{POLICY}", Outlook.PASSING),
        (POLICY, Outlook.PASSING),
        (f"QOSMaxWallDurationPerJobLimit\n{POLICY}", Outlook.LASTING),
        ("Invalid account or account/partition combination specified", Outlook.LASTING),
        ("Please name a project", Outlook.UNKNOWN),
    ],
)
def test_refusals_that_pass_are_told_from_those_that_last(study, monkeypatch, words, outlook):
    study.wrap("sbatch", f'echo "{words}" >&2; exit 1')
    monkeypatch.setitem(os.environ, "PATH", study.environment["PATH"])
    with pytest.raises(BackendError) as raised:
        backend(study).submit("name")
    assert (str(raised.value), raised.value.outlook) == (words, outlook)


def test_only_a_final_state_ends_a_job_and_only_our_names_are_seen(study, monkeypatch):
    rows = [
        "1|COMPLETING|us-a|None",
        "2|BRAND_NEW|us-b|None",
        "3|RUNNING|us-c|None",
        "4|TIMEOUT|us-c|TimeLimit",
    ]
    rows += ["5|TIMEOUT|us-d|TimeLimit", "6|RUNNING|not-us-e|None", "7|RUNNING|x|us-f|None"]
    study.wrap("squeue", "\n".join(f"echo '{row}'" for row in rows))
    monkeypatch.setitem(os.environ, "PATH", study.environment["PATH"])
    phases = {name: listing.phase for name, listing in backend(study).queue("us-").items()}
    assert phases == {"us-a": Phase.RUNNING, "us-b": Phase.RUNNING, "us-c": Phase.RUNNING, "us-d": Phase.OVER}
