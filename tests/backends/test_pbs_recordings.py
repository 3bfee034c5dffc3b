"""The PBS back end, and the stand-in for PBS, against what a real OpenPBS printed."""

import re
import subprocess

import pytest
from pbs_stand_in import RECORDED

from orchestrator.backends import pbs_status
from orchestrator.backends.interface import BackendError, Outlook, Phase
from orchestrator.backends.pbs import PbsBackend
from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange.folder import Folder


def recorded(case):
    entry = RECORDED[case]
    return subprocess.CompletedProcess(entry["argv"], entry["exit"], entry["stdout"], entry["stderr"])


def read(case):
    done = recorded(case)
    return pbs_status.read(done, [word for word in done.args if word.endswith(".pbs01")])


@pytest.fixture
def backend(pbs, tmp_path):
    Folder(tmp_path).create()
    return PbsBackend(Cluster(backend="pbs"), Folder(tmp_path))


@pytest.mark.parametrize(
    ("case", "phase", "cause"),
    [
        ("history_off/qstat_f_held", Phase.QUEUED, None),
        ("history_off/qstat_f_queued", Phase.QUEUED, None),
        ("history_off/qstat_f_preempted_requeue", Phase.QUEUED, None),
        ("history_off/qstat_f_running", Phase.RUNNING, None),
        ("history_off/qstat_f_suspended", Phase.RUNNING, None),
        ("history_off/qstat_f_preempted_suspend", Phase.RUNNING, None),
        ("history_on/qstat_x_f_one_second_after_qdel_processes_still_alive", Phase.RUNNING, None),
        ("history_on/qstat_x_f_finished_ok", Phase.OVER, None),
        ("history_on/qstat_x_f_finished_nonzero", Phase.OVER, None),
        ("history_on/qstat_x_f_walltime", Phase.OVER, "walltime"),
        ("history_on/qstat_x_f_deleted_while_running", Phase.OVER, "cancelled"),
        ("history_on/qstat_x_f_deleted_before_start", Phase.OVER, "cancelled"),
        ("history_on/qstat_x_f_preempted_delete", Phase.OVER, "preempted"),
    ],
)
def test_states_and_causes(case, phase, cause):
    (job,) = read(case)
    assert (job.id, job.listing.phase, job.listing.cause) == (RECORDED[case]["argv"][-1], phase, cause)
    assert job.listing.hopeless == case.endswith("_queued")


def test_wrapped_lines_and_odd_variables_are_read_right():
    assert read("history_off/qstat_f_long_name_wraps")[0].name == "a" * 230
    assert read("history_off/qstat_f_queued")[0].listing.detail.endswith("(R: 64 A: 16 T: 16)")
    assert [job.name for job in read("history_off/qstat_f_job_with_odd_environment_values")] == ["c4-odd-env"]


@pytest.mark.parametrize("history", ["history_off", "history_on"])
def test_ended_jobs_do_not_hide_the_living(history):
    assert read(f"{history}/qstat_f_walltime") == []
    (job,) = read(f"{history}/qstat_f_mixed_finished_live_unknown")
    assert job.name.endswith("-held")


@pytest.mark.parametrize("case", ["history_off/qstat_x_f_running", "server_down/qstat_f_id"])
def test_an_answer_that_omits_a_job_is_an_error_whatever_its_exit_code(case):
    with pytest.raises(BackendError, match=r"job history|cannot connect"):
        read(case)


@pytest.mark.parametrize(
    "case", [case for case, entry in RECORDED.items() if entry["argv"][:1] == ["qsub"] and entry["exit"]]
)
def test_refusals_that_pass_are_told_from_those_that_last(backend, case):
    backend.call = lambda command: recorded(case)
    with pytest.raises(BackendError) as refusal:
        backend.submit("name")
    passes = re.search("/over_|disabled|server_down", case)
    expected = Outlook.UNKNOWN if "missing" in case else Outlook.PASSING if passes else Outlook.LASTING
    assert (refusal.value.outlook, str(refusal.value)) == (expected, RECORDED[case]["stderr"].strip()[-1000:])


def test_the_id_is_found_among_banners_and_the_cause_in_the_log(backend):
    assert (
        backend.id_in(f"2027 is a maintenance year\n{recorded('qsub/success').stdout}12 h left\n")
        == "0.pbs01"
    )
    assert backend.id_in("Welcome\n") is None
    assert backend.cause_in_log(recorded("job_stderr_file_after_walltime").stdout) == "walltime"
    # Not recorded: worded as in OpenPBS's mom_main.c.
    assert (
        backend.cause_in_log("=>> PBS: job killed: mem 301684kb exceeded limit 102400kb") == "out of memory"
    )


@pytest.mark.parametrize(
    "case",
    [
        *("qsub/success", "qsub/bad_queue", "qsub/slurm_style_walltime", "qsub/unknown_resource"),
        *("qsub/name_space", "server_down/qsub", "server_down/qselect", "server_down/qdel"),
        *("server_down/qstat_f_id", "history_off/qselect_empty_queue", "history_off/qselect_x"),
        *("history_off/qstat_x_f_running", "history_off/qstat_f_unknown", "history_off/qdel_unknown"),
        *("history_on/qstat_x_f_unknown", "history_on/qdel_unknown"),
    ],
)
def test_the_stand_in_answers_as_recorded(pbs, tmp_path, case):
    (tmp_path / "sleep.sh").write_text("#!/bin/sh\n")
    pbs.switch("down", case.startswith("server_down"))
    pbs.switch("history", case.startswith("history_on"))
    done = subprocess.run(RECORDED[case]["argv"], cwd=tmp_path, capture_output=True, text=True)
    assert vars(done) == vars(recorded(case))
