"""Tells whoever listens of every step, and of everything that is done to the world from outside."""

from __future__ import annotations

from typing import Any


class Listener:
    def stepped(self) -> None:
        """Called after each whole step."""

    def changed(self, kind: str, details: dict[str, Any]) -> None:
        """Called after each change. `recording.changes` lists the kinds. Arrays are valid during the call only."""


class Journal:
    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self.last_change = "reset"

    def note(self, kind: str, /, **details: Any) -> None:
        self.last_change = kind
        for listener in self.listeners:
            listener.changed(kind, details)
