"""YAML 1.2 as plain data. A first pass, which builds nothing, refuses what would be misread or fill the memory."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar

import yaml

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.outline import SCALAR, Outline, decimal_comma, decimal_comma_in_list, repeated, too_deep, too_many

_TAG = "tag:yaml.org,2002:"
# Under PyYAML's 1.1 rules 1e-2 is text, 010 is eight, and a group named `no` is false.
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,100}",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
_KNOWN_TAGS = {None, "!", *(_TAG + kind for kind in ("str", "seq", "map", *_PLAIN_SCALARS))}
_NO_BREAK_SPACE = "has a non-breaking space, as text copied from a web page does. Type an ordinary one."
# Long text counts as several values, so that aliases of it cannot stand for more than a file may hold.
_CHARACTERS_PER_VALUE = limits.TEXT_BYTES // limits.VALUES + 1

# libyaml is ten times as fast, but not every PyYAML is built with it.
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict] = {
        None: [(_TAG + kind, re.compile(f"(?:{pattern})$")) for kind, pattern in _PLAIN_SCALARS.items()]
    }


_Loader.add_constructor(_TAG + "int", lambda loader, node: int(loader.construct_scalar(node)))


def parse_yaml(text: str, name: str) -> Any:
    outline_of_yaml(text, name)
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, name) from None
    except (ValueError, KeyError, IndexError):
        raise InputError(f"{name}: a value does not fit its tag, such as !!int. Remove the tag.") from None


def outline_of_yaml(text: str, name: str) -> Outline:
    survey = _Survey(name)
    try:
        for event in yaml.parse(text, _Loader):
            survey.take(event)
    except (yaml.YAMLError, UnicodeError) as error:
        raise _syntax_error(error, text, name) from None
    return survey.open[0].outline.get(0, (0, SCALAR))[1]


@dataclass
class _Node:
    """A value with its aliases expanded."""

    start: Any  # the event
    outline: Outline = field(default_factory=dict)
    size: int = 1
    height: int = 0
    key: _Node | None = None  # in a mapping, the key that awaits its value
    written: list[str] = field(default_factory=list)  # in a flow list, its plain items and the commas between them


class _Survey:
    def __init__(self, name: str) -> None:
        self._name = name
        self.open = [_Node(None)]
        self._anchors: dict[str, _Node] = {}
        self._values = 0
        self._previous: Any = None

    def _place(self, event: Any) -> str:
        return f"{self._name}:{event.start_mark.line + 1}"

    def take(self, event: Any) -> None:
        if getattr(event, "tag", None) not in _KNOWN_TAGS:
            tag = event.tag.replace(_TAG, "!!")[:80]
            raise InputError(f"{self._place(event)}: has the tag {tag}, but only plain data is read. Remove the tag.")
        if isinstance(event, yaml.ScalarEvent):
            self._check_scalar(event)
            self._finish(_Node(event, SCALAR, self._count(event, 1 + len(event.value) // _CHARACTERS_PER_VALUE)))
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.open) > limits.NESTING:
                raise too_deep(self._place(event))
            self.open.append(_Node(event, size=self._count(event, 1), height=1))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = self.open.pop()
            if problem := decimal_comma_in_list("".join(node.written)):
                raise InputError(f"{self._place(node.start)}: {problem}")
            self._finish(node)
        elif isinstance(event, yaml.AliasEvent):
            self._take_alias(event)
        elif isinstance(event, yaml.DocumentStartEvent) and self.open[0].outline:
            raise InputError(f"{self._place(event)}: starts a second document. Remove the `---` and what follows.")
        self._previous = event

    def _count(self, event: Any, values: int) -> int:
        self._values += values
        if self._values > limits.VALUES:
            raise too_many(self._place(event), "Use fewer; an alias counts as all that it stands for.")
        return values

    def _take_alias(self, event: Any) -> None:
        if any(node.start.anchor == event.anchor for node in self.open[1:]):
            raise too_deep(self._place(event))
        if (node := self._anchors.get(event.anchor)) is None:
            raise InputError(
                f"{self._place(event)}: no &{event.anchor} comes before this alias. Add it, or quote this."
            )
        if len(self.open) + node.height > limits.NESTING + 1:
            raise too_deep(self._place(event))
        self._add(_Node(node.start, node.outline, self._count(event, node.size), node.height), event)

    def _check_scalar(self, event: Any) -> None:
        parent, previous = self.open[-1], self._previous
        if event.style or parent.start is None:
            return
        is_key = isinstance(parent.start, yaml.MappingStartEvent) and parent.key is None
        if is_key and "\xa0" in event.value:
            raise InputError(f"{self._place(event)}: {_NO_BREAK_SPACE}")
        if not parent.start.flow_style:
            return
        end, start = previous.end_mark, event.start_mark
        follows = isinstance(previous, yaml.ScalarEvent) and end.line == start.line
        adjoins = follows and end.column + 1 == start.column
        if isinstance(parent.start, yaml.SequenceStartEvent):
            parent.written += ("," if adjoins else ", " if follows else "\n", event.value)
        elif is_key and adjoins and (problem := decimal_comma(f"{previous.value},{event.value}")):
            raise InputError(f"{self._place(event)}: {next(reversed(parent.outline))}: {problem}")

    def _finish(self, node: _Node) -> None:
        if node.start.anchor:
            self._anchors[node.start.anchor] = node
        self._add(node, node.start)

    def _add(self, node: _Node, event: Any) -> None:
        parent, line = self.open[-1], event.start_mark.line + 1
        parent.size += node.size
        parent.height = max(parent.height, node.height + 1)
        if not isinstance(parent.start, yaml.MappingStartEvent):
            parent.outline[len(parent.outline)] = line, node.outline
        elif parent.key is not None:
            key = parent.key.start.value
            parent.outline[key], parent.key = (parent.outline[key][0], node.outline), None
        elif not isinstance(node.start, yaml.ScalarEvent):
            raise InputError(f"{self._place(event)}: has a list or a block as a key. Check the brackets and colons.")
        elif node.start.value in parent.outline:
            raise repeated(self._name, node.start.value, line, parent.outline[node.start.value][0])
        else:
            parent.outline[node.start.value], parent.key = (line, SCALAR), node


def _syntax_error(error: Exception, text: str, name: str) -> InputError:
    if not isinstance(error, yaml.MarkedYAMLError):
        stray = yaml.reader.Reader.NON_PRINTABLE.search(text)
        if stray is None:
            return InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}. Remove that.")
        line = text.count("\n", 0, stray.start()) + 1
        return InputError(f"{name}:{line}: has the invisible character U+{ord(stray[0]):04X}. Remove it.")
    mark = error.problem_mark or error.context_mark
    lines = text.split("\n", mark.line + 1)[: mark.line + 1] if mark else []
    for number, written in list(enumerate(lines, 1))[-2:]:
        if "\xa0" in written.partition("#")[0]:
            return InputError(f"{name}:{number}: {_NO_BREAK_SPACE}")
    remedy, last = "Check the indentation and brackets.", "".join(lines[-1:])
    if re.match(r" *\t", last):
        remedy = "Indent with spaces."
    elif last.startswith("```"):
        remedy = "Remove the ``` lines round it."
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        remedy = "Write a path with / or in single quotes."
    begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    place = f"{name}:{mark.line + 1}" if mark else name
    return InputError(f"{place}: not valid YAML: {error.problem}{begun}. {remedy}")
