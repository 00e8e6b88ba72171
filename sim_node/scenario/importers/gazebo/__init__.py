"""Reads URDF, xacro and SDF: robots as profiles, and worlds as walls and objects."""
