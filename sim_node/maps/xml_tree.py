"""XML as elements that know their line. Nothing outside the text is ever read."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from xml.parsers import expat

from sim_node.core import limits
from sim_node.core.errors import InputError


@dataclass(eq=False)
class Element:
    tag: str  # without its namespace
    attributes: dict[str, str]  # a namespaced key is "URI name"
    line: int
    children: list[Element] = field(default_factory=list)


def parse_xml(text: str, name: str) -> Element:
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.specified_attributes = True
    stack, expansions = [Element("", {}, 0)], []
    elements = itertools.count(1)

    def refuse(problem: str) -> InputError:
        return InputError(f"{name}:{parser.CurrentLineNumber}: {problem}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > limits.NESTING:
            raise refuse(f"is nested more than {limits.NESTING} deep. Ungroup some of it.")
        if next(elements) > limits.XML_ELEMENTS:
            raise refuse(f"has more than {limits.XML_ELEMENTS:,} elements. Delete some, or use an image.")
        element = Element(tag.rpartition(" ")[2], attributes, parser.CurrentLineNumber)
        stack[-1].children.append(element)
        stack.append(element)

    # Some drawing programs abbreviate namespaces and styles as entities, which stay far below the limits.
    def declare(entity: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if is_parameter or value is None or "&" in value:
            raise refuse(f"the entity '{entity}' refers to a file or to other entities. Write its text in place.")
        expansions.append(len(value) * text.count(f"&{entity};"))
        if sum(expansions) > limits.CHARACTERS_FROM_ENTITIES or len(expansions) > limits.ENTITIES:
            most = f"{limits.ENTITIES} entities, or {limits.CHARACTERS_FROM_ENTITIES:,} characters from them"
            raise refuse(f"the entity '{entity}' makes more than {most}. Write their text in place.")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.EntityDeclHandler = declare
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        remedy = (
            'Declare it in <svg>, as in xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape".'
            if problem == expat.errors.XML_ERROR_UNBOUND_PREFIX
            else "Check the tags and quotes."
        )
        place = f"{name}:{error.lineno}"
        raise InputError(f"{place}: not valid XML: {problem} at column {error.offset + 1}. {remedy}") from None
    return stack[0].children[0]
