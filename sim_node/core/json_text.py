"""JSON as plain data. The json module keeps no positions, so lines come from a second look at the text."""

from __future__ import annotations

import json
import re
from typing import Any

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.outline import SCALAR, Outline, decimal_comma, decimal_comma_in_list, repeated, too_deep, too_many

# One that is never closed matches too, or each quote inside it would start another search to the end.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s,:"\[\]{{}}]+')
_LIST_OF_NUMBERS = re.compile(rf"{_STRING}|\[([-+\d.eE,\s]*)\]")
_BARE_POINT = re.compile(rf"{_STRING}|(?<=[\s\[,:-])(\.)(?=\d)")


class _RepeatedKey(Exception):
    pass


def parse_json(text: str, name: str) -> Any:
    if not text.strip():
        raise InputError(f"{name}: is empty. Name a file with settings in it.")
    if sum(map(text.count, ",[{")) > limits.VALUES:
        raise too_many(name, "Use fewer.")
    try:
        data = json.loads(_with_leading_zeros(text), object_pairs_hook=_without_repeats)
        _check_depth(data)
    except json.JSONDecodeError as error:
        raise _syntax_error(error, name) from None
    except (_RepeatedKey, RecursionError):
        outline_of_json(text, name)  # meets the same fault, and knows its line
        raise too_deep(name) from None
    except ValueError:
        raise InputError(f"{name}: has a number with thousands of digits. Shorten it.") from None
    if re.search(r"\d,\d", text) and re.search(r",[ \t]", text):
        for found in _LIST_OF_NUMBERS.finditer(text):
            if found[1] and (problem := decimal_comma_in_list(found[1])):
                raise InputError(f"{name}:{_line_at(text, found.start())}: {problem}")
    return data


def outline_of_json(text: str, name: str) -> Outline:
    """The text must be valid JSON, at least up to a repeated key or too deep a value."""
    whole: Outline = {}
    stack, line = [(whole, False)], 1
    key: str | None = None  # in an object, the key that awaits its value
    for found in _TOKEN.finditer(text):
        token, (outline, is_object) = found[0], stack[-1]
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            stack.pop()
        elif is_object and key is None:
            key = str(json.loads(token))
            if key in outline:
                raise repeated(name, key, line, outline[key][0])
            outline[key] = line, SCALAR
        else:
            inner = {} if token in ("[", "{") else SCALAR
            if key is None:
                outline[len(outline)] = line, inner
            else:
                outline[key], key = (outline[key][0], inner), None
            if inner is not SCALAR:
                if len(stack) > limits.NESTING:
                    raise too_deep(f"{name}:{line}")
                stack.append((inner, token == "{"))
    return whole.get(0, (0, SCALAR))[1]


def _with_leading_zeros(text: str) -> str:
    """JSON has no .5, but it can mean only one thing, and every other format takes it."""
    if not re.search(r"[\s\[,:-]\.\d", text):
        return text
    return _BARE_POINT.sub(lambda found: "0." if found[1] else found[0], text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKey
    return mapping


def _check_depth(data: Any) -> None:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(limits.NESTING):
        items = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in items if isinstance(item, dict | list)]
    if level:
        raise RecursionError


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _syntax_error(error: json.JSONDecodeError, name: str) -> InputError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    # Python points at what follows a last comma, or from 3.13 on at the comma itself.
    if re.match(r",\s*[\]}]", after) or (before.endswith(",") and after[:1] in ("]", "}")):
        line = error.lineno if after[0] == "," else _line_at(before, len(before))
        return InputError(f"{name}:{line}: not valid JSON, which allows no comma after the last item. Remove it.")
    number = re.fullmatch(r"(?s).*?([-+]?\d+,)\0(\d+).*", f"{before[-40:]}\0{after[:40]}")
    if after.startswith(("//", "/*", "#")):
        remedy = "JSON allows no comments. Remove it, or write the file as YAML."
    elif after.startswith("```"):
        remedy = "Remove the ``` lines round it."
    elif number and (problem := decimal_comma(number[1] + number[2])):
        remedy = problem
    elif re.match(r"[-+]?\.\d|\+\d", after) or (before[-1:].isdigit() and re.match(r"[.\d]", after)):
        remedy = "JSON writes numbers as in 0.5, 5.0 and 5e-2: no plus sign, no extra zero, and no point at the end."
    elif re.match("['\u2018\u201c\u201e]", after):
        remedy = 'Use straight double quotes, as in "key".'
    elif "escape" in error.msg:
        remedy = "Write a path with /."
    else:
        remedy = "Check the brackets and commas."
    problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return InputError(f"{name}:{error.lineno}: not valid JSON: {problem}. {remedy}")
