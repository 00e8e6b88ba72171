"""A batch on Slurm. Set the queue and limits below, and start it where sbatch works: python slurm_batch.py

It has not been run on a Slurm cluster. Every node needs the same sim, with the extra `batch`, and the login node
also needs: pip install dask-jobqueue cryptography
"""

import sys

from dask_jobqueue import SLURMCluster
from distributed import Client

from sim_node.batch.api import make_plan, run_batch

CORES_PER_JOB, JOBS = 8, 4


def main() -> int:
    # Bad input shows here, before any job is queued.
    plan = make_plan("swarm", range(100), duration=60, sweeps={"groups.robot.count": [10, 20, 40]})
    cluster = SLURMCluster(
        queue="compute",
        walltime="01:00:00",
        memory="8GB",
        cores=CORES_PER_JOB,
        processes=CORES_PER_JOB,  # a run holds Python's lock for much of its time, so threads would take turns
        # The nodes must reach the scheduler, and other users must not: temporary TLS keys, in a folder that jobs see.
        security=True,
        shared_temp_directory=".",
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=JOBS)
        outcome = run_batch(plan, "swarm_results", scheduler=client)
    print(f"{outcome.finished} finished, {len(outcome.failures)} failed, {outcome.unfinished} left: {outcome.report}")
    return 1 if outcome.failures or outcome.unfinished else 0


if __name__ == "__main__":
    sys.exit(main())
