"""Inputs that once ended in a traceback, a crash or a hang."""

import pytest

from sim_node import InputError, Simulation
from support.worlds import scenario


def test_a_fault_whose_robot_has_a_digit_that_is_no_number():
    with pytest.raises(InputError, match=r"faults\[0\].robot: .*'robot_2'"):
        Simulation.load(scenario(top={"faults": [{"type": "wheel_slip", "robot": "robot_²"}]}))
