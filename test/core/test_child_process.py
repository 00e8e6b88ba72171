import contextlib
import functools
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from sim_node import InputError
from sim_node.core.child_process import ChildProcess, NoAnswer
from sim_node.scenario.compile import checked_seed


def test_a_result_or_an_error_comes_back_from_another_process():
    assert ChildProcess(os.getpid, None).result() != os.getpid()
    with pytest.raises(InputError, match="a seed is a whole number"):
        ChildProcess(functools.partial(checked_seed, -1), None).result()


def test_a_crash_names_its_status():
    with pytest.raises(NoAnswer, match="ended with status 7"):
        ChildProcess(functools.partial(os._exit, 7), None).result()


@pytest.mark.parametrize(
    "job", [signal.pause, functools.partial(sum, range(10**18))], ids=["asleep", "holding the GIL"]
)
def test_a_job_that_hangs_is_ended(job):
    with pytest.raises(NoAnswer, match=r"time limit of 0\.2 s"):
        ChildProcess(job, 0.2).result()


@pytest.mark.parametrize("fork", [False, True])
def test_a_child_ends_with_its_parent(fork):
    code = (
        f"import signal; from sim_node.core.child_process import *; c = ChildProcess(signal.pause, None, fork={fork})"
    )
    with subprocess.Popen(
        [sys.executable, "-c", f"{code}; print(flush=True); c.result()"], stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
