"""Inputs that once ended in a traceback, a crash or a hang."""

import cv2
import pytest

from sim_node import InputError, Simulation
from support.readers import WORLD
from support.worlds import scenario


def test_a_fault_whose_robot_has_a_digit_that_is_no_number():
    with pytest.raises(InputError, match=r"faults\[0\].robot: .*'robot_2'"):
        Simulation.load(scenario(top={"faults": [{"type": "wheel_slip", "robot": "robot_²"}]}))


def test_a_png_whose_last_chunk_claims_gigabytes_is_not_decoded(tmp_path, monkeypatch):
    """OpenCV allocates what a chunk claims before it finds the file too short."""
    png = cv2.imencode(".png", WORLD)[1].tobytes()
    (tmp_path / "m.png").write_bytes(png[:-12] + b"\xff\xff\0\0" + png[-8:])
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("it reached OpenCV"))
    with pytest.raises(InputError, match="is cut short"):
        Simulation.load(tmp_path / "m.png")
