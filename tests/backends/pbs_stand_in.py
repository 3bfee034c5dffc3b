"""qsub, qselect, qstat and qdel for one user on one machine, behaving as in openpbs-recordings.json.

Called as `pbs_stand_in.py STATE_DIR COMMAND ...`. Files in STATE_DIR steer it: `down`, `history`, `hold`, `full`.
"""

import fcntl
import getopt
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

RECORDED = {
    entry["case"]: entry
    for entry in json.loads(Path(__file__).with_name("openpbs-recordings.json").read_bytes())
}
KILL_DELAY = 10
# The recorded job whose listing serves as the pattern for each of our states.
PATTERNS = {
    "held": "held",
    "too big": "queued",
    "running": "running",
    "ok": "finished_ok",
    "failed": "finished_nonzero",
    "deleted": "deleted_while_running",
    "withdrawn": "deleted_before_start",
}
LIVE = ("held", "too big", "running")


def replay(case):
    sys.stderr.write(RECORDED[case]["stderr"])
    sys.exit(RECORDED[case]["exit"])


def complain(case, batch_id):
    sys.stderr.write(re.sub(r"\d+\.pbs01", batch_id, RECORDED[case]["stderr"]))
    return RECORDED[case]["exit"]


@contextmanager
def jobs():
    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        table = json.loads((home / "jobs").read_text()) if (home / "jobs").exists() else {}
        yield table
        (home / "jobs.new").write_text(json.dumps(table))
        (home / "jobs.new").replace(home / "jobs")


def qsub(words):
    given, (path,) = getopt.getopt(words, "N:j:o:q:l:h")
    script = Path(path).read_text()
    header = re.match(r"(#.*\n|\n)*", script)[0]
    given = re.findall(r"^#PBS (-\w) *(.*)$", header, re.MULTILINE) + given
    options, resources = dict(given), " ".join(value for option, value in given if option == "-l")
    for refused, case in [
        (not re.fullmatch(r"[\w.+-]+", options.get("-N", "x"), re.ASCII), "name_space"),
        (options.get("-q", "workq") != "workq", "bad_queue"),
        (re.search(r"walltime=\d+-", resources), "slurm_style_walltime"),
        (re.search(r":(?!ncpus|mem|mpiprocs|ompthreads)\w+=", resources), "unknown_resource"),
        ((home / "full").exists(), "over_server_max_queued_per_user"),
    ]:
        if refused:
            replay(f"qsub/{case}")
    state = "held" if "-h" in options or (home / "hold").exists() else "running"
    state = "too big" if re.search(r"ncpus=\d\d", resources) else state
    with jobs() as table:
        batch_id = f"{len(table)}.pbs01"
        table[batch_id] = {"name": options.get("-N", path), "state": state}
        (home / f"{batch_id}.SC").write_text(script)
        if state == "running":
            output = os.path.abspath(options.get("-o", f"{path}.o"))
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            command = [sys.executable, "-S", __file__, home, "mom", batch_id, output]
            subprocess.Popen(command, start_new_session=True, **quiet)
    print(batch_id)


def mom(words):
    """Runs one job: in the home folder, with umask 077 and none of the submitter's variables."""
    batch_id, output = words
    with jobs() as table, open(home / f"{batch_id}.OU", "w") as spool:
        variables = {"PATH": "/usr/bin:/bin", "HOME": str(home), "PBS_JOBID": batch_id}
        job = subprocess.Popen(
            ["bash", home / f"{batch_id}.SC"],
            env=variables | {"PBS_JOBNAME": table[batch_id]["name"]},
            cwd=home,
            umask=0o077,
            stdout=spool,
            stderr=spool,
            start_new_session=True,
        )
    deleted = home / f"{batch_id}.deleted"
    while job.poll() is None and not deleted.exists():
        time.sleep(0.1)
    if deleted.exists():
        signal_session(job.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            job.wait(KILL_DELAY)
    signal_session(job.pid, signal.SIGKILL)
    code = job.wait()
    with suppress(OSError):
        Path(output).write_bytes((home / f"{batch_id}.OU").read_bytes())
    with jobs() as table:
        table[batch_id]["state"] = "deleted" if deleted.exists() else "failed" if code else "ok"


def signal_session(session, number):
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getsid(pid) == session:
                os.kill(pid, number)


def qselect(words):
    if "-x" in words and not history:
        replay("history_off/qselect_x")
    with jobs() as table:
        for batch_id, job in table.items():
            if job["state"] in LIVE or "-x" in words:
                print(batch_id)


def qstat(words):
    given, asked = getopt.getopt(words, "fx")
    past, code = ("-x", "") in given, 0
    if past and not history:
        return complain("history_off/qstat_x_f_running", asked[0])
    with jobs() as table:
        for batch_id in asked:
            job = table.get(batch_id)
            if job and (job["state"] in LIVE or past):
                text = RECORDED[f"history_on/qstat_x_f_{PATTERNS[job['state']]}"]["stdout"]
                print(
                    f"Job Id: {batch_id}\n    Job_Name = {job['name']}",
                    text.split("\n", 2)[2],
                    sep="\n",
                    end="",
                )
            else:
                code = complain(
                    f"history_on/qstat_f_{'finished_ok' if job and history else 'unknown'}", batch_id
                )
    return code


def qdel(words):
    if len(words) > 1:
        (home / "down").touch()  # the real server crashed
        return 0
    with jobs() as table:
        job = table.get(words[0])
        if not job or job["state"] not in LIVE:
            return complain(f"history_on/qdel_{'finished' if job and history else 'unknown'}", words[0])
        if job["state"] == "running":
            (home / f"{words[0]}.deleted").touch()
        else:
            job["state"] = "withdrawn"
    return 0


if __name__ == "__main__":
    home, name, *arguments = sys.argv[1:]
    home = Path(home)
    history = (home / "history").exists()
    if name != "mom":
        with open(home / "calls", "a") as calls:
            print(name, *arguments, file=calls)
        if (home / "down").exists():
            replay(f"server_down/{'qstat_f_id' if name == 'qstat' else name}")
    sys.exit(globals()[name](arguments))
