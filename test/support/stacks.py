"""Parts of tests that run upstream's Nav2."""

from sim_node.maps.nav2 import export_nav2
from sim_node.scenario.compile import load_scenario

LOCALIZED_BY_AMCL = {"ros.publish_map": False, "ros.publish_localization": False, "ros.publish_initial_pose": True}


def going_to(x, y, namespace=""):
    goal = {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}}}}
    return {
        "at": 1,
        "action": {"name": f"{namespace}/navigate_to_pose", "type": "nav2_msgs/NavigateToPose", "goal": goal},
    }


def stock_nav2(folder, is_composed):
    export_nav2(load_scenario("turtlebot3").map, folder / "map.yaml")
    arguments = [f"map:={folder / 'map.yaml'}", f"use_composition:={is_composed}", "use_sim_time:=true"]
    return ["ros2", "launch", "nav2_bringup", "bringup_launch.py", *arguments]
