"""Plain ROS 2 nodes that know nothing of the simulator, and run on real robots as they are."""
