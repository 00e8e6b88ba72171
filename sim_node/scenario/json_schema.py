"""A JSON Schema of scenario files, for editors.

pydantic's own describes a scenario once it is put together. A file may leave out whatever a profile or an included
file supplies, and a plug-in's keys depend on its `type`. Draft 7 is the one that every editor reads.
"""

from __future__ import annotations

import inspect
import math
import types
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sim_node.core import limits, resources
from sim_node.core.params import COLOR_NAMES, COLOR_PATTERN, NAME_PATTERN, Color, Name, Within
from sim_node.scenario import plugins
from sim_node.scenario.schema import FORMAT_VERSION, NAMESPACE_PATTERN, PluginBlock, ScenarioSettings

Json = dict[str, Any]

NULL = {"type": "null"}
TEXT = {"type": "string"}
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
LENGTHS = {"min_length": "minItems", "max_length": "maxItems"}
PATTERNS: list[tuple[Any, Json]] = [
    (get_args(Name)[1], {"pattern": f"^{NAME_PATTERN}$", "maxLength": limits.NAME_LENGTH}),
    (get_args(Color)[1], {"pattern": f"^({COLOR_PATTERN}|{'|'.join(COLOR_NAMES)})$"}),
]


def scenario_schema() -> Json:
    definitions: Json = {}
    root = _block(ScenarioSettings, definitions)
    keys = root["properties"]
    keys["$schema"] = {**TEXT, "description": "Where an editor finds this schema."}
    keys["version"]["const"] = FORMAT_VERSION
    keys["map"]["anyOf"].insert(0, {**TEXT, "examples": sorted(resources.maps())})
    keys["include"]["type"] = ["array", "string"]
    for section in ("groups", "objects", "zones"):
        keys[section]["additionalProperties"] = {"anyOf": [keys[section]["additionalProperties"], NULL]}
    definitions["GroupSettings"]["properties"]["profile"]["examples"] = sorted(resources.profiles())
    namespace = NAMESPACE_PATTERN.replace("[A-Za-z]", r"([A-Za-z]|\{name\})").replace("_?[", r"_?\{name\}|_?[")
    definitions["RosSettings"]["properties"]["namespace"].update(
        type=["string", "null"], pattern=f"^/*({namespace}/*)?$"
    )
    for kind in plugins.PLUGIN_KINDS:
        definitions[kind] = _plugin(kind, definitions)
    title = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "sim scenario"}
    return {**title, **root, "definitions": dict(sorted(definitions.items()))}


def _reference(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def _block(settings: type[BaseModel], definitions: Json) -> Json:
    keys = {name: _field(name, field, definitions) for name, field in settings.model_fields.items()}
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _field(name: str, field: FieldInfo, definitions: Json) -> Json:
    schema = _value(field.annotation, field.metadata, name, definitions)
    # Draft 7 passes over whatever stands beside a reference.
    schema = {"allOf": [schema]} if "$ref" in schema else schema
    if field.description:
        schema["description"] = field.description
    if isinstance(field.default, str | int | tuple | list) or (
        isinstance(field.default, float) and math.isfinite(field.default)
    ):
        schema["default"] = list(field.default) if isinstance(field.default, tuple) else field.default
    return schema


def _value(annotation: Any, rules: Iterable[Any], key: str, definitions: Json) -> Json:
    """`key` is the setting's name, which for a plug-in also says its kind."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value(parts[0], [*parts[1:], *rules], key, definitions)
    if origin in (Union, types.UnionType):
        return {"anyOf": [NULL if part is type(None) else _value(part, rules, key, definitions) for part in parts]}
    if key == "goals":
        return {"type": ["array", "string", "object"]}
    if annotation == PluginBlock:
        return _reference(f"{key.removesuffix('s')}s")
    if origin is Literal:
        return {"enum": list(parts)}
    inner = [_value(part, (), key, definitions) for part in parts]
    if origin is tuple:
        return {"type": "array", "items": inner, "minItems": len(inner), "maxItems": len(inner)}
    if origin is list:
        return {"type": "array", "items": inner[0], **_limits(rules)}
    if key == "xacro_args":
        return {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}}
    if origin is dict:
        return {"type": "object", "propertyNames": inner[0], "additionalProperties": inner[1]}
    if annotation is Any:
        return {}
    if annotation in TYPES:
        return {"type": TYPES[annotation], **_limits(rules)}
    if annotation.__name__ not in definitions:
        definitions[annotation.__name__] = _block(annotation, definitions)
    return _reference(annotation.__name__)


def _limits(rules: Iterable[Any]) -> Json:
    """A setting's own bounds come after those of its kind of number, and are the tighter."""
    found: Json = {}
    for rule in sorted(rules, key=lambda rule: not isinstance(rule, Within)):
        if isinstance(rule, FieldInfo):
            found.update(_limits(rule.metadata))
        elif isinstance(rule, Within):
            found["exclusiveMinimum" if rule.above else "minimum"] = rule.low
            found.update({"maximum": rule.high} if math.isfinite(rule.high) else {})
        else:
            found.update({word: getattr(rule, own) for own, word in (BOUNDS | LENGTHS).items() if hasattr(rule, own)})
            found.update(next((words for validator, words in PATTERNS if rule is validator), {}))
    return found


def _plugin(kind: str, definitions: Json) -> Json:
    choices, cases, keys = [], [], {"type"}
    for name, cls in plugins.PLUGIN_KINDS[kind].built_in.items():
        block = _block(plugins.PLUGIN_KINDS[kind].base.Params, definitions)
        block["properties"].update(_block(cls.Params, definitions)["properties"], type={})
        definitions[f"{kind}.{name}"] = block
        keys |= set(block["properties"])
        choices.append({"const": name, "description": " ".join(inspect.cleandoc(cls.__doc__ or "").split())})
        spec = {"required": ["type"], "properties": {"type": {"const": name}}}
        cases.append({"if": spec, "then": _reference(f"{kind}.{name}")})
    # Without a type, the block changes one from a profile or an included file, which may be of any type.
    cases.append({"if": {"not": {"required": ["type"]}}, "then": {"propertyNames": {"enum": sorted(keys)}}})
    own = {**TEXT, "pattern": r"^[\w.]+:\w+$", "description": "A class of your own, as module:Class."}
    return {"type": "object", "properties": {"type": {"anyOf": [*choices, own]}}, "allOf": cases}
