"""gVisor, as under Cloud Run, has a thin /proc and no MADV_REMOVE."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import executioner.client
from executioner.errors import LimitExceededError

with executioner.client.start(memory_limit="200M", shm_limit="500M") as py:
    print(py.shares_memory(), sorted(py.unavailable()))
    for _ in range(3):
        with py.allocate("uint8", 300 << 20) as shared:
            fill = "import time; x[:] = 1; time.sleep(0.3); int(x.sum()) >> 20"
            print(py.eval(executioner.client.Snippet(fill, inputs={"x": shared.writable()})))
    try:
        py.run("import time; x = b'x' * (400 << 20); time.sleep(30)")
    except LimitExceededError as error:
        print(error.limit)
"""


@pytest.mark.skipif(not shutil.which("runsc") and not os.environ.get("CI"), reason="there is no runsc")
def test_segments_are_freed_and_memory_limits_hold(tmp_path):
    command = ["runsc", "--root", tmp_path, "--network=none", "--ignore-cgroups", "do", sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert done.stdout.splitlines() == ["True ['sandbox']", "300", "300", "300", "memory"], done.stderr
