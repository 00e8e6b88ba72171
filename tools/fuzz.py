"""Coverage-guided fuzzing of the readers, one after another on one core. Needs `pip install atheris`.

    python tools/fuzz.py --seconds 120 properties tcp
    python tools/fuzz.py svg --replay build/fuzz/svg/findings/NAME

The readers and their first inputs are in test/support/readers.py. Any exception but InputError is a finding, as are a
crash, a hang and running out of memory.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib
import importlib.util
import logging
import os
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PATIENCE, MEGABYTES = 60, 3000


def readers() -> dict[str, Any]:
    sys.path.insert(0, str(ROOT / "test"))
    logging.getLogger("sim").setLevel(logging.ERROR)
    return importlib.import_module("support.readers").READERS


def compiled_modules() -> list[str]:
    files = [path for path in (ROOT / "sim_node").rglob("*.py") if "kernels.jit import" in path.read_text()]
    return [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files]


def fuzz(name: str, folder: Path, seconds: int) -> None:
    """libFuzzer ends the process."""
    import atheris

    # numba cannot compile instrumented code.
    with atheris.instrument_imports(include=["sim_node"], exclude=compiled_modules()):
        from sim_node import InputError

        reader = readers()[name](Path.cwd())
        for seed in reader.seeds:
            reader.read(seed)  # imports what the reader needs, and compiles kernels, which would count as a hang
    corpus, findings, words = folder / "corpus", folder / "findings", folder / "words"
    for number, seed in enumerate(reader.seeds):
        (corpus / f"seed{number}").write_bytes(seed)
    words.write_text(
        "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in reader.words)
    )

    def attempt(content: bytes) -> None:
        try:
            reader.read(content)
        except InputError:
            pass
        except Exception as error:
            # One input is kept for each place that raises, and the search goes on.
            place = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)[-3:]]
            path = findings / f"{type(error).__name__}-{hashlib.sha256(repr(place).encode()).hexdigest()[:8]}"
            if not path.exists():
                path.write_bytes(content)

    options = {
        "max_total_time": seconds,
        "timeout": PATIENCE,
        "report_slow_units": PATIENCE,
        "rss_limit_mb": MEGABYTES,
        "max_len": reader.longest,
        "len_control": 0,
        "seed": 1,
        "artifact_prefix": f"{findings}/",
        "print_final_stats": 1,
        **({"dict": words} if reader.words else {}),
    }
    atheris.Setup([sys.argv[0], str(corpus), *(f"-{key}={value}" for key, value in options.items())], attempt)
    atheris.Fuzz()


def report(name: str, folder: Path, seconds: int) -> bool:
    """Fuzz in a process of its own, and print a row. Returns whether nothing was found."""
    for part in ("corpus", "findings"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    command = [sys.executable, os.path.abspath(__file__), name, f"--seconds={seconds}", f"--inside={folder}"]
    before = sum(os.times()[2:4])
    with tempfile.TemporaryDirectory() as scratch, (folder / "log").open("w") as log:
        status = subprocess.run(command, cwd=scratch, stdout=log, stderr=log, check=False).returncode
    processor = sum(os.times()[2:4]) - before
    text, findings = (folder / "log").read_text(errors="replace"), sorted((folder / "findings").iterdir())
    inputs, edges = (int([0, *re.findall(pattern, text)][-1]) for pattern in (r"executed_units: (\d+)", r"cov: (\d+)"))
    print(f"| {name} | {processor:.0f} | {inputs:,} | {edges:,} | {len(findings)} |", flush=True)
    for path in [*findings, *([folder / "log"] if status else [])]:
        print(f"see {path}", file=sys.stderr)
    return not (status or findings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="READER", help="all of them if absent")
    parser.add_argument("--seconds", type=int, default=120, help="for each reader")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "fuzz", help="a later run goes on from it")
    parser.add_argument("--replay", type=Path, help="read this one input, and show the traceback")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        fuzz(arguments.names[0], arguments.inside, arguments.seconds)
    known = readers()
    if not set(arguments.names) <= set(known) or (arguments.replay and len(arguments.names) != 1):
        parser.error(f"name readers, or with --replay just one, from: {', '.join(known)}")
    if arguments.replay:
        with tempfile.TemporaryDirectory() as scratch:
            known[arguments.names[0]](Path(scratch)).read(arguments.replay.read_bytes())
        return 0
    if not importlib.util.find_spec("atheris"):
        parser.error("this needs atheris: pip install atheris")
    print("| Reader | CPU seconds | Inputs | Edges reached | Findings |\n|---|---|---|---|---|")
    clean = [report(name, arguments.out.resolve() / name, arguments.seconds) for name in arguments.names or known]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
