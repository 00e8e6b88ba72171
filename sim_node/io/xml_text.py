"""XML as robot and world files have it: prefixes need no declaration, and every element knows its place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import cast
from xml.etree import ElementTree
from xml.parsers import expat

from sim_node.core import limits
from sim_node.core.errors import InputError


class Tag(ElementTree.Element):
    place = ""  # the file and the line

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: <{self.tag}>: {problem}")

    def all(self, path: str) -> list[Tag]:
        return cast("list[Tag]", self.findall(path))

    def first(self, *paths: str) -> Tag | None:
        return next((found for path in paths for found in self.all(path)), None)

    def word(self, *paths: str) -> str:
        """The text of the first of these that is there, or nothing."""
        found = self.first(*paths)
        return "" if found is None else (found.text or "").strip()

    def flag(self, path: str, default: bool = False) -> bool:
        return self.word(path).lower() in ("1", "true") if self.word(path) else default

    def numbers(self, text: str | None, *counts: int) -> list[float]:
        """One of this element's own texts as numbers, of which there must be one of `counts`."""
        try:
            values = [float(word) for word in (text or "").split()]
        except ValueError:
            values = []
        if len(values) not in counts or not all(abs(value) <= limits.METRES for value in values):
            wanted = "a number" if counts == (1,) else f"{counts[0]} numbers with spaces between them"
            shown = (text or "").strip()[:80]
            raise self.error(f"should have {wanted}, within {limits.METRES:g} and with decimal points, not '{shown}'.")
        return values

    def vector(self, path: str, default: Sequence[float]) -> list[float]:
        found = self.first(path)
        return list(default) if found is None else found.numbers(found.text, len(default))

    def number(self, path: str, default: float) -> float:
        return self.vector(path, [default])[0]

    def attribute(self, name: str, default: Sequence[float]) -> list[float]:
        return self.numbers(self.get(name), len(default)) if self.get(name, "").strip() else list(default)


def parse_tags(text: str, name: str) -> Tag:
    """Nothing outside the text is ever read."""
    builder, parser = ElementTree.TreeBuilder(Tag), expat.ParserCreate()
    depth, count = 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        element = cast(Tag, builder.start(tag, attributes))
        element.place = f"{name}:{parser.CurrentLineNumber}"
        if depth > limits.NESTING or count > limits.XML_ELEMENTS:
            raise element.error(
                f"makes more than {limits.XML_ELEMENTS:,} elements, or {limits.NESTING} levels. Use fewer."
            )

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse(entity: str, *_: object) -> None:
        raise InputError(f"{name}:{parser.CurrentLineNumber}: declares the entity '{entity}'. Write its text in place.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    try:
        parser.Parse(without_declaration(text), True)
    except expat.ExpatError as error:
        problem = f"{expat.ErrorString(error.code)} at column {error.offset + 1}"
        raise InputError(f"{name}:{error.lineno}: not valid XML: {problem}. Check the tags and quotes.") from None
    return cast(Tag, builder.close())


def without_declaration(text: str) -> str:
    """ROS's and Gazebo's readers take one after a comment or an empty line. The text is decoded already."""
    return re.sub(r"<\?xml\s[^>\n]*\?>", "", text, count=1)
