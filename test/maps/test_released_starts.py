"""Seeds that users have written down keep their starts.

released_starts.json holds digests of the poses that commit 81debd5 gave for seeds 0 and 1. It is never made again.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from sim_node import Simulation

RELEASED = json.loads(Path(__file__).with_name("released_starts.json").read_text())


def digest_of_starts(source):
    poses = np.concatenate([Simulation.load(source, seed).engine.world.bodies.pose for seed in (0, 1)])
    # To the nanometre, since NumPy's arctan2 differs in its last bit between processors.
    return hashlib.sha256((poses.round(9) + 0.0).tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", RELEASED["built_in"])
def test_built_in_starts_are_unchanged_and_bring_no_warning(name, caplog):
    assert digest_of_starts(name) == RELEASED["built_in"][name]
    assert not caplog.text


@pytest.mark.parametrize("name", RELEASED["samples"])
def test_starts_on_other_peoples_maps_that_were_right_are_unchanged(name, samples, caplog):
    assert digest_of_starts(samples / name) == RELEASED["samples"][name]
    assert not any(words in caplog.text for words in ("separate regions", "unexplored", "mostly wall"))
