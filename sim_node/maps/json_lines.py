"""Finds a key's line in JSON fast enough to do so for every warning, and after every keystroke."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from sim_node.core.documents import Document
from sim_node.core.errors import KeyPath

_BETWEEN = re.compile(r"[ \t\r\n,:]*")


class JsonDocument(Document):
    """Its text must be valid JSON."""

    def locate(self, keys: KeyPath) -> tuple[int | None, int]:
        line, value = None, self._skip(0)
        for depth, key in enumerate(keys):
            found = next((places for name, *places in self._members(value) if name == key), None)
            if found is None:
                return line, depth
            line, value = self.text.count("\n", 0, found[0]) + 1, found[1]
        return line, len(keys)

    def _skip(self, offset: int) -> int:
        gap = _BETWEEN.match(self.text, offset)
        return gap.end() if gap else offset

    def _members(self, offset: int) -> Iterator[tuple[str | int, int, int]]:
        """The key or index, its offset and its value's offset, for each member of the value at `offset`."""
        opening, read = self.text[offset], json.JSONDecoder().raw_decode
        if opening not in "[{":
            return
        start, index = self._skip(offset + 1), 0
        while self.text[start] not in "]}":
            name, end = read(self.text, start) if opening == "{" else (index, start)
            value = self._skip(end)
            yield name, start, value
            start, index = self._skip(read(self.text, value)[1]), index + 1
