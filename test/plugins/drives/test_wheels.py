import math
import runpy

import numpy as np
import pytest

from sim_node import Field, InputError, Simulation, from_first
from support.worlds import ROOT, load

CORNERS = [(0.15, 0.15), (0.15, -0.15), (-0.15, 0.15), (-0.15, -0.15)]


def rover(field, position=(0, 0), orientation=0.0, mass=5.0, **wheel):
    robot = field.add_robot(position, orientation, mass=mass)
    for x, y in CORNERS:
        robot.add_wheel((x, y), **{"channel": int(y < 0), **wheel})
    return robot


def test_acceleration_and_top_speed_follow_from_the_motors():
    field = Field.empty(40, 10, step=0.005)
    robot = rover(field, mass=10, max_force=5, free_speed=2)
    robot.group.command([1, 1])
    field.simulation.step(200)
    # Four motors of 5 N on 10 kg, with a time constant of 10 * 2 / 20 = 1 s.
    assert robot.group.twist[0, 0] == pytest.approx(2 * (1 - math.exp(-1)), rel=0.01)
    field.simulation.step(1400)
    np.testing.assert_allclose(robot.group.twist[0], [2, 0, 0], atol=0.005)


def test_grip_limits_the_acceleration():
    field = Field.empty(40, 10)
    robot = rover(field, max_force=500, free_speed=9, grip=0.2)
    robot.group.command([1, 1])
    field.simulation.step(50)
    assert robot.group.twist[0, 0] == pytest.approx(0.2 * 9.81, rel=0.01)


def shoved(velocity, **wheel):
    field = Field.empty(20, 20, step=0.005)
    robot = rover(field, channel=None, **wheel)
    robot.add_encoders()
    field.simulation.engine.world.bodies.velocity[0] = velocity
    field.simulation.step(400)
    return robot


@pytest.mark.parametrize("grip", [0.2, 0.8])
def test_less_grip_slides_further_sideways(grip):
    assert shoved([0, 2, 0], grip=grip).pose[1] == pytest.approx(2**2 / (2 * grip * 9.81), rel=0.03)


def test_an_unpowered_wheel_rolls_and_an_omni_wheel_rolls_sideways_too():
    plain, omni = shoved([1, 0, 0]), shoved([0, 1, 0], rollers=0)
    assert (plain.pose[0], plain.encoder(0)) == pytest.approx((2, 2 / 0.05))
    assert (omni.pose[1], omni.encoder(0)) == pytest.approx((2, 0))


def test_the_heavier_robot_wins_a_pushing_match():
    field = Field.empty()
    heavy, light = (
        rover(field, (-0.3, 0), mass=8, max_force=100),
        rover(field, (0.3, 0), math.pi, mass=4, max_force=100),
    )
    for robot in (heavy, light):
        robot.group.command([1, 1])
    field.simulation.step(100)
    assert light.pose[0] > 1


def test_skid_steering_turns_on_the_spot():
    field = Field.empty()
    robot = rover(field, max_force=40)
    robot.set_motor(0, -1)
    robot.set_motor(1, 1)
    field.simulation.step(25)
    assert robot.group.twist[0, 2] > 2
    np.testing.assert_allclose(robot.pose[:2], 0, atol=0.01)


@pytest.mark.parametrize("layout", ["mecanum", "kiwi"])
def test_holonomic_layouts_follow_a_twist(layout):
    if layout == "mecanum":
        field = Field(Simulation.load("first_field"))
        robot = field.robot("robot")
    else:
        field = Field.empty()
        robot = field.add_robot((0, 0))
        for channel, angle in enumerate(np.radians([0, 120, 240])):
            robot.add_wheel(
                (0.15 * math.cos(angle), 0.15 * math.sin(angle)),
                angle + math.pi / 2,
                channel=channel,
                rollers=0,
                max_force=30,
            )
    robot.drive(0.1, 0.3, sideways=0.3)
    field.simulation.step(75)
    np.testing.assert_allclose(robot.group.twist[0], [0.1, 0.3, 0.3], atol=0.02)


def test_sensors_by_channel_and_things_that_come_and_go_while_running():
    field = Field.empty()
    robot = rover(field)
    robot.add_touch(0)
    robot.add_touch(1, "rear")
    robot.add_rangefinder(0, (0.2, 0), range_max=9)
    robot.add_gyro(0)
    robot.add_color_sensor(0)
    robot.drive(0.5, 0)
    field.simulation.step(10)
    wall, zone = field.add_wall((2, 0), math.pi / 2), field.add_zone((1.7, 0), color="#00ff00")
    assert robot.distance(0) == pytest.approx(1.75 - robot.pose[0])
    field.simulation.step(250)
    assert (robot.touch(0), robot.touch(1), robot.color(0), robot.heading(0)) == (
        True,
        False,
        "#00ff00",
        pytest.approx(0, abs=0.01),
    )
    wall.remove()
    field.simulation.step(150)
    events = [(event.type, event.name) for event in field.simulation.events() if event.zone == zone.name]
    assert events == [("entry", "wall0"), ("entry", "robot0"), ("exit", "wall0"), ("exit", "robot0")]
    assert (robot.touch(0), robot.color(0)) == (False, "#ffffff")


