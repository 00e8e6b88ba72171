"""Real schedulers and worker processes, on loopback."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sim_node.batch.cluster import local_client

pytest.importorskip("distributed", reason="needs the extra `batch`")

import psutil
from distributed import Client, LocalCluster

from sim_node import InputError, SimError
from sim_node.batch import cluster
from sim_node.batch.api import make_plan, run_batch
from support.worlds import ROOT, sim

PATIENCE = 180


@pytest.fixture
def scheduler():
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=http) as empty:
        yield empty


def start_worker(lab, scheduler, folder):
    folder.mkdir()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
    command += ["--nthreads", 1, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (folder / "log").open("w") as log:
        return lab.start([*command, "--local-directory", folder], folder, stdout=log, stderr=log)


def gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def test_workers_without_the_files_lose_nothing_when_one_is_killed(lab, scheduler, tmp_path):
    expected = [(str(n), str(seed), lab.digest(seed, {"groups.robot.count": n})) for n in (3, 1) for seed in range(4)]
    alone = sim("run", lab.source, "--steps", 10, "--seed", 0, "--set", "groups.robot.count=3", "--json")
    assert json.loads(alone.stdout)["digest"] == expected[0][2]
    (lab.signs / "hold1").touch()

    batch = lab.batch(
        "--seeds", "0..3", "--sweep", "groups.robot.count=3,1", "--scheduler", scheduler.scheduler_address
    )
    assert lab.until(lambda: "waiting for workers" in batch.stderr.readline())
    shutil.rmtree(lab.project)
    workers = {worker.pid: worker for worker in (start_worker(lab, scheduler, tmp_path / name) for name in "ab")}
    victim = lab.until(lambda: dict(lab.starts()).get(1))
    workers[victim].kill()
    workers[victim].wait()
    (lab.signs / "hold1").unlink()

    assert batch.wait(PATIENCE) == 0, batch.stderr.read()
    assert [(row["groups.robot.count"], row["seed"], row["digest"]) for row in lab.rows()] == expected
    assert set(workers) <= {pid for _, pid in lab.starts()}
    assert {row["threads"] for row in lab.rows()} == {"1"}


def test_a_killed_batch_resumes_and_equals_an_unbroken_one(lab):
    expected = [lab.digest(seed) for seed in range(4)]
    (lab.signs / "hold3").touch()
    batch = lab.batch("--seeds", "0..3", "--workers", 2)
    lab.until(lambda: lab.finished() >= 2 and 3 in dict(lab.starts()))
    family = [psutil.Process(batch.pid), *psutil.Process(batch.pid).children(recursive=True)]
    listening = [link for process in family for link in process.net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
    with pytest.raises(InputError, match="another batch is running there"):
        run_batch(make_plan(lab.source, [0], steps=10), lab.out)

    batch.kill()
    lab.until(lambda: gone(family))
    journal = lab.out / "runs.jsonl"
    first, second, *_ = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(first + second[:40])
    (lab.signs / "hold3").unlink()
    (lab.signs / "starts").write_text("")

    resumed = lab.batch("--seeds", "0..3", "--workers", 1)
    assert "4 of 4 runs finished (1 of them earlier)" in resumed.communicate(timeout=PATIENCE)[0]
    assert sorted(seed for seed, _ in lab.starts()) == sorted({0, 1, 2, 3} - {json.loads(first)["seed"]})
    assert [row["digest"] for row in lab.rows()] == expected
    assert len([json.loads(line) for line in journal.read_text().splitlines()]) == 4


def test_ctrl_c_on_a_terminal_keeps_finished_runs_and_leaves_no_process(lab):
    (lab.signs / "hold1").touch()
    screen, terminal = pty.openpty()
    batch = lab.batch("--seeds", "0,1", "--workers", 2, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)

    def watch():
        shown = b""
        with open(screen, "rb", buffering=0) as output:
            try:
                while piece := output.read(4096):
                    shown += piece
            except OSError:  # how Linux says that the other end has closed
                pass
        return shown.decode()

    shown = ThreadPoolExecutor(1).submit(watch)
    lab.until(lambda: lab.finished() == 1 and 1 in dict(lab.starts()))
    family = psutil.Process(batch.pid).children(recursive=True)
    os.killpg(batch.pid, signal.SIGINT)

    assert batch.wait(PATIENCE) == 130
    lab.until(lambda: gone(family))
    assert [row["seed"] for row in lab.rows()] == ["0"]
    assert "1 still to run" in (lab.out / "report.html").read_text()
    assert "1/2" in shown.result(PATIENCE)
    assert "Repeat the command to resume" in shown.result()
    assert "Traceback" not in shown.result(), shown.result()


def test_runs_that_raise_or_crash_are_recorded_and_the_rest_go_on(lab):
    (lab.signs / "raise0").touch()
    (lab.signs / "crash2").touch()
    batch = lab.batch("--seeds", "0..3", "--workers", 2)
    errors = batch.communicate(timeout=PATIENCE)[1]

    assert batch.returncode == 1
    assert "2 of 4 runs failed" in errors
    assert "Traceback" not in errors
    rows = lab.rows()
    assert [bool(row["digest"]) for row in rows] == [False, True, False, True]
    assert "failed in before_step at step 2: ValueError: <b>unlucky</b>" in rows[0]["error"]
    assert "worker died" in rows[2]["error"]


def test_a_lost_scheduler_ends_the_batch_with_a_remedy(lab, scheduler):
    batch = lab.batch("--seeds", "0", "--scheduler", scheduler.scheduler_address)
    assert lab.until(lambda: "waiting for workers" in batch.stderr.readline())
    scheduler.close()
    errors = batch.communicate(timeout=PATIENCE)[1]
    assert batch.returncode == 1
    assert "repeat the command to resume" in errors
    assert "Traceback" not in errors


def test_a_callers_client_stays_open_and_duration_follows_each_step(lab, scheduler, tmp_path):
    start_worker(lab, scheduler, tmp_path / "worker")
    plan = make_plan(lab.source, [5], duration=0.2, sweeps={"step": [0.02, 0.1]})
    with Client(scheduler, set_as_default=False) as client:
        outcome = run_batch(plan, lab.out, scheduler=client)
        assert client.status == "running"
    assert [variant.steps for variant in plan.variants] == [10, 2]
    assert (outcome.finished, outcome.results[0].digest) == (2, lab.digest(5))


def test_a_scheduler_that_does_not_answer_is_bad_input(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"--scheduler {address}: cannot connect"):
            run_batch(make_plan(lab.source, [0], steps=1), lab.out, scheduler=address)


def test_a_worker_with_another_sim_stops_the_batch(lab, scheduler, tmp_path, monkeypatch):
    start_worker(lab, scheduler, tmp_path / "worker")
    monkeypatch.setattr("sim_node.__version__", "0.0.1")
    with pytest.raises(SimError, match=r"cannot run sim .* started with 0\.0\.1.* Install the same sim"):
        run_batch(make_plan(lab.source, [0], steps=1), lab.out, scheduler=scheduler.scheduler_address)
    assert lab.rows() == []


def test_the_manuals_example_runs(lab):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/batches.md").read_text(), re.S)
    (lab.project / "example.py").write_text(code)
    output, errors = lab.start([sys.executable, "example.py"], lab.project).communicate(timeout=PATIENCE)
    assert len(output.splitlines()) == 4, errors


def test_a_local_cluster_admits_nobody_without_its_key():
    with local_client(1) as client:
        assert client.submit(abs, -2).result() == 2
        addresses = [
            client.scheduler.address,
            *client.nthreads(),
            *(each.address for each in client.cluster.workers.values()),
        ]
        assert len(addresses) == 3
        for address in addresses:
            assert address.startswith("tls://127.0.0.1:")
            stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
            # Dask greets whoever it has admitted.
            greeting = b""
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as plain,
                stranger.wrap_socket(plain) as connection,
            ):
                greeting = connection.recv(100)
            assert not greeting
