"""The names under which copies of our released launch files and examples import two modules."""

import sys

from sim_node.ros import domains
from sim_node.ros.launch import ros2

sys.modules.update({f"{__name__}.domains": domains, f"{__name__}.ros2": ros2})
