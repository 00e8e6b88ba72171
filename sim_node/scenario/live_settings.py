"""The settings that can be changed while a world runs: the plain numbers of its plug-ins."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from sim_node.core.errors import KeyPath, UnknownName, suggest
from sim_node.scenario.compile import Scenario


def _numbers(params: BaseModel, keys: KeyPath) -> Iterator[tuple[str, Any]]:
    for name, field in type(params).model_fields.items():
        if isinstance(value := getattr(params, name), BaseModel):
            yield from _numbers(value, (*keys, name))
        elif type(value) in (int, float) or (
            value is None
            and "float" in str(field.annotation)
            and "tuple" not in str(field.annotation)
            and "list" not in str(field.annotation)
        ):
            yield ".".join(map(str, (*keys, field.alias or name))), value


def live_settings(scenario: Scenario) -> dict[str, Any]:
    """None stands for a number that is absent."""
    return {key: value for spec in reversed(scenario.specs()) for key, value in _numbers(spec.params, spec.keys)}


def with_setting(scenario: Scenario, key: str, value: float) -> Scenario:
    if key not in (known := live_settings(scenario)):
        raise UnknownName(f"'{key}' is no numeric setting of a plug-in. {suggest(key, known)}")
    return scenario.with_overrides({key: value})
