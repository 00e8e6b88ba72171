"""The base of every block of settings, and its errors in plain words."""

from __future__ import annotations

import math
import os
import re
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from sim_node.core import limits
from sim_node.core.errors import KeyPath, SettingError, suggest
from sim_node.core.files import is_file, missing


class Params(BaseModel):
    """Settings that are checked once and never change. Unknown keys and NaN are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _within(low: float, high: float, above: bool = False) -> AfterValidator:
    """Not a Field, whose bounds would replace the tighter ones that a setting declares itself."""

    def check(value: float) -> float:
        if value < low or (above and value == low):
            raise ValueError(f"should be greater than {'' if above else 'or equal to '}{low:g}, but is {value:g}")
        if value > high:
            raise ValueError(f"should be at most {high:g}, but is {value:g}")
        return value

    return AfterValidator(check)


def check_ros_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 100:
        nearest = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_0123456789")[:100] or "robot"
        raise ValueError(
            f"ROS would refuse the name '{name}'. Use letters, digits and single underscores, "
            f"starting with a letter, such as '{nearest}'"
        )
    return name


def _ros_path(path: str) -> str:
    for part in path.removeprefix("/").split("/"):
        check_ros_name(part)
    return path


def _existing_file(name: str, info: ValidationInfo) -> str:
    folders = (info.context or {}).get("folders") or [Path()]
    for folder in folders:
        if is_file(folder / name):
            return os.path.abspath(folder / name)
    raise ValueError(f"{folders[0] / name}: {missing(folders[0] / name)}")


def _color(color: str) -> str:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
        raise ValueError("should look like '#3366cc', in quotes because # starts a comment")
    return color


def rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(color[1:])
    return red, green, blue


File = Annotated[str, AfterValidator(_existing_file)]  # written relative to the scenario, held as an absolute path
Color = Annotated[str, AfterValidator(_color)]
Number = Annotated[float, BeforeValidator(_not_a_switch), _within(-limits.METRES, limits.METRES)]
Positive = Annotated[float, BeforeValidator(_not_a_switch), _within(0, limits.METRES, above=True)]
NonNegative = Annotated[float, BeforeValidator(_not_a_switch), _within(0, limits.METRES)]
Size = Annotated[float, BeforeValidator(_not_a_switch), _within(1e-4, 1e4)]
Speed = Annotated[float, BeforeValidator(_not_a_switch), _within(0, limits.SPEED)]
Rate = Annotated[float, BeforeValidator(_not_a_switch), _within(1e-4, 1e6)]
Fraction = Annotated[float, BeforeValidator(_not_a_switch), _within(0, 1)]
Count = Annotated[int, BeforeValidator(_not_a_switch), _within(0, math.inf)]
Point = tuple[Number, Number]
Pose = tuple[Number, Number, Number]
Name = Annotated[str, AfterValidator(check_ros_name)]
TopicName = Annotated[str, AfterValidator(_ros_path)]

Schema = TypeVar("Schema", bound=BaseModel)


def validate(schema: type[Schema], data: object, at: KeyPath = (), folders: Sequence[Path] = ()) -> Schema:
    """Check `data`, which stands at `at` in its file, and raise the first fault as a SettingError."""
    try:
        return schema.model_validate(data, context={"folders": folders})
    except ValidationError as failure:
        # A misspelt key also leaves the real one missing; the spelling is the more useful news.
        error = min(failure.errors(), key=lambda error: error["type"] not in ("extra_forbidden", "invalid_key"))
        keys = tuple(key for key in error["loc"] if key != "[key]")
        if error["type"] == "missing" and isinstance(keys[-1], int):
            problem = f"has too few values: {_shown(error['input'])}. Add the missing ones."
            raise SettingError((*at, *keys[:-1]), problem) from None
        raise SettingError((*at, *keys), _explain(schema, keys, error)) from None


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _explain(schema: type[BaseModel], keys: KeyPath, error: Any) -> str:
    kind, value = error["type"], error["input"]
    if kind in ("extra_forbidden", "invalid_key"):
        if str(keys[-1]).isdigit():
            return "looks like the end of a number with a decimal comma. Write a point, as in 0.5."
        return f"unknown key. {suggest(keys[-1], _keys_at(schema, keys[:-1]))}"
    if kind == "missing":
        return "is missing. Add it."
    if kind == "value_error":
        return f"{str(error['ctx']['error']).rstrip('.')}{'' if error['msg'].endswith('?') else '.'}"
    if kind == "literal_error" and isinstance(value, str):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        if choices:
            return f"cannot be {_shown(value)}. {suggest(value, choices)}"
    if kind in ("model_type", "dict_type"):
        return f"should hold keys and values, as in {{key: value}}, but is {_shown(value)}."
    if kind in ("tuple_type", "list_type"):
        return f"should be a list, as in [a, b], but is {_shown(value)}."
    if isinstance(value, str) and re.fullmatch(r"-?\d+,\d+", value):
        return f"'{value}' has a decimal comma. Write {value.replace(',', '.')}."
    expectation = re.sub(r"^\w+ (?=should)|, unable to parse.*| after validation.*", "", error["msg"])
    return f"{expectation}, but is {_shown(value)}."


def _keys_at(annotation: Any, keys: KeyPath) -> list[str]:
    """The keys that the block at this place accepts."""
    if typing.get_origin(annotation) is None and isinstance(annotation, type):
        if not issubclass(annotation, BaseModel):
            return []
        fields = annotation.model_fields
        if not keys:
            return list(fields)
        return _keys_at(fields[str(keys[0])].annotation, keys[1:]) if keys[0] in fields else []
    inside = keys[1:] if typing.get_origin(annotation) in (dict, list, tuple) else keys
    return [key for option in typing.get_args(annotation) for key in _keys_at(option, inside)]
