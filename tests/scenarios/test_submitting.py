"""Real SLURM behind commands that chatter, hang, fail and lie."""

import pytest
import sandbox
from harness import counting, wait_until


def calls(study, name):
    return len((study.root / name).read_text().splitlines())


def test_a_banner_around_the_id_and_the_users_other_jobs(on_slurm, slurm):
    bystander = sandbox.slurm(
        "sbatch", "--parsable", "-p", slurm.queue, "-J", "orch-1-2", "-o", "/dev/null", "--wrap", "sleep 300"
    )
    study = on_slurm.write(simulator={"command": counting("--gate")}, cluster={"jobs": 1})
    study.wrap(
        "sbatch",
        f'echo "Welcome, {bystander} users"; echo "warning: 90% of quota" >&2; echo "$($real "$@") on cluster c2"',
    )
    study.wrap("squeue", 'echo "CLUSTER: c2"; $real "$@"')
    scheduler = study.start()
    started = study.wait_for_starts(1)
    assert [job.batch_id for job in study.jobs()] == [started[0]["job"]]
    study.call("stop", "--cancel")
    study.finish(scheduler)
    assert slurm.live_jobs() == [bystander]


@pytest.mark.parametrize(
    "then", ["sleep 600", "echo 'Socket timed out on send/recv' >&2; exit 1"], ids=["hangs", "errs"]
)
def test_a_job_that_was_accepted_is_not_submitted_again(on_slurm, slurm, then):
    study = on_slurm.write(2, cluster={"jobs": 1, "command_seconds": 4})
    study.wrap("sbatch", f'$real "$@" >> "$here/submitted"; {then}')
    study.call("run")
    study.assert_complete(2)
    assert calls(study, "submitted") == 1 and not slurm.live_jobs()


def test_refusals_that_pass_blame_no_trial(on_slurm):
    study = on_slurm.write()
    study.wrap(
        "sbatch",
        """echo >> "$here/tries"
        case $(wc -l < "$here/tries") in
        1) echo "sbatch: error: Batch job submission failed: Unable to contact slurm controller" >&2; exit 1;;
        2) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1;;
        3) echo "words that nobody has seen before" >&2; exit 1;;
        esac; $real "$@" """,
    )
    assert "QOSMaxSubmitJobPerUserLimit" in study.call("run")
    study.assert_complete(4)
    assert calls(study, "tries") <= 5 and not study.status()["attempts_ended_by"]


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ({"queue": "nowhere"}, "invalid partition"),
        ({"memory": "5TB"}, "Memory specification can not be satisfied"),
        ({"setup": ["module load missing"]}, "module: command not found"),
        ({"walltime": "2h"}, "PartitionTimeLimit"),
    ],
    ids=["queue", "memory", "start-up", "walltime"],
)
def test_jobs_that_can_never_work_stop_the_campaign_soon(on_slurm, slurm, cluster, words):
    sandbox.slurm("scontrol", "update", f"PartitionName={slurm.queue}", "MaxTime=60")
    study = on_slurm.write(cluster=cluster)
    assert words in study.call("run", code=1).partition("\nerror: ")[2] and words in study.status()["halted"]
    assert len(study.jobs()) <= 5 and not study.trials() and not slurm.live_jobs()

    study.tables["cluster"] = {"jobs": 1, **slurm.cluster}
    study.write(1).call("resume")
    study.assert_complete(1)


def test_a_queue_that_fails_or_hangs_changes_nothing(on_slurm):
    study = on_slurm.write(
        8, simulator={"command": counting("--gate")}, cluster={"jobs": 4, "command_seconds": 4}
    )
    study.wrap(
        "squeue",
        """date +%s.%N >> "$here/polls"
        if [ -e "$here/broken" ]; then
            echo >> "$here/broken"
            [ $(wc -l < "$here/broken") = 2 ] && sleep 600
            echo "slurm_load_jobs error: Unable to contact slurm controller" >&2; exit 1
        fi; $real "$@" """,
    )
    scheduler = study.start()
    wait_until(lambda: study.status()["trials"]["running"] == 4)
    (study.root / "broken").touch()
    wait_until(lambda: calls(study, "broken") >= 6)
    assert [job.state for job in study.jobs()] == ["running"] * 4 and study.status()["trials"]["running"] == 4
    (study.root / "broken").unlink()
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(8)
    polls = list(map(float, (study.root / "polls").read_text().split()))
    assert len(polls) - 1 <= (polls[-1] - polls[0]) / study.tables["cluster"]["poll_seconds"]


def test_a_site_that_demands_and_bans_directives(on_slurm):
    cluster = {
        "memory": "0.5G",
        "extra_directives": ["--mem-per-cpu=512M"],
        "drop_directives": ["--no-requeue"],
    }
    study = on_slurm.write(1, cluster=cluster)
    study.wrap(
        "sbatch",
        """grep -q -e --mem-per-cpu "${@: -1}" && ! grep -q -e --no-requeue "${@: -1}" && exec $real "$@"
        echo "invalid directive" >&2; exit 1""",
    )
    study.call("run")
    study.assert_complete(1)


def test_the_variables_of_an_enclosing_job_do_not_leak(on_slurm):
    study = on_slurm.write(1, simulator={"command": f"env > env.txt; {counting()}"})
    leaks = [
        "SLURM_MEM_PER_GPU",
        "SLURM_CPU_BIND",
        "SRUN_CPUS_PER_TASK",
        "PBS_NODEFILE",
        "PMI_RANK",
        "PMIX_RANK",
    ]
    leaks += ["OMPI_COMM_WORLD_RANK", "SBATCH_JOB_NAME", "SBATCH_PARTITION", "SQUEUE_PARTITION", "PGPASSWORD"]
    study.environment |= dict.fromkeys([*leaks, "SLURM_JOB_ID", "CUDA_VISIBLE_DEVICES"], "outer") | {
        "MINE": "kept"
    }
    study.call("run")
    study.assert_complete(1)
    seen = (study.folder.work(1, 1) / "env.txt").read_text()
    assert "=outer\n" not in seen and "SLURM_CONF=" in seen and "MINE=kept" in seen


def test_compute_nodes_need_no_slurm_commands_and_no_network(on_slurm):
    setup = ["mkdir -p bare", "ln -sf $(command -v bash sh) bare", "export PATH=$PWD/bare"]
    look = (
        "import glob, os; print([os.readlink(fd) for fd in glob.glob('/proc/%s/fd/*' % os.environ['AGENT'])])"
    )
    command = f'AGENT=$PPID {{{{ python }}}} -c "{look}" > files.txt; {counting()}'
    study = on_slurm.write(2, simulator={"command": command}, cluster={"jobs": 1, "setup": setup})
    study.call("run")
    study.assert_complete(2)
    open_files = (study.folder.work(1, 1) / "files.txt").read_text()
    assert ".log" in open_files and "socket:" not in open_files and "sqlite" not in open_files
