"""What the scheduler and an agent use while long trials run on the SLURM sandbox. Needs strace.

PYTHONPATH=tests python tests/benchmarks/scheduling/waiting.py
"""

import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import sandbox
from harness import Study, wait_until

QUICK_TRIALS, SETTLING, WINDOW = 40, 60, 120


def cpu_seconds(process):
    return sum(process.cpu_times()[:4])  # with the commands that it has run


def main():
    assert not sandbox.missing(), sandbox.missing()
    with tempfile.TemporaryDirectory() as root, sandbox.own_nodes() as nodes:
        study = Study(Path(root, "campaign"), backend="slurm", queue=nodes.queue, jobs=4, trials_per_job=4)
        # The quick trials get the models fitted, so that their memory counts.
        command = f"echo $PPID > {root}/agent; [ {{{{ trial }}}} -le {QUICK_TRIALS} ] || sleep 86400; echo {{{{ x }}}}"
        simulator = {"command": command, "outputs": {"y": {"pattern": r"(\S+)$"}}}
        parameters = {name: {"low": 0.0, "high": 1.0} for name in "xuv"}
        study.write(200, parameters=parameters, simulator=simulator, learner={"strategy": "auto"})
        scheduler = psutil.Process(study.start().pid)
        wait_until(lambda: (now := study.status())["trials"]["running"] == now["offered"] == 16, 600)
        time.sleep(SETTLING)

        agent = psutil.Process(int(Path(root, "agent").read_text()))
        trace = ["strace", "-f", "-qq", "-e", "trace=%file", "-o", f"{root}/trace", "-p", str(agent.pid)]
        before = cpu_seconds(scheduler)
        subprocess.run(["timeout", str(WINDOW), *trace])
        used = cpu_seconds(scheduler) - before
        calls = len(Path(root, "trace").read_text().splitlines())
        assert calls, "strace could not attach"
        print(f"scheduler: {used / WINDOW:.2%} of a core, {scheduler.memory_info().rss / 1e6:.0f} MB")
        print(
            f"agent: {agent.memory_info().rss / 1e6:.0f} MB, {60 * calls / WINDOW:.0f} file look-ups a minute"
        )
        study.clean_up()


if __name__ == "__main__":
    main()
