"""Keeps the world in step with ROS nodes."""
