"""Running Python in a process of its own: Numba picks its threading layer once, and the faults are aborts."""

import contextlib
import os
import platform
import signal
import subprocess
import sys

# Only a hang should reach this, even when every kernel has to be compiled.
PATIENCE_SECONDS = 280
LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
_UNSET = (*LIMITS, "NUMBA_THREADING_LAYER", "NUMBA_THREADING_LAYER_PRIORITY")

HAS_TBB = platform.machine() in ("x86_64", "AMD64") and sys.platform != "darwin"
LAYERS = [*["tbb"] * HAS_TBB, *["omp"] * (sys.platform != "darwin"), "workqueue"]


def output_of(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], env=environment, process_group=0, **pipes) as process:
        try:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, output + errors
    return output.splitlines()
