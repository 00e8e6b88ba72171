"""A client of a local cluster, or of one that is running already."""

from __future__ import annotations

import contextlib
import logging
import signal
import tempfile
from collections.abc import Iterator
from multiprocessing import resource_tracker

import dask
from distributed import Client, LocalCluster
from distributed.core import Status
from distributed.utils import silence_logging_cmgr

from sim_node.core.errors import InputError

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
# Dask's HTTP servers cannot be turned off, and would show any user of the machine the runs and the logs.
NO_PAGES: dict[str, list[str]] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextlib.contextmanager
def remote_client(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"--scheduler {address}: cannot connect ({str(error).splitlines()[0] if str(error) else 'no answer'}). "
            "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from None
    # Dask logs a lost connection with a traceback; the batch says it in a line.
    with silence_logging_cmgr(logging.CRITICAL), contextlib.closing(client):
        yield client


@contextlib.contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """One single-threaded process for each worker. Every port is on loopback, and there is no dashboard."""
    with contextlib.ExitStack() as stack:
        # The cluster's own silence ends before its thread does, which may still log the killed workers' connections.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="sim-batch-", ignore_cleanup_errors=True))
        # A run that has been on two dying workers is set aside and tried alone.
        stack.enter_context(
            dask.config.set({"distributed.scheduler.allowed-failures": 1, "temporary-directory": scratch, **NO_PAGES})
        )
        with _deaf_to_interrupts():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host=LOOPBACK,
                # Dask runs code for whoever connects, so only those may who have this batch's own TLS key.
                security=True,
                scheduler_port=0,
                dashboard_address=None,
                # Without a dashboard the scheduler still serves HTTP, and on every interface unless told.
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                env=ONE_THREAD,
            )
            stack.callback(_close, cluster)
            client = Client(cluster, set_as_default=False)
            stack.callback(client.close)
        yield client


def _close(cluster: LocalCluster) -> None:
    async def kill_workers() -> None:
        # They hold nothing that is wanted, and a polite close would wait for their runs.
        for nanny in cluster.workers.values():
            nanny.status = Status.closing_gracefully  # or the nanny would start another
            if nanny.process and nanny.process.is_alive():
                await nanny.process.process.kill()

    cluster.sync(kill_workers)
    cluster.close()


@contextlib.contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, where it would count as crashes of the workers.

    Threads started in this block inherit a mask against it, and so do the processes that they start, even later.
    """
    resource_tracker.ensure_running()  # starting it lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
