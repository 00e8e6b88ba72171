"""The POSIX extended regular expressions by which entities are filtered."""

from __future__ import annotations

import re
import string

from sim_node.core.errors import InputError, suggest

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": re.escape(string.punctuation),
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
# An escaped character, or a bracket expression, which is where POSIX and Python differ.
_TOKEN = re.compile(r"\\.|\[(\^?)(\]?(?:\[:\w+:\]|\[[.=].[.=]\]|[^\]])*)\]", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\[[.=](.)[.=]\]|(\\[dws])|([^-])", re.DOTALL)


def compile_filter(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_TOKEN.sub(_translate, pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"the filter is not a regular expression: {error}.") from None


def _translate(token: re.Match[str]) -> str:
    return token[0] if token[2] is None else f"[{token[1]}{_MEMBER.sub(_member, token[2])}]"


def _member(member: re.Match[str]) -> str:
    name, symbol, shorthand, character = member.groups()
    if name and name not in _CLASSES:
        raise InputError(f"the filter has an unknown class [:{name}:]. {suggest(name, _CLASSES)}")
    # No name holds a backslash, so Python's \d keeps its meaning.
    return _CLASSES[name] if name else shorthand or re.escape(symbol or character)
