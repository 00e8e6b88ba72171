"""Sets the panel's controls."""

from __future__ import annotations

from typing import Any


def set_value(control: Any, value: object) -> None:
    """mypy does not see viser's setter, and takes `value` as read-only."""
    control.value = value
