"""`sim test`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sim_node.core.errors import InputError


def test(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file with a scenario, nodes and expectations.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For pictures, logs and FILE.xml.")] = Path("sim-results"),
    seed: Annotated[int | None, typer.Option(min=0, metavar="K", help="Run this seed alone.")] = None,
) -> None:
    """Run your nodes against a scenario, and check what the robots do. Exits with 1 if a seed fails."""
    from sim_node.testing.junit import write_junit
    from sim_node.testing.suite import Suite
    from sim_node.testing.trial import run_trial

    suite = Suite(file)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be made a folder ({error.strerror}). Choose another --out.") from None
    outcomes = []
    for each in suite.seeds if seed is None else [seed]:
        outcomes.append(outcome := run_trial(suite, each, out))
        verdict = "FAILED" if outcome.failures else "passed"
        print(f"{suite.name} seed {each}: {verdict} in {outcome.wall_seconds:.1f} s ({outcome.picture})")
        for failure in outcome.failures:
            print(f"  {failure}", flush=True)
    write_junit(outcomes, out / f"{suite.name}.xml")
    failed = sum(bool(outcome.failures) for outcome in outcomes)
    print(f"{len(outcomes) - failed} of {len(outcomes)} seeds passed; report in {out / suite.name}.xml")
    raise typer.Exit(1 if failed else 0)


COMMANDS = {"test": test}
