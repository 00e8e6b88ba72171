import gc

import pymunk.batch

from support.worlds import load


def jam(simulation):
    simulation.groups["robot"].command([[0.5, 0], [0.5, 0]])
    simulation.step(50)
    assert simulation.metrics()["collisions"]
    return simulation.digest()


def test_resets_reuse_the_buffers_that_pymunk_never_frees_and_run_alike(monkeypatch):
    made = []

    class Counted(pymunk.batch.Buffer):
        def __init__(self):
            super().__init__()
            made.append(1)

    simulation, _ = load(poses=[[0, 2, 0], [0.5, 2.1, 3.14]])
    first = jam(simulation)
    monkeypatch.setattr(pymunk.batch, "Buffer", Counted)
    monkeypatch.setattr("sim_node.engine.physics.solver._spare_buffers", [])
    for _ in range(6):
        simulation.reset()
        assert jam(simulation) == first
        gc.collect()
    # Two for the world that runs, and two for the one that is being built.
    assert len(made) <= 4
