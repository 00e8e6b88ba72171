"""JSON as plain data."""

from __future__ import annotations

import json
import re
from typing import Any

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.numbers import decimal_comma
from sim_node.io.yaml_text import nodes_of, too_deep, too_many

# JSON has no .5, but it can mean only one thing, and every other format takes it. Strings are passed over.
_BARE_POINT = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|(?<=[\s\[,:-])(\.)(?=\d)')


class _RepeatedKey(Exception):
    pass


def parse_json(text: str, name: str) -> Any:
    if not text.strip():
        raise InputError(f"{name}: is empty. Name a file with settings in it.")
    if sum(map(text.count, ",[{")) > limits.VALUES:
        raise too_many(name, "Use fewer.")
    try:
        strict = _BARE_POINT.sub(lambda found: "0." if found[1] else found[0], text)
        _check_depth(data := json.loads(strict, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise _syntax_error(error, name) from None
    except (_RepeatedKey, RecursionError) as error:
        nodes_of(text, name)  # meets the same fault, and knows its line
        repeated = InputError(f"{name}: has the same key twice. Keep one.")
        raise (repeated if isinstance(error, _RepeatedKey) else too_deep(name)) from None
    except ValueError:
        raise InputError(f"{name}: has a number with thousands of digits. Shorten it.") from None
    return data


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


def _syntax_error(error: json.JSONDecodeError, name: str) -> InputError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    # Python points at what follows a last comma, or from 3.13 on at the comma itself.
    if re.match(r",\s*[\]}]", after) or (before.endswith(",") and after[:1] in ("]", "}")):
        line = error.lineno if after[0] == "," else before.count("\n") + 1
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
