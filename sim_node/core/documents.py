"""YAML and JSON files as plain data that can still say on which line a key stands."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from sim_node.core import limits
from sim_node.core.errors import InputError, KeyPath, SettingError, dotted
from sim_node.core.files import read_text

_TAG = "tag:yaml.org,2002:"
# YAML 1.2. Under PyYAML's 1.1 rules 1e-2 is text, 010 is eight, and a group named `no` is false.
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,100}",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict] = {  # type: ignore[misc]
        None: [(_TAG + kind, re.compile(f"(?:{pattern})$")) for kind, pattern in _PLAIN_SCALARS.items()]
    }


_Loader.add_constructor(_TAG + "int", lambda loader, node: int(node.value))


@dataclass(frozen=True)
class Document:
    name: str
    data: Any
    text: str = ""

    def locate(self, keys: KeyPath) -> tuple[int | None, int]:
        """The line of the deepest of these nested keys that the text has, and how many it has."""
        try:
            node = yaml.compose(self.text.replace("\t", " "), _Loader)
        except (yaml.YAMLError, RecursionError):
            return None, 0
        line = None
        for depth, key in enumerate(keys):
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if pair[0].value == str(key)]
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                found = [(item, item) for item in node.value[key : key + 1]]
            else:
                found = []
            if not found:
                return line, depth
            line, node = found[0][0].start_mark.line + 1, found[0][1]
        return line, len(keys)

    def error(self, keys: KeyPath, problem: str) -> InputError:
        line, _ = self.locate(keys)
        place = [f"{self.name}:{line}" if line else self.name, *([dotted(keys)] if keys else [])]
        return InputError(": ".join([*place, problem]))

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this file's name and line to any SettingError raised inside."""
        try:
            yield
        except SettingError as error:
            raise self.error(error.keys, error.problem) from None


def read_document(path: Path) -> Document:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: is empty. Name a file with settings in it.")
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    return Document(str(path), parse(text, str(path)), text)


def parse_yaml(text: str, name: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_tree(root, name, 0, {})
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f"{name}:{mark.line + 1}" if mark else name
        begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        remedy = "Indent with spaces." if "'\\t'" in str(error) else "Check the indentation and brackets."
        raise InputError(f"{place}: not valid YAML: {error.problem}{begun}. {remedy}") from None
    except RecursionError:
        raise InputError(f"{name}: is nested more than {limits.NESTING} deep. Flatten it.") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}. Remove that.") from None


def _check_tree(node: yaml.Node, name: str, depth: int, sizes: dict[int, int]) -> int:
    """Refuse repeated keys and runaway aliases. Returns the size with aliases expanded."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) in sizes:
        return sizes[id(node)]
    place = f"{name}:{node.start_mark.line + 1}"
    if depth > limits.NESTING:
        raise InputError(f"{place}: is nested more than {limits.NESTING} deep, or holds itself. Flatten it.")
    children = node.value
    if isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if isinstance(key, yaml.ScalarNode) and key.value in lines:
                first = lines[key.value]
                raise InputError(f"{name}:{line}: '{key.value}' is already set on line {first}. Keep one.")
            lines[str(key.value) if isinstance(key, yaml.ScalarNode) else str(id(key))] = line
        children = [part for pair in node.value for part in pair]
    sizes[id(node)] = 1 + sum(_check_tree(child, name, depth + 1, sizes) for child in children)
    if sizes[id(node)] > limits.VALUES_FROM_ALIASES:
        raise InputError(f"{place}: holds over {limits.VALUES_FROM_ALIASES:,} values. Use fewer aliases.")
    return sizes[id(node)]


def parse_json(text: str, name: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            # The json module keeps no positions; read as YAML, the same text gives both lines.
            parse_yaml(text.replace("\t", " "), name)
            raise InputError(f"{name}: a key is set twice among {', '.join(mapping)}. Keep one.")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}:{error.lineno}: not valid JSON: {error.msg} at column {error.colno}. "
            "Check the brackets and commas; JSON allows no comments and no comma after the last item."
        ) from None
    except RecursionError:
        raise InputError(f"{name}: is nested more than {limits.NESTING} deep. Flatten it.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}: not valid JSON: {error}.") from None
