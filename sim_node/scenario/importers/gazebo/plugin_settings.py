"""The settings of Gazebo's plug-ins and of ros2_control, under names that are the same in all their versions."""

from __future__ import annotations

import contextlib
import glob
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sim_node.core.errors import InputError
from sim_node.io.documents import read_document
from sim_node.io.packages import package_of
from sim_node.io.xml_text import Tag

# Where a package keeps the YAML files that its description does not name.
CONFIG_FOLDERS = ("config", "configs", "param", "params")


def _plain(key: str) -> str:
    return key.lower().replace("_", "")


class PluginSettings:
    """Keys are lower case and have no underscores, so `leftJoint` and `left_joint` are one. Nested keys have dots."""

    def __init__(self, name: str, place: str, values: Iterable[tuple[str, Any]]) -> None:
        self.name, self._place, self._values = name, place, dict[str, list[str]]()
        for key, value in values:
            self._values.setdefault(_plain(key), []).append(str(value).strip())

    @classmethod
    def of_plugin(cls, tag: Tag) -> PluginSettings:
        values = [(each.tag, each.text or "") for each in tag.all("*")]
        values += [(f"ros.{each.tag}", each.text or "") for each in tag.all("ros/*")]
        return cls(tag.get("filename") or tag.get("name", ""), tag.place, values)

    @property
    def kind(self) -> str:
        return re.sub(r"[-_]", "", self.name.lower())

    def words(self, *keys: str) -> list[str]:
        return [value for key in keys for value in self._values.get(_plain(key), ()) if value]

    def word(self, *keys: str) -> str:
        return next(iter(self.words(*keys)), "")

    def flag(self, default: bool, *keys: str) -> bool:
        return self.word(*keys).lower() in ("1", "true") if self.word(*keys) else default

    def numbers(self, *keys: str) -> list[float]:
        try:
            return [
                float(each.replace(".nan", "nan").replace(".NAN", "nan"))
                for word in self.words(*keys)
                for each in word.split()
            ]
        except ValueError:
            raise InputError(
                f"{self._place}: {self.name}: {keys[0]} should be a number, not '{self.word(*keys)[:80]}'."
            ) from None

    def size(self, *keys: str) -> float | None:
        """The first that is above 0 and finite. Plug-ins write 0 or NaN for no limit."""
        return next((abs(value) for value in self.numbers(*keys) if 0 < abs(value) < math.inf), None)

    def topic(self, usual: str, *keys: str) -> str:
        """Relative, so that each of several robots has its own."""
        name = self.word(*keys) or usual
        for rule in self.words("ros.remapping", "ros.argument"):
            old, _, new = rule.partition(":=")
            if new and old.strip().lstrip("/") == name.lstrip("/"):
                name = new.strip()
                break
        namespace = "" if name.startswith("/") else self.word("ros.namespace", "robotNamespace")
        return "/".join(filter(None, f"{namespace}/{name}".split("/")))


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(inner, key)
    else:
        # roslaunch fills these in, and they are prefixes that are empty for one robot.
        yield key, re.sub(r"\$\((arg|var) \w+\)", "", str(value))


def yaml_files_near(path: Path) -> list[tuple[Path, Any]]:
    """Those that can be read, in a description's package and then in those beside it that share its first word."""
    own = package_of(path) or path.parent.parent
    packages = [
        own,
        *sorted(each for each in own.parent.glob(f"{glob.escape(own.name.partition('_')[0])}_*") if each != own),
    ]
    found = []
    for file in [
        each for package in packages for folder in CONFIG_FOLDERS for each in sorted(package.glob(f"{folder}/*.y*ml"))
    ]:
        with contextlib.suppress(InputError):
            found.append((file, read_document(file).data))
    return found


def controllers_in(path: Path, data: Any, remappings: Sequence[tuple[str, str]]) -> list[PluginSettings]:
    """Each of a ros2_control or ros_control file's controllers, named by its type. `controller` is its own name."""
    flat = [
        (key.replace("ros__parameters.", "").replace("/", ".").lstrip(".*"), value) for key, value in _flattened(data)
    ]
    found = []
    for key, kind in flat:
        if key.endswith(".type") and "/" in kind:
            name = key.split(".")[-2]
            own = [(f".{each}".partition(f".{name}.")[2], value) for each, value in flat if f".{name}." in f".{each}"]
            is_ros1 = "controller_manager" not in key
            found.append(
                PluginSettings(kind, str(path), [*own, *remappings, ("controller", name), ("is_ros1", is_ros1)])
            )
    return found


class GzBridge:
    """A ros_gz_bridge file: which ROS topic and type each Gazebo topic has."""

    def __init__(self, data: Any = ()) -> None:
        self.topics: dict[str, tuple[str, str]] = {}
        for entry in data if isinstance(data, list) else ():
            if isinstance(entry, dict) and "ros_type_name" in entry:
                ros, gz = (
                    str(entry.get(key) or entry.get("topic_name") or "") for key in ("ros_topic_name", "gz_topic_name")
                )
                gz = gz or str(entry.get("ign_topic_name") or ros)
                self.topics[gz.strip("/")] = (ros or gz).strip("/"), str(entry["ros_type_name"])

    def ros(self, gz_topic: str) -> tuple[str, str]:
        """A topic that Gazebo scopes under its model is known by its last word."""
        scoped = (
            found
            for gz, found in self.topics.items()
            if gz.startswith(("model/", "world/")) and gz.endswith(f"/{gz_topic}")
        )
        return self.topics.get(gz_topic) or next(scoped, (gz_topic, ""))
