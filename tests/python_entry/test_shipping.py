"""Which edits make a function another function, and whether it arrives whole."""

import subprocess
import sys

import pytest

from orchestrator.python_entry.shipping import fingerprint

SOURCE = """
import functools, threading
import numpy as np
from dataclasses import dataclass
table = np.arange(3) * 1.5
names = {"ice", "basalt", "iron"}
unrelated = 1
size = 7
@functools.cache
def helper(n):
    return 2 if n < 1 else helper(n - 1)
@dataclass
class Model:
    stiffness: float
    @property
    def factor(self):
        return self.stiffness * 3
    def step(self, x):
        return self.factor * x
model = Model(4.0)
def make(offset):
    def simulate(x, scale=5, power=1):
        return helper(2) + model.step(x) + table.size + table[1] + offset + scale + len(names) + power
    return simulate
simulate = functools.partial(make(6), power=8)
"""


def of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["simulate"])


@pytest.mark.parametrize(
    "edit",
    [
        *[("1.5", "1.6"), ("iron", "tin"), ("return 2", "return 1"), ("* 3", "* 2"), ("4.0", "4.5")],
        *[("scale=5", "scale=0"), ("make(6)", "make(0)"), ("power=8", "power=9"), ("+ offset", "- offset")],
    ],
)
def test_what_it_reaches_counts(edit):
    assert of(SOURCE.replace(*edit)) != of(SOURCE)


@pytest.mark.parametrize(
    "edit", [("unrelated = 1", "unrelated = 2"), ("size = 7", "size = 8"), ("\n", "  # note\n\n")]
)
def test_what_it_does_not_reach_does_not(edit):
    assert of(SOURCE.replace(*edit)) == of(SOURCE)


def test_another_process_gets_the_same_fingerprint_and_the_function_without_its_file(tmp_path):
    def python(code):
        done = subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "model.py").write_text(SOURCE.replace("@functools.cache\n", ""))
    packing = "import model; from orchestrator.python_entry.shipping import pack; print(pack(model.simulate), end='')"
    packed = python(packing)
    assert python(packing).split()[0] == packed.split()[0]
    (tmp_path / "model.py").unlink()
    loading = f"from orchestrator.agent.function import load; print(load('f.pickle', {packed!r}, '')(1))"
    assert python(loading) == "40.5\n"
