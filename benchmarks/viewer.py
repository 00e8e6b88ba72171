"""What being watched costs a world that runs as fast as it can: python -m benchmarks.viewer"""

from __future__ import annotations

import collections
import contextlib
import math
import os
import shutil
import signal
import statistics
import time
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from sim_node import Simulation
from sim_node.frontends.viewer.live import Viewer
from sim_node.simulation.runner import Runner

# Steps in one run, which takes about a second.
WORKLOADS = {"turtlebot3": 8_000, "swarm": 5_000, "large_swarm": 300}
ROUNDS = 3
CLOCKS = (time.perf_counter, time.process_time, time.thread_time)
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def _frozen(browser: Browser) -> Iterator[None]:
    found = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]

    def tell_all(number: int) -> None:
        for process in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process["id"], number)

    try:
        tell_all(signal.SIGSTOP)
        time.sleep(2)
        yield
    finally:
        tell_all(signal.SIGCONT)


def _conditions(runner: Runner, browser: Browser) -> Iterator[str]:
    yield "No viewer"
    with contextlib.closing(Viewer(runner, port=0)) as viewer:
        yield "No tab"
        with browser.new_page(viewport={"width": 900, "height": 500}) as tab:
            tab.goto(viewer.url, timeout=0)
            tab.get_by_text("robots", exact=True).wait_for(timeout=0)
            yield "A tab"
            with _frozen(browser):
                yield "A stalled tab"
        time.sleep(2)
        yield "A closed tab"


def measure(name: str, browser: Browser) -> None:
    simulation, steps = Simulation.load(name, threads=1), WORKLOADS[name]
    simulation.step(10)
    runner, digests = Runner(simulation, math.inf), set()
    rates = collections.defaultdict(list)
    for _ in range(ROUNDS):
        for condition in _conditions(runner, browser):
            simulation.reset()
            started = [clock() for clock in CLOCKS]
            runner.run(steps * simulation.dt)
            wall, cpu, own = (clock() - start for clock, start in zip(CLOCKS, started))
            rates[condition].append((steps / wall, steps / cpu, max(0, 100 * (1 - own / cpu))))
            digests.add(simulation.digest())
    for condition, rounds in rates.items():
        wall, cpu, others = map(statistics.median, zip(*rounds))
        print(f"| `{name}` | {condition} | {wall:,.0f} | {cpu:,.0f} | {others:.1f} % |", flush=True)
    if len(digests) > 1:
        raise SystemExit(f"{name}: the runs ended in {len(digests)} different digests.")


if __name__ == "__main__":
    if not (program := os.environ.get("SIM_CHROMIUM") or shutil.which("chromium")):
        raise SystemExit("This needs Chromium, on the PATH or in SIM_CHROMIUM.")
    print("| Scenario | Watched by | Steps per s | Steps per CPU s | Other threads |\n|---|---|--:|--:|--:|")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as chromium:
        for workload in WORKLOADS:
            measure(workload, chromium)
