"""From a real robot's bag to a profile, and the gap that is left. It needs no ROS."""
