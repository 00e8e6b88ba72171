"""Seeds times parameter sweeps of a scenario, on a Dask cluster."""
