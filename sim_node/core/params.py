"""The base of every block of settings, and its errors in plain words."""

from __future__ import annotations

import difflib
import math
import re
import reprlib
import typing
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from PIL import ImageColor
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic_core import core_schema

from sim_node.core import limits
from sim_node.core.errors import KeyPath, SettingError, suggest
from sim_node.core.numbers import decimal_comma

NAME_PATTERN = r"[A-Za-z](_?[A-Za-z0-9])*"
COLOR_PATTERN = r"#([0-9a-fA-F]{3}){1,2}"
COLOR_NAMES = sorted(ImageColor.colormap)  # CSS's


class Params(BaseModel):
    """Settings that are checked once and never change. Unknown keys and NaN are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _whole(value: Any) -> Any:
    """A quoted 1e3 is as whole as a plain one."""
    is_scaled = isinstance(value, str) and re.fullmatch(r"[-+]?\d{1,9}(\.\d{0,9})?[eE][-+]?\d{1,2}", value)
    return float(value) if is_scaled else not_a_switch(value)


@dataclass(frozen=True)
class Within:
    """Not a Field, whose bounds would replace the tighter ones that a setting declares itself."""

    low: float
    high: float
    above: bool = False  # whether `low` itself is refused

    def check(self, value: float) -> float:
        # Dividing by such a number overflows.
        if self.low == 0 and 0 < value < limits.NEGLIGIBLE:
            if not self.above:
                return 0.0
            bound = f"at least {limits.NEGLIGIBLE:g}"
        elif value > self.high:
            bound = f"at most {self.high:g}"
        elif value < self.low or (self.above and value == self.low):
            bound = f"greater than {'' if self.above else 'or equal to '}{self.low:g}"
        else:
            return value
        raise ValueError(f"should be {bound}, but is {f'{value:g}' if isinstance(value, float) else _shown(value)}")

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_after_validator_function(self.check, handler(source))


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"should be [lowest, highest], but is [{span[0]:g}, {span[1]:g}]")
    return span


def _sentinel(value: float) -> float:
    return Within(-limits.METRES, limits.METRES).check(value) if math.isfinite(value) else value


def check_ros_name(name: str) -> str:
    if len(name) > limits.NAME_LENGTH or not re.fullmatch(NAME_PATTERN, name):
        unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[: limits.NAME_LENGTH]))
        nearest = re.sub(r"[^A-Za-z0-9]+", "_", unaccented).lstrip("_0123456789")[: limits.NAME_LENGTH].rstrip("_")
        # rclpy lets these through, but ROS's naming rules forbid or hide them, or they make too long a topic.
        is_unwise = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
        raise ValueError(
            f"{'ROS topics should not have' if is_unwise else 'ROS would refuse'} the name {_shown(name)}. "
            f"Use up to {limits.NAME_LENGTH} letters and digits, with single underscores between them, "
            f"starting with a letter, such as '{nearest or 'robot'}'"
        )
    return name


def _ros_path(path: str) -> str:
    for part in path.removeprefix("/").split("/"):
        check_ros_name(part)
    if len(path.removeprefix("/")) >= limits.TOPIC_LENGTH:
        raise ValueError(f"ROS would refuse a name of more than {limits.TOPIC_LENGTH} characters. Shorten it")
    return path


def _existing_file(name: str, info: ValidationInfo) -> str:
    return info.context(name) if info.context else name


def _color(color: object) -> str:
    """A colour's name or hex code, as #rrggbb."""
    if isinstance(color, str) and (re.fullmatch(COLOR_PATTERN, color) or color.lower() in COLOR_NAMES):
        return f"#{bytes(ImageColor.getrgb(color)).hex()}"
    nearest = difflib.get_close_matches(str(color)[:50].lower(), COLOR_NAMES, n=1)
    raise ValueError(
        f"should be a colour's name such as red, or a code in quotes such as '#3366cc', but is {_shown(color)}"
        + "".join(f". Did you mean '{name}'?" for name in nearest)
    )


def rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(color[1:])
    return red, green, blue


# Written relative to the scenario, and held as an `Asset`.
File = Annotated[str, AfterValidator(_existing_file)]
Color = Annotated[str, BeforeValidator(_color)]
Number = Annotated[float, BeforeValidator(not_a_switch), Within(-limits.METRES, limits.METRES)]
Positive = Annotated[float, BeforeValidator(not_a_switch), Within(0, limits.METRES, above=True)]
NonNegative = Annotated[float, BeforeValidator(not_a_switch), Within(0, limits.METRES)]
Size = Annotated[float, BeforeValidator(not_a_switch), Within(limits.MIN_SIZE, limits.MAX_SIZE)]
Speed = Annotated[float, BeforeValidator(not_a_switch), Within(0, limits.SPEED)]
Rate = Annotated[float, BeforeValidator(not_a_switch), Within(1e-4, 1e6)]
Fraction = Annotated[float, BeforeValidator(not_a_switch), Within(0, 1)]
Count = Annotated[int, BeforeValidator(_whole), Within(0, math.inf)]
Integer = Annotated[int, BeforeValidator(_whole), Within(-(2**31), 2**31)]
Point = tuple[Number, Number]
Pose = tuple[Number, Number, Number]
Span = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]
# What a sensor reports in place of a measurement, and the only kind of number that may be infinite or NaN.
Sentinel = Annotated[float, Field(allow_inf_nan=True), BeforeValidator(not_a_switch), AfterValidator(_sentinel)]
Name = Annotated[str, AfterValidator(check_ros_name)]
# YAML makes numbers and switches of what xacro takes as text.
XacroArgs = dict[
    str, Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else str(value))]
]
TopicName = Annotated[str, AfterValidator(_ros_path)]

Schema = TypeVar("Schema", bound=BaseModel)


def validate(
    schema: type[Schema], data: object, at: KeyPath = (), find_file: Callable[[str], str] | None = None
) -> Schema:
    """Check `data`, which stands at `at` in its file, and raise the first fault as a SettingError."""
    try:
        return schema.model_validate(data, context=find_file)
    except ValidationError as failure:
        # A misspelt key also leaves the real one missing; the spelling is the more useful news.
        error = min(failure.errors(), key=lambda error: error["type"] not in ("extra_forbidden", "invalid_key"))
        keys = tuple(key for key in error["loc"] if key != "[key]")
        if error["type"] == "missing" and isinstance(keys[-1], int):
            problem = f"has too few values: {_shown(error['input'])}. Add the missing ones."
            raise SettingError((*at, *keys[:-1]), problem) from None
        raise SettingError((*at, *keys), _explain(schema, keys, error)) from None


def _shown(value: object) -> str:
    brief = reprlib.Repr()
    brief.maxlevel, brief.maxstring = 3, 120
    text = brief.repr(value)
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
    if value is None and keys:
        return "has no value. Give one, or remove it."
    if kind == "literal_error" and isinstance(value, str):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        if choices:
            return f"cannot be {_shown(value)}. {suggest(value, choices)}"
    if kind in ("model_type", "dict_type"):
        return f"should hold keys and values, as in {{key: value}}, but is {_shown(value)}."
    if kind in ("tuple_type", "list_type"):
        return f"should be a list, as in [a, b], but is {_shown(value)}."
    if isinstance(value, str) and (problem := decimal_comma(value[:100])):
        return problem
    if kind == "too_long":
        most, whole = error["ctx"]["max_length"], isinstance(value, list) and any(type(each) is int for each in value)
        remedy = "If one has a decimal comma, write a point, as in 0.5." if whole else "Remove some."
        return f"should have at most {most} values, but is {_shown(value)}. {remedy}"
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
