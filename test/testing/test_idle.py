"""Telling from /proc whether a process has finished its work."""

import select
import subprocess
import sys

import pytest

from sim_node.ros.lockstep.idle import IdleWatch, can_watch

pytestmark = pytest.mark.skipif(not can_watch(), reason="needs Linux's /proc")
# Each line is answered after a thread, named as Fast DDS names its own, has worked and then slept.
STALLING = """
import pathlib, queue, sys, threading, time

def middleware():
    pathlib.Path("/proc/thread-self/comm").write_text("dds.ev.9")
    print(flush=True)
    while requests.get():
        sum(range(30_000))
        done.put(time.sleep(0.02))

requests, done = queue.Queue(), queue.Queue()
threading.Thread(target=middleware, daemon=True).start()
for line in sys.stdin:
    requests.put(line)
    done.get()
    print(flush=True)
"""


def test_a_middleware_thread_that_has_just_gone_to_sleep_is_not_idle(busy_machine):
    """On a busy core, Linux names a thread's wait only some time after the thread has begun it."""
    watch, pipes = IdleWatch(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", STALLING], **pipes) as child:
        child.stdout.readline()
        watch.watch([child.pid])
        assert watch.wait(60, starting=True, timeout=1)
        for _ in range(300):
            child.stdin.write(b"\n")
            assert watch.wait(60) and select.select([child.stdout], [], [], 0)[0]
            child.stdout.readline()
    watch.close()
