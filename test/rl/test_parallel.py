import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from sim_node import InputError
from sim_node.rl import SimParallelEnv
from support.worlds import LIDAR, ROOM, scenario

AHEAD = [1.0, 0.0]
MIXED = {
    "map": ROOM,
    "groups": {
        "rover": {"count": 2, "sensors": {"scan": LIDAR}},
        "omni": {"drive": {"type": "omnidirectional"}, "sensors": {"ring": {"type": "range", "count": 6}}},
        "traffic": {"count": 3, "sensors": {"scan": LIDAR}, "controller": {"type": "avoid"}},
    },
}


def navigating(**settings):
    return SimParallelEnv("sim/Navigate-v0", overrides={"groups.robot.count": 6}, time_limit=20, **settings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [navigating, lambda: SimParallelEnv(MIXED, time_limit=3)], ids=["navigate", "mixed"])
def test_pettingzoo_accepts_it(make):
    parallel_api_test(make(), num_cycles=200)
    parallel_seed_test(make)


def test_pettingzoo_accepts_it_taking_turns():
    env = parallel_to_aec(navigating(render_mode="rgb_array"))
    api_test(env, num_cycles=150)
    assert env.render().shape == (512, 512, 3)


def test_agents_are_the_robots_without_a_controller_and_have_their_own_spaces():
    env = SimParallelEnv(MIXED)
    observed, _ = env.reset(seed=0)
    assert {name: (*sorted(observed[name]), *env.action_space(name).shape) for name in env.agents} == {
        "rover_0": ("odom", "scan", 2),
        "rover_1": ("odom", "scan", 2),
        "omni_0": ("odom", "ring", 3),
    }
    assert env.state() in env.state_space
    assert env.state()[3:] == pytest.approx(env.simulation.groups["traffic"].pose2d, abs=1e-6)
    assert SimParallelEnv(MIXED, groups="traffic").possible_agents == ["traffic_0", "traffic_1", "traffic_2"]


def test_agents_that_collide_leave_and_stand_while_the_rest_go_on():
    world = scenario(poses=[[0, 0, 0], [1, 0, np.pi], [0, 3, 0]], drive={"max_speed": 1}, top={"physics": "kinematic"})
    env = SimParallelEnv(
        world, period=0.1, time_limit=1, termination="collision", reward={"type": "events", "robot": -1}
    )
    env.reset(seed=0)
    ends = {}
    while env.agents:
        _, rewards, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, AHEAD))
        ends.update({name: (env.simulation.time, rewards[name], terminated[name], truncated[name]) for name in rewards})
    assert ends == {
        "robot_0": (0.4, -1, True, False),
        "robot_1": (0.4, -1, True, False),
        "robot_2": (1, 0, False, True),
    }
    assert env.state()[:, 0] == pytest.approx([0.35, 0.65, 1])
    with pytest.raises(InputError, match="Call reset"):
        env.step({})


def test_each_agent_has_its_own_goal():
    _, infos = navigating().reset(seed=0)
    assert len({tuple(info["goal"]) for info in infos.values()}) == 6


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"rover_0": AHEAD}, "no action for rover_1"),
        ({"rover0": AHEAD}, "Did you mean 'rover_0'"),
        ({"rover_0": AHEAD, "rover_1": AHEAD, "omni_0": AHEAD}, r"omni_0 has shape \(2,\)"),
        ([AHEAD], "a dict by agent name"),
    ],
)
def test_bad_actions_are_explained(actions, message):
    env = SimParallelEnv(MIXED)
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(actions)
    assert env.simulation.steps == 0
