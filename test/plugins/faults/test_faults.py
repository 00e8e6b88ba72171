import numpy as np
import pytest

from sim_node import InputError
from support.worlds import LIDAR, load


def driving(fault):
    """Two robots that drive at 1 m/s toward a wall 8 m away; the fault applies_to the second."""
    top = {"faults": [{"robot": "robot_1", **fault}]}
    simulation, robots = load(top=top, poses=[[0, 1, 0], [0, 3, 0]], sensors={"scan": LIDAR})
    robots.command([1, 0])
    return simulation, robots


def ranges_each_tenth(simulation, robots, count):
    return np.array([simulation.step(5) or robots.read("scan")[:, 0] for _ in range(count)]).T


def test_a_dropout_holds_the_last_reading_for_its_duration():
    healthy, affected = ranges_each_tenth(*driving({"type": "sensor_dropout", "start": 0.3, "duration": 0.2}), 6)
    np.testing.assert_allclose(healthy, [7.9, 7.8, 7.7, 7.6, 7.5, 7.4], rtol=1e-6)
    np.testing.assert_allclose(affected, [7.9, 7.8, 7.8, 7.8, 7.5, 7.4], rtol=1e-6)


def test_sensor_latency_delivers_each_reading_late():
    _, affected = ranges_each_tenth(
        *driving({"type": "sensor_latency", "delay": 0.2, "start": 0.3, "duration": 0.4}), 8
    )
    np.testing.assert_allclose(affected, [7.9, 7.8, 7.8, 7.8, 7.7, 7.6, 7.3, 7.2], rtol=1e-6)


def test_command_latency_delays_the_start():
    simulation, robots = driving({"type": "command_latency", "delay": 0.3})
    simulation.step(50)
    np.testing.assert_allclose(robots.pose2d[:, 0], [1, 0.7])


def test_lost_commands_leave_the_earlier_one_in_force():
    simulation, robots = driving({"type": "lost_commands", "start": 0.1, "probability": 0.7})
    simulation.step(5)
    obeyed = []
    for speed in np.linspace(0.1, 0.2, 500):
        robots.command([speed, 0])
        simulation.step()
        obeyed.append(np.isclose(robots.twist[:, 0], speed))
        assert robots.twist[1, 0] >= 0.1 - 1e-9
    np.testing.assert_allclose(np.mean(obeyed, axis=0), [1, 0.3], atol=0.06)


def test_slipping_wheels_fool_the_odometry():
    simulation, robots = driving({"type": "wheel_slip", "slip": 0.4, "duration": 0.5})
    simulation.step(50)
    np.testing.assert_allclose(robots.pose2d[:, 0], [1, 0.8])
    np.testing.assert_allclose(robots.read("odom")[:, 0], [1, 1])


@pytest.mark.parametrize(
    ("keys", "words"), [({"robot": "robot_2"}, "no robot 'robot_2'"), ({"sensor": "scn"}, "'scan'")]
)
def test_a_fault_that_would_strike_nothing_is_refused(keys, words):
    with pytest.raises(InputError, match=rf"faults\[0\].*{words}"):
        driving({"type": "sensor_dropout", **keys})


def arrivals(simulation, steps):
    """For each reading of the second robot that is sent on: the ticks on which it was taken and came."""
    scan, sent = simulation.view.fleets["robot"].sensors["scan"], []
    for _ in range(steps):
        simulation.step()
        if scan.is_due(simulation.steps) and scan.is_delivered[1]:
            sent.append((int(scan.output.tick[1]), simulation.steps))
    return sent


def test_a_sensor_latency_under_the_period_is_what_it_says():
    simulation, _ = driving({"type": "sensor_latency", "delay": 0.06})
    assert arrivals(simulation, 20) == [(5, 8), (10, 13), (15, 18)]


def test_a_reading_that_is_overtaken_when_the_fault_ends_is_never_sent():
    simulation, _ = driving({"type": "sensor_latency", "delay": 0.16, "duration": 0.25})
    assert arrivals(simulation, 25) == [(5, 13), (15, 15), (20, 20), (25, 25)]


def test_faults_add_to_the_robots_own_latencies():
    faults = [{"type": "command_latency", "delay": 0.05}] * 2 + [{"type": "sensor_latency", "delay": 0.04}]
    runs = []
    for own, top in ((0.03, {"faults": faults}), (0.13, {})):
        sensors = {"scan": {**LIDAR, "latency": 0.02 + 0.04 * (not top)}}
        simulation, robots = load(
            top=top, poses=[[0, 1, 0], [0, 3, 0]], sensors=sensors, drive={"motors": {"delay": own}}
        )
        robots.command([1, 0])
        runs.append((arrivals(simulation, 50), robots.pose2d))
    assert runs[0][0] == runs[1][0]
    np.testing.assert_allclose([run[1][:, 0] for run in runs], 1 - 0.13)
