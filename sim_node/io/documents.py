"""YAML and JSON files as plain data that can still say on which line a key stands."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from sim_node.core.errors import InputError, KeyPath, SettingError, dotted
from sim_node.core.numbers import comma_hint
from sim_node.io.files import DISK, Files
from sim_node.io.json_text import parse_json
from sim_node.io.yaml_text import NO_BREAK_SPACE, nodes_of, parse_yaml


@dataclass(frozen=True)
class Document:
    name: str
    data: Any
    text: str = ""  # what the data was read from, if anything

    @cached_property
    def _nodes(self) -> yaml.Node | None:
        return None if self.data is None else nodes_of(self.text, self.name)

    def locate(self, keys: KeyPath) -> tuple[int | None, int]:
        """The line of the deepest of these nested keys that the text has, and how many it has."""
        line, node = None, self._nodes
        for depth, key in enumerate(keys):
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and 0 <= key < len(node.value):
                marked = node = node.value[key]
            else:
                pairs = node.value if isinstance(node, yaml.MappingNode) else ()
                marked, node = next((pair for pair in pairs if pair[0].value == str(key)), (None, None))
            if marked is None:
                return line, depth
            line = marked.start_mark.line + 1
        return line, len(keys)

    def error(self, keys: KeyPath, problem: str) -> InputError:
        line, _ = self.locate(keys)
        text = self.text.split("\n")[line - 1].partition("#")[0] if line and line <= self.text.count("\n") + 1 else ""
        if "\xa0" in text:
            problem = f"{problem} The line {NO_BREAK_SPACE}"
        elif "decimal comma" not in problem and len(text) < 200 and (hint := comma_hint(text)):
            problem = f"{problem} {hint}"
        place = [f"{self.name}:{line}" if line else self.name, *([dotted(keys)] if keys else [])]
        return InputError(": ".join([*place, problem]))

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this file's name and line to any SettingError raised inside."""
        try:
            yield
        except SettingError as error:
            raise self.error(error.keys, error.problem) from None


def read_document(path: Path, files: Files = DISK) -> Document:
    text = files.read_text(path)
    if not text.strip():
        raise InputError(f"{path}: is empty. Name a file with settings in it.")
    return parse_document(text, str(path))


def parse_document(text: str, name: str) -> Document:
    return Document(name, (parse_json if name.lower().endswith(".json") else parse_yaml)(text, name), text)
