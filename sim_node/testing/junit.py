"""Outcomes as JUnit XML, for CI services."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from sim_node.io.files import write_atomically
from sim_node.testing.trial import TrialResult


def _printable(text: str) -> str:
    """XML cannot hold the control characters that colour a node's log."""
    return re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "", text)


def write_junit(outcomes: Sequence[TrialResult], path: Path) -> None:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="sim", tests=str(len(outcomes)), errors="0")
    suite.set("failures", str(sum(bool(outcome.failures) for outcome in outcomes)))
    for outcome in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=_printable(outcome.name), name=f"seed {outcome.seed}"
        )
        case.set("time", f"{outcome.wall_seconds:.3f}")
        if outcome.failures:
            text = _printable("\n".join(outcome.failures))
            ElementTree.SubElement(case, "failure", message=text.splitlines()[0]).text = text
        lines = [
            f"digest {outcome.digest}",
            *(f"not repeatable: {cause}" for cause in outcome.nondeterminism),
            outcome.replay,
        ]
        notes = "\n".join(filter(None, [*lines, f"[[ATTACHMENT|{outcome.picture}]]" if outcome.picture else None]))
        ElementTree.SubElement(case, "system-out").text = _printable(notes)
    write_atomically(path, ElementTree.tostring(root, "utf-8", xml_declaration=True))
