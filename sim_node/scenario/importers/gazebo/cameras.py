"""Gazebo's camera tags as the settings and topics of our cameras."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sim_node.io.xml_text import Tag
from sim_node.scenario.importers.gazebo.plugin_settings import GzBridge, PluginSettings

# Whether each type gives colour, and depth.
CAMERA_TYPES = {
    "camera": (True, False),
    "depth": (True, True),
    "depth_camera": (False, True),
    "rgbd_camera": (True, True),
    "rgbd": (True, True),
}


def _classic_topics(name: str, settings: PluginSettings) -> list[dict[str, str]]:
    """ROS 2's plug-in has remappings, and ROS 1's a key for each topic."""
    prefix = settings.word("camera_name") or name
    keys = [
        {"image_raw": ("image_raw", "imageTopicName"), "camera_info": ("camera_info", "cameraInfoTopicName")},
        {
            "image_raw": ("depth/image_raw", "depthImageTopicName"),
            "camera_info": ("depth/camera_info", "depthImageCameraInfoTopicName"),
            "points": ("points", "pointCloudTopicName"),
        },
    ]

    def topic(usual: str, key: str) -> str:
        given = settings.word(key) or usual
        return settings.topic(given if given.startswith("/") else f"{prefix}/{given}")

    return [{ending: topic(*words) for ending, words in each.items()} for each in keys]


def _gz_topics(tag: Tag, bridge: GzBridge) -> list[dict[str, str]]:
    topic = tag.word("topic").strip("/") or tag.get("name", "camera")
    is_both = all(CAMERA_TYPES[tag.get("type", "")])
    beside = f"{topic if is_both else topic.rpartition('/')[0]}/camera_info".lstrip("/")
    info = tag.word("camera/camera_info_topic").strip("/") or beside
    color = {"image_raw": f"{topic}/image" if is_both else topic, "camera_info": info}
    depth = {"image_raw": f"{topic}/depth_image"} if is_both else color
    return [
        {key: bridge.ros(name)[0] for key, name in each.items()}
        for each in (color, depth | {"points": f"{topic}/points"})
    ]


def cameras_of(tag: Tag, settings: PluginSettings, bridge: GzBridge) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each one's settings, and its topics by the ending that ours have."""
    shared: dict[str, Any] = {
        "resolution": [round(tag.number("camera/image/width", 320)), round(tag.number("camera/image/height", 240))],
        "fov": tag.number("camera/horizontal_fov", 1.047),
        "range_max": min(tag.number("camera/clip/far", 100), 100.0),
    }
    nearest = settings.size("min_depth", "pointCloudCutoff") or tag.number("camera/clip/near", 0.1)
    furthest = settings.size("max_depth", "pointCloudCutoffMax") or shared["range_max"]
    depth = {"range_min": tag.number("camera/depth_camera/clip/near", nearest)}
    depth["range_max"] = tag.number("camera/depth_camera/clip/far", furthest)
    blocks = {"type": "camera", **shared}, {"type": "depth_camera", **shared, **depth}
    is_classic = "ros" in settings.kind
    topics = _classic_topics(tag.get("name", "camera"), settings) if is_classic else _gz_topics(tag, bridge)
    return ((block, own) for block, own, is_there in zip(blocks, topics, CAMERA_TYPES[tag.get("type", "")]) if is_there)
