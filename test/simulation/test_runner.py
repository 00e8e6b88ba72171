import math
import threading

import pytest

from sim_node import InputError, Runner
from sim_node.core.clock import Clock
from sim_node.ros.lockstep.answers import SETTLE, AnswerTracker
from sim_node.simulation.pacing import Pacer
from support.worlds import load


def test_another_thread_can_pause_step_change_and_stop_the_world():
    simulation, robots = load(poses=[[0, 2, 0]])
    runner = Runner(simulation, math.inf)
    thread = threading.Thread(target=runner.run)
    thread.start()
    while not runner.call(lambda: simulation.steps):
        pass
    runner.pause()
    paused_at = simulation.steps
    runner.call(lambda: robots.command([1, 0]))
    runner.step(25)
    with pytest.raises(InputError):
        runner.call(lambda: simulation.teleport("robot_0", [99, 0, 0]))
    runner.stop()
    thread.join()
    assert simulation.steps == paused_at + 25
    assert robots.pose2d[0, 0] == pytest.approx(0.5)


def test_pacing_makes_up_a_short_delay_and_forgives_a_long_one():
    pacer = Pacer()
    pacer.stepped(10.0, 0.02)
    pacer.stepped(10.1, 0.02)
    assert pacer.delay(10.1) == pytest.approx(-0.06)
    pacer.stepped(20.0, 0.02)
    assert pacer.delay(20.0) == pytest.approx(0.02)


@pytest.mark.parametrize(("step", "rate", "events"), [(1 / 30, 10, 1000), (0.02, 15, 1500), (0.1, 62, 1000)])
def test_schedules_keep_their_rate(step, rate, events):
    schedule = Clock(step).at_rate(rate)
    assert sum(schedule.due(tick) for tick in range(1, round(100 / step) + 1)) == events


def started(*names):
    lockstep = AnswerTracker(timeout=5)
    lockstep.set_members(names)
    lockstep.see_links(dict.fromkeys(names, 2), 0)
    assert lockstep.gathering(SETTLE / 2)
    assert not lockstep.gathering(SETTLE)
    return lockstep


def test_lockstep_waits_for_ever_for_the_first_node_but_not_for_the_last(caplog):
    lockstep = AnswerTracker(timeout=5)
    lockstep.set_members(["a", "b"])
    assert lockstep.gathering(1000)
    lockstep.see_links({"a": 2}, 1000)
    assert lockstep.gathering(1005)
    assert not lockstep.gathering(1006)
    assert "node for b" in caplog.text


def test_lockstep_names_a_silent_robot_goes_on_and_takes_it_back(caplog):
    lockstep = started("a", "b")
    lockstep.prompt("ab", 10)
    lockstep.hear("a")
    lockstep.expire(14.9)
    assert list(lockstep.pending) == ["b"]
    lockstep.expire(15)
    assert "waiting for b to answer" in caplog.text
    lockstep.prompt("ab", 16)
    assert list(lockstep.pending) == ["a"]
    lockstep.hear("b")
    lockstep.prompt("ab", 17)
    assert list(lockstep.pending) == ["a", "b"]


def test_lockstep_gives_real_time_to_a_node_that_speaks_out_of_turn():
    lockstep = started("a")
    assert not lockstep.needs_real_time
    lockstep.hear("a")
    lockstep.prompt("a", 10)
    lockstep.expire(11)
    lockstep.hear("a")
    lockstep.prompt("a", 12)
    assert lockstep.needs_real_time
    assert not lockstep.pending
