"""The reader's errors and warnings, each with the part of the text that it is about."""

from __future__ import annotations

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from sim_node.core.errors import InputError
from sim_node.io.yaml_text import nodes_of
from sim_node.maps.polygon_files import is_svg

Span = tuple[int, int]  # offsets of the first character, and of the one after the last
_TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|\S?')
# A longer line is not selected for want of a better place.
MAX_LINE = 200


class Messages:
    def __init__(self, text: str, name: Path) -> None:
        self._text, self._name = text, name

    def describe(self, message: str | InputError) -> dict[str, Any]:
        """Its `text`, `line` and `span`. The span is in UTF-16 units, as a browser counts."""
        words = str(message)
        place = re.match(rf"{re.escape(str(self._name))}(?::(\d+))?: ", words)
        problem = words[place.end() :] if place else words
        if not (place and place[1]):
            return {"line": None, "text": problem, "span": None}
        span = self._span(int(place[1]), problem, getattr(message, "__context__", None))
        units = [len(self._text[:offset].encode("utf_16_le")) // 2 for offset in span]
        return {"line": int(place[1]), "text": problem, "span": units}

    @cached_property
    def _lines(self) -> list[Span]:
        return [line.span() for line in re.finditer(r"(?m)^.*$", self._text)]

    @cached_property
    def _nodes(self) -> yaml.Node | None:
        try:
            return nodes_of(self._text, str(self._name))
        except InputError:
            return None

    def _span(self, line: int, problem: str, cause: BaseException | None) -> Span:
        text, (first, last) = self._text, self._lines[min(line, len(self._lines)) - 1]
        if (offset := self._syntax_offset(first, problem, cause)) is not None:
            token = _TOKEN.match(text, min(max(offset, first), last))
            found = token.span() if token else None
        elif repeated := re.match(r"'(.*)' is already set", problem):
            found = next(reversed(self._occurrences(repeated[1], first, last)), None)
        elif is_svg(self._name):
            labels = self._occurrences(problem.partition(": ")[0], first, last)
            found = labels[0] if len(labels) == 1 else None
        else:
            found = _member_span(self._nodes, problem)
        if found is None:
            return (first, last) if len(self._lines) > 2 and last - first <= MAX_LINE else (first, first)
        start, end = found[0], max(found[0], min(found[1], last))
        is_alone = start < end and not (text[first:start] + text[end:last]).strip(" \t,-")
        return (first, last) if is_alone else (start, end)

    def _syntax_offset(self, line_start: int, problem: str, cause: BaseException | None) -> int | None:
        if isinstance(cause, json.JSONDecodeError):
            # The reader puts a 0 before each bare decimal point.
            offset = cause.pos - len(re.findall(r"[\s\[,:-]\.\d", self._text[: cause.pos]))
            return self._text.rfind(",", 0, offset + 1) if "no comma after the last" in problem else offset
        if isinstance(cause, yaml.MarkedYAMLError) and cause.problem_mark:
            return line_start + cause.problem_mark.column
        column = re.match(r"not valid XML: .* at column (\d+)\.", problem)
        return line_start + int(column[1]) - 1 if column else None

    def _occurrences(self, word: str, first: int, last: int) -> list[Span]:
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        return [found.span() for found in pattern.finditer(self._text, first, last)]


def _member_span(node: yaml.Node | None, problem: str) -> Span | None:
    """The deepest member that the text has, of the keys with which a problem begins, as in `routes[0].waypoints: `."""
    span, rest = None, f".{problem}"
    while isinstance(node, yaml.CollectionNode):
        if isinstance(node, yaml.MappingNode):
            members = {f".{key.value}": (key, value) for key, value in node.value}
        else:
            members = {f"[{index}]": (item, item) for index, item in enumerate(node.value)}
        step = max((each for each in members if rest.startswith((f"{each}.", f"{each}[", f"{each}:"))), default=None)
        if step is None:
            break
        (marked, node), rest = members[step], rest[len(step) :]
        span = marked.start_mark.index, node.end_mark.index
    return span
