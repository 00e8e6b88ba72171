"""Moves bodies and keeps them out of walls and of each other."""
