"""Images and point clouds must agree with CameraInfo and TF, and come back through the bridge as they were."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sim_node.ros.bridge.driver_messages import RealRobot, inputs_of
from support.descriptions import tf_poses
from support.messages import decoded
from support.worlds import load

CAMERA = {"resolution": [161, 120], "mount": [0.1, 0.05, 0.2], "height": 0.4, "pitch": 0.15}
MARBLE = {
    "marble": {
        "poses": [[3, 3, 0]],
        "body": {"radius": 0.06, "look": "ball", "bottom": 0.2, "static": True, "color": "#ff0000"},
    }
}


def seen(upside_down=False, **changes):
    camera = {**CAMERA, "upside_down": upside_down, **changes}
    sensors = {"camera": {"type": "camera", **camera}, "depth": {"type": "depth_camera", "ids": True, **camera}}
    sensors |= {
        "points": {"type": "lidar3d", "mount": [0, 0, 1], "upside_down": upside_down},
        "gps": {"type": "gps", "noise": 2},
    }
    ros = {"namespace": "", "base_height": 0.03, "remap": {"camera": "front", "depth/points": "cloud"}}
    simulation, robot = load(poses=[[1, 2, 0.1]], sensors=sensors, ros=ros, top={"objects": MARBLE})
    topics = {name: messages[0] for name, messages in decoded(simulation).items()}
    return simulation, robot, topics, tf_poses([*topics["/tf"].transforms, *topics["/tf_static"].transforms])[1]


@pytest.mark.parametrize("upside_down", [False, True])
def test_a_point_projected_through_camera_info_and_tf_lands_on_its_pixel(upside_down):
    _, _, topics, poses = seen(upside_down)
    for name, dtype, shows_it in (
        ("front", "u1", lambda rgb: rgb[..., 1] == 0),
        ("depth_ids", "i4", lambda ids: ids[..., 0] == 10**6),
    ):
        image, info = topics[f"{name}/image_raw"], topics[f"{name}/camera_info"]
        u, v, w = info.p.reshape(3, 4) @ np.linalg.inv(poses[image.header.frame_id]) @ [3, 3, 0.26, 1]
        pixels = np.argwhere(shows_it(np.frombuffer(image.data, dtype).reshape(image.height, image.width, -1)))
        assert pixels.mean(axis=0) == pytest.approx((v / w, u / w), abs=0.25) and info.header == image.header


@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize("topic", ["cloud", "points"])
def test_clouds_lie_on_the_floor_the_walls_and_the_marble(upside_down, topic):
    _, _, topics, poses = seen(upside_down)
    cloud = topics[topic]
    points = np.frombuffer(cloud.data, np.float32).reshape(cloud.height * cloud.width, -1)[:, :3]
    points = (
        points[np.isfinite(points[:, 0])] @ poses[cloud.header.frame_id][:3, :3].T + poses[cloud.header.frame_id][:3, 3]
    )
    x, y, z = points.T
    gaps = np.abs([z, x + 2, x - 8, y + 1, y - 5, np.linalg.norm(points - [3, 3, 0.26], axis=1) - 0.06])
    assert gaps.min(axis=0).max() < 1e-5 and set(gaps.argmin(axis=0)) >= {0, 2, 5}
    assert [field.name for field in cloud.fields][:3] == ["x", "y", "z"]


def through_the_bridge(simulation, name, topics):
    (robot,) = simulation.view.fleets.values()
    remap = {"camera/image_raw": "front/image_raw", "camera/camera_info": "front/camera_info"}
    return [
        each.read(topics[remap.get(each.topic, each.topic)])
        for each in inputs_of(name, robot.sensors[name].info, RealRobot())
    ][-1]


@pytest.mark.parametrize("name", ["camera", "depth", "depth_ids", "points", "gps"])
def test_the_bridge_reads_what_the_world_sent(name):
    simulation, robot, topics, _ = seen()
    np.testing.assert_allclose(through_the_bridge(simulation, name, topics), robot.read(name)[0], rtol=1e-6)
    assert topics["gps/fix"].position_covariance[0] == 4 and len(topics["markers/walls"].markers[0].points) > 24


def test_the_bridge_fits_a_wider_camera_that_sends_millimetres():
    (simulation, robot, _, _), real = seen(), seen(resolution=[640, 480], fov=1.5)[2]
    image = real["depth/image_raw"]
    millimetres = np.nan_to_num(np.frombuffer(image.data, np.float32) * 1000, posinf=0).astype(">u2")
    image.encoding, image.is_bigendian, image.step, image.data = "16UC1", 1, 1280, millimetres.tobytes()
    assert np.isclose(through_the_bridge(simulation, "depth", real), robot.read("depth")[0], rtol=0.03).mean() > 0.98
