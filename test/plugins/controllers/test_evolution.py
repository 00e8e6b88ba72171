"""Echo state networks, re-entrant outputs, limits on transmission, and ids on the floor."""

import numpy as np
import pytest

from sim_node import Simulation
from sim_node.core.params import validate
from sim_node.plugins.controllers.medea import Medea, network_of
from support.worlds import load


def response(steps, pulse, **settings):
    """The outputs after one pulse on the inputs, for three robots."""
    network = network_of(validate(Medea.Params, settings), 4, 0)
    genomes = np.random.default_rng(0).uniform(-1, 1, (3, network.weights))
    context = np.zeros((3, network.memory))
    return np.array([network.run(genomes, np.full((3, 4), pulse * (step == 0)), context) for step in range(steps)])


def test_a_reservoir_has_its_spectral_radius_and_an_echo_that_fades():
    reservoir = {"updates": 1, "output_to_output": False, "output_to_reservoir": False, "bias": False}
    network = network_of(validate(Medea.Params, {"network": "echo_state", "reservoir": reservoir}), 4, 0)
    assert np.abs(np.linalg.eigvals(network.links)).max() == pytest.approx(0.88, abs=1e-3)
    assert np.mean(network.links != 0) == pytest.approx(0.1, abs=0.01)
    echo = np.abs(response(150, 1.0, network="echo_state", reservoir=reservoir)).max(axis=(1, 2))
    assert echo[5] > 0.1
    assert echo[-1] < 1e-5


@pytest.mark.parametrize(
    ("settings", "remembers"), [({}, False), ({"reentrant_motors": True}, True), ({"virtual_outputs": 3}, True)]
)
def test_reentrant_outputs_give_a_perceptron_a_memory(settings, remembers):
    assert response(2, 1.0, **settings)[1, :, :2].any() == remembers


def test_a_limited_message_reaches_its_first_listeners_only_and_a_new_one_begins_anew():
    simulation, robots = load(
        poses=[[x, 2, 0] for x in (0, 0.5, 1, 5, 6)],
        actuators={"radio": {"type": "signal", "size": 2, "max_receivers": 2}},
        sensors={"inbox": {"type": "inbox", "range": 1.6}},
    )

    def hearing():
        simulation.step()
        return np.flatnonzero(robots.read("inbox")[:, 0, 1] == 0).tolist()

    robots.set("radio", [[1, 7], [-1, 0], [0, 0], [0, 0], [0, 0]])
    assert hearing() == [2]
    simulation.teleport("robot_3", [0, 3, 0])
    assert hearing() == [2, 3]
    simulation.teleport("robot_4", [0, 1, 0])
    simulation.teleport("robot_2", [6, 2, 0])
    assert hearing() == [3]
    robots.set("radio", [2, 7], [0])
    assert hearing() == [3, 4]


def test_limited_transmission_lowers_how_many_robots_meet():
    met = []
    for limit in (None, 1):
        overrides = {"groups.robot.actuators.radio.max_receivers": limit}
        simulation = Simulation.load("medea", overrides=overrides)
        simulation.step(round(41 / simulation.dt))
        met.append(simulation.metrics()["met"])
    assert 0.3 < met[1] <= 1 < met[0]


def test_an_object_paints_its_id_while_it_is_there():
    marks = [{"type": "floor_mark", "footprint": 0.6, "ids": [70_000]}, {"type": "item", "footprint": 0.35}]
    things = {"poses": [[2, 2, 0], [5, 2, 0]], "body": {"radius": 0.1, "static": True}, "observers": marks}
    poses = [[1.5, 2, 0], [5, 2.5, 0], [3, 2, 0]]
    simulation, robots = load(top={"objects": {"thing": things}}, poses=poses, sensors={"ground": {"type": "ground"}})

    def ids():
        return (np.rint(robots.read("ground") * 255) @ [65536, 256, 1]).tolist()

    assert ids() == [70_000, 2, 0xFFFFFF]
    simulation.teleport("robot_0", [1.7, 2, 0])
    simulation.step()
    assert ids() == [0xFFFFFF, 2, 0xFFFFFF]
