"""Full disks, damaged caches, and processes that are killed while they write."""

import os
import resource
import subprocess
import sys
import time

import pytest

from sim_node import Recorder, Simulation
from support.worlds import ROOT, SIM, load, sim

ONE_KERNEL = """
import numpy as np
from sim_node.engine.kernels.physics.runaways import first_runaway
print(first_runaway(np.array([[0.0, 0, 0], [9, 0, 0]]), np.zeros(2), 1.0))
"""


def run(command, *, largest_file=resource.RLIM_INFINITY, **variables):
    """A limit on file sizes is what a full disk looks like to one process."""
    return subprocess.run(
        list(map(str, command)),
        env={**os.environ, **variables},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY)),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def run_kernel(cache, **limits):
    done = run([sys.executable, "-B", "-c", ONE_KERNEL], NUMBA_CACHE_DIR=str(cache), **limits)
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr
    return done.stderr


def test_a_damaged_kernel_cache_is_compiled_again_once(tmp_path):
    run_kernel(tmp_path)
    for pattern, share in ("*.nbi", 0), ("*.nbc", 0.5):
        (file,) = tmp_path.rglob(pattern)
        os.truncate(file, int(share * file.stat().st_size))
        assert "compiling" in run_kernel(tmp_path)
    assert "compiling" not in run_kernel(tmp_path)


def test_a_full_or_unwritable_cache_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written (Not a directory)" in run_kernel(tmp_path / "file" / "cache")
    assert "cannot be written (File too large)" in run_kernel(tmp_path / "cache", largest_file=100)
    assert not list((ROOT / "sim_node").rglob("*.nb[ic]"))


@pytest.mark.parametrize(("scenario", "flag"), [("swarm", "--log"), ("fish_dispersion", "--bluesim-log")])
def test_a_log_on_a_full_disk_says_so(scenario, flag, tmp_path):
    Simulation.load(scenario).step(30)  # so that its kernels are in the cache
    done = run([*SIM, "run", scenario, "--steps", 1000, flag, tmp_path / "log"], largest_file=4000)
    assert done.returncode == 2
    assert "cannot be written (File too large). Make room" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_place_that_cannot_take_the_snapshot_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").touch()
    done = sim("run", "swarm", "--duration", 1e6, "--save", tmp_path / "file" / "end.snapshot")
    assert done.returncode == 2
    assert "end.snapshot: cannot be written" in done.stderr


def test_an_export_that_is_terminated_leaves_nothing_and_the_next_clears_up_after_a_kill(tmp_path):
    simulation, out = Simulation.load("swarm"), tmp_path / "out"
    with Recorder(simulation, tmp_path / "run"):
        simulation.step(1500)
    for end, left in ("kill", 1), ("terminate", 0):
        earlier = set(out.glob(".sim*/csv/*"))
        with subprocess.Popen([*SIM, "export", tmp_path / "run", "--format", "csv", "--out", out / "csv"]) as export:
            while export.poll() is None and not set(out.glob(".sim*/csv/*")) - earlier:
                time.sleep(0.01)
            getattr(export, end)()
        assert len(list(out.iterdir())) == left


def test_a_save_clears_up_after_one_that_was_killed(tmp_path):
    killed = "from sim_node.io.files import *\nwith replacing(Path(sys.argv[1])) as part:\n part.touch(); os._exit(0)"
    run([sys.executable, "-c", f"import sys\n{killed}", tmp_path / "world.snapshot"])
    assert len(list(tmp_path.iterdir())) == 1
    load()[0].save(tmp_path / "world.snapshot")
    assert [path.name for path in tmp_path.iterdir()] == ["world.snapshot"]
