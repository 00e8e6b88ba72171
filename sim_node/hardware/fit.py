"""Puts what a bag shows together into a profile."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml
from pydantic import TypeAdapter, ValidationError

from sim_node.core.params import TopicName
from sim_node.hardware.drive_log import DriveLog, TopicLog
from sim_node.hardware.findings import Findings, listed, printable, rounded
from sim_node.hardware.fit_drive import FITTED_DRIVES, drive_type, fit_drive
from sim_node.hardware.fit_lidar import fit_lidar
from sim_node.hardware.fit_sensors import fit_imu, fit_mount, fit_timing
from sim_node.hardware.fit_wheels import fit_wheel_errors, fit_wheel_geometry
from sim_node.hardware.profiles import GROUP, on_an_empty_floor, profile_data
from sim_node.scenario.description import merged, plain_copy

# Not worth a line in the profile, unless it replaces something.
USUAL = {
    **dict.fromkeys(("upside_down", "best_effort", "spinning"), False),
    **dict.fromkeys(("latency", "stamp_latency", "noise_per_metre", "gyro_bias", "base_height"), 0.0),
    "reversed_joints": [],
    "axles": [0.0],
}


@dataclass(frozen=True)
class Fit:
    profile: dict[str, Any]
    findings: Findings
    source: str  # a sentence

    def summary(self) -> list[str]:
        """A line for each block, with the settings that come from the bag."""
        blocks: dict[str, list[str]] = {}
        for key, value in self.findings.settings.items():
            block, _, name = key.rpartition(".")
            if not _is_usual(name, value):
                blocks.setdefault(block, []).append(f"{name} {'none' if value is None else value}")
        lines = ["Fitted:"]
        for block, settings in sorted(blocks.items()):
            lines += listed(f"{block}: {', '.join(settings)}")
        return lines

    def remarks(self) -> list[str]:
        lines = []
        for title, sentences in (("Not shown by the bag:", self.findings.not_shown), ("Notes:", self.findings.notes)):
            lines += [title] * bool(sentences)
            for sentence in sentences:
                lines += listed(sentence)
        return lines

    def text(self) -> str:
        comments = "".join(f"# {line}\n" for line in [printable(self.source), *self.remarks()])
        return comments + yaml.safe_dump(self.profile, sort_keys=False, default_flow_style=None, width=120)


def _is_usual(name: str, value: Any) -> bool:
    return name in USUAL and value == USUAL[name]


def _nested(settings: dict[str, Any], start: dict[str, Any]) -> dict[str, Any]:
    """`start` with the dotted keys laid over it."""
    profile = plain_copy(start)
    for key, value in settings.items():
        holder, (*path, last) = profile, key.split(".")
        for part in path:
            holder[part] = holder.get(part) or {}
            holder = holder[part]
        if last in holder or not _is_usual(last, value):
            holder[last] = value
    return profile


class _Fitter:
    def __init__(self, log: DriveLog, start: str | None) -> None:
        self._log, self._start, self._is_new = log, profile_data(start), start is None
        self._findings = Findings(notes=list(log.notes))
        self._namespace = log.topics.namespace

    def _set(self, key: str, value: Any) -> None:
        self._findings.settings[key] = value

    def _plain(self, name: str) -> str:
        """A topic or a frame without the robot's namespace."""
        return name.lstrip("/").removeprefix(f"{self._namespace}/")

    def _is_usable(self, name: str) -> bool:
        try:
            TypeAdapter(TopicName).validate_python(name)
        except ValidationError:
            self._findings.notes.append(f"sim cannot use the name '{name[:100]}', and keeps its own.")
            return False
        return len(name) < 120

    def _name_topic(self, own: str, topic: str) -> None:
        is_outside = self._namespace and not topic.startswith(f"/{self._namespace}/")
        name = topic if is_outside else self._plain(topic)
        is_remapped = own in (self._start.get("ros") or {}).get("remap", {})
        if (name != own or is_remapped) and self._is_usable(name):
            self._set(f"ros.remap.{own}", name)

    def _name_frame(self, key: str, frame: str, usual: str | None = None) -> None:
        if frame and (self._plain(frame) != usual or not self._is_new) and self._is_usable(self._plain(frame)):
            self._set(key, self._plain(frame))

    def _body_frame(self) -> str:
        """The frame in which sensors are mounted: base_link, unless that lies beside the odometry's child."""
        log = self._log
        seen = [frame for series in (*log.scans, log.imu) if series for frame in log.frames.lineage(series.frame)]
        link = next((frame for frame in seen if frame.rpartition("/")[2] == "base_link"), None)
        if not (base := log.base_frame):
            return link or "base_link"
        pose = log.frames.pose(link, base) if link else None
        is_above = pose is not None and pose[2, 3] >= 0 and np.allclose(pose[:2], np.eye(4)[:2], atol=1e-3)
        body = link if link and is_above else base if link or self._plain(base) != "base_footprint" else None
        self._name_frame("ros.frames.base", base, "base_footprint")
        if body:
            self._name_frame("ros.frames.link", body, "base_link")
            self._set("ros.base_height", round(float(pose[2, 3]), 5) if pose is not None and body != base else 0.0)
        return body or base

    def _names(self) -> None:
        log = self._log
        if log.commands and log.topics.commands:
            self._name_topic("drive" if log.commands.has_steering else "cmd_vel", log.topics.commands)
            if not log.commands.has_steering:
                self._set("ros.cmd_vel", "stamped" if log.commands.is_stamped else "twist")
        if log.odometry:
            self._name_topic("odom", log.odometry.topic)
            self._name_frame("ros.frames.odom", log.odometry.frame, "odom")
            if rate := log.odometry_rate():
                self._set("ros.odom_rate", rounded(rate))
        if self._namespace:
            self._findings.notes.append(
                f"The robot's namespace, {self._namespace}, is no part of a profile. Give it in a scenario's ros "
                f"block, and to `sim bridge` as --ros-args -r __ns:=/{self._namespace}."
            )

    def _sensor(self, kind: str, usual_name: str, index: int, series: TopicLog) -> str:
        """The key of the profile's sensor that a topic stands for."""
        sensors = self._start.setdefault("sensors", {})
        own = [name for name, block in sensors.items() if block and block.get("type") == kind]
        name = own[index] if index < len(own) else usual_name
        while name not in own[index : index + 1] and sensors.get(name):
            name += "_2"
        sensors[name] = {key: each for key, each in (sensors.get(name) or {"type": kind}).items() if key != "reach"}
        self._name_topic(name, series.topic)
        if kind != "encoders":
            self._name_frame(f"sensors.{name}.frame", series.frame)
        return f"sensors.{name}"

    def _sensors(self, body: str) -> None:
        log, findings = self._log, self._findings
        for index, series in enumerate(log.scans):
            key = self._sensor("lidar", "scan", index, series)
            fit_mount(log, series, body, key, findings)
            fit_timing(log, series, fit_lidar(log, series, key, findings), key, findings)
        if not log.scans:
            findings.not_shown.append("No lidar is fitted, since the bag has no LaserScan.")
        if log.imu:
            key = self._sensor("imu", "imu", 0, log.imu)
            fit_imu(log, log.imu, fit_mount(log, log.imu, body, key, findings), key, findings)
            fit_timing(log, log.imu, 0.0, key, findings)

    def _drive(self) -> None:
        log, findings, start = self._log, self._findings, self._start
        kind = start.get("drive", {}).get("type", drive_type(log) if self._is_new else "differential")
        if kind not in FITTED_DRIVES or (log.commands and log.commands.has_steering and kind != "ackermann"):
            findings.not_shown.append(
                f"The drive is left as it was, since these commands cannot fit one of type {kind}."
            )
            return
        start["drive"] = merged({"type": kind, "odometry": {}}, start.get("drive", {}))
        plan = on_an_empty_floor({**start, "realistic": False}, "--profile").plans[GROUP]
        assert plan.drive
        fit_drive(log, kind, plan.drive, plan.ros.cmd_timeout, findings)
        if not log.motion:
            return
        if kind == "differential" and log.joints:
            fit_wheel_geometry(log, log.joints, log.motion, findings)
            if "drive.joints" in findings.settings:
                fit_timing(log, log.joints, 0.0, self._sensor("encoders", "joint_states", 0, log.joints), findings)
        elif self._is_new:
            findings.not_shown.append("The wheels' size and places need the joint states of a differential drive.")
        sides = [wheel.y for wheel in plan.drive.cls.describe_wheels(plan.drive.params, plan.body)]
        fit_wheel_errors(log, log.motion, findings.settings.get("drive.track", max(sides) - min(sides)), findings)

    def run(self) -> Fit:
        log, findings = self._log, self._findings
        if self._is_new:
            findings.not_shown.append("body: no bag shows the robot's size. Add it, or begin from a --profile.")
        self._drive()
        self._sensors(self._body_frame())
        self._names()
        profile = _nested(findings.settings, self._start)
        on_an_empty_floor(profile, f"{log.path}: the fitted profile")
        part = (
            f"{log.start:.1f} s to {log.end:.1f} s of " if not math.isclose(log.end - log.start, log.duration) else ""
        )
        source = f"Fitted by `sim fit` to {part}{log.path.absolute().name}."
        ordered = {key: profile[key] for key in ("body", "drive", "sensors", "ros") if profile.get(key)}
        return Fit({"version": 1, **ordered, **{key: each for key, each in profile.items() if each}}, findings, source)


def fit_profile(log: DriveLog, start: str | None = None) -> Fit:
    """`start` names the profile that supplies whatever the bag does not show."""
    return _Fitter(log, start).run()
