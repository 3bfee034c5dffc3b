"""A simulator for tests. It counts steps, can save and restart, and keeps its own ledger of what it did."""

import argparse
import json
import os
import signal
import sys
import time

parser = argparse.ArgumentParser()
parser.add_argument("campaign")
parser.add_argument("trial", type=int)
parser.add_argument("x", type=float)
parser.add_argument("--seconds", type=float, default=0)
parser.add_argument(
    "--gate", action="store_true", help="go on until the campaign folder has a file named open"
)
parser.add_argument("--save-on", help="a signal's name, or STOP for a file")
parser.add_argument("--save-takes", type=float, default=0)
parser.add_argument("--periodic", action="store_true")
parser.add_argument("--restart", action="store_true")
parser.add_argument("--label", default="")
options = parser.parse_args()
STEP_SECONDS = 0.1


def note(event):
    entry = {"event": event, "trial": options.trial, "x": options.x, "step": step, "time": time.time()}
    entry |= {"pid": os.getpid(), "job": os.environ.get("SLURM_JOB_ID"), "label": options.label}
    with open(os.path.join(options.campaign, "ledger"), "a") as ledger:
        ledger.write(json.dumps(entry) + "\n")


def write(name, content):
    with open(f"{name}.new", "w") as file:
        json.dump(content, file)
    os.replace(f"{name}.new", name)


def is_done():
    gate_open = not options.gate or os.path.exists(os.path.join(options.campaign, "open"))
    return gate_open and step * STEP_SECONDS >= options.seconds


asked = []
if options.save_on and options.save_on != "STOP":
    signal.signal(signal.Signals[f"SIG{options.save_on}"], lambda *_: asked.append(True))
step = 0
if options.restart:
    with open("state.json") as state:
        step = json.load(state)
note("start")
while not is_done():
    time.sleep(STEP_SECONDS)
    step += 1
    if options.periodic:
        write("state.json", step)
    if asked or os.path.exists("STOP"):
        time.sleep(options.save_takes)
        print("saving", flush=True)
        write("state.json", step)
        # Like real simulators, it leaves a result that is not final, and exits 0.
        write("result.json", {"y": -1.0, "steps": step})
        note("saved")
        sys.exit(0)
write("result.json", {"y": options.x, "steps": step})
note("end")
