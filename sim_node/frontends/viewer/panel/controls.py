"""Sets the panel's controls."""

from __future__ import annotations

from typing import Any


def set_value(control: Any, value: object) -> None:
    """mypy does not see viser's setter, and takes `value` as read-only."""
    control.value = value


def resend(control: Any, value: object, other: object) -> None:
    """Send a value that the control may have already. viser sends only changes, so it goes by way of another value."""
    control.value = other
    control.value = value
