import math

import pytest

pytest.importorskip("simulation_interfaces", reason="needs the ROS package simulation_interfaces")

from geometry_msgs.msg import Twist, Vector3
from rclpy.action import ActionClient
from sensor_msgs.msg import LaserScan
from simulation_interfaces import msg, srv
from simulation_interfaces.action import SimulateSteps

from sim_node.ros.poses import planar, set_planar
from support.peer import seconds
from support.worlds import LIDAR, scenario

OK, NOT_FOUND, FAILED = 1, 2, 4
STOPPED, PLAYING, PAUSED, QUITTING = range(4)


@pytest.fixture
def world(ros):
    crates = {"crate": {"poses": [[4, 4, 0]], "body": {"box": [0.4, 0.2]}}}
    return ros.world(scenario(top={"objects": crates}, poses=[[0, 2, 0]], sensors={"scan": LIDAR}), "--paused")


def state_of(ros, name):
    return ros.call("get_entity_state", srv.GetEntityState, entity=name).state


def set_state(ros, state):
    return ros.call(
        "set_simulation_state", srv.SetSimulationState, state=msg.SimulationState(state=state)
    ).result.result


def entities(ros, **filters):
    return ros.call("get_entities", srv.GetEntities, filters=msg.EntityFilters(**filters)).entities


def spawn_request(kind, name, x, uri="robot", **fields):
    request = kind(name=name, **fields)
    getattr(request, "entity_resource", request).uri = uri
    set_planar(request.initial_pose.pose, x, 2, 0)
    return request


def spawn(ros, *arguments, **fields):
    return ros.call("spawn_entity", srv.SpawnEntity, spawn_request(srv.SpawnEntity.Request, *arguments, **fields))


def test_states_steps_and_resets(ros, world):
    features = ros.call("get_simulator_features", srv.GetSimulatorFeatures).features.features
    assert {0, 1, 10, 11, 20, 26, 33} <= set(features)
    assert not {2, 4, 9, 13, 40} & set(features)
    assert ros.call("step_simulation", srv.StepSimulation, steps=50).result.result == OK
    action, feedback = ActionClient(ros.node, SimulateSteps, "/sim/simulate_steps"), []
    ros.until(action.server_is_ready)
    sent = action.send_goal_async(SimulateSteps.Goal(steps=25), feedback.append)
    ros.until(sent.done)
    finished = sent.result().get_result_async()
    ros.until(finished.done)
    assert finished.result().result.result.result == OK
    assert seconds(state_of(ros, "robot_0").header.stamp) == 1.5

    spawn(ros, "extra", 3.0)
    ros.call("reset_simulation", srv.ResetSimulation, scope=2)
    assert (entities(ros), seconds(state_of(ros, "extra").header.stamp)) == (["robot_0", "extra", "crate_0"], 1.5)
    ros.call("reset_simulation", srv.ResetSimulation)
    assert (entities(ros), seconds(state_of(ros, "robot_0").header.stamp)) == (["robot_0", "crate_0"], 0)

    assert [set_state(ros, state) for state in (PAUSED, PLAYING)] == [101, OK]
    assert ros.call("step_simulation", srv.StepSimulation).result.result == FAILED
    assert [set_state(ros, state) for state in (STOPPED, PAUSED)] == [OK, 103]
    assert ros.call("get_simulation_state", srv.GetSimulationState).state.state == STOPPED
    assert set_state(ros, QUITTING) == OK
    ros.until(lambda: world.process.poll() == 0)


