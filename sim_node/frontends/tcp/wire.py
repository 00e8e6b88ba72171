"""Messages as lines, spelled exactly as Flakysworld spells them."""

from __future__ import annotations

import codecs
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

Message = dict[str, Any]


class Spelled(str):
    """JSON text that goes into a message as it is."""


def real(value: float) -> str:
    """Six significant digits, always with a point or an exponent."""
    text = f"{value + 0.0:.6g}"  # the sum turns -0.0 into 0.0
    return text if "." in text or "e" in text else text + ".0"


def reals(values: Iterable[float]) -> Spelled:
    return Spelled(f"[ {', '.join(map(real, values))} ]")


def spell(value: object) -> str:
    if isinstance(value, Spelled):
        return value
    if isinstance(value, float):
        return real(value)
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{json.dumps(key)} : {spell(value[key])}" for key in sorted(value)) + " }"
    if isinstance(value, list | tuple):
        return f"[ {', '.join(map(spell, value))} ]"
    return json.dumps(value)


def encode(kind: str, **fields: object) -> bytes:
    return f"{spell({**fields, 'type': kind})}\n".encode()


# Every number is read as a float, so that one of a thousand digits is merely infinite.
_DECODER = json.JSONDecoder(parse_int=float)


def decode(line: bytes) -> Message | None:
    """The JSON object on a line, or None if it holds anything else."""
    line = line.removeprefix(codecs.BOM_UTF8).strip()  # .NET's writers begin with the mark
    if not line.startswith(b"{"):
        return None
    try:
        return _DECODER.decode(line.decode())
    except (ValueError, RecursionError):
        return None


def finite_numbers(value: object) -> list[float]:
    """A decoded value if it is a list of finite numbers, and otherwise an empty list."""
    if isinstance(value, list) and all(isinstance(each, float) and math.isfinite(each) for each in value):
        return value
    return []
