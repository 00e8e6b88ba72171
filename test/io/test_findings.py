"""Inputs that once ended in a traceback, a crash or a hang."""

import tracemalloc

import cv2
import numpy as np
import pytest

from sim_node import InputError, Simulation
from sim_node.maps.images import read_image
from support.readers import WORLD
from support.worlds import scenario


def test_a_fault_whose_robot_has_a_digit_that_is_no_number():
    with pytest.raises(InputError, match=r"faults\[0\].robot: .*'robot_2'"):
        Simulation.load(scenario(top={"faults": [{"type": "wheel_slip", "robot": "robot_²"}]}))


def test_a_png_whose_last_chunk_claims_gigabytes_takes_no_such_memory(tmp_path):
    png = cv2.imencode(".png", WORLD)[1].tobytes()
    (tmp_path / "m.png").write_bytes(png[:-12] + b"\xff\xff\0\0" + png[-8:])
    tracemalloc.start()
    try:
        assert np.array_equal(read_image(tmp_path / "m.png")[0], WORLD)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
