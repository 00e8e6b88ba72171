"""Catches at load what would clash once the scenario is on ROS."""

from __future__ import annotations

from collections.abc import Mapping

from sim_node.core.errors import SettingError
from sim_node.scenario.schema import GroupSettings


def check_ros_names(groups: Mapping[str, GroupSettings]) -> None:
    fixed: dict[str, str] = {}
    for name, group in groups.items():
        namespace, keys = group.ros.namespace, ("groups", name, "ros", "namespace")
        if "{name}" in namespace or not group.members:
            continue
        remedy = f"Use '{f'{namespace}/' if namespace else ''}{{name}}' to give each its own."
        if group.members > 1:
            raise SettingError(keys, f"would put {group.members} robots on the same topics. {remedy}")
        if namespace in fixed:
            raise SettingError(keys, f"is also the namespace of group '{fixed[namespace]}'. {remedy}")
        fixed[namespace] = name
        for other, settings in groups.items():
            if "{name}" in settings.ros.namespace and any(
                settings.ros.namespace_of(f"{other}_{number}") == namespace for number in range(settings.members)
            ):
                raise SettingError(keys, f"belongs to a robot of group '{other}'. Choose another.")