def test_a_refused_addition_changes_nothing_and_a_built_field_loads_as_a_scenario():
    field = Field.empty()
    rover(field)
    field.add_object("cone", (1, 1), name="cone")
    before = field.simulation.digest()
    with pytest.raises(InputError, match="overlaps robot0"):
        field.add_object("ball", (0, 0))
    with pytest.raises(InputError, match="taken"):
        field.add_object("box", (2, 2), name="cone")
    assert field.simulation.digest() == before
    assert Simulation.load(field.description()).digest() == before


def test_firsts_axes():
    converted = from_first((1, 0.3, -2), angle=0.5, dimensions=(0.2, 0.4, 0.6))
    assert converted == {"position": (2, -1), "orientation": -0.5, "half_extents": (0.3, 0.1, 0.2)}


def test_the_example_scores_a_cube_and_leaves_it_in_the_goal():
    example = runpy.run_path(str(ROOT / "examples/score_a_cube.py"))
    x, y, _ = example["sim"].objects["cube"].pose2d[0]
    assert x < -2.2
    assert abs(y) < 0.7
    assert example["robot"].pose[0] > -2
    assert not example["robot"].holding


def test_a_gripper_does_not_take_what_is_too_wide_or_pull_things_through_walls():
    field = Field.empty(2, 2)
    robot = rover(field, max_force=40)
    robot.add_gripper((0.2, 0))
    wide = field.add_object("ball", (0.45, 0), half_extents=(0.2, 0.2, 0.2))
    robot.grip(True)
    field.simulation.step(25)
    assert not robot.holding
    wide.remove()
    ball = field.add_object("ball", (0.3, 0), half_extents=(0.05, 0.05, 0.05), mass=0.1)
    robot.grip(False)
    field.simulation.step()
    robot.grip(True)
    field.simulation.step(25)
    assert robot.holding
    robot.drive(1, 0)
    field.simulation.step(100)
    assert ball.pose[0] <= 0.95 + 1e-6


def test_a_gripper_keeps_its_load_when_another_group_is_added():
    simulation = Simulation.load("first_field")
    simulation.teleport("cube_0", [-1.33, -1.3, 0])
    simulation.groups["robot"].set("gripper", 1)
    simulation.step(30)
    simulation.spawn("epuck")
    simulation.step(10)
    assert simulation.groups["robot"].read("held")[0, 0]


@pytest.mark.parametrize(("max_force", "rim_speed"), [(50, 1 - 0.5 * 5 * 9.81 / 4 / 50), (2, 0)])
def test_against_a_wall_a_strong_motor_spins_its_wheel_and_a_weak_one_stalls(max_force, rim_speed):
    field = Field.empty(2, 2)
    robot = rover(field, max_force=max_force, grip=0.5)
    robot.add_encoders()
    robot.group.command([1, 1])
    field.simulation.step(200)
    assert robot.group.twist[0, 0] == pytest.approx(0, abs=1e-6)
    (encoders,) = field.simulation.view.fleets[robot.group.name].sensors
    np.testing.assert_allclose(robot.group.read(encoders)[0, 1] * 0.05, rim_speed, atol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_in_closed_loop_a_skid_steered_robot_turns_as_asked(seed):
    rng = np.random.default_rng(seed)
    mass, wanted = 10 ** rng.uniform(0, 1.7), [rng.uniform(-0.4, 0.4), 0, rng.choice([-1, 1]) * rng.uniform(0.3, 1)]
    motor = {"max_force": mass * rng.uniform(5, 20), "free_speed": 2, "grip": 0.8}
    wheels = [{"position": [2 * x / 3, y], "channel": int(y < 0), **motor} for x, y in CORNERS]
    errors = []
    for closed_loop in (False, True):
        drive, top = {"type": "wheels", "wheels": wheels, "closed_loop": closed_loop}, {"step": [0.02, 0.05][seed % 2]}
        simulation, robot = load(top=top, poses=[[3, 2, 0]], body={"box": [0.3, 0.3], "mass": mass}, drive=drive)
        robot.command(simulation.view.fleets["robot"].from_twist(np.array([wanted])))
        simulation.step(round(3 / simulation.dt))
        errors.append(np.abs(robot.twist[0] - wanted)[[0, 2]].max())
    assert errors[1] < 0.02 < 0.1 < errors[0]
