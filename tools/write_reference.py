"""Writes docs/reference.md and config/scenario.schema.json from the code. Tests check that they are current."""

from __future__ import annotations

import inspect
import json
import math
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from sim_node.ros.launch.arguments import LAUNCH_FILES
from sim_node.scenario import plugins
from sim_node.scenario.json_schema import scenario_schema
from sim_node.scenario.schema import ScenarioSettings
from sim_node.testing.expectations import EXPECTATIONS
from sim_node.testing.suite import SuiteSettings

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
SCHEMA = ROOT / "config" / "scenario.schema.json"

INTRODUCTION = """\
This page lists every setting of a scenario, a built-in plug-in, a controller test and a launch file. Lengths are in
metres, times in seconds and angles in radians. Where the default is empty, the setting may be left out.

<!-- tools/write_reference.py writes this page from the settings' descriptions in the code. -->"""
INTRODUCTIONS = {
    "scenario": "These are the keys at the top of a [scenario](scenarios.md). The blocks inside them follow.",
    "drives": "A group has one drive, as in `drive: {type: ackermann, wheelbase: 0.5}`. Every drive takes these keys.",
    "sensors": "A group names its sensors, as in `sensors: {scan: {type: lidar}}`. Every sensor takes these keys.",
    "actuators": "A group names each of its actuators, as in `actuators: {light: {type: led}}`.",
    "controllers": "A group has one controller, as in `controller: {type: avoid}`. Every controller takes these keys.",
    "observers": "Observers are listed in a group or at the top of a scenario, as in `observers: [{type: flock}]`.",
    "faults": "Faults are listed in a scenario or a test, as in `faults: [{type: wheel_slip}]`. Each takes these keys.",
    "tests": "These are the keys of a file for [`sim test`](testing.md). The kinds of expectation follow.",
    "launch": "Give these to a [launch file](ros.md#launch-files) as `name:=value`.",
}


def blocks_in(annotation: Any) -> list[type[BaseModel]]:
    if get_origin(annotation) is None and inspect.isclass(annotation):
        return [annotation] if issubclass(annotation, BaseModel) else []
    return [block for part in get_args(annotation) for block in blocks_in(part)]


def choices_in(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in choices_in(part))


def default_of(field: Any) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or value in (None, "") or isinstance(value, BaseModel):
        return ""
    if isinstance(value, float):
        return f"`{value:.5g}`" if math.isfinite(value) else f"`{str(value).replace('inf', '.inf')}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def section(
    title: str, text: str, settings: type[BaseModel], done: set[type], shared: Any = None, path: str = ""
) -> list[str]:
    """A table of one block's keys, without those that it shares with its kind, then its inner blocks."""
    done.add(settings)
    fields = {
        name: field for name, field in settings.model_fields.items() if name not in getattr(shared, "model_fields", ())
    }
    lines = [title, "", *([text, ""] if text else [])]
    if fields:
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in fields.items():
        choices = choices_in(field.annotation)
        listed = f" The choices are {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        lines.append(f"| `{name}` | {default_of(field)} | {field.description or ''}{listed} |")
    lines += [""] * bool(fields)
    for name, field in fields.items():
        for block in blocks_in(field.annotation):
            if block not in done:
                inner = f"{path}{name}{'.NAME' * (get_origin(field.annotation) is dict)}"
                heading = "###" if title.startswith("## ") else "####"
                text = f"These are the keys of {'each entry of ' * (get_origin(field.annotation) is list)}`{inner}`."
                lines += section(f"{heading} `{name}`", text, block, done, path=f"{inner}.")
    return lines


def summary(cls: type) -> str:
    return " ".join(inspect.cleandoc(cls.__doc__ or "").split())


def page() -> str:
    done: set[type] = set()
    lines = ["# Settings", "", INTRODUCTION, ""]
    lines += section("## Scenario", INTRODUCTIONS["scenario"], ScenarioSettings, done)
    for kind in plugins.PLUGIN_KINDS:
        base = plugins.PLUGIN_KINDS[kind].base
        lines += section(f"## {kind.capitalize()}", INTRODUCTIONS[kind], base.Params, done)
        for name, cls in plugins.PLUGIN_KINDS[kind].built_in.items():
            lines += section(f"### `{name}`", summary(cls), cls.Params, done, base.Params)
    lines += section("## Controller tests", INTRODUCTIONS["tests"], SuiteSettings, done)
    for name, expectation in EXPECTATIONS.items():
        lines += section(f"### `{name}`", summary(expectation), expectation.Params, done)
    lines += ["## Launch arguments", "", INTRODUCTIONS["launch"], ""]
    described: set[tuple[str, Any]] = set()
    for name, arguments in LAUNCH_FILES.items():
        same = [f"`{key}`" for key, argument in arguments.items() if (key, argument) in described]
        lines += [f"### `{name}.launch.py`", "", *([f"It takes {', '.join(same)} as above.", ""] if same else [])]
        lines += ["| Argument | Default | Meaning |", "|---|---|---|"]
        for key, argument in arguments.items():
            if (key, argument) not in described:
                lines.append(f"| `{key}` | {argument.default and f'`{argument.default}`'} | {argument.description} |")
        lines.append("")
        described |= set(arguments.items())
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
    SCHEMA.write_text(json.dumps(scenario_schema(), indent=1) + "\n")
