"""The base of every block of settings, and its errors in plain words."""

from __future__ import annotations

import re
import typing
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sim_node.core import limits
from sim_node.core.errors import KeyPath, SettingError, suggest


class Params(BaseModel):
    """Settings that are checked once and never change. Unknown keys and NaN are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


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


Number = Annotated[float, Field(ge=-limits.METRES, le=limits.METRES), BeforeValidator(_not_a_switch)]
Positive = Annotated[float, Field(gt=0, le=limits.METRES), BeforeValidator(_not_a_switch)]
NonNegative = Annotated[float, Field(ge=0, le=limits.METRES), BeforeValidator(_not_a_switch)]
Size = Annotated[float, Field(ge=1e-4, le=1e4), BeforeValidator(_not_a_switch)]
Speed = Annotated[float, Field(ge=0, le=limits.SPEED), BeforeValidator(_not_a_switch)]
Rate = Annotated[float, Field(ge=1e-4, le=1e6), BeforeValidator(_not_a_switch)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_switch)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_a_switch)]
Point = tuple[Number, Number]
Pose = tuple[Number, Number, Number]
Name = Annotated[str, AfterValidator(check_ros_name)]
TopicName = Annotated[str, AfterValidator(_ros_path)]

Schema = TypeVar("Schema", bound=BaseModel)


def validate(schema: type[Schema], data: object, at: KeyPath = ()) -> Schema:
    """Check `data`, which stands at `at` in its file, and raise the first fault as a SettingError."""
    try:
        return schema.model_validate(data)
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
