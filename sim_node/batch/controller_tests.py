"""A controller test as a batch's source. Each run is a `sim test` in a process of its own."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim_node.batch.run import check_version
from sim_node.core import limits
from sim_node.core.errors import SimError
from sim_node.io.documents import read_document
from sim_node.io.files import DISK
from sim_node.testing.suite import Suite


def is_test_file(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() not in (".yaml", ".yml", ".json"):
        return False
    data = read_document(Path(source)).data if DISK.is_file(Path(source)) else None
    return isinstance(data, dict) and bool(data.keys() & {"scenario", "expect"})


@dataclass(frozen=True)
class SuiteVariant:
    """One combination of the swept values. The nodes are not packed, so a worker needs them at the same paths."""

    parameters: dict[str, Any]
    arguments: list[str]  # of `sim test`
    folder: str  # the working directory
    files: dict[str, str]  # SHA-256, by the path from the test's folder

    @classmethod
    def of(
        cls,
        file: Path,
        settings: Mapping[str, Any],
        parameters: dict[str, Any],
        duration: float | None,
        timeout: float | None,
    ) -> tuple[Suite, SuiteVariant]:
        overrides = {**settings, **parameters}
        suite = Suite(file, overrides=overrides, duration=duration, timeout=timeout)
        # Results from before and after an edit to a node's script must not share a table.
        for word in (word for node in suite.settings.nodes for word in node.command):
            if os.path.isfile(path := suite.folder / word) and path.stat().st_size <= limits.IMAGE_BYTES:
                suite.scenario.files.read_bytes(path)
        suite.load_ros()
        arguments = [str(file.absolute()), f"--duration={suite.settings.duration!r}"]
        arguments += [f"--timeout={timeout!r}"] if timeout else []
        arguments += [f"--set={key}={json.dumps(value)}" for key, value in overrides.items()]
        hashes = {
            os.path.relpath(path, suite.folder): hashlib.sha256(each).hexdigest()
            for path, each in suite.scenario.files.contents.items()
        }
        return suite, cls(parameters, arguments, os.getcwd(), hashes)

    def fingerprints(self) -> dict[str, str]:
        return self.files

    def task(self, seed: int, version: str, out: Path) -> Callable[[], dict[str, Any]]:
        label = json.dumps(self.parameters, sort_keys=True)
        # Readable, and never the same for two variants.
        name = (
            f"{re.sub(r'[^A-Za-z0-9.]+', '_', label).strip('_')[-60:]}_{hashlib.sha256(label.encode()).hexdigest()[:6]}"
        )
        own = out.absolute() / "runs" / (name if self.parameters else "") / f"seed{seed}"
        return functools.partial(run_test, [*self.arguments, f"--seed={seed}", f"--out={own}"], self.folder, version)


def run_test(arguments: list[str], folder: str, version: str) -> dict[str, Any]:
    """A seed that fails its expectations is a result like any other. It raises only if this worker is unfit."""
    check_version(version)
    if not (os.path.isfile(arguments[0]) and os.path.isdir(folder)):
        raise SimError(f"it has no {arguments[0]}; a test's nodes need a file system that all workers share")
    # The shell reads from a pipe that closes if this worker is killed, and then ends the test.
    script = 'exec 3<&0; "$@" </dev/null & test=$!; (read -r _ <&3; kill $test) >/dev/null 2>&1 & wait $test'
    command = ["/bin/sh", "-c", script, "sh", sys.executable, "-m", "sim_node", "test", *arguments, "--json"]
    lifeline, held = os.pipe()
    with open(lifeline, "rb") as stdin, open(held, "wb"):
        done = subprocess.run(command, stdin=stdin, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        return {"error": (done.stderr.strip().splitlines() or [f"`sim test` ended with {done.returncode}"])[-1]}
    (outcome,) = json.loads(done.stdout)
    if not outcome["digest"]:
        return {"error": outcome["failures"][0]}
    verdict = {"passed": int(outcome["passed"]), "repeatable": int(outcome["repeatable"])}
    failure = "; ".join(each.partition("\n")[0] for each in outcome["failures"])
    return {"digest": outcome["digest"], "metrics": {**outcome["metrics"], **verdict, "failure": failure or None}}
