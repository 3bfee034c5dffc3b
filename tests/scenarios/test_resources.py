"""Ranks, threads, nodes and GPUs, on real SLURM."""

import re

from harness import counting

SHOW = "printenv SLURMD_NODENAME OMP_NUM_THREADS SLURM_CPUS_PER_TASK CUDA_VISIBLE_DEVICES | xargs"


def test_ranks_threads_and_gpus_agree_across_nodes(on_slurm):
    command = f"{{{{ launcher }}}} sh -c '{SHOW}' > ranks.txt; {counting()}"
    cluster = {"jobs": 1, "nodes": 2, "ranks": 4, "cores": 8, "gpus": 2, "memory": "1GB"}
    study = on_slurm.write(1, simulator={"command": command}, cluster=cluster)
    study.call("run")
    ranks = [line.split() for line in (study.folder.work(1, 1) / "ranks.txt").read_text().splitlines()]
    assert len(ranks) == 4 and len({node for node, *_ in ranks}) == 2
    assert {tuple(rest) for _, *rest in ranks} == {("2", "2", "0")}


def test_trials_that_share_a_job_share_neither_cores_nor_gpus(on_slurm):
    command = (
        f"echo $CUDA_VISIBLE_DEVICES $(grep Cpus_allowed_list /proc/self/status) > mine; {counting('--gate')}"
    )
    cluster = {"jobs": 1, "trials_per_job": 2, "gpus": 1, "setup": ["taskset -pc 0,1 $$"]}
    study = on_slurm.write(2, simulator={"command": command}, cluster=cluster)
    scheduler = study.start()
    assert len({entry["job"] for entry in study.wait_for_starts(2)}) == 1
    study.open_gate()
    study.finish(scheduler)
    shares = {tuple(re.findall(r"[\d,-]+", (study.folder.work(n, 1) / "mine").read_text())) for n in (1, 2)}
    assert shares == {("0", "0"), ("1", "1")}


def test_launched_trials_run_side_by_side_in_one_job(on_slurm):
    cluster = {"jobs": 1, "trials_per_job": 2, "ranks": 2, "cores": 2, "gpus": 1, "memory": "200MB"}
    # The ranks take turns, since the counting simulator is no MPI program.
    rank = "sh -c 'echo $CUDA_VISIBLE_DEVICES > gpus; exec \"$@\"' -"
    command = f"{{{{ launcher }}}} flock . {rank} {counting('--gate')}"
    study = on_slurm.write(2, simulator={"command": command}, cluster=cluster)
    scheduler = study.start()
    assert {entry["trial"] for entry in study.wait_for_starts(2)} == {1, 2}
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(2, once=False)
    assert len(study.ledger()) == 4
    assert {(study.folder.work(n, 1) / "gpus").read_text() for n in (1, 2)} == {"0\n", "1\n"}
