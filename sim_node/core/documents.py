"""YAML and JSON files as plain data that can still say on which line a key stands."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sim_node.core.errors import InputError, KeyPath, SettingError, dotted
from sim_node.core.files import read_text
from sim_node.core.json_text import outline_of_json, parse_json
from sim_node.core.outline import Outline
from sim_node.core.yaml_text import outline_of_yaml, parse_yaml

__all__ = ["Document", "parse_document", "parse_json", "parse_yaml", "read_document"]


@dataclass(frozen=True)
class Document:
    name: str
    data: Any
    text: str = ""  # what the data was read from, if anything
    is_json: bool = False  # whether that text is JSON, and not YAML

    @cached_property
    def _outline(self) -> Outline:
        if self.data is None:
            return {}
        return (outline_of_json if self.is_json else outline_of_yaml)(self.text, self.name)

    def locate(self, keys: KeyPath) -> tuple[int | None, int]:
        """The line of the deepest of these nested keys that the text has, and how many it has."""
        line, outline = None, self._outline
        for depth, key in enumerate(keys):
            if (found := outline.get(key) or outline.get(str(key))) is None:
                return line, depth
            line, outline = found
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
    return parse_document(text, str(path))


def parse_document(text: str, name: str) -> Document:
    is_json = name.lower().endswith(".json")
    return Document(name, (parse_json if is_json else parse_yaml)(text, name), text, is_json)
