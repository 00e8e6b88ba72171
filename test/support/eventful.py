"""A run in which everything that can be done to a world is done."""

from sim_node import Recorder, Simulation
from sim_node.scenario.trust import Trust
from support.worlds import LIDAR, scenario


def eventful_world(**top):
    world = {
        "objects": {"box": {"poses": [[3, 3, 0]], "body": {"box": [0.4, 0.4]}}},
        "zones": {"door": {"box": [0.3, 0, 1, 2], "events": True}},
        "faults": [{"type": "lost_commands", "probability": 0.3, "robot": "robot_1"}],
        **top,
    }
    sensors = {"scan": {**LIDAR, "beams": 12, "noise": 0.01}, "imu": {"type": "imu"}}
    poses = [[0, 1, 0], [0, 3, 0]]
    return scenario(top=world, poses=poses, sensors=sensors, actuators={"led": {"type": "led"}})


def record_eventful(folder, **options):
    """90 steps. Returns the simulation, and for each step the pose of every robot by name."""
    simulation, poses = Simulation.load(eventful_world(), seed=5), []
    robots = simulation.groups["robot"]

    def step(steps):
        for _ in range(steps):
            simulation.step()
            poses.append(dict(zip(robots.names, robots.pose2d.tolist())))

    with Recorder(simulation, folder, **options):
        poses.append(dict(zip(robots.names, robots.pose2d.tolist())))
        robots.command([[1.0, 0.0], [0.5, 1.0]])
        step(20)
        robots.set("led", [1, 0, 0], [1])
        simulation.throw("box_0", [1, 0, 2])
        simulation.spawn("robot", name="guest")
        robots.command([0.3, -1], [2], timeout=0.1)
        step(10)
        simulation.save(folder.parent / "middle.snapshot")
        simulation.delete("robot_0")
        simulation.teleport("robot_1", [5, 1, 1])
        step(10)
        simulation.define("objects", "post", {"poses": [[6, 3, 0]], "body": {"static": True}})
        robots.release([0])
        step(10)
        simulation.reset(8)
        robots.command([0.7, 0.2])
        step(20)
        simulation.rewind(folder.parent / "middle.snapshot", Trust.of(()))
        step(20)
        simulation.place("box_0", [7, 0, 0])
    return simulation, poses
