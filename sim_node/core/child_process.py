"""A function in a process of its own, which ends when its time is up or its parent has gone."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn

import psutil

from sim_node.core.errors import SimError


class NoAnswer(SimError):
    """The child has ended without a result. `status` is None if that was because of its time limit."""

    def __init__(self, seconds: float | None, status: int | None) -> None:
        overdue = f"it had not ended after the time limit of {seconds or 0:g} s"
        super().__init__(overdue if status is None else f"its process ended with status {status}")
        self.status = status


class ChildProcess:
    def __init__(self, job: Callable[[], Any], seconds: float | None, grace: float = 0.0, fork: bool = False) -> None:
        """After `seconds` it gets SIGTERM, and `grace` seconds more to clean up.

        A fork starts with all that we have loaded, and is only for a process that has no other threads at work.
        Otherwise the job is pickled for a new Python, which unlike multiprocessing's does not run our main script.
        """
        (self.connection, theirs), self._started = Pipe(), time.monotonic()
        self._seconds, self._grace = seconds, grace
        with theirs:
            if fork:
                sys.stdout.flush()
                if not (pid := os.fork()):
                    self.connection.close()
                    # The collector would copy every page that it looks at.
                    gc.freeze()
                    _work(theirs, job, seconds, grace)
                self._process = psutil.Process(pid)
                return
            # The child must find this same sim, installed or not.
            path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
            command, descriptors = [sys.executable, "-m", __name__, str(theirs.fileno())], [theirs.fileno()]
            self._process = psutil.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=descriptors, env={**os.environ, "PYTHONPATH": path}
            )
        with contextlib.suppress(OSError):  # `result` says what has become of it
            self.connection.send((job, seconds, grace))

    def result(self) -> Any:
        """Waits for what the job returns, and raises its SimError, or NoAnswer."""
        answer = []
        with self.connection:
            with contextlib.suppress(EOFError, OSError):
                answer.append(self.connection.recv())
            status = int(self._process.wait() or 0)
        if not answer:
            is_overdue = self._seconds and time.monotonic() > self._started + self._seconds
            raise NoAnswer(self._seconds, None if is_overdue else status)
        if isinstance(answer[0], SimError):
            raise answer[0]
        return answer[0]

    def terminate(self) -> None:
        self._process.terminate()

    def join(self) -> None:
        """After `terminate`: wait for as long as its grace lasts, and then kill it."""
        with self.connection:
            for process in psutil.wait_procs([self._process], self._grace)[1]:
                process.kill()
                process.wait()


def _work(parent: Connection, job: Callable[[], Any], seconds: float | None, grace: float) -> NoReturn:
    def watch() -> None:
        if not parent.poll(seconds):
            os.kill(os.getpid(), signal.SIGTERM)
            parent.poll(None)
        os.kill(os.getpid(), signal.SIGKILL)

    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        # The kernel ends us then, even inside code that never lets another thread run.
        signal.setitimer(signal.ITIMER_REAL, seconds + grace if seconds else 0)
        threading.Thread(target=watch, name="sim-parent-watch", daemon=True).start()
        # What a user's code prints must not get into the parent's report.
        os.dup2(2, 1)
        try:
            parent.send(job())
        except SimError as error:
            parent.send(error)
    except Exception:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(1)


if __name__ == "__main__":
    connection: Connection = Connection(int(sys.argv[1]))
    _work(connection, *connection.recv())
