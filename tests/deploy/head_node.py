"""Running the files in deploy/ under the real cron, systemd and batch systems, apart from this machine's own."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
from harness import wait_until
from services import DEPLOY, require

PROGRAM = Path(sys.executable).with_name("orchestrator")
# Whatever starts in here ends with the first process.
PRIVATE = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


@contextmanager
def in_private(script, *namespaces):
    require(os.getuid() == 0, "private namespaces need root")
    process = subprocess.Popen([*PRIVATE, *namespaces, "bash", "-ec", script], stdin=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def cron(study):
    """A cron of our own, with deploy/crontab filled in and set to every minute."""
    require(shutil.which("cron", path="/usr/sbin"), "cron is not installed")
    text = (DEPLOY / "crontab").read_text().replace("*/10", "*")
    text = text.replace("/path/to/orchestrator", str(PROGRAM)).replace("/path/to/campaign", str(study.root))
    table = study.root.with_name("crontab")
    table.write_text(f'SLURM_CONF="{os.environ.get("SLURM_CONF", "")}"\n{text}')
    return in_private(f"""
        for folder in /run /etc/cron.d /var/spool/cron/crontabs; do mount -t tmpfs -o mode=755 none $folder; done
        mount --bind /dev/null /etc/crontab
        crontab {shlex.quote(str(table))}
        /usr/sbin/cron -f & wait
    """)


def chain_of_jobs(study, *submit, **variables):
    """Starts the chain, and returns the id of its first job."""
    environment = study.environment | {"PATH": f"{PROGRAM.parent}:{study.environment['PATH']}", **variables}
    command = [DEPLOY / "scheduler-job", study.root, *submit]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def systemd_user(home):
    """A user manager of our own, with the unit installed. Yields a function that runs a command beside it."""
    require(shutil.which("systemd"), "systemd is not installed")
    units, runtime = home / ".config/systemd/user", home / "run"
    for folder in (units, runtime, home / ".local/bin"):
        folder.mkdir(0o700, parents=True)
    shutil.copy(DEPLOY / "orchestrator@.service", units)
    (home / ".local/bin/orchestrator").symlink_to(PROGRAM)
    variables = f"HOME={shlex.quote(str(home))} XDG_RUNTIME_DIR={shlex.quote(str(runtime))}"
    # The manager takes over its control group, so it gets one in a hierarchy that has no controllers.
    group = f"/sys/fs/cgroup/all/orchestrator-test-{os.getpid()}"
    hierarchy = "mount -t cgroup -o none,name=systemd cgroup"
    prepare = f"mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/all; {hierarchy} /sys/fs/cgroup/all"
    manager = f"""
        umount /sys/fs/cgroup/all; mkdir /sys/fs/cgroup/systemd; {hierarchy} /sys/fs/cgroup/systemd
        mount -t tmpfs none /run; mkdir -p /run/systemd/system
        {variables} systemd --user --unit=basic.target & wait
    """
    script = f"{prepare}; mkdir {group}; echo $$ >{group}/cgroup.procs\n"
    script += f"exec unshare --cgroup bash -ec {shlex.quote(manager)}"
    try:
        with in_private(script) as outer:
            wait_until((runtime / "systemd/private").exists, 30)
            (first,) = psutil.Process(outer.pid).children()

            def inside(*words):
                command = [
                    "nsenter",
                    "-t",
                    str(first.pid),
                    "-m",
                    "-p",
                    "env",
                    *shlex.split(variables),
                    *words,
                ]
                return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

            yield inside
    finally:
        removal = f"{prepare}; for _ in $(seq 50); do find {group} -type d -delete && break; sleep 0.1; done"
        subprocess.run(["unshare", "--mount", "bash", "-ec", removal], check=True)
