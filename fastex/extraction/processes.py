"""Processes that take parcels off the threads of a run, and so off its GIL.

They are plain subprocesses. Unlike those of `multiprocessing`, they neither import the user's script nor
inherit its threads and locks. Each ends when its input closes, as that does however the parent dies.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any

_START = "import sys; sys.path[:] = sys.argv[1:]; from fastex.extraction.processes import serve; serve()"


class Processes:
    """Calls `task` in a process if one is ready and idle, and otherwise on the calling thread."""

    def __init__(self, task: Callable[..., Any]) -> None:
        self.task, self.closed = task, False
        self.started: list[subprocess.Popen[bytes]] = []
        self.idle: list[subprocess.Popen[bytes]] = []
        self.warming: list[threading.Thread] = []

    def start(self, count: int, *arguments: Any) -> None:
        """Start processes without waiting. Each loads its kernels by a trial call with these arguments."""
        if getattr(sys, "frozen", False) or not sys.executable:  # There is no Python to start.
            return
        for _ in range(count):
            with contextlib.suppress(OSError):
                self.started.append(process := _spawn())
                self.warming.append(threading.Thread(target=self._warm, args=(process, arguments)))
                self.warming[-1].start()

    def _warm(self, process: subprocess.Popen[bytes], arguments: tuple[Any, ...]) -> None:
        with contextlib.suppress(Exception):
            self._ask(process, arguments)

    def _ask(self, process: Any, arguments: tuple[Any, ...]) -> Any:
        process.stdin.write(pickle.dumps((self.task, arguments), pickle.HIGHEST_PROTOCOL))
        process.stdin.flush()
        result = pickle.load(process.stdout)
        self.idle.append(process)
        return result

    def __call__(self, *arguments: Any) -> Any:
        # A process that fails in any way is used no more. If the task is at fault, that shows again here.
        with contextlib.suppress(Exception):
            return self._ask(self.idle.pop(), arguments)
        return None if self.closed else self.task(*arguments)

    def kill(self) -> None:
        """End the processes, and with them every call that waits for one."""
        self.closed = True
        for process in self.started:
            process.kill()

    def close(self) -> None:
        self.kill()
        for thread in self.warming:
            thread.join()
        for process in self.started:
            with contextlib.suppress(OSError), process:  # which closes its pipes, and waits
                pass


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        # In a group of its own it is spared Ctrl-C, which is for the parent to handle.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def serve() -> None:
    """Answer the parent's calls until it goes, or one fails."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Whatever a library prints must not reach the pipe.
    # Off the main thread, kernels never start Numba's runtime, which would cost more than it gave.
    thread = threading.Thread(target=_answer, args=(results,))
    thread.start()
    thread.join()


def _answer(results: IO[bytes]) -> None:
    try:
        while True:
            task, arguments = pickle.load(sys.stdin.buffer)
            results.write(pickle.dumps(task(*arguments), pickle.HIGHEST_PROTOCOL))
            results.flush()
    finally:
        os._exit(0)