def test_spawning_moving_finding_and_deleting(ros, world):
    assert spawn(ros, "extra", 3.0).result.result == OK
    assert spawn(ros, "extra", 5.0, uri="turtlebot4", allow_renaming=True).entity_name == "extra_0"
    refused = [("extra", 6.0), ("no good", 6.0), ("a", 6.0, "car.sdf"), ("a", 6.0, ""), ("a", 3.1)]
    assert [spawn(ros, *each).result.result for each in refused] == [101, 102, 103, 104, 109]
    if hasattr(srv, "SpawnEntities"):
        requests = [spawn_request(msg.SpawnEntity, name, 7.0, "crate") for name in ("b", "c")]
        batch = ros.call("spawn_entities", srv.SpawnEntities, spawn_requests=requests)
        assert [batch.result.result, *(each.result.result for each in batch.results)] == [150, OK, 109]

    scans = ros.listen(LaserScan, "/extra/scan")
    ros.until(lambda: ros.call("step_simulation", srv.StepSimulation, steps=5) and scans)
    assert scans[0].ranges[180] == pytest.approx(2.85)

    request = srv.SetEntityState.Request(entity="crate_0")
    if hasattr(request, "set_pose"):
        request.set_pose = request.set_twist = True
    set_planar(request.state.pose, 1, 0, 0.5)
    request.state.twist.linear.x = 1.0
    assert ros.call("set_entity_state", srv.SetEntityState, request).result.result == OK
    ros.call("step_simulation", srv.StepSimulation, steps=50)
    assert planar(state_of(ros, "crate_0").pose) == pytest.approx((1.17, 0, 0.5), abs=0.02)

    assert entities(ros, filter="^ex", categories=[msg.EntityCategory(category=1)]) == ["extra", "extra_0"]
    assert entities(ros, bounds=msg.Bounds(type=3, points=[Vector3(x=1.0), Vector3(x=0.5)])) == ["crate_0"]
    assert ros.call("get_entity_bounds", srv.GetEntityBounds, entity="crate_0").bounds.points[0].x == 0.2
    deleted = [ros.call("delete_entity", srv.DeleteEntity, entity="extra").result.result for _ in range(2)]
    assert deleted == [OK, NOT_FOUND]
    ros.until(lambda: not ros.node.count_publishers("/extra/scan"))


def set_entity(ros, name, state):
    request = srv.SetEntityState.Request(entity=name, state=state)
    if hasattr(request, "set_pose"):
        request.set_pose = request.set_twist = True
    return ros.call("set_entity_state", srv.SetEntityState, request).result.result


def test_a_moving_robots_state_can_be_got_edited_and_set(ros, world):
    commands = ros.publisher(Twist, "/robot_0/cmd_vel")

    def drive():
        commands.publish(Twist(linear=Vector3(x=0.5)))
        ros.call("step_simulation", srv.StepSimulation, steps=2)

    ros.until(lambda: state_of(ros, "robot_0").twist.linear.x > 0, drive)
    state = state_of(ros, "robot_0")
    state.pose.position.y = 3.0
    assert set_entity(ros, "robot_0", state) == OK
    assert state_of(ros, "robot_0").pose.position.y == 3
    state.pose.orientation.w = 0.0
    assert set_entity(ros, "robot_0", state) == 101


def test_a_twist_is_in_its_headers_frame(ros, world):
    state = msg.EntityState()
    set_planar(state.pose, 0, 2, math.pi / 2)
    assert set_entity(ros, "robot_0", state) == OK
    state.header.frame_id, state.twist.linear.x = "robot_0", 1.0
    set_planar(state.pose, 1, 0, 0)
    assert set_entity(ros, "crate_0", state) == OK
    ros.call("step_simulation", srv.StepSimulation, steps=50)
    assert planar(state_of(ros, "crate_0").pose)[:2] == pytest.approx((0, 3.17), abs=0.02)


def test_a_spawn_gets_the_namespace_that_it_asks_for_and_keeps_it_over_a_reset(ros, world):
    assert spawn(ros, "extra", 3.0, entity_namespace="/fleet/r1").result.result == OK
    refused = [spawn(ros, "other", 5.0, entity_namespace=each).result.result for each in ("fleet/r1", "robot_0", "a b")]
    assert refused == [105] * 3
    ros.call("reset_simulation", srv.ResetSimulation, scope=2)
    scans = ros.listen(LaserScan, "/fleet/r1/scan")
    ros.until(lambda: ros.call("step_simulation", srv.StepSimulation, steps=5) and scans)
    assert scans[0].header.frame_id == "fleet/r1/scan_link"
    assert entities(ros, filter="_[[:digit:]]+$") == ["robot_0", "crate_0"]
