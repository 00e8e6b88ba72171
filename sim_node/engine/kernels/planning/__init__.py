"""Paths, goals and collision avoidance."""
